// Operators that change how numbers are stored.

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/FakeQuantization.h"
#include "modelgraph/IR/Specs/Quantization.h"

namespace mg::circle {

static bool isMicroscaled(ElementType element) {
  return element == ElementType::MxFP4 || element == ElementType::MxInt8;
}

/// The result of an operator that keeps the shape of \p input, and has no counterpart in ONNX.
static Values inexpressible(OpReader &op, OnnxBuilder &b, const Value *input) {
  ElementType result = op.declaredResult().element();
  b.inexpressible("ONNX cannot turn {} into {}", input->element(), result);
  return {b.placeholder(input->type().withElement(result))};
}

Values decodeCast(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  ElementType result = op.declaredResult().element();
  if (result == ElementType::Unknown)
    b.fail(Fault::Unsupported, "its result has no declared type");
  return {b.cast(input, result)};
}

Values decodeQuantize(OpReader &op, OnnxBuilder &b) {
  Value *real = op.operand("input");
  Type result = op.declaredResult();
  if (isMicroscaled(result.element()) || isMicroscaled(real->element()))
    return inexpressible(op, b, real);
  if (isInteger(real->element()))
    b.fail(Fault::Quantization, "input {} has no scale", real->type());
  if (!result.isUnknown() && !isQuantized(result))
    b.fail(Fault::Quantization, "result {} has no scale", result);
  return {real};
}

Values decodeDequantize(OpReader &op, OnnxBuilder &b) {
  Value *real = op.operand("input");
  if (isMicroscaled(real->element()))
    return inexpressible(op, b, real);
  if (isInteger(real->element()))
    b.fail(Fault::Quantization, "input {} has no scale", real->type());
  ElementType result = op.declaredResult().element();
  return {b.cast(real, isFloat(result) ? result : ElementType::F32)};
}

Values decodeFakeQuant(OpReader &op, OnnxBuilder &b) {
  return {build(b, FakeQuantSpec{op.operand("input"), op.number("min"), op.number("max"),
                                 op.integer("num_bits"), op.flag("narrow_range")})};
}

/// The reader has already given the constant its dense form.
Values decodeDensify(OpReader &op, OnnxBuilder &b) { return {op.stored("input")}; }

} // namespace mg::circle
