// Operators that work element by element, and the arithmetic that models do on shapes.

#include "ShapeContext.h"

#include <cmath>

using namespace mg;
using namespace mg::shapes;

static void inferIdentity(ShapeContext &c) {
  if (c.has(0) && c.node.result())
    c.node.result()->copyFactsFrom(*c.node.operand(0));
}

static void inferBroadcast(ShapeContext &c) {
  // Before version 7, the second operand stretched to the first from a given axis.
  if (c.version() < 7 && c.node.op().isOnnx)
    return inferSameShape(c);
  Shape dims(c.in(0).dims());
  bool isRanked = c.in(0).hasRank();
  for (size_t operand = 1; operand < c.numOperands(); ++operand) {
    isRanked &= c.in(operand).hasRank();
    if (c.in(operand).dims() != ArrayRef(dims))
      dims = c.broadcast(dims, c.in(operand).dims());
  }
  if (isRanked)
    c.setShape(dims);
}

/// A float product or quotient of 0 may be -0, which a Dim cannot hold.
static Dim unlessSignedZero(const ShapeContext &c, Dim value) {
  return value.is(0) && isFloat(c.out().element()) ? Dim() : value;
}

using Combine = Dim (*)(const ShapeContext &, Dim, Dim);

static void inferFold(ShapeContext &c, Combine combine) {
  inferBroadcast(c);
  if (!c.isSmall() || (c.version() < 7 && c.hasAttribute("axis")))
    return;
  SmallVector<Contents, 2> operands;
  for (size_t operand = 0; operand < c.numOperands(); ++operand) {
    std::optional<Contents> known = c.contents(operand);
    if (!known)
      return;
    operands.push_back(std::move(*known));
  }
  c.computeContents([&](Index index) {
    Dim result = operands.front().at(index);
    for (const Contents &operand : llvm::drop_begin(operands))
      result = combine(c, result, operand.at(index));
    return result;
  });
}

template <Combine combine> static void inferFold(ShapeContext &c) { inferFold(c, combine); }

/// Division that rounds towards zero. A symbolic dividend of unknown sign leaves it unknown.
static Dim truncatingDiv(Dim a, Dim b) {
  if (a.isStatic() && b.isStatic())
    return (a.valueOr(0) < 0) == (b.valueOr(0) < 0) ? floorDiv(a, b) : ceilDiv(a, b);
  Dim quotient = floorDiv(a, b);
  if ((a.isNonNegative() && b.isNonNegative()) || provablyEqual(quotient * b, a))
    return quotient;
  return {};
}

static Dim add(const ShapeContext &, Dim a, Dim b) { return a + b; }
static Dim subtract(const ShapeContext &, Dim a, Dim b) { return a - b; }
static Dim least(const ShapeContext &, Dim a, Dim b) { return minDim(a, b); }
static Dim greatest(const ShapeContext &, Dim a, Dim b) { return maxDim(a, b); }

static Dim multiply(const ShapeContext &c, Dim a, Dim b) { return unlessSignedZero(c, a * b); }

static Dim divide(const ShapeContext &c, Dim a, Dim b) {
  Dim quotient = truncatingDiv(a, b);
  if (!isFloat(c.out().element()))
    return quotient;
  return provablyEqual(quotient * b, a) ? unlessSignedZero(c, quotient) : Dim();
}

static Dim modulo(const ShapeContext &c, Dim a, Dim b) {
  return unlessSignedZero(c, c.integer("fmod") ? a - truncatingDiv(a, b) * b : floorMod(a, b));
}

static void inferMod(ShapeContext &c) {
  c.expectChoice("fmod", 1);
  if (c.version() <= 13 && isFloat(c.in(0).element()) && c.integer("fmod") == 0)
    c.fail(Fault::Attribute, "fmod is 0, but must be 1 for {} operands", c.in(0).element());
  inferFold(c, modulo);
}

static Dim power(const ShapeContext &c, Dim base, Dim exponent) {
  int64_t count = exponent.valueOr(-1);
  return count >= 0 && count < 64 ? unlessSignedZero(c, product(Shape(count, base))) : Dim();
}

static Dim less(const ShapeContext &, Dim a, Dim b) {
  if (a.isStatic() && b.isStatic())
    return a.valueOr(0) < b.valueOr(0);
  // The usual test is of an extent against -1, which needs no arithmetic.
  if (a.valueOr(0) < 0 && b.isNonNegative())
    return 1;
  if (b.valueOr(1) <= 0 && a.isNonNegative())
    return 0;
  if ((b - a - 1).isNonNegative())
    return 1;
  return (a - b).isNonNegative() ? zero : Dim();
}

