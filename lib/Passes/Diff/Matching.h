#pragma once

#include "modelgraph/IR/Queries.h"

#include "llvm/ADT/DenseMap.h"

#include <deque>

namespace mg {

/// Pairs the nodes and values of two models. It is a heuristic: a poor pairing makes the list of
/// differences longer, but never hides one, since every pair is compared afterwards.
class Matching {
public:
  Matching(const Model &before, const Model &after);

  /// The captured values of both graphs must have been paired already.
  void matchGraphs(const Graph &before, const Graph &after);
  /// Returns whether the two are a pair, which they become if neither had a partner.
  bool pair(const Value *before, const Value *after);

  const Node *partnerOf(const Node &node) const { return sideOf(node.graph()).nodes[node.id()]; }
  const Value *partnerOf(const Value &value) const {
    return sideOf(value.graph()).values[value.id()];
  }
  /// Equal for tensors with the same bytes, however they are stored.
  uint64_t digestOf(const Tensor &tensor);

private:
  /// From the strictest notion of "the same node" to the loosest.
  enum Key : uint8_t { Ancestry, Weights, Name, Descendants, Attributes, Operator, NumKeys };

  struct Side {
    const Model *model;
    std::vector<const Node *> nodes;
    std::vector<const Value *> values;
    /// By node id. 0 where a node has no such key.
    std::vector<std::array<uint64_t, NumKeys>> keys;
  };
  using Nodes = std::vector<const Node *>;

  const Side &sideOf(const Graph &graph) const { return sides[&graph.model() != sides[0].model]; }
  void computeKeys(const Graph &graph, Side &side);
  void pair(const Node &before, const Node &after);
  void pairByKey(const Nodes &before, const Nodes &after, Key key, bool onlyIfUnique);
  void propagate();

  std::array<Side, 2> sides;
  std::deque<std::pair<const Value *, const Value *>> pending;
  llvm::DenseMap<const Tensor *, uint64_t> digests;
};

/// Pairs inputs or outputs by name, and the rest in order. Either side of a pair may be -1.
std::vector<std::pair<int, int>> pairPorts(ArrayRef<Value *> before, ArrayRef<Value *> after,
                                           bool byName);

} // namespace mg
