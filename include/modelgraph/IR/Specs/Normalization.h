// Scales and offsets are optional throughout.
#pragma once

#include "modelgraph/IR/Specs/Layout.h"

namespace mg {

struct BatchNormSpec {
  Image input;
  Value *scale = nullptr;
  Value *offset = nullptr;
  Value *mean = nullptr;
  Value *variance = nullptr;
  double epsilon = 0;
};

/// Normalises each group of channels of each image. The parameters have one element, or one for
/// each channel.
struct GroupNormSpec {
  Image input;
  /// If empty, each channel is a group: instance normalisation.
  std::optional<int64_t> groups;
  Value *scale = nullptr;
  Value *offset = nullptr;
  double epsilon = 0;
};

/// Normalises over the axes from #axis on. The parameters broadcast against the input.
struct LayerNormSpec {
  Value *input = nullptr;
  int64_t axis = -1;
  Value *scale = nullptr;
  Value *offset = nullptr;
  double epsilon = 0;
  /// False for RMS normalisation.
  bool subtractsMean = true;
};

/// x / (bias + alpha * sum of squares over #size channels) ^ beta. Alpha is not divided by #size.
struct LocalResponseNormSpec {
  Image input;
  int64_t size = 1;
  double alpha = 1;
  double beta = 0.5;
  double bias = 1;
};

Value *build(OnnxBuilder &b, const BatchNormSpec &norm);
Value *build(OnnxBuilder &b, const GroupNormSpec &norm);
Value *build(OnnxBuilder &b, const LayerNormSpec &norm);
Value *build(OnnxBuilder &b, const LocalResponseNormSpec &norm);

/// x / max(sqrt(sum of squares over \p axes), \p leastNorm).
Value *normalizeL2(OnnxBuilder &b, Value *input, ArrayRef<int64_t> axes, double leastNorm);

} // namespace mg
