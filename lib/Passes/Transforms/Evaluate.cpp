// Constant arithmetic. It covers what lowering leaves behind, and runtimes fold the rest.

#include "Transforms/Evaluate.h"

#include "Transforms/Operators.h"
#include "Transforms/StridedView.h"

#include "modelgraph/Support/Bytes.h"

#include <cmath>

using namespace mg;

using Operands = ArrayRef<const Tensor *>;
using Producer = Tensor::Producer;

/// The bits of a float's significand, or of an integer's magnitude. 0 for types with special rules.
static unsigned precisionOf(ElementType type) {
  switch (type) {
  case ElementType::Bool:
    return 1;
  case ElementType::BF16:
    return 8;
  case ElementType::F16:
    return 11;
  case ElementType::F32:
    return 24;
  case ElementType::F64:
    return 53;
  default:
    return isInteger(type) ? bitWidth(type) - isSignedInteger(type) : 0;
  }
}

bool mg::isLossless(ElementType from, ElementType to) {
  if (from == to)
    return true;
  if (isFloat(from))
    return isFloat(to) && bitWidth(to) >= 32 && bitWidth(to) > bitWidth(from);
  return precisionOf(from) != 0 && precisionOf(to) >= precisionOf(from) &&
         to != ElementType::Bool && !(isSignedInteger(from) && isUnsignedInteger(to));
}

/// u64 does not fit the int64_t that integers are computed in.
static bool isComputable(ElementType type) {
  return precisionOf(type) != 0 && type != ElementType::U64;
}

static Ints extentsOf(Type type) { return *toInts(type.dims()); }

/// Loads \p operands, and calls \p compute for each of \p count elements until it returns false.
template <typename Compute>
static Producer perElement(Operands operands, Type result, Compute compute) {
  SmallVector<const Tensor *, 3> sources(operands);
  return [=, count = result.numElements().valueOr(0)](MutableBytes out) -> Error {
    SmallVector<TensorData, 3> in;
    for (const Tensor *source : sources) {
      Expected<TensorData> data = source->load();
      if (!data)
        return data.takeError();
      in.push_back(std::move(*data));
    }
    for (int64_t index = 0; index < count; ++index)
      if (!compute(ArrayRef<TensorData>(in), out.data(), index))
        return invalid("a constant expression has no defined value");
    return Error::success();
  };
}

static SmallVector<const Tensor *, 3> broadcastAll(const Node &node, Operands operands) {
  SmallVector<const Tensor *, 3> expanded;
  for (const Tensor *operand : operands) {
    StridedView view(*operand);
    view.broadcast(extentsOf(node.result()->type()));
    expanded.push_back(view.toTensor(node.graph().model()));
  }
  return expanded;
}

namespace {

/// An operator of one or two operands. The first is also the second if there is only one.
struct Arithmetic {
  double (*real)(double, double) = nullptr;
  std::optional<int64_t> (*integer)(int64_t, int64_t) = nullptr;
};

} // namespace

#define REAL(expression) [](double a, double b) -> double { return expression; }
#define INTEGER(expression)                                                                        \
  [](int64_t a, int64_t b) -> std::optional<int64_t> { return expression; }
#define BOTH(expression) {REAL(expression), INTEGER(expression)}

static Arithmetic arithmeticOf(const Node &node) {
  // The casts to unsigned make overflow wrap.
  static const OpTable<Arithmetic> table = {
      {"Add", {REAL(a + b), INTEGER(uint64_t(a) + b)}},
      {"Sub", {REAL(a - b), INTEGER(uint64_t(a) - b)}},
      {"Mul", {REAL(a * b), INTEGER(uint64_t(a) * b)}},
      {"Div",
       {REAL(a / b), INTEGER(b == 0 || a == INT64_MIN ? std::nullopt : std::optional(a / b))}},
      {"Neg", {REAL(-a), INTEGER(-uint64_t(a))}},
      {"Abs", {REAL(std::abs(a)), INTEGER(a < 0 ? -uint64_t(a) : a)}},
      {"Max", {REAL(std::isnan(b) ? b : std::max(a, b)), INTEGER(std::max(a, b))}},
      {"Min", {REAL(std::isnan(b) ? b : std::min(a, b)), INTEGER(std::min(a, b))}},
      {"Relu", BOTH(a < 0 ? 0 : a)},
      {"Equal", BOTH(a == b)},
      {"Less", BOTH(a < b)},
      {"LessOrEqual", BOTH(a <= b)},
      {"Greater", BOTH(a > b)},
      {"GreaterOrEqual", BOTH(a >= b)},
      {"And", {nullptr, INTEGER(a != 0 && b != 0)}},
      {"Or", {nullptr, INTEGER(a != 0 || b != 0)}},
      {"Xor", {nullptr, INTEGER(a != b)}},
      {"Not", {nullptr, INTEGER(a == 0)}},
      {"Sqrt", {REAL(std::sqrt(a))}},
      {"Reciprocal", {REAL(1 / a)}},
      {"Floor", {REAL(std::floor(a))}},
      {"Ceil", {REAL(std::ceil(a))}},
      {"Round", {REAL(std::nearbyint(a))}},
      {"Exp", {REAL(std::exp(a))}},
      {"Log", {REAL(std::log(a))}},
      {"Pow", {REAL(std::pow(a, b))}}};
  return table.lookup(node);
}

