#pragma once

#include "modelgraph/IR/Specs/Activation.h"

namespace mg {

/// A fully connected layer.
struct DenseSpec {
  enum class Rows : uint8_t {
    KeepLeadingAxes, ///< [..., in] gives [..., out].
    Flatten,         ///< Any shape is read as [-1, in], and gives [-1, out].
  };

  Value *input = nullptr;
  /// [out, in], or [in, out] with #weightsAreInOut.
  Value *weights = nullptr;
  bool weightsAreInOut = false;
  Value *bias = nullptr;
  Rows rows = Rows::KeepLeadingAxes;
  Activation activation;
};

/// A matrix product that broadcasts its batch axes.
struct MatMulSpec {
  Value *left = nullptr;
  Value *right = nullptr;
  bool transposeLeft = false;
  bool transposeRight = false;
  Value *bias = nullptr;
  Activation activation;
};

Value *build(OnnxBuilder &b, const DenseSpec &dense);
Value *build(OnnxBuilder &b, const MatMulSpec &product);

} // namespace mg
