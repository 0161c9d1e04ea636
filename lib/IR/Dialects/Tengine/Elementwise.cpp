#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Quantization.h"

namespace mg::tengine {

StringRef numbered(OpReader &op, OnnxBuilder &b, StringRef name, ArrayRef<StringRef> table) {
  int64_t number = op.integer(name);
  if (uint64_t(number) < table.size() && !table[number].empty())
    return table[number];
  b.fail(Fault::Unsupported, "{} = {} is not supported", name, number);
  return "Identity";
}

Value *perChannel(OpReader &op, OnnxBuilder &b, Value *vector, const Value *x) {
  int64_t axis = channelAxis(op, b, x);
  if (Dim count = vector->type().numElements(); !count.is(1) && provablyDiffer(count, x->dim(axis)))
    b.fail(Fault::Shape, "{} does not have one element for each of the {} channels", vector->type(),
           x->dim(axis));
  return alongAxis(b, vector, axis, x->rank());
}

/// Tengine broadcasts by counting elements: one, as many, one for each channel, or one for each
/// pixel. What fits none of those is left to the source model's rule, which is ONNX's.
static Value *alignTo(OpReader &op, OnnxBuilder &b, Value *small, Value *large) {
  Dim count = small->type().numElements();
  if (!large->type().hasRank() || small->dims() == large->dims())
    return small;
  if (count.is(1))
    return small->rank() > large->rank() ? b.reshape(small, Ints()) : small;
  if (provablyEqual(count, large->type().numElements())) {
    bool broadcasts = small->dims() == large->dims().take_back(small->dims().size());
    return broadcasts ? small : b.reshape(small, b.shapeOf(large));
  }
  int64_t axis = channelAxis(op, b, large);
  // An input without a shape hides its channel count, but no rule spreads a vector along a row.
  bool mayBeChannels = small->rank() == 1 && large->rank() == 4 && !large->dim(axis).isStatic();
  if (count.isStatic() && (count == large->dim(axis) || mayBeChannels))
    return alongAxis(b, small, axis, large->rank());
  if (large->rank() == 4 && small->rank() < 4 && axis == 1 &&
      provablyEqual(count, large->dim(2) * large->dim(3)))
    return b.reshape(small, b.extents(large, 2, 4));
  return small;
}

static Values alignedOperands(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Value *other = op.operand("other");
  // A dynamic operand is the larger one.
  auto size = [](const Value *value) { return value->type().numElements().valueOr(INT64_MAX); };
  if (size(x) < size(other))
    return {alignTo(op, b, x, other), other};
  return {x, alignTo(op, b, other, x)};
}

static Value *applyUnary(OnnxBuilder &b, StringRef name, Value *x) {
  if (name == "Square")
    return square(b, x);
  return name == "Rsqrt" ? reciprocalSqrt(b, x) : b.op(name, {x});
}

Values decodeEltwise(OpReader &op, OnnxBuilder &b) {
  StringRef name = numbered(op, b, "type",
                            {"Mul", "Mul", "Add", "Add", "Sub", "Sub", "Max", "Rsqrt", "Min", "",
                             "Div", "Log", "Exp", "Sqrt", "Floor", "Square", "Pow", "Power"});
  if (name == "Power") {
    Value *base = affine(b, op.operand("x"), op.number("scale"), op.number("shift"));
    return {b.op("Pow", {base, b.like(base, op.number("power"))})};
  }
  op.ignore({"shift", "power", "scale"});
  if (llvm::is_contained({"Mul", "Add", "Sub", "Max", "Min", "Div", "Pow"}, name))
    return {b.op(name, alignedOperands(op, b))};
  return {applyUnary(b, name, op.operand("x"))};
}

Values decodeUnary(OpReader &op, OnnxBuilder &b) {
  StringRef name = numbered(op, b, "type",
                            {"Abs", "Neg", "Floor", "Ceil", "Square", "Sqrt", "Rsqrt", "Exp", "Log",
                             "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Reciprocal", "Tanh"});
  return {applyUnary(b, name, op.operand("x"))};
}

Values decodeSquaredDifference(OpReader &op, OnnxBuilder &b) {
  return {square(b, b.op("Sub", alignedOperands(op, b)))};
}

// Truth values are the floats 0 and 1.

static Value *fromTruth(OpReader &op, OnnxBuilder &b, Value *truth) {
  return op.castToResult(b.cast(truth, ElementType::F32));
}

Values decodeComparison(OpReader &op, OnnxBuilder &b) {
  StringRef name = numbered(
      op, b, "type", {"Equal", "NotEqual", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"});
  Values operands = alignedOperands(op, b);
  return {fromTruth(
      op, b, name == "NotEqual" ? notEqual(b, operands[0], operands[1]) : b.op(name, operands))};
}

Values decodeLogical(OpReader &op, OnnxBuilder &b) {
  Values operands = alignedOperands(op, b);
  for (Value *&operand : operands)
    operand = b.cast(operand, ElementType::Bool);
  return {fromTruth(op, b, b.op(numbered(op, b, "type", {"And", "Or"}), operands))};
}

Values decodeThreshold(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return {fromTruth(op, b, b.op("Greater", {x, b.like(x, op.number("threshold"))}))};
}

Values decodeWhere(OpReader &op, OnnxBuilder &b) {
  return {b.op("Where", {b.cast(op.operand("condition"), ElementType::Bool), op.operand("x"),
                         op.operand("other")})};
}

Values decodeIdentity(OpReader &op, OnnxBuilder &) { return {op.operand("x")}; }

Values decodeCast(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return {isQuantized(op.declaredResult()) ? b.cast(x, ElementType::F32) : op.castToResult(x)};
}

Values decodeRound(OpReader &op, OnnxBuilder &b) { return {roundHalfAway(b, op.operand("x"))}; }

Values decodeZerosLike(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return {b.fill(x->element(), 0, b.shapeOf(x))};
}

Values decodeRelu(OpReader &op, OnnxBuilder &b) {
  double slope = op.number("negative_slope");
  Value *x = op.operand("x");
  return {slope == 0 ? b.op("Relu", {x}) : b.op("LeakyRelu", {x}, {{"alpha", slope}})};
}

Values decodeRelu1(OpReader &op, OnnxBuilder &b) {
  return {activate(b, op.operand("x"), Activation::clamp(-1, 1))};
}

Values decodeRelu6(OpReader &op, OnnxBuilder &b) {
  return {activate(b, op.operand("x"), Activation::clamp(0, 6))};
}

Values decodeClip(OpReader &op, OnnxBuilder &b) {
  return {activate(b, op.operand("x"), Activation::clamp(op.number("min"), op.number("max")))};
}

Values decodeSelu(OpReader &op, OnnxBuilder &b) {
  return {b.op("Selu", {op.operand("x")},
               {{"alpha", op.number("alpha")}, {"gamma", op.number("lambda")}})};
}

Values decodePRelu(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return {b.op("PRelu", {x, perChannel(op, b, op.operand("slope"), x)})};
}

Values decodeBias(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return {b.add(x, perChannel(op, b, op.operand("offset"), x))};
}

Values decodeScale(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Value *y = b.mul(x, perChannel(op, b, op.operand("scale"), x));
  return {op.has("offset") ? b.add(y, perChannel(op, b, op.operand("offset"), x)) : y};
}

Values decodeBroadMul(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Value *scale = op.operand("scale");
  return {b.mul(x, scale->rank() == x->rank() ? scale : perChannel(op, b, scale, x))};
}

} // namespace mg::tengine
