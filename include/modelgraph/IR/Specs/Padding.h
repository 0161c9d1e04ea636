#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

namespace mg {

struct PadSpec {
  enum class Mode : uint8_t {
    Constant,
    Edge,
    Reflect,   ///< Mirrors about the edge cell: b | a b c | b.
    Symmetric, ///< Repeats the edge cell too: a | a b c | c.
  };

  Value *input = nullptr;
  /// i64[rank, 2]: the cells before and after each axis.
  Value *pairs = nullptr;
  Mode mode = Mode::Constant;
  /// One element. Null means 0.
  Value *fill = nullptr;
};

Value *build(OnnxBuilder &b, const PadSpec &pad);

/// An i64[n, 2] constant from a list of (before, after) pairs laid end to end.
Value *constantPairs(OnnxBuilder &b, ArrayRef<int64_t> beforeAndAfter);

/// Adds \p cells, an i64[1], of the scalar \p fill at the end of \p axis. Null means 0.
Value *padEnd(OnnxBuilder &b, Value *value, int64_t axis, Value *cells, Value *fill = nullptr);
/// Adds zeros there until the axis has \p extent, an i64[1], cells.
Value *padTo(OnnxBuilder &b, Value *value, int64_t axis, Value *extent);

} // namespace mg
