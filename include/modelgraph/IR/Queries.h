// Small questions about a model that several tools ask.
#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

/// The value that a capture stands for, through any depth of bodies. Any other value is itself.
const Value *resolveCapture(const Value *value);

/// Whether any result of \p node has a use.
bool isRead(const Node &node);

/// Whether \p node has a body, or calls a graph.
bool runsGraphs(const Node &node);

struct WeightTotals {
  uint64_t parameters = 0;
  /// Of dense data, whatever the file packs or compresses.
  uint64_t bytes = 0;
};

/// Counts constants, defaults, initial states and tensors in attributes. Data that several of them
/// share counts once.
WeightTotals countWeights(const Model &model);

} // namespace mg
