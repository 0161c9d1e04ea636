#pragma once

#include "modelgraph/Passes/Lint/Rule.h"

namespace mg::rules {
#define RULE(name) extern const Rule name;
#include "Lint/Rules.def"
} // namespace mg::rules
