#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

#include <array>

namespace mg {

/// The default boxes of a single-shot detector, as Caffe lays them over a feature map. Pairs are
/// (height, width).
struct PriorBoxSpec {
  std::array<int64_t, 2> cells = {1, 1};
  /// In pixels: the image, which coordinates are shares of, and the distance between two cells.
  std::array<double, 2> image = {1, 1};
  std::array<double, 2> step = {1, 1};
  /// Where a box is centred within its cell.
  double offset = 0.5;
  /// Each least size gives a square, then one of its geometric mean with the greatest size, if
  /// there are any, and then a box for each ratio of width to height.
  ArrayRef<double> minSizes;
  ArrayRef<double> maxSizes;
  ArrayRef<double> aspectRatios;
  /// One or four.
  ArrayRef<double> variances;
  bool clip = false;
};

/// f32[2, 4 * boxes]: the corners (x1, y1, x2, y2) of each box, then the variances of each.
Value *build(OnnxBuilder &b, const PriorBoxSpec &priors);

} // namespace mg
