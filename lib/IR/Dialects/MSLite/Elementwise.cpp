#include "Common.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/ControlFlow.h"
#include "modelgraph/IR/Specs/Indexing.h"
#include "modelgraph/IR/Specs/Slicing.h"

#include <cmath>

namespace mg::mslite {

Value *applyActivation(OnnxBuilder &b, Value *x, StringRef type) {
  static constexpr std::pair<StringLiteral, Activation> table[] = {
      {"NO_ACTIVATION", Activation::none()},
      {"LINEAR", Activation::none()},
      {"RELU", Activation::relu()},
      {"RELU6", Activation::clamp(0, 6)},
      {"ABS", Activation::unary("Abs")},
      {"HSWISH", Activation::unary("HardSwish")},
      {"SELU", Activation::unary("Selu")},
      {"SIGMOID", Activation::unary("Sigmoid")},
      {"SIGN", Activation::unary("Sign")},
      {"SOFTPLUS", Activation::unary("Softplus")},
      {"SOFTSIGN", Activation::unary("Softsign")},
      {"TANH", Activation::unary("Tanh")}};
  for (const auto &[name, activation] : table)
    if (name == type)
      return activate(b, x, activation);
  if (type == "HSIGMOID")
    return b.op("HardSigmoid", {x}, {{"alpha", 1.0 / 6}});
  if (type == "SWISH")
    return b.mul(x, b.op("Sigmoid", {x}));
  b.inexpressible("the runtime does not define activation {}", type);
  return x;
}

Values decodeActivation(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  StringRef type = op.text("activation_type");
  // Converters fill in parameters that the function does not use.
  op.ignore({"alpha", "min_val", "max_val", "approximate"});
  if (type == "ELU" || type == "LEAKY_RELU")
    return {b.op(type == "ELU" ? "Elu" : "LeakyRelu", {x}, {{"alpha", op.number("alpha")}})};
  if (type == "HARD_TANH")
    return {activate(b, x, Activation::clamp(op.number("min_val"), op.number("max_val")))};
  if (type == "GELU")
    return {b.op("Gelu", {x}, {{"approximate", op.flag("approximate") ? "tanh" : "none"}})};
  return {applyActivation(b, x, type)};
}

Values decodeLeakyRelu(OpReader &op, OnnxBuilder &b) {
  return {b.op("LeakyRelu", {op.operand("x")}, {{"alpha", op.number("negative_slope")}})};
}

Values decodePRelu(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Value *slope = op.operand("slope");
  Dim count = slope->type().numElements();
  slope = count.is(1) ? b.reshape(slope, Ints()) : b.reshape(slope, {count.valueOr(-1)});
  return {b.op("PRelu", {x, slope})};
}

Values decodeGlu(OpReader &op, OnnxBuilder &b) {
  Values halves = splitEvenly(b, op.operand("x"), op.integer("axis"), 2);
  return {b.mul(halves[0], b.op("Sigmoid", {halves[1]}))};
}

Values decodeCast(OpReader &op, OnnxBuilder &b) {
  ElementType target = elementOfTypeId(b, b.requireInt(op.indices("type"), "the target type"));
  // The runtime has few int64 kernels, so the converter may have narrowed only the result.
  if (target == ElementType::I64 && op.declaredResult().element() == ElementType::I32)
    target = ElementType::I32;
  // It converts stored values, and so a result with parameters is not requantised.
  const Value *source = op.native("x");
  return {b.cast(source && source->constant() ? op.operand("x") : op.stored("x"), target)};
}

Values decodeClip(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  auto bound = [&](StringRef name) {
    double stated = op.number(name);
    if (isGiven(op, name))
      return b.cast(oneScalar(b, op.operand(name), name), x->element());
    if (!isInteger(x->element()))
      return b.like(x, stated);
    auto [least, greatest] = finiteRange(x->element());
    return b.like(x, std::clamp(stated, least, greatest));
  };
  return {b.op("Clip", {x, bound("min"), bound("max")})};
}

Values decodeExp(OpReader &op, OnnxBuilder &b) {
  double base = op.number("base");
  if (base != -1 && !(base > 0))
    b.fail(Fault::Attribute, "base is {}, but must be positive, or -1 for e", base);
  double factor = base == -1 ? 1 : std::log(base);
  return {b.op("Exp", {affine(b, op.operand("x"), op.number("scale") * factor,
                              op.number("shift") * factor)})};
}

Values decodeIsFinite(OpReader &op, OnnxBuilder &b) {
  Value *x = b.cast(op.operand("x"), ElementType::F32);
  return {b.op("Less", {b.op("Abs", {x}), b.like(x, Activation::unbounded)})};
}

Values decodeLog1p(OpReader &op, OnnxBuilder &b) {
  return {b.op("Log", {affine(b, op.operand("x"), 1, 1)})};
}

Values decodeRound(OpReader &op, OnnxBuilder &b) { return {roundHalfAway(b, op.operand("x"))}; }
Values decodeRsqrt(OpReader &op, OnnxBuilder &b) { return {reciprocalSqrt(b, op.operand("x"))}; }
Values decodeSquare(OpReader &op, OnnxBuilder &b) { return {square(b, op.operand("x"))}; }

/// The logical operators also take numbers, and then give 0 or 1 of the same type.
static Values logical(OnnxBuilder &b, StringRef name, Values operands) {
  ElementType element = operands.front()->element();
  for (Value *&operand : operands)
    operand = b.cast(operand, ElementType::Bool);
  return {b.cast(b.op(name, operands), element)};
}

Values decodeLogicalNot(OpReader &op, OnnxBuilder &b) {
  return logical(b, "Not", {op.operand("x")});
}

Values decodeLogicalAnd(OpReader &op, OnnxBuilder &b) {
  return logical(b, "And", op.variadicOperand("x"));
}

Values decodeLogicalOr(OpReader &op, OnnxBuilder &b) {
  return logical(b, "Or", op.variadicOperand("x"));
}

static Value *combine(OpReader &op, OnnxBuilder &b,
                      Value *(*function)(OnnxBuilder &, Value *, Value *)) {
  Value *x = op.operand("x");
  return function(b, x, op.operand("y"));
}

static Values fused(OpReader &op, OnnxBuilder &b, StringRef name) {
  return {activate(b, b.op(name, op.variadicOperand("x")), fusedActivation(op))};
}

Values decodeAdd(OpReader &op, OnnxBuilder &b) { return fused(op, b, "Add"); }
Values decodeSub(OpReader &op, OnnxBuilder &b) { return fused(op, b, "Sub"); }
Values decodeMul(OpReader &op, OnnxBuilder &b) { return fused(op, b, "Mul"); }
Values decodeDiv(OpReader &op, OnnxBuilder &b) { return fused(op, b, "Div"); }

Values decodeFloorMod(OpReader &op, OnnxBuilder &b) { return {combine(op, b, floorRemainder)}; }
Values decodeMod(OpReader &op, OnnxBuilder &b) { return {combine(op, b, truncatedRemainder)}; }
Values decodeNotEqual(OpReader &op, OnnxBuilder &b) { return {combine(op, b, notEqual)}; }

Values decodeFloorDiv(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Value *y = op.operand("y");
  // The runtime rounds a float quotient first.
  return {isFloat(x->element()) ? b.op("Floor", {b.div(x, y)}) : floorDivide(b, x, y)};
}

Values decodeSquaredDifference(OpReader &op, OnnxBuilder &b) {
  return {square(b, b.op("Sub", op.variadicOperand("x")))};
}

static Value *fold(OpReader &op, OnnxBuilder &b, StringRef name) {
  Values terms = op.variadicOperand("terms");
  Value *result = terms.front();
  for (Value *term : llvm::drop_begin(terms))
    result = b.op(name, {result, term});
  return result;
}

Values decodeAddN(OpReader &op, OnnxBuilder &b) { return {fold(op, b, "Add")}; }

Values decodeEltwise(OpReader &op, OnnxBuilder &b) {
  static constexpr std::pair<StringLiteral, StringLiteral> modes[] = {
      {"PROD", "Mul"}, {"SUM", "Add"}, {"MAXIMUM", "Max"}};
  return {fold(op, b, op.choice("mode", modes))};
}

Values decodePow(OpReader &op, OnnxBuilder &b) {
  Value *x = affine(b, op.operand("x"), op.number("scale"), op.number("shift"));
  Value *exponent = op.operand("y");
  if (exponent->type().numElements().is(1))
    exponent = b.reshape(exponent, Ints());
  return {b.op("Pow", {x, b.cast(exponent, x->element())})};
}

Values decodeScale(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Value *scale = op.operand("scale");
  int64_t rank = b.rankOf(x);
  int64_t axis = op.integer("axis");
  // The parameters line up with the input from the axis on, not from the right.
  int64_t trailing = 0;
  if (b.rankOf(scale) > 0)
    trailing = rank - b.normalizeAxis(axis, rank) - scale->rank();
  if (trailing < 0)
    b.fail(Fault::Shape, "scale {} does not fit input {} from axis {}", scale->type(), x->type(),
           axis);
  scale = b.unsqueeze(scale, axisRange(-trailing, 0));
  Value *y = b.mul(x, scale);
  if (Value *offset = op.optionalOperand("offset"))
    y = b.add(y, offset->type().numElements().is(1) ? b.reshape(offset, Ints())
                                                    : b.reshape(offset, b.shapeOf(scale)));
  return {activate(b, y, fusedActivation(op))};
}

Values decodeWhere(OpReader &op, OnnxBuilder &b) {
  Value *condition = b.cast(op.stored("condition"), ElementType::Bool);
  if (op.has("x"))
    return {b.op("Where", {condition, op.operand("x"), op.operand("y")})};
  return {asIndexResult(op, b, coordinatesOfNonZero(b, condition))};
}

Values decodeSelect(OpReader &op, OnnxBuilder &b) {
  Value *condition = op.operand("condition");
  Values values = op.variadicOperand("values");
  size_t count = op.numResults();
  if (values.size() != 2 * count) {
    b.fail(Fault::Arity, "it chooses between {}, but has {}", plural(values.size(), "value"),
           plural(count, "result"));
    return {};
  }
  if (!condition->type().numElements().is(1)) {
    if (count > 1)
      b.fail(Fault::Unsupported, "several results need a condition of one element");
    return {b.op("Where", {condition, values[0], values[1]})};
  }
  // One condition picks whole values, whose shapes may differ.
  auto first = [&] { return Values(ArrayRef(values).take_front(count)); };
  auto second = [&] { return Values(ArrayRef(values).drop_front(count)); };
  if (count == 1 && values[0]->type().isStatic() && values[0]->type() == values[1]->type())
    return {b.op("Where", {b.reshape(condition, Ints()), values[0], values[1]})};
  return build(b, IfSpec{condition, first, second}, op.scope().variables());
}

} // namespace mg::mslite