#undef BOTH
#undef INTEGER
#undef REAL

static Producer evaluateArithmetic(const Node &node, Operands operands) {
  Arithmetic arithmetic = arithmeticOf(node);
  Type type = node.result()->type();
  if ((!arithmetic.real && !arithmetic.integer) || operands.size() > 2 ||
      !isComputable(type.element()) || !isComputable(operands.back()->element()))
    return nullptr;
  bool isReal = isFloat(operands.front()->element());
  if (isReal ? !arithmetic.real : !arithmetic.integer)
    return nullptr;
  return perElement(broadcastAll(node, operands), type, [=](auto in, uint8_t *out, int64_t at) {
    if (isReal) {
      storeReal(type.element(), out, at, arithmetic.real(in.front().real(at), in.back().real(at)));
      return true;
    }
    auto value = arithmetic.integer(in.front().integer(at), in.back().integer(at));
    storeInteger(type.element(), out, at, value.value_or(0));
    return value.has_value();
  });
}

static Producer evaluateWhere(const Node &node, Operands operands) {
  Type type = node.result()->type();
  return perElement(broadcastAll(node, operands), type, [=](auto in, uint8_t *out, int64_t at) {
    const uint8_t *chosen = in[in[0].integer(at) != 0 ? 1 : 2].bytes().data();
    storeBits(type.element(), out, at, loadBits(type.element(), chosen, at));
    return true;
  });
}

/// Far quicker than APFloat, for whole weights.
static float halfToFloat(uint16_t bits) {
  uint32_t magnitude = uint32_t(bits & 0x7FFF) << 13;
  float value = (bits & 0x7C00) == 0x7C00 ? std::bit_cast<float>(magnitude | 0x7F800000)
                                          : std::bit_cast<float>(magnitude) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -value : value;
}

static Producer evaluateCast(const Node &node, Operands operands) {
  Type type = node.result()->type();
  ElementType from = operands[0]->element();
  ElementType to = type.element();
  if (!isComputable(from) || precisionOf(to) == 0)
    return nullptr;
  if (from == ElementType::F16 && to == ElementType::F32)
    return perElement(operands, type, [](auto in, uint8_t *out, int64_t at) {
      storeAt(out, at, halfToFloat(loadAt<uint16_t>(in[0].bytes().data(), at)));
      return true;
    });
  if (!isFloat(from))
    return perElement(operands, type, [=](auto in, uint8_t *out, int64_t at) {
      storeInteger(to, out, at, in[0].integer(at));
      return true;
    });
  if (isInteger(to) && bitWidth(to) < 8) // These round, unlike the others.
    return nullptr;
  return perElement(operands, type,
                    [=, range = finiteRange(to)](auto in, uint8_t *out, int64_t at) {
                      double value = in[0].real(at);
                      storeReal(to, out, at, value);
                      return !isInteger(to) || (value >= range.first && value < range.second + 1);
                    });
}

static Producer evaluateConcat(const Node &node, Operands operands) {
  Type type = node.result()->type();
  std::optional<int64_t> axis = axisOf(node, type.rank());
  if (!axis ||
      llvm::any_of(operands, [&](auto *part) { return part->element() != type.element(); }))
    return nullptr;
  return [parts = SmallVector<const Tensor *>(operands), axis = *axis,
          strides = rowMajorStrides(extentsOf(type))](MutableBytes out) -> Error {
    int64_t offset = 0;
    for (const Tensor *part : parts) {
      if (Error error = StridedView(*part).copyTo(out, offset, strides))
        return error;
      offset += part->type().dim(axis).valueOr(0) * strides[axis];
    }
    return Error::success();
  };
}

