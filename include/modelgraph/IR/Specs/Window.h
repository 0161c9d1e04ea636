// The geometry that convolutions and pools share.
#pragma once

#include "modelgraph/IR/Specs/Layout.h"

namespace mg {

enum class Padding : uint8_t {
  Explicit,
  /// The output is ceil(input / stride), and an odd cell of padding goes at the end or the start.
  SameUpper,
  SameLower,
};

/// Each list has one entry for each spatial axis, or is empty for the neutral value.
struct Window {
  Ints strides;
  Ints dilations;
  Padding padding = Padding::Explicit;
  Ints padsBegin;
  Ints padsEnd;

  /// Fills in the empty lists, and checks the others. False after a failure.
  bool complete(OnnxBuilder &b, size_t spatialRank, int64_t leastPad = 0);
  /// The cells that a kernel of \p extent spans on \p axis.
  Dim span(size_t axis, Dim extent) const { return (extent - 1) * dilations[axis] + 1; }
  /// The padding before and after \p axis.
  std::pair<Dim, Dim> pads(size_t axis, Dim input, Dim kernel) const;
  /// Makes SAME padding explicit if the sizes allow. Returns whether it is now explicit.
  bool resolvePadding(ArrayRef<Dim> input, ArrayRef<Dim> kernel);
  /// ONNX Runtime's auto_pad refuses dilations, and goes negative for a stride above the kernel.
  bool suitsAutoPad(ArrayRef<Dim> kernel) const;
  /// strides, dilations, and pads or auto_pad. They refer to this object and to \p padStorage.
  AttrVector attributes(Ints &padStorage) const;
};

/// Pads the spatial axes of a channels-first value.
Value *padSpatial(OnnxBuilder &b, Value *value, ArrayRef<int64_t> begin, ArrayRef<int64_t> end,
                  double fill);
Value *padSpatial(OnnxBuilder &b, Value *value, Value *begin, Value *end, double fill);

/// The SAME padding before and after the spatial extents \p input. All three are i64 vectors.
std::pair<Value *, Value *> samePadsAtRunTime(OnnxBuilder &b, const Window &window, Value *input,
                                              ArrayRef<int64_t> kernel);

} // namespace mg
