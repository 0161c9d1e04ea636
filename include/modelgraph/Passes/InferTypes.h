#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/IR/Problem.h"

namespace mg {

/// Infers the type of every value of a model of any format, which may be broken, and compares the
/// declared types. A node that is at fault gives untyped results, so one mistake is one problem.
Problems inferTypes(Model &model);

} // namespace mg
