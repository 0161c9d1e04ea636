#include "Transforms/Decompose.h"

#include "Transforms/Operators.h"

#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/Sequence.h"

#include <numbers>

using namespace mg;

/// Null if \p node has no decomposition. \p x is its first operand.
using Decomposition = Value *(*)(Rewriter &r, const Node &node, Value *x);

static Value *plus(Rewriter &r, Value *x, double addend) { return r.add(x, r.like(x, addend)); }
static Value *times(Rewriter &r, Value *x, double factor) { return r.mul(x, r.like(x, factor)); }

/// \p x where it is not negative, and elsewhere \p negative.
static Value *rectify(Rewriter &r, Value *x, Value *negative) {
  return r.op("Where", {r.op("Less", {x, r.like(x, 0)}), negative, x});
}

static Value *hardSigmoid(Rewriter &r, Value *x, double slope, double offset) {
  return r.op("Clip", {plus(r, times(r, x, slope), offset), r.like(x, 0), r.like(x, 1)});
}

static Value *softplus(Rewriter &r, const Node &, Value *x) {
  Value *tail = r.op("Exp", {r.op("Neg", {r.op("Abs", {x})})});
  return r.add(r.op("Relu", {x}), r.op("Log", {plus(r, tail, 1)}));
}

static Value *exponentialUnit(Rewriter &r, const Node &node, Value *x) {
  double alpha = node.attr("alpha").real();
  Value *exponent = node.isOnnx("Celu") ? r.div(x, r.like(x, alpha)) : x;
  Value *y = rectify(r, x, times(r, plus(r, r.op("Exp", {exponent}), -1), alpha));
  return node.isOnnx("Selu") ? times(r, y, node.attr("gamma").real()) : y;
}

static Value *gelu(Rewriter &r, const Node &node, Value *x) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  Value *step = nullptr;
  if (node.attr("approximate").text() == "tanh") {
    Value *cubic = r.add(x, times(r, r.op("Pow", {x, r.like(x, 3)}), 0.044715));
    step = r.op("Tanh", {times(r, cubic, sqrt2 * inv_sqrtpi)});
  } else {
    step = r.op("Erf", {r.div(x, r.like(x, sqrt2))});
  }
  return times(r, r.mul(x, plus(r, step, 1)), 0.5);
}

/// 1 - 2 sin²(x/2), since adding π/2 would lose the digits of a large angle.
static Value *cosine(Rewriter &r, const Node &, Value *x) {
  Value *half = r.op("Sin", {times(r, x, 0.5)});
  return plus(r, times(r, r.mul(half, half), -2), 1);
}

static Value *hyperbolic(Rewriter &r, const Node &node, Value *x) {
  Value *cosh = times(r, r.add(r.op("Exp", {x}), r.op("Exp", {r.op("Neg", {x})})), 0.5);
  return node.isOnnx("Cosh") ? cosh : r.mul(cosh, r.op("Tanh", {x}));
}

/// \p x divided by its root mean square over \p axes, after the mean is taken off if \p centres.
static Value *standardize(Rewriter &r, const Node &node, Value *x, ArrayRef<int64_t> axes,
                          bool centres) {
  Value *wide = bitWidth(x->element()) < 32 ? r.cast(x, ElementType::F32) : x;
  if (centres)
    wide = r.sub(wide, r.reduceAtVersion("ReduceMean", wide, axes));
  Value *power = r.reduceAtVersion("ReduceMean", r.op("Pow", {wide, r.like(wide, 2)}), axes);
  Value *norm = r.op("Sqrt", {plus(r, power, node.attr("epsilon").real())});
  return r.cast(r.div(wide, norm), x->element());
}

static Value *layerNorm(Rewriter &r, const Node &node, Value *x) {
  int64_t axis = node.attr("axis").integer();
  axis -= axis >= 0 ? r.rankOf(x) : 0;
  if (axis >= 0 || axis < -int64_t(limits::rank))
    return nullptr;
  Ints axes = llvm::to_vector<6>(llvm::seq<int64_t>(axis, 0));
  Value *y = standardize(r, node, x, axes, node.isOnnx("LayerNormalization"));
  y = r.mul(r.cast(y, node.operand(1)->element()), node.operand(1));
  return node.operand(2) ? r.add(y, node.operand(2)) : y;
}

static Ints spatialAxes(Rewriter &r, Value *x) {
  return llvm::to_vector<6>(llvm::seq<int64_t>(2, std::max<int64_t>(r.rankOf(x), 2)));
}

static Value *perChannel(Rewriter &r, Value *vector, int64_t axis, int64_t rank) {
  return r.unsqueeze(vector,
                     llvm::to_vector<6>(llvm::seq<int64_t>(1, std::max<int64_t>(rank - axis, 1))));
}

