#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Audio.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Complex.h"

#include <cmath>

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

Values decodeAudioSpectrogram(OpReader &op, OnnxBuilder &b) {
  return {build(b, SpectrogramSpec{op.operand("input", 2), op.positive("window_size"),
                                   op.positive("stride"), op.flag("magnitude_squared")})};
}

Values decodeMfcc(OpReader &op, OnnxBuilder &b) {
  // The kernel reads the two limits as integers.
  return {build(b, MfccSpec{op.operand("spectrogram", 3), op.stored("sample_rate"),
                            std::trunc(op.number("lower_frequency_limit")),
                            std::trunc(op.number("upper_frequency_limit")),
                            op.positive("filterbank_channel_count"),
                            op.positive("dct_coefficient_count")})};
}

} // namespace mg::circle
