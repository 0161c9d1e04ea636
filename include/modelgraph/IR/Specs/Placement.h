// Operators that move cells to places computed from their coordinates. Indices are i64.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// 0, 1, ... up to \p count, which has one element.
Value *countUpTo(OnnxBuilder &b, Value *count);

/// Reverses the first \p lengths[i] cells along \p sequenceAxis of slice i along \p batchAxis.
Value *reverseSequences(OnnxBuilder &b, Value *input, Value *lengths, int64_t sequenceAxis,
                        int64_t batchAxis);

/// Writes \p update into \p input at the corner \p starts, which is moved so that it fits.
Value *updateBlock(OnnxBuilder &b, Value *input, Value *update, Value *starts);
/// Limits the corner \p starts so that a block of \p sizes lies inside \p input.
Value *clampCorner(OnnxBuilder &b, Value *input, Value *starts, Value *sizes);

/// Puts \p factors[axis] - 1 cells of the scalar \p fill between neighbours.
Value *dilate(OnnxBuilder &b, Value *input, Value *factors, Value *fill);

/// Replaces the main diagonals of \p matrices, [..., m, n], by \p diagonals, [..., min(m, n)].
Value *setDiagonals(OnnxBuilder &b, Value *matrices, Value *diagonals);
/// Square matrices that are zero off their \p diagonals.
Value *diagonalMatrices(OnnxBuilder &b, Value *diagonals);

} // namespace mg
