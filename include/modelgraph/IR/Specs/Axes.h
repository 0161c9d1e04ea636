// Adding, moving and merging the axes of a tensor of any rank.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// The axes from \p begin up to \p end, or none if \p end comes first.
Ints axisRange(int64_t begin, int64_t end);

/// \p value as a vector if it is a scalar.
Value *atLeastVector(OnnxBuilder &b, Value *value);
/// Moves the axes from \p from up to \p from + \p count so that they start at \p to.
Value *moveAxes(OnnxBuilder &b, Value *value, int64_t from, int64_t count, int64_t to);
/// Either axis may count from the end.
Value *swapAxes(OnnxBuilder &b, Value *value, int64_t first, int64_t second);
/// Undoes a transpose by \p permutation.
Value *transposeBack(OnnxBuilder &b, Value *value, ArrayRef<int64_t> permutation);
/// Merges the axes from \p first on into one.
Value *flattenFrom(OnnxBuilder &b, Value *value, int64_t first);

} // namespace mg
