#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

/// Lets a pass build at the end of a graph only to learn something, and then reuse the memory.
class Checkpoint {
public:
  explicit Checkpoint(Graph &graph);

  /// Destroys the nodes, values, tensors and attributes that were made since. Types and operators
  /// stay. Nothing older may point to what goes, and no graph or input may have been added.
  void rollBack();

private:
  Graph &graph;
  size_t numNodes;
  size_t numDeclarations;
  size_t numProducers;
  Arena::Mark general;
  Arena::Mark nodes;
  Arena::Mark values;
  Arena::Mark operands;
};

} // namespace mg
