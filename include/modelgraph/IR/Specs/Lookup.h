// Searching by value. Positions are i64.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// For each of \p queries, where it first occurs in the vector \p keys, or -1.
Value *findKeys(OnnxBuilder &b, Value *queries, Value *keys);

/// TensorFlow Lite's HashtableLookup. Returns the row of \p values for each of \p queries, with
/// zeros for a miss, and u8 flags for the hits.
Values lookUpRows(OnnxBuilder &b, Value *queries, Value *keys, Value *values);

/// The distinct elements of a vector in the order of their first occurrence, and the position of
/// each element among those.
Values findDistinct(OnnxBuilder &b, Value *vector);

} // namespace mg