static Value *channelNorm(Rewriter &r, const Node &node, Value *x) {
  Value *y = nullptr;
  if (node.isOnnx("InstanceNormalization")) {
    y = standardize(r, node, x, spatialAxes(r, x), /*centres=*/true);
  } else {
    // The first version scaled each group rather than each channel.
    if (node.schema()->since < 21)
      return nullptr;
    Value *grouped = r.op("Reshape", {x, r.ints({0, node.attr("num_groups").integer(), -1})});
    y = r.op("Reshape", {standardize(r, node, grouped, {2}, /*centres=*/true), r.op("Shape", {x})});
  }
  int64_t rank = r.rankOf(x);
  return r.add(r.mul(y, perChannel(r, node.operand(1), 1, rank)),
               perChannel(r, node.operand(2), 1, rank));
}

static Value *globalPool(Rewriter &r, const Node &node, Value *x) {
  Ints axes = spatialAxes(r, x);
  StringRef name = node.isOnnx("GlobalMaxPool") ? "ReduceMax" : "ReduceMean";
  return axes.empty() ? x : r.reduceAtVersion(name, x, axes);
}

static Value *gemm(Rewriter &r, const Node &node, Value *x) {
  if (node.attr("alpha").real() != 1 || node.attr("beta").real() != 1)
    return nullptr;
  auto oriented = [&](Value *matrix, StringRef flag) {
    return node.attr(flag).integer() != 0 ? r.transpose(matrix, {1, 0}) : matrix;
  };
  Value *left = oriented(x, "transA");
  Value *y = r.op("MatMul", {left, oriented(node.operand(1), "transB")});
  return node.operand(2) ? r.add(y, node.operand(2)) : y;
}

static Value *moveBlocks(Rewriter &r, const Node &node, Value *x) {
  int64_t size = node.attr("blocksize").integer();
  bool isColumnMajor = node.attr("mode").text() == "CRD";
  Ints before = {1, (Dim(size) * size).valueOr(1), 1, 1};
  Ints after = {1, 1, size, size};
  // Positions 0 to 3 are the extents without the block, and 4 is its size.
  Ints split = isColumnMajor ? Ints{0, 1, 4, 4, 2, 3} : Ints{0, 4, 4, 1, 2, 3};
  Ints order = isColumnMajor ? Ints{0, 1, 4, 2, 5, 3} : Ints{0, 3, 4, 1, 5, 2};
  if (node.isOnnx("SpaceToDepth")) {
    std::swap(before, after);
    split = {0, 1, 2, 4, 3, 4};
    order = isColumnMajor ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4};
  }
  Value *extents = r.div(r.op("Shape", {x}), r.ints(before));
  Value *blocks = r.op("Reshape", {x, r.pick(r.concat({extents, r.ints(size)}, 0), split)});
  return r.op("Reshape", {r.transpose(blocks, order), r.mul(extents, r.ints(after))});
}

static Value *triangle(Rewriter &r, const Node &node, Value *x) {
  Value *shape = r.op("Shape", {x});
  auto positions = [&](int64_t axis) {
    return r.op("Range", {r.integer(0), r.op("Gather", {shape, r.integer(axis)}), r.integer(1)});
  };
  Value *columns = positions(-1);
  Value *diagonals = r.sub(columns, r.unsqueeze(positions(-2), {1}));
  Value *isKept = r.op(node.attr("upper").integer() != 0 ? "GreaterOrEqual" : "LessOrEqual",
                       {diagonals, node.operand(1) ? node.operand(1) : r.integer(0)});
  return r.op("Where", {isKept, x, r.like(x, 0)});
}

static Value *quantizer(Rewriter &r, const Node &node, Value *x) {
  bool isQuantize = node.isOnnx("QuantizeLinear");
  ElementType stored = (isQuantize ? node.result() : x)->element();
  std::optional<int64_t> axis = axisOf(node, x->rank());
  if (node.attr("block_size").integer() != 0 || !isInteger(stored) ||
      (!isPerTensor(node) && !axis) || (isQuantize && bitWidth(stored) > 16))
    return nullptr;
  auto parameter = [&](size_t position) {
    Value *real = r.cast(node.operand(position), ElementType::F32);
    if (!isPerTensor(node))
      return perChannel(r, real, *axis, x->rank());
    return real->rank() == 0 ? real : r.op("Squeeze", {real});
  };
  std::optional<Ints> points = node.operand(2) ? node.operand(2)->constantInts() : Ints();
  bool isSymmetric = points && llvm::none_of(*points, std::identity());
  Value *y = r.cast(x, ElementType::F32);
  if (!isQuantize) {
    y = isSymmetric ? y : r.sub(y, parameter(2));
    return r.cast(r.mul(y, parameter(1)), node.result()->element());
  }
  y = r.op("Round", {r.div(y, parameter(1))});
  y = isSymmetric ? y : r.add(y, parameter(2));
  auto [least, greatest] = finiteRange(stored);
  return r.cast(r.op("Clip", {y, r.like(y, least), r.like(y, greatest)}), stored);
}

static Value *accumulate(Rewriter &r, const Node &node, Value *x) {
  for (Value *term : node.operands().drop_front())
    x = r.add(x, term);
  return node.isOnnx("Mean") ? r.div(x, r.like(x, double(node.operands().size()))) : x;
}

static Value *extremum(Rewriter &r, bool isGreatest, Value *x, ArrayRef<Value *> others) {
  for (Value *other : others)
    if (other)
      x = r.op("Where", {r.op(isGreatest ? "Less" : "Greater", {x, other}), other, x});
  return x;
}

