#include "RuleDocs.h"

#include "modelgraph/Passes/Lint/Linter.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;

/// Writes a paragraph in lines of at most \p width columns.
static void printWrapped(raw_ostream &out, StringRef text, size_t width) {
  size_t column = 0;
  for (StringRef word : llvm::split(text, ' ')) {
    if (column != 0) {
      bool fits = column + 1 + word.size() <= width;
      out << (fits ? ' ' : '\n');
      column = fits ? column + 1 : 0;
    }
    out << word;
    column += word.size();
  }
  out << '\n';
}

std::string tool::howToFix(const Rule &rule) {
  return format("{}{}.{}", rule.hint.take_front().upper(), rule.hint.substr(1),
                rule.repair ? " In an ONNX file, `mglint --fix` does it." : "");
}

void tool::printRuleList(raw_ostream &out) {
  for (const RuleGroup &group : ruleGroups()) {
    out << (&group == ruleGroups().begin() ? "" : "\n") << group.title << '\n';
    for (const Rule *rule : group.rules)
      out << format("  {:26}{:9}{}{}\n", rule->name, rule->severity, rule->summary,
                    rule->repair ? " (--fix)" : "");
  }
}

static void printBody(raw_ostream &out, const Rule &rule, size_t width) {
  printWrapped(out, format("{} {}", rule.summary, rule.why), width);
  out << '\n';
  for (StringRef line : llvm::split(rule.example.trim('\n'), '\n'))
    out.indent(line.empty() ? 0 : 4) << line << '\n';
  printWrapped(out << '\n', "How to fix: " + tool::howToFix(rule), width);
}

void tool::printExplanation(raw_ostream &out, const Rule &rule) {
  printBody(out << format("{} ({})\n\n", rule.name, rule.severity), rule, 80);
}

void tool::printRulesPage(raw_ostream &out) {
  out << R"(<!-- Generated from lib/Passes/Lint: mglint --rules-page > docs/rules.md -->

# Rules

Every rule runs on every format that it makes sense for. `mglint --explain RULE` prints one entry.
The examples are [textual IR](textual-ir.md).

| Severity | Meaning |
|---|---|
| error | A runtime refuses the model, or computes garbage. |
| warning | The model runs, but its owner would want to fix this. |
| note | Harmless, and routine in healthy exports. A note never fails a run. |

Each rule is listed with its usual severity. Its entry says where a format's runtime calls for
another, and the [configuration](configuration.md) can change it.

| Rule | Severity | `--fix` | Finds |
|---|---|---|---|
)";
  for (const Rule *rule : allRules())
    out << format("| [{0}](#{0}) | {1} | {2} | {3} |\n", rule->name, rule->severity,
                  rule->repair ? "yes" : "", rule->summary);
  for (const RuleGroup &group : ruleGroups()) {
    out << "\n## " << group.title << '\n';
    for (const Rule *rule : group.rules)
      printBody(out << "\n### " << rule->name << "\n\n", *rule, 100);
  }
}
