// Operators that pick or place cells by index, as TensorFlow defines them. Indices are i64.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// Gathers along \p axis. The first \p batchAxes of \p input and \p indices go in step.
Value *gather(OnnxBuilder &b, Value *input, Value *indices, int64_t axis, int64_t batchAxes);
/// Inserts an axis of \p depth cells. An index outside it gives a row that is all \p off.
Value *oneHot(OnnxBuilder &b, Value *indices, Value *depth, Value *on, Value *off, int64_t axis);
/// i64[count, rank]: where \p input is not 0.
Value *coordinatesOfNonZero(OnnxBuilder &b, Value *input);
/// Replaces \p axis by two: where a window of \p size cells is, and the place within it. \p size
/// has one element.
Value *slidingWindows(OnnxBuilder &b, Value *input, int64_t axis, Value *size, int64_t stride,
                      int64_t dilation = 1);

} // namespace mg