static Value *clamp(Rewriter &r, Value *x, Value *least, Value *greatest) {
  return extremum(r, /*isGreatest=*/false, extremum(r, /*isGreatest=*/true, x, least), greatest);
}

/// The extreme of the upper halves, and then of the lower halves of the elements that have it.
static Value *reduceByHalves(Rewriter &r, const Node &node, Value *x) {
  if (x->element() != ElementType::I64)
    return nullptr;
  auto reduce = [&](Value *half, Attribute keepDims) {
    Attrs attrs = r.model().with(node.attrs(), "keepdims", keepDims);
    return r.op(node.op().name, {half, node.operand(1)}, attrs);
  };
  Value *base = r.like(x, 0x1p32);
  Value *rest = r.op("Mod", {x, base});
  Value *upper = r.cast(r.div(r.sub(x, rest), base), ElementType::I32);
  Value *lower = r.cast(plus(r, rest, -0x1p31), ElementType::I32);
  Value *neutral = r.like(lower, node.isOnnx("ReduceMax") ? INT32_MIN : INT32_MAX);
  lower = r.op("Where", {r.op("Equal", {upper, reduce(upper, 1)}), lower, neutral});
  auto finish = [&](Value *half) {
    return r.cast(reduce(half, node.attr("keepdims")), ElementType::I64);
  };
  Value *high = r.mul(finish(upper), base);
  return r.add(high, plus(r, finish(lower), 0x1p31));
}

static Value *castLike(Rewriter &r, const Node &node, Value *x) {
  ElementType element = node.operand(1)->element();
  if (element == ElementType::Unknown)
    return nullptr;
  AttrVector attrs(node.attrs().begin(), node.attrs().end());
  attrs.push_back({"to", toOnnxDataType(element)});
  return r.op("Cast", {x}, attrs);
}

#define FORMULA(expression)                                                                        \
  [](Rewriter &r, const Node &node, Value *x) -> Value * { return expression; }

bool mg::decompose(Rewriter &r, Node &node) {
  /// These formulas hold only for reals.
  static const OpTable<Decomposition> forFloats = {
      {"Celu Elu Selu", exponentialUnit},
      {"Cos", cosine},
      {"Cosh Sinh", hyperbolic},
      {"Gelu", gelu},
      {"GlobalAveragePool", globalPool},
      {"GroupNormalization InstanceNormalization", channelNorm},
      {"HardSigmoid",
       FORMULA(hardSigmoid(r, x, node.attr("alpha").real(), node.attr("beta").real()))},
      {"HardSwish", FORMULA(r.mul(x, hardSigmoid(r, x, 1.0 / 6, 0.5)))},
      {"LayerNormalization RMSNormalization", layerNorm},
      {"LeakyRelu", FORMULA(rectify(r, x, times(r, x, node.attr("alpha").real())))},
      {"Mean", accumulate},
      {"Mish", FORMULA(r.mul(x, r.op("Tanh", {r.op("Softplus", {x})})))},
      {"Softplus", softplus},
      {"Softsign", FORMULA(r.div(x, plus(r, r.op("Abs", {x}), 1)))},
      {"Swish", FORMULA(r.mul(x, r.op("Sigmoid", {times(r, x, node.attr("alpha").real())})))},
      {"Tan", FORMULA(r.div(r.op("Sin", {x}), r.op("Cos", {x})))}};
  static const OpTable<Decomposition> forIntegers = {
      {"Ceil Floor Round", FORMULA(x)},
      {"Clip", FORMULA(clamp(r, x, node.operand(1), node.operand(2)))},
      {"Max Min", FORMULA(extremum(r, node.isOnnx("Max"), x, node.operands().drop_front()))},
      {"ReduceMax ReduceMin", reduceByHalves},
      {"Sign", FORMULA(clamp(r, x, isSignedInteger(x->element()) ? r.like(x, -1) : nullptr,
                             r.like(x, 1)))}};
  static const OpTable<Decomposition> forAll = {
      {"CastLike", castLike},
      {"DepthToSpace SpaceToDepth", moveBlocks},
      {"DequantizeLinear QuantizeLinear", quantizer},
      {"Gemm", gemm},
      {"GlobalMaxPool", globalPool},
      {"PRelu", FORMULA(rectify(r, x, r.mul(x, node.operand(1))))},
      {"Relu", FORMULA(r.op("Max", {x, r.like(x, 0)}))},
      {"Sum", accumulate},
      {"Trilu", triangle}};

  Value *x = node.operand(0);
  if (!x || !node.result() || bitWidth(x->element()) == 0 ||
      llvm::any_of(node.results().drop_front(), [](Value *v) { return v && v->hasUses(); }))
    return false;
  Decomposition decomposition = (isFloat(x->element()) ? forFloats : forIntegers).lookup(node);
  decomposition = decomposition ? decomposition : forAll.lookup(node);
  Value *y = decomposition ? decomposition(r, node, x) : nullptr;
  if (!y)
    return false;
  r.replace(node, y);
  r.visitNewNodes();
  return true;
}
