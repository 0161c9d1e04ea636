#pragma once

#include "Transforms/Rewriter.h"
#include "Transforms/StridedView.h"

#include "llvm/ADT/DenseMap.h"

namespace mg {

/// Replaces nodes by constants. A small result is computed at once. A weight stays a recipe until
/// it is written, and is rewritten only if that does not make the model larger.
class Folder {
public:
  /// With \p widensWeights, it also folds the Cast and DequantizeLinear nodes that keep weights
  /// small.
  explicit Folder(bool widensWeights = false) : widensWeights(widensWeights) {}

  void fold(Rewriter &r, Node &node);

private:
  using Tensors = SmallVector<const Tensor *, 2>;

  /// How a tensor that was made here is loaded.
  struct Recipe {
    std::optional<StridedView> view;
    unsigned depth = 0;
  };

  bool foldKnown(Rewriter &r, Node &node);
  void foldView(Rewriter &r, Node &node);
  void foldComputation(Rewriter &r, Node &node);
  void hoistAboveWidening(Rewriter &r, Node &node, Node &widening);
  bool isPartitioned(const Value &weight);
  const Tensor *settle(Model &model, const Tensor *tensor, Recipe recipe);
  unsigned depthOf(const Tensor *tensor) const;

  bool widensWeights;
  llvm::DenseMap<const Tensor *, Recipe> recipes;
  llvm::DenseMap<const Value *, bool> partitioned;
};

} // namespace mg
