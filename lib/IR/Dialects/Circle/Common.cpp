#include "Circle/Common.h"

#include "modelgraph/IR/Specs/Accumulator.h"
#include "modelgraph/IR/Specs/Quantization.h"

#include <cmath>

using namespace mg;
using namespace mg::circle;

Layout circle::layoutOf(const OpReader &op) {
  bool isFirst = op.node().graph().meta.get("data_format").text() == "CHANNELS_FIRST";
  return isFirst ? Layout::ChannelsFirst : Layout::ChannelsLast;
}

Image circle::imageOf(OpReader &op, StringRef name) { return {op.operand(name, 4), layoutOf(op)}; }

Padding circle::paddingOf(OpReader &op) {
  return op.choice<Padding>("padding",
                            {{"SAME", Padding::SameUpper}, {"VALID", Padding::Explicit}});
}

Window circle::windowOf(OpReader &op) {
  return {.strides = {op.positive("stride_h"), op.positive("stride_w")}, .padding = paddingOf(op)};
}

/// The scale and zero point of a type that has one of each.
static std::optional<std::pair<double, int64_t>> parametersOf(Type type) {
  const Quantization *quantization = type.quantization();
  if (!quantization || !isInteger(type.element()))
    return std::nullopt;
  auto scales = quantization->scale->toReals(1);
  auto points = quantization->zeroPoint ? quantization->zeroPoint->toInts(1) : Ints{0};
  if (!scales || !points || scales->empty() || points->empty())
    return std::nullopt;
  return std::pair(scales->front(), points->front());
}

Activation circle::fusedActivation(OpReader &op) {
  // Kernels only clamp, so they pass over the two functions that are not clamps.
  return op.choice<Activation>("fused_activation_function",
                               {{"NONE", Activation::none()},
                                {"RELU", Activation::relu()},
                                {"RELU_N1_TO_1", Activation::clamp(-1, 1)},
                                {"RELU6", Activation::clamp(0, 6)},
                                {"TANH", Activation::none()},
                                {"SIGN_BIT", Activation::none()}});
}

Value *circle::activateResult(OpReader &op, OnnxBuilder &b, Value *value) {
  Activation activation = fusedActivation(op);
  Type result = op.declaredResult();
  auto parameters = bitWidth(result.element()) == 8 ? parametersOf(result) : std::nullopt;
  if (!parameters || !isFloat(value->element()))
    return activate(b, value, activation);
  // Runtimes fuse a layer only with the QuantizeLinear right after it. Quantising keeps the order,
  // so the clamp can wait, and then usually has nothing left to do.
  auto toSteps = [&](double bound) {
    return std::round(float(bound) / float(parameters->first)) + double(parameters->second);
  };
  return activate(b, quantize(b, value, result),
                  Activation::clamp(toSteps(activation.low), toSteps(activation.high)));
}

Type circle::storedTypeOf(const OpReader &op, StringRef name) {
  const Value *native = op.native(name);
  return native ? storedType(*native) : Type();
}

Value *circle::numberOf(OpReader &op, const Value &native) {
  ElementType element = storedType(native).element();
  return isInteger(element) && bitWidth(element) >= 32 ? op.scope().lookup(native)
                                                       : op.real(native);
}

Value *circle::numberOf(OpReader &op, StringRef name) {
  return op.has(name) ? numberOf(op, *op.native(name)) : op.operand(name);
}

void circle::requireSameKind(OnnxBuilder &b, ArrayRef<Value *> values) {
  for (const Value *value : values)
    if (elementsConflict(value->type(), values.front()->type()))
      b.fail(Fault::Quantization, "some operands have a scale and others have none");
}

Value *circle::moved(OpReader &op, StringRef name) {
  bool isConverted = elementsConflict(storedTypeOf(op, name), op.declaredResult());
  return isConverted ? op.operand(name) : op.stored(name);
}

Values circle::merged(OpReader &op, OnnxBuilder &b, ArrayRef<Value *> natives) {
  Type result = op.declaredResult();
  if (llvm::is_contained(natives, nullptr)) {
    b.fail(Fault::Arity, "an operand is missing");
    return Values(natives.size(), b.placeholder());
  }
  // An operand without a scale is taken to share the result's.
  bool isCopy = !isQuantized(result) || llvm::all_of(natives, [&](const Value *native) {
    Type type = storedType(*native);
    return !isQuantized(type) || (parametersOf(type) && parametersOf(type) == parametersOf(result));
  });
  Values values;
  for (const Value *native : natives)
    values.push_back(isCopy ? op.scope().lookup(*native) : numberOf(op, *native));
  requireSameKind(b, values);
  return values;
}

AroundAxis::AroundAxis(OnnxBuilder &b, Value *input, Value *axis) : b(b), rank(b.rankOf(input)) {
  Value *shape = b.shapeOf(input);
  Value *first = b.op("Mod", {b.reshape(axis, {1}), b.integer(std::max<int64_t>(rank, 1))});
  Value *next = b.add(first, b.integer(1));
  before = b.op("Slice", {shape, b.ints(0), first});
  after = b.op("Slice", {shape, next, b.ints(rank)});
  auto count = [&](Value *extents) { return b.op("ReduceProd", {extents}); };
  view =
      b.reshape(input, b.concat({count(before), b.op("Gather", {shape, first}), count(after)}, 0));
}

