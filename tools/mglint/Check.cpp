#include "Check.h"

#include "Common/TestModes.h"
#include "Common/Tool.h"
#include "Diff.h"
#include "Discovery.h"
#include "Paths.h"

#include "modelgraph/Passes/Lint/Linter.h"
#include "modelgraph/Support/Limits.h"
#include "modelgraph/Writers/OnnxWriter.h"
#include "modelgraph/Writers/TextWriter.h"

using namespace mg;
using namespace mg::tool;

static constexpr StringLiteral unreadableRule = "unreadable-file";
static constexpr StringLiteral lfsRule = "lfs-pointer";

static std::string excerptOf(const Node &node) {
  constexpr size_t longest = 200;
  std::string text = nodeToText(node);
  if (text.size() <= longest)
    return text;
  size_t end = longest;
  while ((text[end] & 0xC0) == 0x80) // Inside a UTF-8 sequence.
    --end;
  return text.substr(0, end) + "...";
}

static std::string textOf(const Model &model) {
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::cantFail(writeText(model, out));
  return text;
}

/// Other encodings would lose their layout and comments, or cannot be written at all.
static bool isRewritable(const Model &model) {
  // Textual IR is the one whose graphs have positions but no encoding.
  return model.isOnnx() && !model.meta.get("encoding") && model.path != "-" && model.mainGraph() &&
         model.mainGraph()->position.line == 0;
}

namespace {

class Checker {
public:
  Checker(StringRef path, const FileSettings &settings, const Baseline *baseline,
          const CheckOptions &options)
      : settings(settings), baseline(baseline), options(options) {
    report.path = path;
    report.failOn = settings.failOn;
  }

  FileReport run() &&;

private:
  Diagnostics check(std::unique_ptr<MappedFile> file);
  Diagnostics refuse(Error error, StringRef ruleName) const;
  Findings lint(Model &model) const { return lintModel(model, settings.lint); }
  bool canFix(Model &model, ArrayRef<Finding> findings) const;
  size_t fix(Model &model, Findings findings);
  Diagnostics finish(Findings findings, bool isFixable) const;

  const FileSettings &settings;
  const Baseline *baseline;
  const CheckOptions &options;
  FileReport report;
};

} // namespace

/// The finding for a file that no rule can run on. --select does not hide it, or a run that checked
/// nothing would pass.
Diagnostics Checker::refuse(Error error, StringRef ruleName) const {
  Diagnostic diagnostic = diagnose(std::move(error), report.path, ruleName);
  diagnostic.hint = findRule(ruleName)->hint;
  const LintSettings &lint = settings.lint;
  if (auto chosen = lint.severities.find(diagnostic.rule); chosen != lint.severities.end())
    diagnostic.severity = chosen->second;
  if (lint.ignored.contains(diagnostic.rule))
    return {};
  return {std::move(diagnostic)};
}

/// A rule that the user turned off may be the one that knows the model to be broken.
bool Checker::canFix(Model &model, ArrayRef<Finding> findings) const {
  if (llvm::none_of(findings, [](const Finding &found) { return found.diagnostic.fixable; }))
    return false;
  const LintSettings &lint = settings.lint;
  if (!lint.selected && lint.ignored.empty() && lint.severities.empty() && lint.exemptions.empty())
    return isRepairable(findings);
  return isRepairable(lintModel(model));
}

/// Returns the number of findings repaired.
size_t Checker::fix(Model &model, Findings findings) {
  auto countFixable = [&] {
    return llvm::count_if(findings, [](const Finding &found) { return found.diagnostic.fixable; });
  };
  size_t count = countFixable();
  // Each level of nesting can uncover findings in the one around it. The bound is a safeguard.
  for (unsigned round = 0; round < 4 * limits::nesting && countFixable() != 0; ++round) {
    repair(model, findings);
    findings = lint(model);
  }
  return count;
}

Diagnostics Checker::finish(Findings findings, bool isFixable) const {
  Diagnostics diagnostics;
  diagnostics.reserve(findings.size());
  std::map<std::pair<const Rule *, Severity>, size_t> counts;
  const Node *lastNode = nullptr;
  std::string lastExcerpt;
  for (Finding &finding : findings) {
    Diagnostic &diagnostic = diagnostics.emplace_back(std::move(finding.diagnostic));
    diagnostic.file = report.path;
    diagnostic.fixable &= isFixable;
    const Node *node = finding.site.node;
    if (!node || node->isSink() ||
        counts[{finding.rule, diagnostic.severity}]++ >= options.excerpts)
      continue;
    // The findings of a node are adjacent, and may be as many as its operands.
    if (std::exchange(lastNode, node) != node)
      lastExcerpt = excerptOf(*node);
    diagnostic.excerpt = lastExcerpt;
  }
  return diagnostics;
}

Diagnostics Checker::check(std::unique_ptr<MappedFile> file) {
  bool isPointer = isLfsPointer(*file);
  if (isOtherKindOfFile(*file) || (isPointer && settings.allowLfsPointers)) {
    report.skipped = true;
    return {};
  }
  Expected<std::unique_ptr<Model>> read =
      readModel(std::move(file), readOptions(settings.assumedOpset));
  if (!read)
    return refuse(read.takeError(), isPointer ? lfsRule : unreadableRule);
  Model &model = **read;
  Findings findings = lint(model);

  using Fix = CheckOptions::Fix;
  bool isFixable = (options.fix == Fix::Preview || isRewritable(model)) && canFix(model, findings);
  if (!isFixable || options.fix == Fix::No)
    return finish(std::move(findings), isFixable);
  if (options.fix == Fix::Preview) {
    std::string before = textOf(model);
    fix(model, std::move(findings));
    report.diff = unifiedDiff(report.path, before, textOf(model));
    return {};
  }

  Diagnostics unfixed = finish(findings, /*isFixable=*/true);
  size_t numFixed = fix(model, std::move(findings));
  if (Error error = writeOnnx(model, report.path, {.keepExternalReferences = true})) {
    Diagnostic &failure = unfixed.emplace_back(diagnose(
        addContext(std::move(error), "the fixes were not saved"), report.path, unreadableRule));
    failure.hint = "check that the file and its folder can be written";
    return unfixed;
  }
  // What is reported is the file as it now is, with its nodes renumbered.
  FileReport again = checkFile(report.path, settings, nullptr, {.excerpts = options.excerpts});
  report.numFixed = numFixed;
  return std::move(again.diagnostics);
}

FileReport Checker::run() && {
  report.diagnostics = forEachChunk(report.path, options.splitInput, unreadableRule,
                                    [&](auto file) { return check(std::move(file)); });
  for (Diagnostic &diagnostic : report.diagnostics)
    if (diagnostic.hint.empty())
      diagnostic.hint = "check the path and its permissions";
  if (baseline) {
    size_t before = report.diagnostics.size();
    baseline->filter(absolutePath(report.path), report.diagnostics);
    report.numAccepted = before - report.diagnostics.size();
  }
  return std::move(report);
}

FileReport tool::checkFile(StringRef path, const FileSettings &settings, const Baseline *baseline,
                           const CheckOptions &options) {
  // Which findings a baseline leaves is known only afterwards.
  CheckOptions adjusted = options;
  if (baseline && options.excerpts != 0)
    adjusted.excerpts = SIZE_MAX;
  return Checker(path, settings, baseline, adjusted).run();
}
