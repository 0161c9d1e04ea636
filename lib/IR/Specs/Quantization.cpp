#include "modelgraph/IR/Specs/Quantization.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Layout.h"
#include "modelgraph/Support/Bytes.h"

#include <cmath>

using namespace mg;

Type mg::storedType(const Value &native) {
  const Tensor *tensor = native.tensor();
  bool isTypedByData = native.kind() == Value::Kind::Constant || native.declaredType().isUnknown();
  if (tensor && isTypedByData && !native.declaredType().quantization())
    return tensor->type();
  return native.declaredType();
}

bool mg::isQuantized(Type type) {
  return isBlock(type.element()) || (type.quantization() && isInteger(type.element()));
}

/// \p source converted to the elements of \p type. A single element is repeated.
static const Tensor *convert(Model &model, const Tensor &source, Type type) {
  if (source.element() == type.element() && type.numElements().is(int64_t(source.numElements())))
    return model.retypeTensor(source, type);
  if (auto single = source.toReals(1); single && type.numElements().is(1))
    return model.realTensor(type, *single);
  return model.computedTensor(type, [&source, type](MutableBytes bytes) -> Error {
    Expected<TensorData> data = source.load();
    if (!data)
      return data.takeError();
    uint64_t step = source.numElements() == 1 ? 0 : 1;
    for (int64_t index = 0, count = type.numElements().valueOr(0); index < count; ++index)
      storeReal(type.element(), bytes.data(), index, data->real(index * step));
    return Error::success();
  });
}

namespace {

/// Quantisation parameters as ONNX operands.
class Parameters {
public:
  Parameters(OnnxBuilder &b, const Value &data, Type type);

  /// Whether QuantizeLinear and DequantizeLinear can express them.
  bool fitsLinearOperators() const;
  Value *apply(StringRef name, Value *data) const;
  /// As f32, shaped to broadcast against the data.
  Value *broadcastScale() const { return broadcast(*quantization.scale); }
  Value *broadcastZeroPoint() const {
    return isSymmetric ? nullptr : broadcast(*quantization.zeroPoint);
  }

private:
  Value *operand(const Tensor &source, ElementType as) const {
    return b.constant(convert(b.model(), source, b.model().tensorType(as, shape)));
  }
  Value *broadcast(const Tensor &source) const;

  OnnxBuilder &b;
  const Quantization &quantization;
  ElementType element;
  int64_t rank;
  int64_t axis = 0;
  Shape shape;
  bool isSymmetric = true;
  bool zeroPointsFit = true;
};

} // namespace

Parameters::Parameters(OnnxBuilder &b, const Value &data, Type type)
    : b(b), quantization(*type.quantization()), element(type.element()), rank(data.rank()) {
  auto count = int64_t(quantization.scale->numElements());
  if (const Tensor *zeroPoint = quantization.zeroPoint) {
    if (zeroPoint->numElements() != 1 && int64_t(zeroPoint->numElements()) != count)
      b.fail(Fault::Quantization, "{} has {}, but {}", type, plural(count, "scale"),
             plural(zeroPoint->numElements(), "zero point"));
    Expected<TensorData> points = zeroPoint->load();
    isSymmetric = bool(points);
    auto [least, greatest] = finiteRange(element);
    for (uint64_t index = 0; points && index < zeroPoint->numElements(); ++index) {
      double point = points->real(index);
      isSymmetric &= point == 0;
      zeroPointsFit &= point >= least && point <= greatest && point == std::trunc(point);
    }
    llvm::consumeError(points.takeError()); // Writing the tensor fails in the same way.
  }
  if (quantization.isPerTensor())
    return;

  // A bias may name the axis of its filter.
  axis = rank == 1 ? 0 : b.normalizeAxis(quantization.axis, b.rankOf(&data));
  shape = {count};
  if (quantization.blockSize > 0 && !b.failed()) {
    shape.assign(data.dims().begin(), data.dims().end());
    shape[axis] = ceilDiv(shape[axis], quantization.blockSize);
    if (!product(shape).is(count))
      b.fail(Fault::Quantization, "{} needs {} scales for its blocks, but has {}", data.type(),
             product(shape), count);
  } else if (provablyDiffer(data.dim(axis), count)) {
    b.fail(Fault::Quantization, "{} has {} along axis {}, but {}", data.type(),
           plural(data.dim(axis).valueOr(0), "channel"), axis, plural(count, "scale"));
  }
}

