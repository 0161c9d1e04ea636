// Where a ratio is not whole, the nearest cell depends on how f32 rounds. Resize divides by
// out / in, and most kernels multiply by in / out, which picks another cell for some sizes.
#pragma once

#include "modelgraph/IR/Specs/Layout.h"

namespace mg {

/// Resizes the height and width of an image with the arithmetic of such a kernel.
struct NearestCellsSpec {
  Image input;
  /// An i64 vector with the new height and width.
  Value *sizes = nullptr;
  /// If there are any, their reciprocals replace in / out.
  SmallVector<double, 2> factors;
  /// The step is (in - 1) / (out - 1), and a place is rounded rather than cut.
  bool alignsCorners = false;
  /// Cell i is at i + 0.5.
  bool usesCentres = false;
};

Value *build(OnnxBuilder &b, const NearestCellsSpec &resize);

} // namespace mg
