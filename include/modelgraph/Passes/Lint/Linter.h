#pragma once

#include "modelgraph/Passes/Lint/Rule.h"

namespace mg {

/// The built-in rules, in the order of lib/Passes/Lint/Rules.def.
ArrayRef<const Rule *> allRules();
/// Null if there is none.
const Rule *findRule(StringRef name);

/// Rules that the documentation lists under one heading.
struct RuleGroup {
  StringRef title;
  std::vector<const Rule *> rules;
};

ArrayRef<RuleGroup> ruleGroups();

/// Infers the types of \p model, which may be broken, and runs those of \p rules that \p settings
/// enable. Findings come in the order of the model. To add a rule, pass a longer list.
Findings lintModel(Model &model, const LintSettings &settings = {},
                   ArrayRef<const Rule *> rules = allRules());

/// Whether a model with \p findings, those of every rule, has one meaning that a repair can keep.
bool isRepairable(ArrayRef<Finding> findings);

/// Repairs the fixable findings of one rule. Lint again to find what is left, and what that has
/// uncovered, such as a function that only a dead node called.
void repair(Model &model, ArrayRef<Finding> findings);

} // namespace mg