bool Parameters::fitsLinearOperators() const {
  return zeroPointsFit && (bitWidth(element) == 4 || bitWidth(element) == 8 ||
                           bitWidth(element) == 16 || (element == ElementType::I32 && isSymmetric));
}

Value *Parameters::apply(StringRef name, Value *data) const {
  if (b.failed())
    return b.placeholder();
  // The zero point also gives QuantizeLinear its result type, and ONNX Runtime fuses only with one.
  const Tensor *zeroPoint =
      isSymmetric ? b.model().intTensor(Type::scalar(element), 0) : quantization.zeroPoint;
  bool needsZeroPoint = !isSymmetric || quantization.blockSize == 0 || !isSignedInteger(element) ||
                        name == "QuantizeLinear";
  Values operands = {data, operand(*quantization.scale, ElementType::F32),
                     needsZeroPoint ? operand(*zeroPoint, element) : nullptr};
  if (shape.empty())
    return b.op(name, operands);
  return b.op(name, operands, {{"axis", axis}, {"block_size", quantization.blockSize}});
}

Value *Parameters::broadcast(const Tensor &source) const {
  if (quantization.blockSize != 0)
    b.fail(Fault::Unsupported, "ONNX has no block quantisation of {} with these zero points",
           element);
  if (b.failed())
    return b.placeholder();
  Value *values = operand(source, ElementType::F32);
  return shape.empty() ? values : alongAxis(b, values, axis, rank);
}

/// Splits GGML blocks into ONNX's integers and scales, which take the same room.
static Value *dequantizeBlocks(OnnxBuilder &b, Value *stored) {
  constexpr int64_t blockSize = 32;
  const Tensor *blocks = stored->constant();
  ElementType element = stored->element();
  if (!blocks || !isBlock(element) || blocks->type() != stored->type() ||
      !floorMod(stored->dim(-1), blockSize).is(0)) {
    b.fail(Fault::Unsupported, "{} is not a constant made of whole blocks", stored->type());
    return b.placeholder();
  }
  bool isFourBit = element == ElementType::GgmlQ40 || element == ElementType::GgmlQ41;
  size_t stride = storageSize(element, blockSize).value_or(0);
  size_t valueBytes = isFourBit ? blockSize / 2 : blockSize;
  auto extract = [&](Type type, auto copyBlock) {
    return b.constant(b.model().computedTensor(type, [=](MutableBytes out) -> Error {
      Expected<TensorData> data = blocks->load();
      if (!data)
        return data.takeError();
      for (size_t index = 0; index < data->bytes().size() / stride; ++index)
        copyBlock(&data->bytes()[index * stride], out.data(), index);
      return Error::success();
    }));
  };
  Shape perBlock(stored->dims());
  perBlock.back() = floorDiv(perBlock.back(), blockSize);
  auto parameter = [&](uint64_t position) {
    return extract(b.model().tensorType(ElementType::F32, perBlock),
                   [=](const uint8_t *block, uint8_t *out, size_t index) {
                     storeAt(out, index, float(loadReal(ElementType::F16, block, position)));
                   });
  };

  // Q4_0 stores v + 8, which differs from a signed nibble in its top bit. The low nibbles are the
  // first half of a block.
  uint8_t flip = element == ElementType::GgmlQ40 ? 0x88 : 0;
  ElementType integer = !isFourBit ? ElementType::I8 : flip ? ElementType::I4 : ElementType::U4;
  Value *values = extract(
      stored->type().withElement(integer), [=](const uint8_t *block, uint8_t *out, size_t index) {
        const uint8_t *from = block + stride - valueBytes;
        uint8_t *to = out + index * valueBytes;
        if (!isFourBit)
          std::memcpy(to, from, valueBytes);
        for (size_t pair = 0; isFourBit && pair < 8; ++pair) {
          to[pair] = ((from[2 * pair] & 15) | from[2 * pair + 1] << 4) ^ flip;
          to[pair + 8] = (from[2 * pair] >> 4 | (from[2 * pair + 1] & 0xF0)) ^ flip;
        }
      });
  int64_t axis = stored->rank() - 1;
  Value *real =
      b.op("DequantizeLinear", {values, parameter(0)}, {{"axis", axis}, {"block_size", blockSize}});
  if (element != ElementType::GgmlQ41)
    return real;
  // Q4_1 adds a minimum to each block.
  Value *minima = b.unsqueeze(parameter(1), {-1});
  Value *grouped =
      b.reshape(real, b.concat({b.extents(minima, 0, axis + 1), b.ints(blockSize)}, 0));
  return b.reshape(b.add(grouped, minima), b.shapeOf(stored));
}

