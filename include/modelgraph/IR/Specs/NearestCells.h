// Where a ratio is not whole, the nearest cell depends on how f32 rounds. Resize divides by
// out / in, and most kernels multiply by in / out, which picks another cell for some sizes.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

/// Resizes one axis with the arithmetic of such a kernel.
struct NearestCellsSpec {
  Value *input = nullptr;
  int64_t axis = 0;
  /// An i64 vector that holds the new extent.
  Value *size = nullptr;
  /// Replaces in / out.
  std::optional<double> step;
  /// The step is (in - 1) / (out - 1), and a place is rounded rather than cut.
  bool alignsCorners = false;
  /// Cell i is at i + 0.5.
  bool usesCentres = false;
};

Value *build(OnnxBuilder &b, const NearestCellsSpec &resize);

} // namespace mg