Value *AroundAxis::unfold(Value *result) const {
  bool hasAxis = result->rank() == 3;
  Value *middle = hasAxis ? b.extent(result, 1) : b.ints({});
  // The first reshape tells shape inference the rank.
  Value *shape = b.reshape(b.concat({before, middle, after}, 0), {hasAxis ? rank : rank - 1});
  return b.reshape(result, shape);
}

static bool isAllZero(const Tensor *zeroPoints) {
  std::optional<Ints> points = zeroPoints ? zeroPoints->toInts() : Ints();
  return points && llvm::all_of(*points, [](int64_t point) { return point == 0; });
}

Weights::Weights(OpReader &op, OnnxBuilder &b, StringRef name, int64_t rank, int32_t outputAxis,
                 SignedWeights kind)
    : stored(op.stored(name)), op(op), b(b), type(storedTypeOf(op, name)) {
  if (!stored->type().hasRank()) {
    stored = b.op("Identity", {stored});
    stored->setType(b.model().tensorType(stored->element(), Shape(rank)));
  } else if (stored->rank() != rank) {
    b.fail(Fault::Shape, "{} {} has rank {}, but must have rank {}", name, stored->type(),
           stored->rank(), rank);
  }
  Type input = storedTypeOf(op, "input");
  bool isHybrid = isFloat(input.element());
  if (isInteger(input.element()) && !isQuantized(input))
    b.fail(Fault::Quantization, "input {} has no scale", input);
  if (!isQuantized(type) || !type.quantization()) {
    if (isInteger(type.element()) && (isHybrid || isQuantized(input)))
      b.fail(Fault::Type, "input is {}, but {} is {} without a scale", input, name, type);
    return;
  }
  Quantization assumed = *type.quantization();
  bool isPerChannel = !assumed.isPerTensor() && assumed.blockSize == 0;
  if (isPerChannel && stored->dim(outputAxis).is(int64_t(assumed.scale->numElements())))
    assumed.axis = outputAxis;
  if (isSignedInteger(type.element()) && assumed.blockSize == 0 &&
      (kind == SignedWeights::Symmetric || isPerChannel || isHybrid))
    assumed.zeroPoint = nullptr;
  type = b.model().quantizedType(type, assumed);
  // Before the schema had INT8, symmetric weights under float activations were labelled UINT8.
  if (isHybrid && type.element() == ElementType::U8 && !isPerChannel &&
      isAllZero(assumed.zeroPoint))
    reinterpretAsSigned();
}

void Weights::reinterpretAsSigned() {
  if (!stored->constant() || !type.quantization() || type.element() != ElementType::U8) {
    b.fail(Fault::Unsupported, "its weights must be a quantised u8 constant");
    return;
  }
  Type bytes = stored->type().withElement(ElementType::I8);
  stored = b.constant(b.model().retypeTensor(*stored->constant(), bytes));
  Quantization symmetric = *type.quantization();
  symmetric.zeroPoint = nullptr;
  type = b.model().quantizedType(bytes, symmetric);
}

Value *Weights::real() const {
  if (!isQuantized(type) || b.failed())
    return stored;
  const Quantization *parameters = type.quantization();
  const Tensor *points = parameters ? parameters->zeroPoint : nullptr;
  if (stored->rank() == 2 || !points || parameters->blockSize != 0 ||
      llvm::all_equal(points->toInts().value_or(Ints())))
    return dequantize(b, stored, type);
  // ONNX Runtime fuses any quantised convolution, and then fails if its zero points differ.
  Quantization scaled{parameters->scale, nullptr, parameters->axis};
  Value *shifted = dequantize(b, stored, b.model().quantizedType(type, scaled));
  Value *offsets = b.mul(b.cast(b.constant(points), ElementType::F32), b.constant(scaled.scale));
  if (b.failed())
    return shifted;
  return b.sub(shifted,
               alongAxis(b, offsets, b.normalizeAxis(scaled.axis, stored->rank()), stored->rank()));
}

Value *Weights::readBias(bool staysQuantized) const {
  Type declared = storedTypeOf(op, "bias");
  if (!op.has("bias") || declared.numElements().is(0))
    return nullptr;
  Type input = storedTypeOf(op, "input");
  const Tensor *scale =
      isInteger(declared.element()) ? accumulatorScale(b.model(), input, type) : nullptr;
  if (!scale) {
    Value *bias = op.operand("bias");
    if (isInteger(bias->element()) && !isInteger(input.element()))
      b.fail(Fault::Type, "input is {}, but bias is {} without a scale", input, declared);
    return isFloat(bias->element()) && isFloat(input.element()) ? b.cast(bias, input.element())
                                                                : bias;
  }
  Value *steps = op.stored("bias");
  if (steps->rank() != 1)
    steps = b.reshape(steps, {-1});
  if (!staysQuantized)
    return b.mul(b.cast(steps, ElementType::F32), b.constant(scale));
  return dequantize(b, steps, b.model().quantizedType(declared, {scale}));
}
