// Kernels that take their quantisation parameters as arguments.

#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Convolution.h"
#include "modelgraph/IR/Specs/MatMul.h"
#include "modelgraph/IR/Specs/Quantization.h"

#include <bit>

namespace mg::executorch {

using enum ElementType;

/// The kernels and the shaders choose no smaller one.
constexpr double leastScale = 6.1e-5;

DynamicRange chooseRange(OnnxBuilder &b, Value *real, int64_t trailingAxes, double low, double high,
                         double smallestScale) {
  int64_t rank = b.rankOf(real);
  Ints axes = axisRange(rank - std::clamp<int64_t>(trailingAxes, 0, rank), rank);
  Value *x = b.cast(real, F32);
  Value *least = b.op("Min", {b.reduce("ReduceMin", x, axes, /*keepDims=*/true), b.like(x, 0)});
  Value *greatest = b.op("Max", {b.reduce("ReduceMax", x, axes, /*keepDims=*/true), b.like(x, 0)});
  Value *scale =
      b.op("Max", {b.div(b.sub(greatest, least), b.like(x, high - low)), b.like(x, smallestScale)});
  return {scale, b.op("Round", {b.sub(b.like(x, low), b.div(least, scale))})};
}

/// The quantised values, still as f32.
static Value *roundToSteps(OnnxBuilder &b, Value *real, DynamicRange range, double low,
                           double high) {
  Value *steps = b.op("Round", {b.div(b.cast(real, F32), range.scale)});
  steps = applyIfGiven(b, "Add", steps, range.zeroPoint);
  return activate(b, steps, Activation::clamp(low, high));
}

Value *roundDynamically(OnnxBuilder &b, Value *real, DynamicRange range) {
  Value *steps = b.sub(roundToSteps(b, real, range, -128, 127), range.zeroPoint);
  return b.cast(b.mul(steps, range.scale), real->element());
}

namespace {

/// A scale and a zero point, for the whole tensor, along an axis, or shaped to broadcast.
class Affine {
public:
  /// Takes the arguments <prefix>scale and <prefix>zero_point, or their plurals.
  Affine(Kernel &k, OnnxBuilder &b, StringRef prefix = "");

  Value *dequantize(Value *stored) const;
  Value *quantize(Value *real, ElementType element, double low, double high) const;

private:
  /// Empty unless the parameters are constants that a type can carry.
  std::optional<Type> quantizedType(Type stored) const;
  DynamicRange broadcast(Value *data) const;

