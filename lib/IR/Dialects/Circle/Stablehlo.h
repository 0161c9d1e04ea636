// What the StableHLO operators share.
#pragma once

#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Segments.h"

namespace mg::circle {

/// The axes below \p rank that are in none of \p lists. Those must hold each axis at most once.
Ints remainingAxes(OnnxBuilder &b, int64_t rank, ArrayRef<ArrayRef<int64_t>> lists);
/// An attribute with \p count entries, which are \p neutral if it is absent.
Ints integersOr(OpReader &op, StringRef name, size_t count, int64_t neutral);

/// Spreads the cells of \p input by \p dilations, then adds cells around them, or cuts if negative.
/// \p padding holds a pair for each axis.
Value *spreadAndPad(OnnxBuilder &b, Value *input, ArrayRef<int64_t> dilations,
                    ArrayRef<int64_t> padding, Value *fill);

/// The operator that is all that \p body does to its two inputs, if it is a known one.
std::optional<Combiner> combinerOf(const Graph &body);

} // namespace mg::circle
