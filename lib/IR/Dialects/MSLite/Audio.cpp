#include "Common.h"

#include "modelgraph/IR/Specs/Audio.h"
#include "modelgraph/IR/Specs/Complex.h"

namespace mg::mslite {

Values decodeAudioSpectrogram(OpReader &op, OnnxBuilder &b) {
  return {build(b, SpectrogramSpec{op.operand("samples", 2), op.integer("window_size"),
                                   op.integer("stride"), op.flag("mag_square")})};
}

Values decodeMfcc(OpReader &op, OnnxBuilder &b) {
  return {build(b, MfccSpec{op.operand("spectrogram", 3), op.operand("sample_rate"),
                            op.number("freq_lower_limit"), op.number("freq_upper_limit"),
                            op.positive("filter_bank_channel_num"), op.positive("dct_coeff_num")})};
}

/// A last axis holds the real and the imaginary part.
Values decodeRfft(OpReader &op, OnnxBuilder &b) {
  return {realFourierTransform(b, op.operand("x"), b.ints(op.positive("fft_length")))};
}

Values decodeFftReal(OpReader &op, OnnxBuilder &b) { return {unpair(b, op.operand("x")).real}; }

Values decodeFftImag(OpReader &op, OnnxBuilder &b) {
  return {unpair(b, op.operand("x")).imaginary};
}

} // namespace mg::mslite
