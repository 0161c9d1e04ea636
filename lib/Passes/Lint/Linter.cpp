#include "modelgraph/Passes/Lint/Linter.h"

#include "Lint/Analyses.h"
#include "Lint/Rules.h"
#include "modelgraph/IR/Verifier.h"
#include "modelgraph/Passes/InferTypes.h"

#include "llvm/ADT/MapVector.h"

using namespace mg;

ArrayRef<const Rule *> mg::allRules() {
  static constexpr const Rule *all[] = {
#define RULE(name) &rules::name,
#include "Lint/Rules.def"
  };
  return all;
}

ArrayRef<RuleGroup> mg::ruleGroups() {
  static const std::vector<RuleGroup> groups = [] {
    std::vector<RuleGroup> list;
#define GROUP(title) list.push_back({title});
#define RULE(name) list.back().rules.push_back(&rules::name);
#include "Lint/Rules.def"
    return list;
  }();
  return groups;
}

const Rule *mg::findRule(StringRef name) {
  for (const Rule *rule : allRules())
    if (rule->name == name)
      return rule;
  return nullptr;
}

static void resolveCustomOperators(Model &model, ArrayRef<Dialect> dialects) {
  for (Operator *op : model.operators())
    for (const Dialect &dialect : dialects)
      if (!op->schema && dialect.name == op->dialect)
        op->schema = dialect.find(op->name, op->version);
}

LintContext::LintContext(Model &model, const LintSettings &settings)
    : subject(model), chosen(settings), faulty(model.numNodeIds()) {
  resolveCustomOperators(model, settings.customDialects);
  allProblems = verify(model);

  auto isAtFault = [&](const Problem &problem) {
    const Node *node = problem.site.node;
    return node && !node->isSink() && node->id() < faulty.size() &&
           problem.fault != Fault::DeclaredShape;
  };
  auto markFaulty = [&] {
    for (const Problem &problem : allProblems)
      if (isAtFault(problem))
        faulty[problem.site.node->id()] = true;
  };
  markFaulty();
  // What inference says of a node that the verifier refused is the same mistake again.
  for (Problem &problem : inferTypes(model))
    if (problem.fault != Fault::Unsupported && !(problem.site.node && isFaulty(*problem.site.node)))
      allProblems.push_back(std::move(problem));
  markFaulty();
  nodesByOperator = analysis<lint::Survey>().nodesByOperator;
}

ArrayRef<const Node *> LintContext::nodesOf(const Operator &op) const {
  if (op.id >= nodesByOperator.size())
    return {};
  return nodesByOperator[op.id];
}

void LintContext::forEachNode(StringRef dialect, ArrayRef<StringRef> names,
                              function_ref<void(const Node &)> visit) const {
  for (const Operator *op : subject.operators())
    if (op->dialect == dialect && llvm::is_contained(names, op->name))
      for (const Node *node : nodesOf(*op))
        visit(*node);
}

Diagnostic &LintContext::add(const Site &site, std::string message) {
  // What is said of the whole model is placed at its main graph.
  const Graph *main = site.graph ? nullptr : subject.mainGraph();
  findings.push_back({running, site,
                      Diagnostic{subject.path, running->severity, running->name.str(),
                                 std::move(message), locate(main ? Site(*main) : site)}});
  findings.back().diagnostic.fixable = running->repair && subject.isOnnx();
  return findings.back().diagnostic;
}

static bool covers(const Exemption &exemption, const Finding &finding) {
  const Location &location = finding.diagnostic.location;
  auto admits = [](ArrayRef<Glob> globs, StringRef name) {
    return globs.empty() || (!name.empty() && matchesAny(globs, name));
  };
  return (exemption.rules.empty() || llvm::is_contained(exemption.rules, finding.rule->name)) &&
         admits(exemption.operators, location.op) && admits(exemption.nodes, location.nodeName) &&
         admits(exemption.values, location.value);
}

/// By graph, then: the graph itself, its inputs and constants, its nodes, its outputs.
static Findings inModelOrder(Findings findings, const Model &model) {
  if (findings.size() < 2)
    return findings;
  llvm::DenseMap<const Graph *, uint32_t> graphOrder;
  for (const Graph *graph : model.graphs())
    graphOrder.try_emplace(graph, graphOrder.size() + 1);
  std::vector<std::tuple<uint32_t, uint64_t, size_t>> keys;
  keys.reserve(findings.size());
  for (auto [position, finding] : llvm::enumerate(findings)) {
    const Site &site = finding.site;
    uint64_t place = !site.node            ? (site.value ? 1 + uint64_t(site.value->id()) : 0)
                     : site.node->isSink() ? UINT64_MAX
                                           : (uint64_t(2) << 32) + site.node->index;
    keys.emplace_back(graphOrder.lookup(site.graph), place, position);
  }
  llvm::sort(keys);
  Findings sorted;
  sorted.reserve(findings.size());
  for (const auto &key : keys)
    sorted.push_back(std::move(findings[std::get<2>(key)]));
  return sorted;
}

Findings LintContext::run(ArrayRef<const Rule *> rules) {
  for (const Rule *rule : rules) {
    if (!chosen.isEnabled(rule->name))
      continue;
    running = rule;
    size_t before = findings.size();
    if (const auto *check = std::get_if<Rule::ModelCheck>(&rule->check)) {
      (*check)(subject, *this);
    } else if (const auto *check = std::get_if<Rule::GraphCheck>(&rule->check)) {
      for (const Graph *graph : subject.graphs())
        (*check)(*graph, *this);
    } else if (const Fault *fault = std::get_if<Fault>(&rule->check)) {
      for (const Problem &problem : allProblems)
        if (problem.fault == *fault)
          report(problem);
    }

    auto severity = chosen.severities.find(std::string_view(rule->name));
    for (Finding &finding : llvm::drop_begin(findings, before)) {
      if (finding.diagnostic.hint.empty())
        finding.diagnostic.hint = rule->hint;
      if (severity != chosen.severities.end())
        finding.diagnostic.severity = severity->second;
    }
  }
  std::erase_if(findings, [&](const Finding &finding) {
    return llvm::any_of(chosen.exemptions,
                        [&](const Exemption &exemption) { return covers(exemption, finding); });
  });
  return inModelOrder(std::exchange(findings, {}), subject);
}

Findings mg::lintModel(Model &model, const LintSettings &settings, ArrayRef<const Rule *> rules) {
  return LintContext(model, settings).run(rules);
}

bool mg::isRepairable(ArrayRef<Finding> findings) {
  return llvm::none_of(findings, [](const Finding &finding) {
    return finding.diagnostic.severity == Severity::Error || finding.rule == &rules::duplicateName;
  });
}

void mg::repair(Model &model, ArrayRef<Finding> findings) {
  llvm::MapVector<const Rule *, std::vector<Site>> sites;
  for (const Finding &finding : findings)
    if (finding.diagnostic.fixable)
      sites[finding.rule].push_back(finding.site);
  // One rule at a time, since its edits may remove what the findings of another point to.
  if (!sites.empty())
    sites.front().first->repair(model, sites.front().second);
}
