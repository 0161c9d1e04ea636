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

/// Shows that a graph is in order, during a walk that has another purpose. Readers create nodes in
/// the order of the file, so rising ids are enough. If it does not hold, ask findEarlyUse().
class OrderProof {
public:
  void add(const Node &node) {
    isValid &= std::exchange(lastId, node.id()) <= node.id();
    for (const Value *operand : node.allOperands())
      if (const Node *definer = operand ? operand->definingNode() : nullptr)
        isValid &= definer->id() < node.id();
  }
  bool holds() const { return isValid; }

private:
  uint32_t lastId = 0;
  bool isValid = true;
};

/// The first node of \p graph that reads a result of itself or of a later one, with that operand.
/// Empty if the nodes are in order.
std::optional<Site> findEarlyUse(const Graph &graph);

} // namespace mg
