#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// The default boxes of a single-shot detector, as Caffe lays them over a feature map. Pairs are
/// (height, width).
struct PriorBoxSpec {
  /// i64[2].
  Value *cells = nullptr;
  /// f32[2], in pixels: the image, which coordinates are shares of, and the distance between cells.
  Value *image = nullptr;
  Value *step = nullptr;
  /// Where a box is centred within its cell.
  double offset = 0.5;
  /// Each least size gives a square, then one of its geometric mean with the greatest size, if
  /// there are any, and then a box for each ratio of width to height.
  ArrayRef<double> minSizes;
  ArrayRef<double> maxSizes;
  ArrayRef<double> aspectRatios;
  /// Each ratio also gives its box turned on its side, and measured against the image turned too.
  bool addsTurnedBoxes = false;
  /// One or four.
  ArrayRef<double> variances;
  bool clip = false;
};

/// f32[2, 4 * boxes]: the corners (x1, y1, x2, y2) of each box, then the variances of each.
Value *build(OnnxBuilder &b, const PriorBoxSpec &priors);

/// f32[height, width, 1, 4]: x, y, x, y of each cell of a map whose size is the i64[2] \p cells.
Value *cellCorners(OnnxBuilder &b, Value *cells);

} // namespace mg
