#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// NumPy's slicing, as TensorFlow encodes it. Bit i of a mask applies to entry i of the vectors.
struct StridedSliceSpec {
  Value *input = nullptr;
  /// i64 vectors of one length. Null strides are 1.
  Value *begin = nullptr;
  Value *end = nullptr;
  Value *strides = nullptr;
  uint64_t beginMask = 0;
  uint64_t endMask = 0;
  uint64_t ellipsisMask = 0;
  uint64_t newAxisMask = 0;
  uint64_t shrinkAxisMask = 0;
};

/// A block given by its corner and size, which must lie inside the input.
struct BlockSliceSpec {
  Value *input = nullptr;
  /// i64 vectors. A size of -1 takes the rest of its axis.
  Value *begin = nullptr;
  Value *size = nullptr;
  /// The axes that the vectors refer to. If empty, the leading ones.
  Ints axes;
};

Value *build(OnnxBuilder &b, const StridedSliceSpec &slice);
Value *build(OnnxBuilder &b, const BlockSliceSpec &slice);

/// Cuts \p input along \p axis by an i64 vector of \p count sizes, one of which may be -1.
Values splitBySizes(OnnxBuilder &b, Value *input, int64_t axis, Value *sizes, size_t count);
/// Cuts \p input into \p count equal parts.
Values splitEvenly(OnnxBuilder &b, Value *input, int64_t axis, size_t count);
/// Joins values along a new axis, and the reverse.
Value *stack(OnnxBuilder &b, ArrayRef<Value *> values, int64_t axis);
Values unstack(OnnxBuilder &b, Value *input, int64_t axis, size_t count);
Value *reverse(OnnxBuilder &b, Value *input, ArrayRef<int64_t> axes);

} // namespace mg
