#include "modelgraph/IR/Specs/Window.h"

using namespace mg;

bool Window::complete(OnnxBuilder &b, size_t spatialRank, int64_t leastPad) {
  auto check = [&](Ints &values, StringRef role, int64_t neutral, int64_t least) {
    if (values.empty())
      values.assign(spatialRank, neutral);
    if (values.size() != spatialRank)
      b.fail(Fault::Attribute, "{} {} do not fit {} spatial axes", role, values, spatialRank);
    if (llvm::any_of(values, [&](int64_t value) { return value < least || value > INT32_MAX; }))
      b.fail(Fault::Attribute, "{} {} must be between {} and {}", role, values, least, INT32_MAX);
  };
  check(strides, "strides", 1, 1);
  check(dilations, "dilations", 1, 1);
  if (padding != Padding::Explicit)
    padsBegin = padsEnd = {};
  check(padsBegin, "pads", 0, leastPad);
  check(padsEnd, "pads", 0, leastPad);
  return !b.failed();
}

std::pair<Dim, Dim> Window::pads(size_t axis, Dim input, Dim kernel) const {
  if (padding == Padding::Explicit)
    return {padsBegin[axis], padsEnd[axis]};
  int64_t stride = strides[axis];
  Dim cells = span(axis, kernel);
  Dim total = cells.is(1)   ? 0
              : stride == 1 ? cells - 1
                            : maxDim((ceilDiv(input, stride) - 1) * stride + cells - input, 0);
  Dim smaller = floorDiv(total, 2);
  if (padding == Padding::SameUpper)
    return {smaller, total - smaller};
  return {total - smaller, smaller};
}

bool Window::resolvePadding(ArrayRef<Dim> input, ArrayRef<Dim> kernel) {
  Ints begin;
  Ints end;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    auto [before, after] = pads(axis, input[axis], kernel[axis]);
    if (!before.isStatic() || !after.isStatic())
      return false;
    begin.push_back(before.valueOr(0));
    end.push_back(after.valueOr(0));
  }
  padding = Padding::Explicit;
  padsBegin = begin;
  padsEnd = end;
  return true;
}

AttrVector Window::attributes(Ints &padStorage) const {
  auto differsFrom = [](const Ints &values, int64_t neutral) {
    return llvm::count(values, neutral) != ptrdiff_t(values.size());
  };
  padStorage = padsBegin;
  padStorage.append(padsEnd);
  AttrVector attrs;
  if (differsFrom(strides, 1))
    attrs.push_back({"strides", strides});
  if (differsFrom(dilations, 1))
    attrs.push_back({"dilations", dilations});
  if (padding != Padding::Explicit)
    attrs.push_back({"auto_pad", padding == Padding::SameUpper ? "SAME_UPPER" : "SAME_LOWER"});
  else if (differsFrom(padStorage, 0))
    attrs.push_back({"pads", padStorage});
  return attrs;
}

bool Window::suitsAutoPad(ArrayRef<Dim> kernel) const {
  for (auto [stride, dilation, extent] : llvm::zip(strides, dilations, kernel))
    if (dilation != 1 || extent.valueOr(0) < stride)
      return false;
  return true;
}

Value *mg::padSpatial(OnnxBuilder &b, Value *value, Value *begin, Value *end, double fill) {
  Value *pads = b.concat({b.ints({0, 0}), begin, b.ints({0, 0}), end}, 0);
  return b.op("Pad", {value, pads, fill == 0 ? nullptr : b.like(value, fill)});
}

Value *mg::padSpatial(OnnxBuilder &b, Value *value, ArrayRef<int64_t> begin, ArrayRef<int64_t> end,
                      double fill) {
  if (llvm::all_of(llvm::concat<const int64_t>(begin, end), [](int64_t pad) { return pad == 0; }))
    return value;
  return padSpatial(b, value, b.ints(begin), b.ints(end), fill);
}

std::pair<Value *, Value *> mg::samePadsAtRunTime(OnnxBuilder &b, const Window &window,
                                                  Value *input, ArrayRef<int64_t> kernel) {
  Ints spans;
  for (auto [axis, extent] : llvm::enumerate(kernel))
    spans.push_back(window.span(axis, extent).valueOr(1));
  // The last window starts (input - 1) % stride cells before the last cell.
  Value *overlap = b.op("Mod", {b.sub(input, b.integer(1)), b.ints(window.strides)});
  Value *total = b.sub(b.sub(b.ints(spans), b.integer(1)), overlap);
  total = b.op("Max", {total, b.integer(0)});
  Value *smaller = b.div(total, b.integer(2));
  Value *larger = b.sub(total, smaller);
  return window.padding == Padding::SameUpper ? std::pair(smaller, larger)
                                              : std::pair(larger, smaller);
}
