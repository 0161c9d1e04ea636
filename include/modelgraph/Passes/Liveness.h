#pragma once

#include "modelgraph/IR/Model.h"

#include "llvm/ADT/DenseSet.h"

namespace mg {

/// What a model, which may be broken, needs in order to give its outputs and have its effects.
///
/// Each graph is judged alone: a live node needs all its operands and captures, whatever its graphs
/// do with them. So the root of a dead part is dead here, and what only it keeps alive in other
/// graphs is not.
class Liveness {
public:
  explicit Liveness(const Model &model);

  /// A node is live if one result is, or if it may have effects.
  bool isLive(const Node &node) const { return liveNodes[node.id()]; }
  bool isLive(const Value &value) const { return liveValues[value.id()]; }
  /// Whether it is an entry point, or one can reach it.
  bool isReachable(const Graph &graph) const { return reachable.contains(&graph); }

private:
  std::vector<bool> liveNodes;
  std::vector<bool> liveValues;
  llvm::DenseSet<const Graph *> reachable;
};

} // namespace mg
