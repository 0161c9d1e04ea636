// Operators that place or combine values by indices that may repeat. Indices are i64.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// How two values that meet in one place are combined. For bool, Min is "and" and Max is "or".
enum class Combiner : uint8_t { Replace, Add, Multiply, Min, Max };

/// Combines row i of \p updates into row \p rows[i] of \p base. A negative row is dropped.
Value *scatterRows(OnnxBuilder &b, Value *base, Value *rows, Value *updates, Combiner combiner);

/// Adds \p updates to \p base at \p indices, which are those of ONNX's ScatterND.
Value *scatterAdd(OnnxBuilder &b, Value *base, Value *indices, Value *updates);

/// TensorFlow's UnsortedSegmentSum and its kin. The shape of \p ids is a prefix of that of \p data,
/// and \p count has one element. An empty segment holds the neutral value.
Value *reduceSegments(OnnxBuilder &b, Value *data, Value *ids, Value *count, Combiner combiner);

/// A tensor of \p shape that holds \p values, one or n of them, at \p indices, which are a scalar,
/// [n] or [n, rank]. Other cells hold \p fill.
Value *sparseToDense(OnnxBuilder &b, Value *indices, Value *shape, Value *values, Value *fill);

/// The row-major positions, in a tensor of \p shape, of the rows of \p coordinates.
Value *linearize(OnnxBuilder &b, Value *coordinates, Value *shape);

} // namespace mg
