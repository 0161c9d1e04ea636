#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

/// A tensor's elements in another arrangement. Transposes, slices, broadcasts and most reshapes
/// compose into one view, so that a chain of them costs one copy.
struct StridedView {
  /// The whole of a tensor that has a static shape.
  explicit StridedView(const Tensor &source);

  void transpose(ArrayRef<int64_t> permutation);
  void slice(size_t axis, int64_t start, int64_t count, int64_t step);
  void broadcast(ArrayRef<int64_t> shape);
  /// False, with nothing changed, if the new axes have no strides.
  bool reshape(ArrayRef<int64_t> shape);

  /// Copies nothing until it is loaded.
  const Tensor *toTensor(Model &model) const;
  /// Writes the elements to \p target, which is zeroed. It may be a part of a larger array, which
  /// \p targetOffset and \p targetStrides describe.
  Error copyTo(MutableBytes target, int64_t targetOffset, ArrayRef<int64_t> targetStrides) const;

  const Tensor *source;
  /// These count elements.
  int64_t offset = 0;
  Ints extents;
  Ints strides;
};

Ints rowMajorStrides(ArrayRef<int64_t> extents);

} // namespace mg
