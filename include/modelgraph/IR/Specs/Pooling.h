#pragma once

#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Window.h"

namespace mg {

struct PoolSpec {
  enum class Kind : uint8_t { Max, Average, RootMeanSquare };
  /// What becomes of a last window that does not fit in the padded input.
  enum class Rounding : uint8_t {
    Floor,      ///< It is dropped.
    Ceil,       ///< It is kept.
    CeilInside, ///< It is kept unless it starts past the input, as in PyTorch.
  };

  Kind kind = Kind::Max;
  Image input;
  /// If empty, the pool is global.
  Ints kernel;
  Window window;
  Rounding rounding = Rounding::Floor;
  /// Whether an average divides by padding too. Cells beyond the padding never count.
  bool countsPadding = false;
  Activation activation;
};

Value *build(OnnxBuilder &b, PoolSpec pool);

/// Where each maximum of a windowed pool lies within its own spatial plane, in row-major order.
Value *maxPoolIndices(OnnxBuilder &b, PoolSpec pool);

} // namespace mg
