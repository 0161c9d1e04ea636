// Element-wise functions that ONNX has no single operator for. Each takes floats and integers.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// The floor of the exact quotient, rather than of the rounded one.
Value *floorDivide(OnnxBuilder &b, Value *dividend, Value *divisor);
Value *truncatedDivide(OnnxBuilder &b, Value *dividend, Value *divisor);
/// The remainder with the sign of the divisor.
Value *floorRemainder(OnnxBuilder &b, Value *dividend, Value *divisor);
/// The remainder with the sign of the dividend.
Value *truncatedRemainder(OnnxBuilder &b, Value *dividend, Value *divisor);
Value *truncate(OnnxBuilder &b, Value *value);
Value *roundHalfAway(OnnxBuilder &b, Value *value);
Value *square(OnnxBuilder &b, Value *value);
Value *reciprocalSqrt(OnnxBuilder &b, Value *value);
Value *notEqual(OnnxBuilder &b, Value *left, Value *right);
Value *atan2(OnnxBuilder &b, Value *y, Value *x);
/// x * scale + shift, leaving out what is neutral.
Value *affine(OnnxBuilder &b, Value *value, double scale, double shift);
/// The binary operator \p name of both, or \p value if \p other is null.
Value *applyIfGiven(OnnxBuilder &b, StringRef name, Value *value, Value *other);

} // namespace mg
