// Convolutions and fully connected layers.

#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/Accumulator.h"
#include "modelgraph/IR/Specs/Convolution.h"
#include "modelgraph/IR/Specs/MatMul.h"
#include "modelgraph/IR/Specs/Quantization.h"

namespace mg::tengine {

/// The bias of a layer that multiplies its first two operands. Only some kernels read the scale
/// that an integer bias declares.
static Value *readBias(OpReader &op, OnnxBuilder &b, bool readsScale) {
  if (!op.has("bias") || b.failed())
    return nullptr;
  Type declared = storedType(*op.native("bias"));
  if (!isInteger(declared.element()) || (readsScale && isQuantized(declared)))
    return op.operand("bias");
  if (const Tensor *scale = accumulatorScale(b.model(), storedType(*op.node().operand(0)),
                                             storedType(*op.native("weight")))) {
    Value *steps = op.stored("bias");
    return dequantize(b, steps->rank() == 1 ? steps : b.reshape(steps, {-1}),
                      b.model().quantizedType(declared, {scale}));
  }
  if (!isQuantized(declared))
    b.fail(Fault::Unsupported, "its bias is {}, with no scale", declared);
  return op.operand("bias");
}

static Filter readFilter(OpReader &op, OnnxBuilder &b, FilterLayout ifChannelsFirst,
                         FilterLayout ifChannelsLast) {
  const Value *stored = op.native("weight");
  bool isLast = layoutOf(op) == Layout::ChannelsLast;
  Shape kernel = toShape(integers(op, {"kernel_h", "kernel_w"}));
  if (stored && stored->rank() == 4 && stored->dims().slice(isLast ? 1 : 2, 2) != ArrayRef(kernel))
    b.fail(Fault::Shape, "the kernel size is {}, but the weights are {}", ArrayRef(kernel),
           stored->type());
  if (!isLast || !stored || stored->rank() != 4 || !stored->dim(3).is(1) ||
      ifChannelsLast != FilterLayout::OHWI)
    return {op.operand("weight", 4), isLast ? ifChannelsLast : ifChannelsFirst};

  // These weights have the dims [O, H, W, 1], but their bytes are in the order H, W, O.
  Value *weights =
      b.reshape(op.stored("weight"), {1, kernel[0].valueOr(1), kernel[1].valueOr(1), -1});
  if (Type type = storedType(*stored); isQuantized(type) && type.quantization()) {
    Quantization moved = *type.quantization();
    moved.axis = 3;
    weights = dequantize(b, weights, b.model().quantizedType(weights->type(), moved));
  }
  return {weights, FilterLayout::IHWO};
}

static Window readWindow(OpReader &op) {
  Window window = {integers(op, {"stride_h", "stride_w"}),
                   integers(op, {"dilation_h", "dilation_w"}), Padding::Explicit,
                   integers(op, {"pad_h0", "pad_w0"}), integers(op, {"pad_h1", "pad_w1"})};
  std::ranges::replace(window.strides, 0, 1);
  if (llvm::is_contained(window.padsBegin, -1))
    window.padding = Padding::SameUpper;
  else if (llvm::is_contained(window.padsBegin, -2))
    window.padding = Padding::SameLower;
  return window;
}

static Activation readActivation(OpReader &op, OnnxBuilder &b,
                                 ArrayRef<std::pair<int64_t, Activation>> clamps) {
  int64_t code = op.integer("activation");
  for (const auto &[number, clamp] : clamps)
    if (number == code)
      return clamp;
  if (code > 0)
    b.inexpressible("the runtime's kernels disagree about activation {}", code);
  return code == 0 ? Activation::relu() : Activation::none();
}

Values decodeConvolution(OpReader &op, OnnxBuilder &b) {
  ConvSpec conv;
  conv.input = image(op);
  conv.filter = readFilter(op, b, FilterLayout::OIHW, FilterLayout::OHWI);
  conv.bias = readBias(op, b, /*readsScale=*/false);
  conv.groups = op.positive("group");
  conv.window = readWindow(op);
  conv.activation =
      readActivation(op, b, {{1, Activation::clamp(-1, 1)}, {6, Activation::clamp(0, 6)}});
  op.ignore({"output_channel"});
  return {build(b, conv)};
}

Values decodeDeconvolution(OpReader &op, OnnxBuilder &b) {
  TransposedConvSpec conv;
  conv.input = image(op);
  conv.filter = readFilter(op, b, FilterLayout::IOHW, FilterLayout::IHWO);
  conv.bias = readBias(op, b, /*readsScale=*/true);
  conv.groups = op.positive("group");
  conv.window = readWindow(op);
  conv.outputPadding = integers(op, {"output_pad_h0", "output_pad_w0"});
  conv.activation =
      readActivation(op, b, {{1, Activation::clamp(0, 1)}, {2, Activation::clamp(0, 6)}});
  if (conv.input.layout == Layout::ChannelsLast)
    b.fail(Fault::Unsupported, "the runtime does not define its weights in an NHWC model");
  return {build(b, conv)};
}

Values decodeFullyConnected(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("input");
  int64_t rank = b.rankOf(x);
  Value *weights = op.operand("weight");
  if (weights->rank() > 2)
    weights = b.op("Flatten", {weights});
  Value *y = build(b, DenseSpec{.input = rank == 2 ? x : b.op("Flatten", {x}),
                                .weights = weights,
                                .bias = readBias(op, b, /*readsScale=*/true)});
  // The rank is kept, with the features on the channel axis.
  Ints added;
  for (int64_t axis = 2; axis < rank; ++axis)
    added.push_back(layoutOf(op) == Layout::ChannelsLast ? axis - 1 : axis);
  return {b.unsqueeze(y, added)};
}

} // namespace mg::tengine
