// TensorFlow's speech features.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// The magnitudes of Hann-windowed frames, each padded to a power of two.
struct SpectrogramSpec {
  /// f32[samples, channels].
  Value *samples = nullptr;
  int64_t window = 2;
  int64_t stride = 1;
  bool squared = false;
};

/// Mel-frequency cepstral coefficients.
struct MfccSpec {
  /// f32[channels, frames, bins] of squared magnitudes.
  Value *spectrogram = nullptr;
  /// One element, in hertz like the two limits.
  Value *sampleRate = nullptr;
  double lowestFrequency = 20;
  double highestFrequency = 4000;
  int64_t bands = 40;
  int64_t coefficients = 13;
};

/// f32[channels, frames, bins].
Value *build(OnnxBuilder &b, const SpectrogramSpec &spectrogram);
/// f32[channels, frames, coefficients].
Value *build(OnnxBuilder &b, const MfccSpec &mfcc);

} // namespace mg