  OnnxBuilder &b;
  Value *scale = nullptr;
  Value *zeroPoint = nullptr;
  std::optional<int64_t> axis;
  bool isPerToken;
};

} // namespace

Affine::Affine(Kernel &k, OnnxBuilder &b, StringRef prefix)
    : b(b), isPerToken(k.name.ends_with("per_token")) {
  if (k.has("scales")) {
    scale = k.tensor("scales");
    zeroPoint = k.optional("zero_points");
  } else {
    scale = oneScalar(b, k.value(format("{}scale", prefix), F32), "the scale");
    zeroPoint = oneScalar(b, k.value(format("{}zero_point", prefix), I64), "the zero point");
  }
  if (k.has("axis"))
    axis = k.axis(k.integer("axis"), k.self());
  if (std::optional<double> known = scale->constantReal(); known && !(*known > 0) && !axis)
    b.fail(Fault::Quantization, "the scale is {}, but must be positive", *known);
}

std::optional<Type> Affine::quantizedType(Type stored) const {
  if (isPerToken || b.failed() || !scale->constant() ||
      (zeroPoint && (!zeroPoint->constant() || !isInteger(zeroPoint->element()))))
    return std::nullopt;
  return b.model().quantizedType(
      stored,
      {scale->constant(), zeroPoint ? zeroPoint->constant() : nullptr, int32_t(axis.value_or(0))});
}

DynamicRange Affine::broadcast(Value *data) const {
  auto arrange = [&](Value *parameter) {
    parameter = b.cast(parameter, F32);
    if (isPerToken && parameter->rank() != data->rank())
      return b.reshape(parameter, b.concat({b.extents(data, 0, data->rank() - 1), b.ints(1)}, 0));
    return axis ? alongAxis(b, parameter, *axis, data->rank()) : parameter;
  };
  return {arrange(scale), zeroPoint ? arrange(zeroPoint) : nullptr};
}

Value *Affine::dequantize(Value *stored) const {
  if (isFloat(stored->element()))
    b.fail(Fault::Type, "the input is {}, but must hold integers", stored->type());
  if (std::optional<Type> type = quantizedType(stored->type()))
    return mg::dequantize(b, stored, *type);
  DynamicRange range = broadcast(stored);
  return b.mul(applyIfGiven(b, "Sub", b.cast(stored, F32), range.zeroPoint), range.scale);
}

Value *Affine::quantize(Value *real, ElementType element, double low, double high) const {
  if (!isInteger(element))
    b.fail(Fault::Type, "the result is {}, but must hold integers", element);
  else if (low > high)
    b.fail(Fault::Quantization, "quant_min {} is above quant_max {}", low, high);
  std::optional<Type> type = quantizedType(real->type().withElement(element));
  if (!type)
    return b.cast(roundToSteps(b, real, broadcast(real), low, high), element);
  Value *stored = mg::quantize(b, real, *type);
  auto [least, greatest] = finiteRange(element);
  if (low <= least && high >= greatest)
    return stored;
  return b.op("Clip", {stored, b.like(stored, low), b.like(stored, high)});
}

Values decodeQuantize(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return {Affine(k, b).quantize(k.self(), k.resultElement(I8), op.number("quant_min"),
                                op.number("quant_max"))};
}

Values decodeDequantize(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  op.ignore({"quant_min", "quant_max"});
  return k.finish(Affine(k, b).dequantize(k.self()));
}

Values decodeQuantizedAdd(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *left = Affine(k, b, "a_").dequantize(k.tensor("a"));
  Value *sum = b.add(left, Affine(k, b, "b_").dequantize(k.tensor("b")));
  return {Affine(k, b, "out_")
              .quantize(sum, k.resultElement(k.self()->element()), op.number("out_quant_min"),
                        op.number("out_quant_max"))};
}

Values decodeChooseParameters(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  bool isPerTensor = k.name == "choose_qparams";
  Value *x = isPerTensor ? flattenFrom(b, k.self(), 0) : k.self();
  DynamicRange range =
      chooseRange(b, x, 1, k.real("quant_min", -128), k.real("quant_max", 127), leastScale);
  if (op.declaredResult().rank() == 0)
    range = {b.squeeze(range.scale, {0}), b.squeeze(range.zeroPoint, {0})};
  return k.finish({range.scale, range.zeroPoint});
}

/// Scales the last axis of \p values in equal groups, one for each entry in the last axis of
/// \p scales. The zero points may be null.
static Value *scaleGroups(OnnxBuilder &b, Value *values, Value *scales, Value *zeroPoints) {
  auto column = [&](Value *parameter) {
    return parameter ? b.unsqueeze(b.cast(parameter, F32), {-1}) : nullptr;
  };
  Dim width = floorDiv(values->dim(-1), scales->dim(-1));
  Value *groups = b.reshape(values, b.concat({b.shapeOf(scales), b.ints(width.valueOr(-1))}, 0));
  groups = b.mul(applyIfGiven(b, "Sub", groups, column(zeroPoints)), column(scales));
  return b.reshape(groups, b.shapeOf(values));
}

Values decodeQuantizedEmbedding(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *indices = op.indices("indices");
  // Only the rows that are looked up are unpacked.
  auto rows = [&](StringRef name) -> Value * {
    Value *table = k.optional(name);
    if (!table)
      return nullptr;
    return b.op("Gather", {table->rank() == 1 ? b.unsqueeze(table, {1}) : table, indices});
  };
  Value *values = rows("weight");
  bool isLowFirst = k.flag("is_linear_weight");
  op.ignore({"group_size"});
  if (k.name == "embedding_byte") {
    values = b.cast(values, F32);
  } else {
    bool isTwoBit = k.name == "embedding_2bit";
    Value *shifts = isTwoBit     ? b.reals(U8, {0, 2, 4, 6})
                    : isLowFirst ? b.reals(U8, {0, 4})
                                 : b.reals(U8, {4, 0});
    values =
        b.op("BitShift", {b.unsqueeze(b.cast(values, U8), {-1}), shifts}, {{"direction", "RIGHT"}});
    values = b.op("BitwiseAnd", {values, b.scalar(U8, isTwoBit ? 3 : 15)});
    values = flattenFrom(b, b.cast(values, F32), b.rankOf(indices));
    values = affine(b, values, 1, isTwoBit ? -2 : -8);
  }
  return k.finish(scaleGroups(b, values, rows("weight_scales"), rows("weight_zero_points")));
}

/// \p stored, of rank 2, dequantised with one scale for each row or for each block of a row.
static Value *dequantizeRows(OnnxBuilder &b, Value *stored, Value *scales, ElementType element) {
  scales = b.cast(scales, F32);
  int64_t block = scales->rank() == 2
                      ? b.requireStatic(ceilDiv(stored->dim(1), scales->dim(1)), "the group size")
                      : 0;
  // ONNX Runtime's fused product wants a zero point for each row's scale.
  Value *zeros = block == 0 ? b.fill(stored->element(), 0, b.shapeOf(scales)) : nullptr;
  return b.cast(b.op("DequantizeLinear", {stored, scales, zeros},
                     {{"axis", block == 0 ? 0 : 1}, {"block_size", block}}),
                element);
}

/// A constant matrix of bytes as i4, with twice the columns.
static Value *unpackNibbles(OnnxBuilder &b, const Value *packed, bool isHighFirst) {
  const Tensor *bytes = packed->constant();
  if (!bytes || bitWidth(packed->element()) != 8)
    b.fail(Fault::Unsupported, "its weights are not constant bytes");
  if (b.failed())
    return b.placeholder();
  Type type = b.model().tensorType(I4, {packed->dim(0), packed->dim(1) * 2});
  return b.constant(b.model().computedTensor(type, [=](MutableBytes out) -> Error {
    Expected<TensorData> data = bytes->load();
    if (!data)
      return data.takeError();
    // A nibble holds the weight plus 8, which differs from a signed nibble in its top bit.
    llvm::transform(data->bytes(), out.begin(),
                    [=](uint8_t pair) { return std::rotl(pair, isHighFirst ? 4 : 0) ^ 0x88; });
    return Error::success();
  }));
}

Values decodeMixedProduct(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  if (k.has("weight_zero_points"))
    b.fail(Fault::Operand, "the kernel takes no zero points");
  bool isVulkan = k.has("mat2");
  DenseSpec dense;
  dense.input = k.self();
  dense.weights =
      dequantizeRows(b, k.tensor(isVulkan ? "mat2" : "weight", 2),
                     k.tensor(isVulkan ? "scales" : "weight_scales"), dense.input->element());
  dense.weightsAreInOut = k.name == "mixed_mm";
  return k.finish(build(b, dense));
}

/// Vulkan pads weights and biases to whole texels.
static Value *buildPadded(Kernel &k, OnnxBuilder &b, DenseSpec dense) {
  Value *zero = b.ints(0);
  if (provablyDiffer(dense.weights->dim(1), dense.input->dim(-1)) ||
      !dense.input->dim(-1).isStatic())
    dense.weights = b.op("Slice", {dense.weights, zero, b.extent(dense.input, -1), b.ints(1)});
  if (Value *bias = k.matching("bias", dense.input))
    dense.bias = b.op("Slice", {bias, zero, b.extent(dense.weights, 0)});
  return build(b, dense);
}

Values decodeFourBitLinear(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *packed = k.tensor("weights", 2);
  Value *scales = b.transpose(k.tensor("weight_scales", 2), {1, 0});
  if (!provablyEqual(scales->dim(1) * op.positive("group_size"), packed->dim(1) * 2))
    b.fail(Fault::Unsupported, "its weights are not made of whole groups");
  Value *weights = unpackNibbles(b, packed, /*isHighFirst=*/false);

  DenseSpec dense;
  dense.input = k.self();
  if (k.has("input_scales")) {
    Value *rows = b.concat({b.extents(dense.input, 0, dense.input->rank() - 1), b.ints(1)}, 0);
    dense.input = roundDynamically(
        b, dense.input,
        {b.reshape(k.value("input_scales", F32), rows), b.reshape(k.value("input_zp", F32), rows)});
  }
  dense.weights = dequantizeRows(b, weights, scales, dense.input->element());
  return k.finish(buildPadded(k, b, dense));
}

Values decodeFourBitRowLinear(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  DenseSpec dense;
  dense.input = k.self();
  Value *weights = unpackNibbles(b, k.tensor("weight", 2), /*isHighFirst=*/true);
  // Each row is one block.
  Value *scales = b.unsqueeze(k.tensor("scales", 1), {1});
  dense.weights = dequantizeRows(b, weights, scales, dense.input->element());
  return k.finish(buildPadded(k, b, dense));
}

Values decodeChooseRowParameters(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.value("input", F32);
  Ints block = op.integers("block_size");
  if (op.text("mapping_type") != "ASYMMETRIC" || block.empty() ||
      !llvm::all_of(ArrayRef(block).drop_back(), [](int64_t size) { return size == 1; }) ||
      provablyDiffer(block.back(), x->dim(-1)))
    b.fail(Fault::Unsupported, "its parameters are not asymmetric and per row");
  DynamicRange range =
      chooseRange(b, x, 1, k.real("quant_min", -128), k.real("quant_max", 127), leastScale);
  if (!k.flag("keepdim"))
    range = {b.squeeze(range.scale, {-1}), b.squeeze(range.zeroPoint, {-1})};
  return k.finish({range.scale, range.zeroPoint});
}

/// Fuses Vulkan's activation, and quantises to i8.
static Values requantize(Kernel &k, OpReader &op, OnnxBuilder &b, Value *real) {
  static constexpr std::pair<StringLiteral, Activation> activations[] = {
      {"none", Activation::none()}, {"relu", Activation::relu()}};
  if (k.has("activation"))
    real = activate(b, real, op.choice("activation", activations));
  return k.finish(Affine(k, b, "output_").quantize(real, I8, -128, 127));
}

/// i8[outputs, inputs] as reals, with the scales that the exporter has padded.
static Value *dequantizePadded(Kernel &k, OnnxBuilder &b, Value *weights, Value *inputs) {
  Value *zero = b.ints(0);
  return dequantizeRows(b, b.op("Slice", {weights, zero, inputs, b.ints(1)}),
                        b.op("Slice", {k.tensor("weight_scales", 1), zero, b.extent(weights, 0)}),
                        F32);
}

Values decodeEightBitLinear(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Affine input(k, b, "input_");
  bool isFloatInside = !k.has("output_scale");
  DenseSpec dense;
  dense.input =
      input.dequantize(isFloatInside ? input.quantize(k.self(), I8, -128, 127) : k.self());
  dense.weights = dequantizePadded(k, b, k.tensor("weights", 2), b.extent(dense.input, -1));
  Value *y = buildPadded(k, b, dense);
  return isFloatInside ? k.finish(y) : requantize(k, op, b, y);
}

Values decodeEightBitConvolution(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  ConvSpec conv;
  conv.input = {Affine(k, b, "input_").dequantize(k.tensor("x", 4))};
  conv.window = readWindow(k, 2);
  conv.groups = k.integer("groups");
  // Depthwise weights are [height, width, outputs], and others [outputs, height * width * inputs].
  Value *weights = k.tensor("weights");
  if (k.name.ends_with("_dw"))
    weights = flattenFrom(b, moveAxes(b, weights, 2, 1, 0), 1);
  Value *outputs = b.extent(weights, 0);
  Value *window = b.concat({b.ints(k.perAxis("kernel_size", 2)),
                            b.div(b.extent(conv.input.value, 1), b.ints(*conv.groups))},
                           0);
  weights = dequantizePadded(k, b, weights, b.reduce("ReduceProd", window, {0}, /*keepDims=*/true));
  conv.filter = {b.reshape(weights, b.concat({outputs, window}, 0)), FilterLayout::OHWI};
  if (k.has("bias"))
    conv.bias = b.op("Slice", {k.value("bias", F32), b.ints(0), outputs});
  return requantize(k, op, b, build(b, conv));
}

Values decodeEightBitElementwise(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  if (k.name == "q8ta_relu")
    return requantize(k, op, b, b.op("Relu", {Affine(k, b, "input_").dequantize(k.self())}));
  Value *left = Affine(k, b, "input_a_").dequantize(k.tensor("input_a"));
  Value *right = Affine(k, b, "input_b_").dequantize(k.tensor("input_b"));
  return requantize(k, op, b, b.add(left, affine(b, right, op.number("alpha"), 0)));
}

} // namespace mg::executorch
