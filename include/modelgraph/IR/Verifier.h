// The checks that need no inference. Analyses tolerate a model that fails them, and transforms
// may assume one that passes.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/IR/Problem.h"

namespace mg {

/// Finds undefined values, cycles, unknown operators, nodes that break their schema, and constants
/// or quantisation parameters that do not fit their type.
Problems verify(const Model &model);

/// Checks the operand and result counts and the attributes of a node that has a schema.
void verifySchema(const Node &node, FaultSink &sink);

} // namespace mg