Value *mg::dequantize(OnnxBuilder &b, Value *stored, Type type) {
  if (isBlock(type.element()))
    return dequantizeBlocks(b, stored);
  Parameters parameters(b, *stored, type);
  if (parameters.fitsLinearOperators())
    return parameters.apply("DequantizeLinear", stored);
  // Unlike a Cast, a DequantizeLinear is never folded, so narrow weights keep their size.
  bool isNarrow = llvm::is_contained({4U, 8U, 16U}, bitWidth(type.element()));
  Value *real = isNarrow ? b.op("DequantizeLinear", {stored, b.scalar(ElementType::F32, 1)})
                         : b.cast(stored, ElementType::F32);
  if (Value *zeroPoint = parameters.broadcastZeroPoint())
    real = b.sub(real, zeroPoint);
  return b.mul(real, parameters.broadcastScale());
}

Value *mg::gatherDequantized(OnnxBuilder &b, Value *stored, Type type, Value *indices,
                             int64_t axis) {
  auto pick = [&](Value *table) { return b.op("Gather", {table, indices}, {{"axis", axis}}); };
  const Quantization *parameters = type.quantization();
  if (!parameters || parameters->blockSize != 0 || isBlock(type.element()))
    return pick(dequantize(b, stored, type));
  if (parameters->isPerTensor())
    return dequantize(b, pick(stored), type);

  axis = b.normalizeAxis(axis, b.rankOf(stored));
  auto isPerEntry = [&](const Tensor *values) {
    return !values || stored->dim(axis).is(int64_t(values->numElements()));
  };
  if (parameters->axis != axis || !isPerEntry(parameters->scale) ||
      !isPerEntry(parameters->zeroPoint))
    return pick(dequantize(b, stored, type));
  auto ofEntries = [&](const Tensor *values) -> Value * {
    if (!values)
      return nullptr;
    Value *picked = b.op("Gather", {flattenFrom(b, b.constant(values), 0), indices});
    return b.unsqueeze(b.cast(picked, ElementType::F32), axisRange(axis + 1 - stored->rank(), 0));
  };
  Value *steps = b.cast(pick(stored), ElementType::F32);
  steps = applyIfGiven(b, "Sub", steps, ofEntries(parameters->zeroPoint));
  return b.mul(steps, ofEntries(parameters->scale));
}

Value *mg::quantize(OnnxBuilder &b, Value *real, Type type) {
  if (isBlock(type.element())) {
    b.inexpressible("ONNX cannot quantise to {}", type.element());
    return b.placeholder(real->type().withElement(type.element()));
  }
  real = b.cast(real, ElementType::F32);
  Parameters parameters(b, *real, type);
  if (parameters.fitsLinearOperators() && bitWidth(type.element()) <= 16)
    return parameters.apply("QuantizeLinear", real);
  Value *steps = b.op("Round", {b.div(real, parameters.broadcastScale())});
  if (Value *zeroPoint = parameters.broadcastZeroPoint())
    steps = b.add(steps, zeroPoint);
  // The greatest value of a wide integer rounds up in f32, out of its range.
  auto [least, greatest] = finiteRange(type.element());
  greatest = std::min(greatest, double(std::nextafter(float(greatest + 1), 0.0F)));
  steps = b.op("Clip", {steps, b.like(steps, least), b.like(steps, greatest)});
  return b.cast(steps, type.element());
}

Value *mg::toStored(OnnxBuilder &b, Value *value, Type type) {
  return isQuantized(type) && isFloat(value->element()) ? quantize(b, value, type) : value;
}
