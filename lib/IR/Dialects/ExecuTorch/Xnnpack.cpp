// XNNPACK's nodes. Images are channels-last, and types carry their quantisation.

#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Convolution.h"
#include "modelgraph/IR/Specs/MatMul.h"
#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Pooling.h"
#include "modelgraph/IR/Specs/Quantization.h"
#include "modelgraph/IR/Specs/Resize.h"
#include "modelgraph/IR/Specs/Slicing.h"

#include "llvm/ADT/StringSwitch.h"

namespace mg::executorch {

// A flag's meaning depends on its node.
constexpr int64_t transposesWeights = 0x1;
constexpr int64_t transposesLeft = 0x2;
constexpr int64_t padsSame = 0x4;
constexpr int64_t flattensInput = 0x4;
constexpr int64_t resizesAsymmetrically = 0x4;
constexpr int64_t alignsCorners = 0x8;
constexpr int64_t keepsDims = 0x40;

static int64_t readFlags(OpReader &op, OnnxBuilder &b, int64_t understood) {
  int64_t flags = op.integer("flags");
  if ((flags & ~understood) != 0)
    b.fail(Fault::Unsupported, "flags = {:#x} is not supported", flags);
  return flags;
}

static StringRef kind(const OpReader &op) { return op.node().op().name.drop_front(3); }

/// Applies the fused clamp, and gives the result its float type.
static Values finish(OpReader &op, OnnxBuilder &b, Value *result) {
  Activation clamp;
  if (Attribute low = op.attribute("output_min"))
    clamp.low = low.real();
  if (Attribute high = op.attribute("output_max"))
    clamp.high = high.real();
  if (clamp.low > clamp.high)
    b.fail(Fault::Attribute, "output_min {} is above output_max {}", clamp.low, clamp.high);
  return {op.castToResult(activate(b, result, clamp))};
}

/// Weights may be stored in another float type than their input has. Null if omitted.
static Value *parameter(OpReader &op, OnnxBuilder &b, StringRef name, const Value *input) {
  return op.has(name) ? b.cast(op.operand(name), input->element()) : nullptr;
}

static Image image(OpReader &op, StringRef name) {
  return {op.operand(name, 4), Layout::ChannelsLast};
}

static Value *applyUnary(OpReader &op, OnnxBuilder &b, Value *x) {
  StringRef name = kind(op);
  if (name == "Clamp" || name == "Copy")
    return x;
  if (name == "Square")
    return square(b, x);
  if (name == "ReciprocalSquareRoot")
    return reciprocalSqrt(b, x);
  if (name == "ELU")
    return b.op("Elu", {x}, {{"alpha", op.number("alpha")}});
  if (name == "LeakyReLU")
    return b.op("LeakyRelu", {x}, {{"alpha", op.number("negative_slope")}});
  return b.op(llvm::StringSwitch<StringRef>(name)
                  .Case("Ceiling", "Ceil")
                  .Case("Hardswish", "HardSwish")
                  .Case("Negate", "Neg")
                  .Case("SquareRoot", "Sqrt")
                  .Default(name),
              {x});
}

Values decodeXnnUnary(OpReader &op, OnnxBuilder &b) {
  return finish(op, b, applyUnary(op, b, op.operand("input")));
}

Values decodeXnnBinary(OpReader &op, OnnxBuilder &b) {
  StringRef name = llvm::StringSwitch<StringRef>(kind(op))
                       .Case("Maximum", "Max")
                       .Case("Minimum", "Min")
                       .Case("Multiply", "Mul")
                       .Case("PReLU", "PRelu")
                       .Case("Subtract", "Sub")
                       .Default(kind(op));
  Value *x = op.operand("input1");
  return finish(op, b, b.op(name, {x, parameter(op, b, "input2", x)}));
}

Values decodeXnnConvert(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("input");
  if (!op.attribute("num_nonbatch_dims"))
    return finish(op, b, x);
  DynamicRange range = chooseRange(b, x, op.integer("num_nonbatch_dims"), -128, 127,
                                   std::numeric_limits<float>::min());
  return finish(op, b, roundDynamically(b, x, range));
}

Values decodeXnnFullyConnected(OpReader &op, OnnxBuilder &b) {
  int64_t flags = readFlags(op, b, transposesWeights | flattensInput);
  DenseSpec dense;
  dense.input = op.operand("input1");
  dense.weights = parameter(op, b, "filter", dense.input);
  dense.weightsAreInOut = (flags & transposesWeights) != 0;
  dense.bias = parameter(op, b, "bias", dense.input);
  if (flags & flattensInput)
    dense.rows = DenseSpec::Rows::Flatten;
  return finish(op, b, build(b, dense));
}

Values decodeXnnMatrixProduct(OpReader &op, OnnxBuilder &b) {
  int64_t flags = readFlags(op, b, transposesWeights | transposesLeft);
  MatMulSpec product;
  product.left = op.operand("input1");
  product.right = parameter(op, b, "input2", product.left);
  product.transposeLeft = (flags & transposesLeft) != 0;
  product.transposeRight = (flags & transposesWeights) != 0;
  return finish(op, b, build(b, product));
}

Values decodeXnnAttention(OpReader &op, OnnxBuilder &b) {
  Value *query = op.operand("query");
  auto operand = [&](StringRef name) { return parameter(op, b, name, query); };
  return finish(
      op, b, attend(b, query, operand("key"), operand("value"), operand("scale"), operand("mask")));
}

/// The attributes <prefix>_height and <prefix>_width.
static Ints heightAndWidth(OpReader &op, StringRef prefix) {
  return {op.integer(format("{}_height", prefix)), op.integer(format("{}_width", prefix))};
}

static Window readPadding(OpReader &op, OnnxBuilder &b) {
  Window window;
  if (readFlags(op, b, padsSame | keepsDims) & padsSame)
    window.padding = Padding::SameUpper;
  window.padsBegin = {op.integer("padding_top"), op.integer("padding_left")};
  window.padsEnd = {op.integer("padding_bottom"), op.integer("padding_right")};
  return window;
}

static ConvSpec readConvolution(OpReader &op, OnnxBuilder &b) {
  ConvSpec conv;
  conv.input = image(op, "input1");
  conv.bias = parameter(op, b, "bias", conv.input.value);
  conv.groups = op.positive("groups");
  conv.window = readPadding(op, b);
  conv.window.strides = heightAndWidth(op, "subsampling");
  conv.window.dilations = heightAndWidth(op, "dilation");

  // XNNPACK reads the filter by these attributes, whatever shape it is declared with.
  Ints kernel = heightAndWidth(op, "kernel");
  Dim inputs = op.integer("group_input_channels");
  Dim outputs = Dim(op.integer("group_output_channels")) * *conv.groups;
  Value *filter = parameter(op, b, "filter", conv.input.value);
  bool isDepthwise = kind(op) == "DepthwiseConv2d";
  checkShape(b, filter, "the filter",
             {isDepthwise ? 1 : outputs, kernel[0], kernel[1], isDepthwise ? outputs : inputs});
  conv.filter = {filter, isDepthwise ? FilterLayout::IHWO : FilterLayout::OHWI};
  return conv;
}

Values decodeXnnConvolution(OpReader &op, OnnxBuilder &b) {
  op.ignore({"adjustment_height", "adjustment_width"});
  return finish(op, b, build(b, readConvolution(op, b)));
}

Values decodeXnnTransposedConvolution(OpReader &op, OnnxBuilder &b) {
  ConvSpec conv = readConvolution(op, b);
  int64_t groups = conv.groups.value_or(1);
  if (Value *&filter = conv.filter.value; groups > 1) {
    // The groups are stacked along the outputs, and the spec stacks them along the inputs.
    Value *apart = b.reshape(filter, b.concat({b.ints({groups, -1}), b.extents(filter, 1, 4)}, 0));
    filter = flattenFrom(b, moveAxes(b, apart, 0, 1, 3), 3);
  }
  return finish(op, b,
                build(b, TransposedConvSpec{conv.input,
                                            conv.filter,
                                            conv.bias,
                                            groups,
                                            conv.window,
                                            heightAndWidth(op, "adjustment"),
                                            nullptr,
                                            {}}));
}

static PoolSpec readPool(OpReader &op, OnnxBuilder &b) {
  PoolSpec pool;
  pool.input = image(op, "input");
  pool.kernel = heightAndWidth(op, "pooling");
  pool.window = readPadding(op, b);
  return pool;
}

Values decodeXnnPool(OpReader &op, OnnxBuilder &b) {
  PoolSpec pool = readPool(op, b);
  pool.window.strides = heightAndWidth(op, "stride");
  // An average has no dilation, and the exporter stores 0.
  Ints dilations = heightAndWidth(op, "dilation");
  if (kind(op) == "AvgPooling2d")
    pool.kind = PoolSpec::Kind::Average;
  else
    pool.window.dilations = dilations;
  return finish(op, b, build(b, pool));
}

Values decodeXnnGlobalPool(OpReader &op, OnnxBuilder &b) {
  PoolSpec pool;
  pool.kind = PoolSpec::Kind::Average;
  pool.input = image(op, "input");
  Value *mean = build(b, pool);
  // Before the flag existed, the declared result decided.
  bool keeps = readFlags(op, b, keepsDims) != 0 || op.declaredResult().rank() == 4;
  return finish(op, b, keeps ? mean : b.squeeze(mean, {1, 2}));
}

Values decodeXnnArgMaxPool(OpReader &op, OnnxBuilder &b) {
  PoolSpec pool = readPool(op, b);
  pool.window.strides = pool.kernel;
  Values results = finish(op, b, build(b, pool));
  if (!op.node().result(1)->hasUses())
    return results;
  // An index counts within its window, column by column.
  if (llvm::any_of(llvm::concat<int64_t>(pool.window.padsBegin, pool.window.padsEnd),
                   std::identity()))
    b.fail(Fault::Unsupported, "its indices count padding");
  Value *inPlane = maxPoolIndices(b, pool);
  Value *width = b.extent(pool.input.value, 2);
  Value *row = floorRemainder(b, b.div(inPlane, width), b.integer(pool.kernel[0]));
  Value *column = floorRemainder(b, floorRemainder(b, inPlane, width), b.integer(pool.kernel[1]));
  results.push_back(op.castToResult(b.add(b.mul(column, b.integer(pool.kernel[0])), row), 1));
  return results;
}

Values decodeXnnResize(OpReader &op, OnnxBuilder &b) {
  int64_t flags = readFlags(op, b, alignsCorners | resizesAsymmetrically);
  ResizeSpec resize;
  resize.input = image(op, "input");
  resize.sizes = b.ints(heightAndWidth(op, "new"));
  resize.method = ResizeSpec::Method::Linear;
  resize.coordinates = flags & alignsCorners           ? ResizeSpec::Coordinates::AlignCorners
                       : flags & resizesAsymmetrically ? ResizeSpec::Coordinates::Asymmetric
                                                       : ResizeSpec::Coordinates::HalfPixel;
  return finish(op, b, build(b, resize));
}

Values decodeXnnPad(OpReader &op, OnnxBuilder &b) {
  PadSpec pad;
  pad.input = op.operand("input");
  size_t rank = b.rankOf(pad.input);
  Ints pairs;
  for (auto [before, after] :
       llvm::zip(op.integers("pre_paddings", rank), op.integers("post_paddings", rank)))
    pairs.append({before, after});
  pad.pairs = constantPairs(b, pairs);
  pad.fill = b.like(pad.input, op.number("padding_value"));
  return finish(op, b, build(b, pad));
}

/// Nodes that only move data copy the stored values, whatever parameters their result has.
static Values finishMove(OpReader &op, OnnxBuilder &b, function_ref<Value *(Value *)> move) {
  bool isClamped = op.attribute("output_min") || op.attribute("output_max");
  return finish(op, b, move(isClamped ? op.operand("input") : op.stored("input")));
}

Values decodeXnnTranspose(OpReader &op, OnnxBuilder &b) {
  return finishMove(op, b, [&](Value *x) { return b.transpose(x, op.integers("perm")); });
}

Values decodeXnnReshape(OpReader &op, OnnxBuilder &b) {
  Ints shape = op.integers("new_shape");
  std::ranges::replace(shape, 0, -1);
  return finishMove(op, b, [&](Value *x) { return b.reshape(x, shape); });
}

Values decodeXnnSlice(OpReader &op, OnnxBuilder &b) {
  // A size of 0 takes a whole dynamic axis.
  Ints sizes = op.integers("sizes");
  std::ranges::replace(sizes, 0, -1);
  Value *offsets = b.ints(op.integers("offsets", sizes.size()));
  return finishMove(
      op, b, [&](Value *x) { return build(b, BlockSliceSpec{x, offsets, b.ints(sizes), {}}); });
}

Values decodeXnnConcatenate(OpReader &op, OnnxBuilder &b) {
  // The axis is unsigned, so a negative one has wrapped.
  return finish(op, b, b.concat(op.variadicOperand("input1"), int32_t(op.integer("axis"))));
}

} // namespace mg::executorch