static Dim greater(const ShapeContext &c, Dim a, Dim b) { return less(c, b, a); }
static Dim lessOrEqual(const ShapeContext &c, Dim a, Dim b) { return Dim(1) - less(c, b, a); }
static Dim greaterOrEqual(const ShapeContext &c, Dim a, Dim b) { return Dim(1) - less(c, a, b); }

static Dim equal(const ShapeContext &c, Dim a, Dim b) {
  if (provablyEqual(a, b))
    return 1;
  return less(c, a, b).is(1) || less(c, b, a).is(1) ? zero : Dim();
}

static Dim both(const ShapeContext &, Dim a, Dim b) { return a * b; }
static Dim either(const ShapeContext &, Dim a, Dim b) { return a.is(1) || b.is(1) ? 1 : a + b; }
static Dim justOne(const ShapeContext &, Dim a, Dim b) { return floorMod(a + b, 2); }

static void mapContents(ShapeContext &c, function_ref<Dim(Dim)> map) {
  inferSameShape(c);
  if (std::optional<Contents> known = c.isSmall() ? c.contents(0) : std::nullopt)
    c.setContents(Shape(llvm::map_range(known->elements, map)));
}

static void inferNeg(ShapeContext &c) {
  mapContents(c, [&](Dim x) { return unlessSignedZero(c, x * -1); });
}
static void inferAbs(ShapeContext &c) {
  mapContents(c, [](Dim x) { return maxDim(x, x * -1); });
}
static void inferNot(ShapeContext &c) {
  mapContents(c, [](Dim x) { return Dim(1) - x; });
}

/// Rounds a float quotient of whole numbers, or a whole number times a binary fraction. Exporters
/// write the floor division of shapes in these ways.
static bool roundQuotient(ShapeContext &c, Dim (*round)(Dim, Dim)) {
  const Node *source = c.has(0) ? c.node.operand(0)->definingNode() : nullptr;
  ElementType element = c.in(0).element();
  if (!source || (element != ElementType::F32 && element != ElementType::F64) || !c.isSmall())
    return false;
  bool isQuotient = source->isOnnx("Div");
  if ((!isQuotient && !source->isOnnx("Mul")) || source->attrs().get("axis"))
    return false;
  std::optional<Contents> left = contentsOf(source->operand(0));
  std::optional<Contents> right = contentsOf(source->operand(1));
  if (!left || !right)
    return false;
  auto rounded = [&](Dim a, Dim b) { return unlessSignedZero(c, round(a, b)); };
  if (isQuotient) {
    c.computeContents([&](Index index) { return rounded(left->at(index), right->at(index)); });
    return true;
  }
  constexpr int64_t denominator = 256;
  double numerator = source->operand(1)->constantReal().value_or(0) * denominator;
  if (numerator <= 0 || numerator >= denominator || numerator != std::trunc(numerator))
    return false;
  c.computeContents(
      [&](Index index) { return rounded(left->at(index) * int64_t(numerator), denominator); });
  return true;
}

template <Dim (*round)(Dim, Dim)> static void inferRounding(ShapeContext &c) {
  inferSameShape(c);
  if (!roundQuotient(c, round))
    mapContents(c, std::identity());
}

static void castContents(ShapeContext &c) {
  inferSameShape(c);
  if (!c.isSmall())
    return;
  ElementType element = c.out().element();
  if (element == c.in(0).element())
    return c.keepContents();
  if (element == ElementType::Bool)
    return mapContents(c, [&](Dim x) { return Dim(1) - equal(c, x, 0); });
  if (!isInteger(element) || !roundQuotient(c, truncatingDiv))
    mapContents(c, std::identity());
}

static void inferCast(ShapeContext &c) {
  // Version 1 names the type with a string.
  if (c.version() >= 6) {
    if (c.hasAttribute("to") && c.integer("to") == 0)
      c.fail(Fault::Attribute, "to is 0, which is not an element type");
    c.setElementFrom("to", ElementType::Unknown);
  }
  castContents(c);
}

static void inferBitCast(ShapeContext &c) {
  c.setElementFrom("to", ElementType::Unknown);
  inferSameShape(c);
  ElementType from = c.in(0).element();
  ElementType to = c.out().element();
  if (bitWidth(from) && bitWidth(to) && bitWidth(from) != bitWidth(to))
    c.fail(Fault::Type, "{} has {} bits, but {} has {}", from, bitWidth(from), to, bitWidth(to));
}

static void inferWhere(ShapeContext &c) {
  inferBroadcast(c);
  std::optional<Contents> condition = c.isSmall() ? c.contents(0) : std::nullopt;
  if (!condition)
    return;
  std::optional<Contents> choices[] = {c.contents(1), c.contents(2)};
  c.computeContents([&](Index index) {
    Dim x = choices[0] ? choices[0]->at(index) : Dim();
    Dim y = choices[1] ? choices[1]->at(index) : Dim();
    Dim picksX = condition->at(index);
    return picksX.is(0) ? y : picksX.isStatic() || x == y ? x : Dim();
  });
}

