// All that a lint rule needs. A rule reads the model and reports only what it can prove:
//
//   error    a runtime refuses the model, or computes garbage
//   warning  the model runs, but its owner would want to fix this
//   note     harmless, and routine in healthy exports
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/IR/Problem.h"
#include "modelgraph/Passes/Lint/Settings.h"

#include <variant>

namespace mg {

class LintContext;

struct Rule {
  using ModelCheck = void (*)(const Model &model, LintContext &lint);
  /// Called for each graph.
  using GraphCheck = void (*)(const Graph &graph, LintContext &lint);

  StringRef name;
  /// A finding may be given another, as its format's runtime demands.
  Severity severity;
  /// A Fault stands for reporting each problem of that kind. A rule with no check is reported by
  /// the tool itself.
  std::variant<std::monostate, ModelCheck, GraphCheck, Fault> check;

  // The one source of --list-rules, --explain and docs/rules.md.
  /// What it finds, as one short sentence.
  StringRef summary;
  /// Why that matters, and what is spared.
  StringRef why;
  /// Starts at the left margin. If it starts with "model ", it is textual IR, and a test checks
  /// that it gets this finding.
  StringRef example;
  /// How to fix it, in lower case with no full stop. A finding with no hint of its own gets this.
  StringRef hint;

  /// For --fix: edits an ONNX model, with no change in its results, so that the findings at
  /// \p sites go away.
  void (*repair)(Model &model, ArrayRef<Site> sites) = nullptr;
};

/// Rules.def lists these, and each is defined as `const Rule rules::name = {...}`.
namespace rules {}

struct Finding {
  const Rule *rule;
  Site site;
  Diagnostic diagnostic;
};

using Findings = std::vector<Finding>;

/// A verified model with inferred types, the user's settings, and the findings so far.
class LintContext {
public:
  LintContext(Model &model, const LintSettings &settings);

  const Model &model() const { return subject; }
  /// For analyses that run inference again. They must leave the graphs as they are.
  Model &mutableModel() { return subject; }
  const LintSettings &settings() const { return chosen; }

  /// What the verifier and type inference found.
  ArrayRef<Problem> problems() const { return allProblems; }
  /// Whether one of those is about \p node, which then deserves no second finding.
  bool isFaulty(const Node &node) const { return node.id() < faulty.size() && faulty[node.id()]; }

  /// The nodes of every graph that apply \p op. Rules about a few operators start here rather than
  /// walk the graphs.
  ArrayRef<const Node *> nodesOf(const Operator &op) const;
  /// Visits the nodes, at any version, of the operators called \p names in \p dialect.
  void forEachNode(StringRef dialect, ArrayRef<StringRef> names,
                   function_ref<void(const Node &)> visit) const;

  /// Computes an analysis once for all rules. It is constructed from this context if it can be,
  /// and otherwise from the model.
  template <typename Analysis> const Analysis &analysis() {
    static char key; // Its address tells the types apart.
    std::shared_ptr<const void> &cached = analyses[&key];
    if (!cached) {
      if constexpr (std::is_constructible_v<Analysis, LintContext &>)
        cached = std::make_shared<Analysis>(*this);
      else
        cached = std::make_shared<Analysis>(subject);
    }
    return *static_cast<const Analysis *>(cached.get());
  }

  /// Adds a finding of the running rule. The result lasts until the next one, and takes notes, a
  /// hint or another severity.
  template <typename... Args>
  Diagnostic &report(const Site &site, Pattern<const Args &...> message, const Args &...args) {
    return add(site, mg::format(message, args...));
  }
  Diagnostic &report(const Problem &problem) { return add(problem.site, problem.message); }

  Findings run(ArrayRef<const Rule *> rules);

private:
  Diagnostic &add(const Site &site, std::string message);

  Model &subject;
  const LintSettings &chosen;
  Problems allProblems;
  std::vector<bool> faulty;
  ArrayRef<std::vector<const Node *>> nodesByOperator;
  std::map<const void *, std::shared_ptr<const void>> analyses;
  const Rule *running = nullptr;
  Findings findings;
};

} // namespace mg
