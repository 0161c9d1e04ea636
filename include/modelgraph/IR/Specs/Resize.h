#pragma once

#include "modelgraph/IR/Specs/Layout.h"

namespace mg {

/// Resizes the spatial axes of an image.
struct ResizeSpec {
  enum class Method : uint8_t { Nearest, Linear, Cubic };
  /// Where output cell i is read from.
  enum class Coordinates : uint8_t {
    Asymmetric,   ///< i * in / out.
    AlignCorners, ///< i * (in - 1) / (out - 1).
    HalfPixel,    ///< (i + 0.5) * in / out - 0.5.
  };
  /// How Nearest picks a cell.
  enum class Rounding : uint8_t { Floor, HalfUp };

  Image input;
  /// An i64 vector with the new spatial extents.
  Value *sizes = nullptr;
  /// Without #sizes: an f32 vector of spatial factors, which then stand for out / in.
  Value *scales = nullptr;
  Method method = Method::Nearest;
  Coordinates coordinates = Coordinates::Asymmetric;
  Rounding rounding = Rounding::Floor;
  double cubicCoefficient = -0.75;
  /// Whether shrinking widens the filter, and drops the cells that lie outside the image.
  bool antialias = false;
};

Value *build(OnnxBuilder &b, const ResizeSpec &resize);

/// How a runtime turns an extent times a factor into a size.
enum class SizeRule : uint8_t { TruncateF32, TruncateF64, RoundF32 };

/// The height and width of \p input times two \p factors, as an i64 vector.
Value *scaledSizes(OnnxBuilder &b, Image input, ArrayRef<double> factors, SizeRule rule);

} // namespace mg
