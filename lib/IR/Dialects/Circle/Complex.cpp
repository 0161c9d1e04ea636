#include "modelgraph/IR/Specs/Complex.h"
#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Checks.h"

namespace mg::circle {

Values decodeRfft2d(OpReader &op, OnnxBuilder &b) {
  Value *lengths = op.indices("fft_length");
  checkShape(b, lengths, "fft_length", {2});
  return {joinComplex(b, unpair(b, realFourierTransform(b, op.operand("input"), lengths)))};
}

Values decodeReal(OpReader &op, OnnxBuilder &b) {
  return {splitComplex(b, op.stored("input")).real};
}

Values decodeImag(OpReader &op, OnnxBuilder &b) {
  return {splitComplex(b, op.stored("input")).imaginary};
}

Values decodeComplexAbs(OpReader &op, OnnxBuilder &b) {
  auto [real, imaginary] = splitComplex(b, op.stored("input"));
  Values squares = {square(b, real), square(b, imaginary)};
  return {b.op("Sqrt", {b.add(squares[0], squares[1])})};
}

} // namespace mg::circle