static Producer evaluateGather(const Node &node, Operands operands) {
  Type data = operands[0]->type();
  std::optional<int64_t> axis = axisOf(node, data.rank());
  if (!axis)
    return nullptr;
  int64_t extent = data.dim(*axis).valueOr(0);
  int64_t inner = rowMajorStrides(extentsOf(data))[*axis];
  auto count = int64_t(operands[1]->numElements());
  return perElement(operands, node.result()->type(), [=](auto in, uint8_t *out, int64_t at) {
    int64_t index = in[1].integer(at / inner % count);
    index += index < 0 ? extent : 0;
    if (index < 0 || index >= extent)
      return false;
    int64_t from = (at / inner / count * extent + index) * inner + at % inner;
    storeBits(data.element(), out, at, loadBits(data.element(), in[0].bytes().data(), from));
    return true;
  });
}

static Producer evaluateFill(const Node &node, Operands) {
  const Tensor *item = node.attr("value").tensor();
  Type type = node.result()->type();
  if (!item)
    return [](MutableBytes) { return Error::success(); };
  if (item->numElements() != 1)
    return nullptr;
  return perElement(item, type, [=](auto in, uint8_t *out, int64_t at) {
    storeBits(type.element(), out, at, loadBits(type.element(), in[0].bytes().data(), 0));
    return true;
  });
}

static Producer evaluateRange(const Node &node, Operands operands) {
  Type type = node.result()->type();
  // Runtimes differ in how rounding adds up along a range of floats.
  if (!isInteger(type.element()) || operands[0]->numElements() != 1 ||
      operands[2]->numElements() != 1)
    return nullptr;
  return perElement(operands, type, [=](auto in, uint8_t *out, int64_t at) {
    storeBits(type.element(), out, at, in[0].integer(0) + uint64_t(at) * in[2].integer(0));
    return true;
  });
}

static Producer evaluateDequantize(const Node &node, Operands operands) {
  Type type = node.result()->type();
  int64_t blockSize = node.attr("block_size").integer();
  bool isWhole = isPerTensor(node);
  std::optional<int64_t> axis = axisOf(node, type.rank());
  if ((!isWhole && !axis) || (operands.size() > 2 && operands[2]->type().numElements() !=
                                                         operands[1]->type().numElements()))
    return nullptr;
  int64_t inner = isWhole ? 1 : rowMajorStrides(extentsOf(type))[*axis];
  int64_t extent = isWhole ? 1 : type.dim(*axis).valueOr(1);
  int64_t blocks = blockSize > 0 ? int64_t(llvm::divideCeil(extent, blockSize)) : 0;
  uint64_t numScales = operands[1]->numElements();
  return perElement(operands, type, [=](auto in, uint8_t *out, int64_t at) {
    uint64_t group = isWhole ? 0 : at / inner % extent;
    if (!isWhole && blockSize > 0)
      group = (at / inner / extent * blocks + group / blockSize) * inner + at % inner;
    if (group >= numScales)
      return false;
    double steps = in[0].real(at) - (in.size() > 2 ? in[2].real(group) : 0);
    storeReal(type.element(), out, at, float(steps) * in[1].real(group));
    return true;
  });
}

const Tensor *mg::evaluate(const Node &node, Operands operands) {
  using Evaluator = Producer (*)(const Node &, Operands);
  static const OpTable<Evaluator> table = {{"Cast", evaluateCast},
                                           {"Concat", evaluateConcat},
                                           {"ConstantOfShape", evaluateFill},
                                           {"Gather", evaluateGather},
                                           {"Range", evaluateRange},
                                           {"Where", evaluateWhere},
                                           {"DequantizeLinear", evaluateDequantize}};
  Type type = node.result()->type();
  if (operands.empty() || llvm::is_contained(operands, nullptr) || bitWidth(type.element()) > 64)
    return nullptr;
  Evaluator evaluator = table.lookup(node);
  Producer producer = (evaluator ? evaluator : evaluateArithmetic)(node, operands);
  return producer ? node.graph().model().computedTensor(type, std::move(producer)) : nullptr;
}
