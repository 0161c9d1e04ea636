// Complex numbers. ONNX's arithmetic and ONNX Runtime have none, so after lowering each complex
// value is replaced by its two parts. Until then, operators that move or add values may be applied
// to it like to any other.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

struct ComplexParts {
  Value *real = nullptr;
  Value *imaginary = nullptr;
};

/// The domain of the two operators, Join and Split, that stand for these functions until then.
inline constexpr StringLiteral complexDomain = "modelgraph.complex";

Value *joinComplex(OnnxBuilder &b, ComplexParts parts);
ComplexParts splitComplex(OnnxBuilder &b, Value *complex);
/// The float type of each part of a complex type.
ElementType partType(ElementType complex);

/// The non-negative frequencies of the Fourier transform of real \p input over its last axes, each
/// first cut or padded to its entry of \p lengths, an i64 vector. A last axis holds the two parts.
Value *realFourierTransform(OnnxBuilder &b, Value *input, Value *lengths);
/// Separates such pairs.
ComplexParts unpair(OnnxBuilder &b, Value *pairs);

} // namespace mg
