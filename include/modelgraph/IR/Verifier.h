// The checks that need no inference. Analyses tolerate a model that fails them, and transforms
// may assume one that passes.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/IR/Problem.h"

namespace mg {

/// Finds undefined values, cycles among nodes or functions, unknown operators, nodes that break
/// their schema, and constant data that is absent or does not fit its type.
Problems verify(const Model &model);

/// Checks the operand and result counts and the attributes of \p node.
void verifySchema(const Node &node, const OpSchema &schema, FaultSink &sink);
inline void verifySchema(const Node &node, FaultSink &sink) {
  verifySchema(node, *node.schema(), sink);
}

/// The newest version of an ONNX dialect that the schemas describe, or 0 if there are none.
int64_t newestKnownOpset(StringRef dialect);

/// The first node of \p graph that reads a result of itself or of a later one, with that operand.
/// Empty if the nodes are in order.
std::optional<Site> findEarlyUse(const Graph &graph);

} // namespace mg
