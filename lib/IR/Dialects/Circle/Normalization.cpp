#include "modelgraph/IR/Specs/Normalization.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Quantization.h"

namespace mg::circle {

Values decodeSoftmax(OpReader &op, OnnxBuilder &b) {
  Value *logits = affine(b, op.operand("x"), op.number("beta"), 0);
  // ONNX Runtime's integer kernel overflows on a single class, so it must not be fused in.
  if (logits->dim(-1).valueOr(1) == 1 && isQuantized(op.declaredResult()))
    return {b.op("Exp", {b.op("LogSoftmax", {logits})})};
  return {b.op("Softmax", {logits})};
}

Values decodeL2Normalization(OpReader &op, OnnxBuilder &b) {
  constexpr double leastNorm = 1e-6;
  return {activate(b, normalizeL2(b, op.operand("x"), {-1}, leastNorm), fusedActivation(op))};
}

Values decodeLocalResponseNormalization(OpReader &op, OnnxBuilder &b) {
  int64_t radius = op.integer("radius");
  if (radius < 0 || radius > INT32_MAX) {
    b.fail(Fault::Attribute, "radius is {}, which is not a number of channels", radius);
    return {};
  }
  return {build(b, LocalResponseNormSpec{imageOf(op, "x"), 2 * radius + 1, op.number("alpha"),
                                         op.number("beta"), op.number("bias")})};
}

} // namespace mg::circle
