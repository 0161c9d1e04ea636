// The documentation that rules carry, in its three forms.
#pragma once

#include "modelgraph/Passes/Lint/Rule.h"

namespace mg::tool {

/// --list-rules.
void printRuleList(raw_ostream &out);
/// --explain.
void printExplanation(raw_ostream &out, const Rule &rule);
/// docs/rules.md.
void printRulesPage(raw_ostream &out);

/// The hint as a sentence.
std::string howToFix(const Rule &rule);

} // namespace mg::tool
