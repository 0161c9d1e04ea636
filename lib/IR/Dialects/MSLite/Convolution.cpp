// Convolutions and pools, all on NHWC images.

#include "Common.h"

#include "modelgraph/IR/Specs/Convolution.h"
#include "modelgraph/IR/Specs/Pooling.h"

namespace mg::mslite {

/// The height and width entries of an attribute. The runtime reads the first two.
static Ints spatialPair(OpReader &op, OnnxBuilder &b, StringRef name) {
  Ints values = op.integers(name);
  if (values.size() < 2)
    b.fail(Fault::Attribute, "{} has {}, but must have 2", name, plural(values.size(), "value"));
  values.resize(2, 1);
  return values;
}

/// The list is top, bottom, left, right. It counts under VALID too, and is stale under SAME.
static void readPadding(OpReader &op, StringRef name, Window &window) {
  static constexpr std::pair<StringLiteral, Padding> modes[] = {
      {"PAD", Padding::Explicit}, {"VALID", Padding::Explicit}, {"SAME", Padding::SameUpper}};
  window.padding = op.choice("pad_mode", modes);
  Ints pads = op.integers(name);
  if (pads.size() < 4 || window.padding != Padding::Explicit)
    pads.assign(4, 0);
  window.padsBegin = {pads[0], pads[2]};
  window.padsEnd = {pads[1], pads[3]};
}

static Window readWindow(OpReader &op, OnnxBuilder &b, const Value *weight) {
  Ints kernel = op.integers("kernel_size");
  for (size_t axis = 0; axis < 2 && kernel.size() >= 2; ++axis)
    if (kernel[axis] != -1 && provablyDiffer(kernel[axis], weight->dim(int64_t(axis) + 1)))
      b.fail(Fault::Shape, "kernel_size is {}, but the weight is {}", kernel, weight->type());
  Window window{spatialPair(op, b, "stride"), spatialPair(op, b, "dilation")};
  readPadding(op, "pad_list", window);
  return window;
}

/// 0 stands for one group for each entry along the weight's first axis.
static int64_t readGroups(OpReader &op, OnnxBuilder &b, const Value *weight) {
  return op.integer("group") == 0 ? b.requireStatic(weight->dim(0), "the group count")
                                  : op.positive("group");
}

static ConvSpec readConv(OpReader &op, OnnxBuilder &b) {
  ConvSpec conv;
  conv.input = {op.operand("x", 4), Layout::ChannelsLast};
  conv.filter = {op.operand("weight", 4), FilterLayout::OHWI};
  conv.bias = op.has("bias") ? b.cast(op.operand("bias"), conv.input.value->element()) : nullptr;
  conv.groups = readGroups(op, b, conv.filter.value);
  conv.window = readWindow(op, b, conv.filter.value);
  conv.activation = fusedActivation(op);
  return conv;
}

Values decodeConv2D(OpReader &op, OnnxBuilder &b) { return {build(b, readConv(op, b))}; }

/// A convolution with -|x - w| in place of x * w.
Values decodeAdder(OpReader &op, OnnxBuilder &b) {
  ConvSpec conv = readConv(op, b);
  Value *weight = conv.filter.value;
  if (conv.groups != 1)
    b.fail(Fault::Unsupported, "group = {} is not supported", *conv.groups);
  if (Dim channels = conv.input.value->dim(3); provablyDiffer(channels, weight->dim(3)))
    b.fail(Fault::Shape, "input has {} channels, but the weight takes {}", channels,
           weight->dim(3));
  int64_t channels = b.requireStatic(weight->dim(3), "the channel count");
  int64_t cells = b.requireStatic(weight->dim(1) * weight->dim(2), "the kernel size");

  // A depthwise filter of unit impulses lays each window out along the channel axis.
  Value *impulses = b.op("EyeLike", {b.fill(weight->element(), 0, b.ints({cells, cells}))});
  impulses = b.op("Tile", {impulses, b.ints({channels, 1})});
  impulses = b.reshape(impulses, b.concat({b.ints(-1), b.extents(weight, 1, 3), b.ints(1)}, 0));
  Value *windows = build(
      b, ConvSpec{conv.input, {impulses, FilterLayout::OHWI}, nullptr, channels, conv.window});
  Value *rows = b.op("Flatten", {b.transpose(weight, {0, 3, 1, 2})});
  Value *distance = b.reduce("ReduceL1", b.sub(b.unsqueeze(windows, {3}), rows), {4}, false);
  Value *y = conv.bias ? b.sub(conv.bias, distance) : b.op("Neg", {distance});
  return {activate(b, y, conv.activation)};
}

Values decodeConv2DTranspose(OpReader &op, OnnxBuilder &b) {
  ConvSpec common = readConv(op, b);
  Value *weight = common.filter.value;
  TransposedConvSpec conv{
      common.input, {weight, FilterLayout::IHWO}, common.bias, *common.groups, common.window};
  conv.activation = common.activation;
  if (conv.groups != 1 && !(weight->dim(0).is(conv.groups) && weight->dim(3).is(1)))
    b.fail(Fault::Unsupported, "the runtime defines only one group, or one for each channel");
  conv.outputPadding =
      op.attribute("output_paddings") ? spatialPair(op, b, "output_paddings") : Ints{0, 0};
  StringRef mode = op.text("pad_mode");
  Window &window = conv.window;
  if (mode == "PAD" || !window.complete(b, 2))
    return {build(b, conv)};

  // Both other modes fix the size of the result, and cut the rest. SAME centres what it keeps.
  window.padding = Padding::Explicit;
  for (size_t axis = 0; axis < 2; ++axis) {
    Dim kernel = weight->dim(int64_t(axis) + 1);
    Dim kept = (mode == "SAME" ? window.strides[axis] : kernel) + conv.outputPadding[axis];
    int64_t cut = b.requireStatic(window.span(axis, kernel) - kept, "the kernel size");
    window.padsBegin[axis] = mode == "SAME" ? cut / 2 : 0;
    window.padsEnd[axis] = std::max<int64_t>(cut - window.padsBegin[axis], 0);
    conv.outputPadding[axis] = std::max<int64_t>(window.padsBegin[axis] - cut, 0);
  }
  return {build(b, conv)};
}

static Values decodePool(OpReader &op, OnnxBuilder &b, PoolSpec::Kind kind) {
  static constexpr std::pair<StringLiteral, PoolSpec::Rounding> roundings[] = {
      {"FLOOR", PoolSpec::Rounding::Floor}, {"CEIL", PoolSpec::Rounding::Ceil}};
  PoolSpec pool{kind, {op.operand("x", 4), Layout::ChannelsLast}};
  pool.activation = fusedActivation(op);
  if (op.flag("global")) {
    op.ignore({"kernel_size", "strides", "pad", "pad_mode", "round_mode"});
    return {build(b, pool)};
  }
  pool.kernel = spatialPair(op, b, "kernel_size");
  pool.rounding = op.choice("round_mode", roundings);
  Window &window = pool.window;
  window.strides = spatialPair(op, b, "strides");
  readPadding(op, "pad", window);
  // A kernel that is larger than the padded input still gives one cell.
  for (size_t axis = 0; axis < 2 && window.padding == Padding::Explicit; ++axis) {
    Dim reach = pool.input.value->dim(int64_t(axis) + 1) + window.padsBegin[axis];
    if (int64_t end = (pool.kernel[axis] - reach).valueOr(-1); window.padsEnd[axis] >= 0)
      window.padsEnd[axis] = std::max(window.padsEnd[axis], end);
  }
  return {build(b, pool)};
}

Values decodeAvgPool(OpReader &op, OnnxBuilder &b) {
  return decodePool(op, b, PoolSpec::Kind::Average);
}

Values decodeMaxPool(OpReader &op, OnnxBuilder &b) {
  return decodePool(op, b, PoolSpec::Kind::Max);
}

} // namespace mg::mslite