static void inferClip(ShapeContext &c) {
  c.expectOneElement(1, "the lower bound");
  c.expectOneElement(2, "the upper bound");
  if (c.version() < 11)
    return inferSameShape(c);
  mapContents(c, [&](Dim x) {
    x = c.has(1) ? maxDim(x, c.scalar(1)) : x;
    return c.has(2) ? minDim(x, c.scalar(2)) : x;
  });
}

static void inferDropout(ShapeContext &c) {
  c.expectRank(1, "the ratio", 0);
  c.expectRank(2, "the training mode", 0);
  for (double ratio : realsOf(c.node.operand(1)).value_or(Reals()))
    if (!(ratio >= 0 && ratio < 1))
      c.fail(Fault::Operand, "the ratio is {:g}, but must be at least 0 and below 1", ratio);
  inferSameShape(c);
  c.setShapeOf(c.in(0), 1);
}

static void inferBiasedActivation(ShapeContext &c) {
  if (c.expectMinRank(0, "input", 1))
    c.expectShape(1, "bias", c.in(0).dim(-1));
  inferSameShape(c);
}

static void inferBiasSplitGelu(ShapeContext &c) {
  c.expectShape(1, "bias", c.in(0).dim(-1));
  setLastExtent(c, c.divide(c.in(0).dim(-1), 2, "a width of {} does not split into {} halves"));
}

static void inferScalar(ShapeContext &c) { c.setShape({}); }

/// An optimiser takes a rate, a step, then n tensors, their n gradients and their states, and gives
/// all but the gradients anew.
static void inferOptimizer(ShapeContext &c) {
  size_t count = c.numResults() / (c.is("Adam") ? 3 : 2);
  for (size_t result = 0; result < c.numResults(); ++result)
    c.setType(c.in(2 + result + (result < count ? 0 : count)), result);
}

static void inferGradient(ShapeContext &c) {
  for (size_t result = 0; result < c.numResults(); ++result)
    c.setType(c.in(result), result);
}

ArrayRef<ShapeRule> shapes::elementwiseRules() {
  static constexpr ShapeRule rules[] = {
      {"Acos Acosh Affine Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 "
       "Gelu HardSigmoid HardSwish ImageScaler IsInf IsNaN LeakyRelu Log Log1p Mish "
       "ParametricSoftplus Reciprocal RegexFullMatch Relu Round Scale ScaledTanh Selu Shrink "
       "Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu",
       inferSameShape},
      {"BitShift BitwiseAnd BitwiseOr BitwiseXor GeGLU Mean StringConcat SwiGLU", inferBroadcast},
      {"Identity MemcpyFromHost MemcpyToHost", inferIdentity},
      {"Add Sum", inferFold<add>},
      {"Sub", inferFold<subtract>},
      {"Mul", inferFold<multiply>},
      {"Div", inferFold<divide>},
      {"Mod", inferMod},
      {"Pow", inferFold<power>},
      {"Min", inferFold<least>},
      {"Max", inferFold<greatest>},
      {"Equal", inferFold<equal>},
      {"Less", inferFold<less>},
      {"LessOrEqual", inferFold<lessOrEqual>},
      {"Greater", inferFold<greater>},
      {"GreaterOrEqual", inferFold<greaterOrEqual>},
      {"And", inferFold<both>},
      {"Or", inferFold<either>},
      {"Xor", inferFold<justOne>},
      {"Neg", inferNeg},
      {"Abs", inferAbs},
      {"Not", inferNot},
      {"Floor", inferRounding<floorDiv>},
      {"Ceil", inferRounding<ceilDiv>},
      {"Cast", inferCast},
      {"CastLike", castContents},
      {"BitCast", inferBitCast},
      {"Where", inferWhere},
      {"Clip", inferClip},
      // The standard lets only the slope stretch, but ONNX Runtime stretches both.
      {"PRelu", inferBroadcast},
      {"Dropout", inferDropout},
      {"BiasAdd BiasDropout BiasSoftmax BitmaskBiasDropout BitmaskDropout Gelu Inverse QuickGelu",
       inferSameShape, microsoft},
      {"BiasGelu FastGelu", inferBiasedActivation, microsoft},
      {"ComplexMul ComplexMulConj", inferBroadcast, microsoft},
      {"BiasSplitGelu", inferBiasSplitGelu, microsoft},
      {"GatedAdd HyperConnectionPostMix SampleOp ScaledSiLU", inferSameShape, microsoft},
      {"EngramGate LinearAttentionGate", inferShapesOf<0, 0>, microsoft},
      {"IsAllFinite", inferScalar, microsoft},
      {"Adagrad Adam Momentum", inferOptimizer, training},
      {"Gradient", inferGradient, training},
  };
  return rules;
}
