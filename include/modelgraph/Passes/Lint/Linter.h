#pragma once

#include "modelgraph/Passes/Lint/Rule.h"

namespace mg {

/// The built-in rules, in the order of lib/Passes/Lint/Rules.def.
ArrayRef<const Rule *> allRules();
/// Null if there is none.
const Rule *findRule(StringRef name);

/// Infers the types of \p model, which may be broken, and runs those of \p rules that \p settings
/// enable. Findings come in the order of the model. To add a rule, pass a longer list.
Findings lintModel(Model &model, const LintSettings &settings = {},
                   ArrayRef<const Rule *> rules = allRules());

} // namespace mg
