// The one pass over all the weights.
#pragma once

#include "modelgraph/IR/ElementType.h"

#include <vector>

namespace mg::lint {

/// Whether the type has a NaN or an infinity that the scan finds.
bool isScannable(ElementType element);

struct FloatArray {
  ElementType element;
  Bytes bytes;
};

/// False for a type that is not scannable.
bool holdsNonFinite(FloatArray array);

/// The positions in \p arrays of those that hold a NaN or an infinity, in rising order. It is
/// limited by the speed of memory, and uses every core if there is much to read.
std::vector<size_t> findNonFinite(ArrayRef<FloatArray> arrays);

/// The least magnitude that rounds to infinity in f16.
inline constexpr float halfOverflowsAt = 65520;

/// Whether an array of f32 holds such a magnitude, or a NaN.
bool mayOverflowHalf(Bytes singles);

} // namespace mg::lint
