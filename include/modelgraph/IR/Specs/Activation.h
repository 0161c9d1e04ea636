#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

#include <limits>

namespace mg {

/// A function fused onto the result of another operator.
struct Activation {
  static constexpr double unbounded = std::numeric_limits<double>::infinity();

  static constexpr Activation none() { return {}; }
  static constexpr Activation relu() { return {0, unbounded}; }
  static constexpr Activation clamp(double low, double high) { return {low, high}; }
  /// An ONNX operator with one operand and no attributes.
  static constexpr Activation unary(StringLiteral name) { return {-unbounded, unbounded, name}; }

  double low = -unbounded;
  double high = unbounded;
  StringLiteral function = "";
};

Value *activate(OnnxBuilder &b, Value *value, const Activation &activation);

} // namespace mg
