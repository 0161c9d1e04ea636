// Convolutions, pools and the other operators that slide over or resample an image.

#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/Accumulator.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Convolution.h"
#include "modelgraph/IR/Specs/MatMul.h"
#include "modelgraph/IR/Specs/NearestCells.h"
#include "modelgraph/IR/Specs/Pooling.h"
#include "modelgraph/IR/Specs/Quantization.h"
#include "modelgraph/IR/Specs/Resize.h"

#include <cmath>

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

Values decodePooling(OpReader &op, OnnxBuilder &b) {
  constexpr int64_t caffe = 1;
  constexpr int64_t darknet = 2;
  PoolSpec pool;
  pool.kind = numbered(op, b, "alg", {"max", "average"}) == "max" ? PoolSpec::Kind::Max
                                                                  : PoolSpec::Kind::Average;
  pool.input = image(op);
  Ints kernel = integers(op, {"kernel_h", "kernel_w"});
  Ints strides = integers(op, {"stride_h", "stride_w"});
  Ints pads = integers(op, {"pad_h0", "pad_w0"});
  int64_t flavor = op.integer("caffe_flavor");
  op.ignore({"pad_h1", "pad_w1"}); // They are by-products of the runtime's shape rule.
  if (op.flag("global"))
    return {build(b, pool)};

  pool.kernel = kernel;
  pool.window = {strides, {}, Padding::Explicit, pads, pads};
  pool.countsPadding = flavor != 0;
  if (llvm::any_of(pads, [](int64_t pad) { return pad < 0; })) {
    pool.window.padding = Padding::SameUpper;
  } else if (flavor == caffe) {
    pool.rounding = pads == Ints{0, 0} ? PoolSpec::Rounding::Ceil : PoolSpec::Rounding::CeilInside;
  } else if (flavor == darknet) {
    pool.window.padsBegin = {pads[0] / 2, pads[1] / 2};
    pool.window.padsEnd = {pads[0] - pads[0] / 2, pads[1] - pads[1] / 2};
  }
  return {build(b, pool)};
}

Values decodeL2Pool(OpReader &op, OnnxBuilder &b) {
  PoolSpec pool;
  pool.kind = PoolSpec::Kind::RootMeanSquare;
  pool.input = {op.operand("image", 4), Layout::ChannelsLast}; // Whatever the graph's layout.
  pool.kernel = integers(op, {"kernel_h", "kernel_w"});
  pool.window.strides = integers(op, {"stride_h", "stride_w"});
  pool.window.padding = op.integer("paddingType") == 1 ? Padding::SameUpper : Padding::Explicit;
  return {build(b, pool)};
}

static void checkFactors(OnnxBuilder &b, double height, double width) {
  if (!(height > 0 && width > 0 && height < INT32_MAX && width < INT32_MAX))
    b.fail(Fault::Attribute, "the scales {} and {} must be positive", float(height), float(width));
}

/// The new height and width, which are the truncated f32 products.
static Value *scaledSizes(OnnxBuilder &b, Image input, double height, double width) {
  int64_t first = input.layout == Layout::ChannelsLast ? 1 : 2;
  Values sizes;
  for (auto [axis, factor] : {std::pair(first, height), {first + 1, width}}) {
    Dim extent = input.value->dim(axis);
    float size = float(extent.valueOr(0)) * float(factor);
    if (extent.isStatic() && size >= 0 && size < float(INT32_MAX))
      sizes.push_back(b.ints(int64_t(size)));
    else if (factor == std::floor(factor) && !b.failed())
      sizes.push_back(b.mul(b.extent(input.value, axis), b.integer(int64_t(factor))));
    else
      sizes.push_back(
          b.cast(affine(b, b.cast(b.extent(input.value, axis), ElementType::F32), factor, 0),
                 ElementType::I64));
  }
  return b.concat(sizes, 0);
}

/// Nearest divides by the factor, as ONNX does, and linear by the ratio of the sizes.
static Value *resizeByFactors(OnnxBuilder &b, ResizeSpec resize, double height, double width) {
  checkFactors(b, height, width);
  if (resize.method == ResizeSpec::Method::Nearest ||
      (height == std::floor(height) && width == std::floor(width)))
    resize.scales = b.reals(ElementType::F32, {height, width});
  else
    resize.sizes = scaledSizes(b, resize.input, height, width);
  return build(b, resize);
}

Values decodeInterp(OpReader &op, OnnxBuilder &b) {
  ResizeSpec resize{.input = image(op)};
  StringRef type = numbered(op, b, "resize_type", {"", "nearest", "linear", "", "aligned"});
  if (type != "nearest") {
    resize.method = ResizeSpec::Method::Linear;
    resize.coordinates = type == "linear" ? ResizeSpec::Coordinates::HalfPixel
                                          : ResizeSpec::Coordinates::AlignCorners;
  }
  Ints sizes = integers(op, {"output_height", "output_width"});
  double height = op.number("height_scale");
  double width = op.number("width_scale");
  if (height != 0 && width != 0)
    return {resizeByFactors(b, resize, height, width)};
  resize.sizes = b.ints(sizes);
  return {build(b, resize)};
}

Values decodeUpsample(OpReader &op, OnnxBuilder &b) {
  return {resizeByFactors(b, {.input = image(op)}, op.number("scale"), op.number("scale"))};
}

/// The loader drops the type, and takes scale_x for the height. Unlike the other kernels, this one
/// multiplies by the reciprocal of a factor.
Values decodeResize(OpReader &op, OnnxBuilder &b) {
  op.ignore({"type"});
  Image input = image(op);
  double height = op.number("scale_x");
  double width = op.number("scale_y");
  checkFactors(b, height, width);
  if (b.failed())
    return {};
  return {build(b, NearestCellsSpec{input, scaledSizes(b, input, height, width), {height, width}})};
}

Values decodeBilinearResize(OpReader &op, OnnxBuilder &b) {
  ResizeSpec resize{.input = image(op)};
  if (op.flag("type")) {
    resize.method = ResizeSpec::Method::Linear;
    resize.coordinates = ResizeSpec::Coordinates::HalfPixel;
  }
  return {resizeByFactors(b, resize, op.number("scale_y"), op.number("scale_x"))};
}

Values decodeSpatialTransformer(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, image(op));
  Value *size = b.concat({b.extents(x, 0, 2), b.ints(op.integers("ta_shape", 2))}, 0);
  if (op.integer("transformer_type") != 0 || op.integer("sampler_type") != 1)
    b.inexpressible("the runtime has only the affine transform and the bilinear sampler");
  Value *matrices = b.reshape(op.operand("transform"), {-1, 2, 3});
  Value *grid = b.op("AffineGrid", {matrices, size}, {{"align_corners", true}});
  return {
      fromChannelsFirst(b, b.op("GridSample", {x, grid}, {{"align_corners", true}}), layoutOf(op))};
}

} // namespace mg::tengine
