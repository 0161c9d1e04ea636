#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// Rounds reals to the grid that TensorFlow lays over a range, which it shifts so as to hit 0.
struct FakeQuantSpec {
  Value *input = nullptr;
  double min = 0;
  double max = 0;
  int64_t bits = 8;
  /// Whether the lowest step is left out.
  bool narrowRange = false;
};

Value *build(OnnxBuilder &b, const FakeQuantSpec &fake);

} // namespace mg
