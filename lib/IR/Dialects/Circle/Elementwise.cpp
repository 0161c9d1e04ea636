#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Arithmetic.h"

namespace mg::circle {

using Binary = function_ref<Value *(OnnxBuilder &, Value *, Value *)>;

static Values binary(OpReader &op, OnnxBuilder &b, Binary function) {
  Value *x = numberOf(op, "x");
  Value *y = numberOf(op, "y");
  requireSameKind(b, {x, y});
  Value *result = function(b, x, y);
  if (op.node().schema()->findAttribute("fused_activation_function"))
    result = activateResult(op, b, result);
  return {result};
}

static Values binary(OpReader &op, OnnxBuilder &b, StringRef name) {
  return binary(op, b, [&](OnnxBuilder &, Value *x, Value *y) { return b.op(name, {x, y}); });
}

Values decodeAdd(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Add"); }
Values decodeSub(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Sub"); }
Values decodeMul(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Mul"); }
Values decodeDiv(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Div"); }
Values decodePow(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Pow"); }
Values decodeMaximum(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Max"); }
Values decodeMinimum(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Min"); }
Values decodeFloorDiv(OpReader &op, OnnxBuilder &b) { return binary(op, b, floorDivide); }
Values decodeFloorMod(OpReader &op, OnnxBuilder &b) { return binary(op, b, floorRemainder); }
Values decodeAtan2(OpReader &op, OnnxBuilder &b) { return binary(op, b, atan2); }

Values decodeEqual(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Equal"); }
Values decodeNotEqual(OpReader &op, OnnxBuilder &b) { return binary(op, b, notEqual); }
Values decodeLess(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Less"); }
Values decodeLessEqual(OpReader &op, OnnxBuilder &b) { return binary(op, b, "LessOrEqual"); }
Values decodeGreater(OpReader &op, OnnxBuilder &b) { return binary(op, b, "Greater"); }
Values decodeGreaterEqual(OpReader &op, OnnxBuilder &b) { return binary(op, b, "GreaterOrEqual"); }

Values decodeSquaredDifference(OpReader &op, OnnxBuilder &b) {
  return {square(b, binary(op, b, "Sub").front())};
}

Values decodeBitwiseXor(OpReader &op, OnnxBuilder &b) {
  return {b.op("BitwiseXor", {op.stored("x"), op.stored("y")})};
}

Values decodeRightShift(OpReader &op, OnnxBuilder &b) {
  // ONNX shifts only unsigned integers, but dividing by a power of two rounds down in the same way.
  Value *x = op.stored("x");
  int64_t widest = int64_t(bitWidth(x->element())) - 1;
  Value *places =
      b.op("Clip", {b.cast(op.stored("y"), ElementType::I64), b.integer(0), b.integer(widest)});
  Value *divisor =
      b.op("BitShift", {b.scalar(ElementType::U64, 1), b.cast(places, ElementType::U64)},
           {{"direction", "LEFT"}});
  Value *shifted = floorDivide(b, b.cast(x, ElementType::I64), b.cast(divisor, ElementType::I64));
  return {b.cast(shifted, x->element())};
}

Values decodeAddN(OpReader &op, OnnxBuilder &b) {
  Values terms = op.variadicOperand("inputs");
  requireSameKind(b, terms);
  Value *sum = terms.front();
  for (Value *term : llvm::drop_begin(terms)) {
    if (shapesConflict(sum->type(), term->type()))
      b.fail(Fault::Shape, "operands {} and {} must have one shape", sum->type(), term->type());
    sum = b.add(sum, term);
  }
  return {sum};
}

Values decodeSquare(OpReader &op, OnnxBuilder &b) { return {square(b, numberOf(op, "x"))}; }
Values decodeRsqrt(OpReader &op, OnnxBuilder &b) { return {reciprocalSqrt(b, op.operand("x"))}; }

static Values clamp(OpReader &op, OnnxBuilder &b, double low, double high) {
  return {activate(b, op.operand("x"), Activation::clamp(low, high))};
}

Values decodeRelu6(OpReader &op, OnnxBuilder &b) { return clamp(op, b, 0, 6); }
Values decodeRelu0To1(OpReader &op, OnnxBuilder &b) { return clamp(op, b, 0, 1); }
Values decodeReluN1To1(OpReader &op, OnnxBuilder &b) { return clamp(op, b, -1, 1); }

Values decodeGelu(OpReader &op, OnnxBuilder &b) {
  return {
      b.op("Gelu", {op.operand("x")}, {{"approximate", op.flag("approximate") ? "tanh" : "none"}})};
}

Values decodePRelu(OpReader &op, OnnxBuilder &b) {
  return binary(op, b, [](OnnxBuilder &b, Value *x, Value *slope) {
    // ONNX lets only the slope broadcast. A dynamic extent is taken not to be the one that does.
    bool widensInput = slope->rank() > x->rank() && x->type().hasRank();
    for (int64_t axis = -slope->rank(); axis < 0; ++axis)
      widensInput |= x->dim(axis).is(1) && !slope->dim(axis).is(1);
    if (!widensInput)
      return b.op("PRelu", {x, slope});
    return b.op("Where", {b.op("Less", {x, b.like(x, 0)}), b.mul(x, slope), x});
  });
}

static Values select(OpReader &op, OnnxBuilder &b, Value *condition) {
  Values choices = merged(op, b, op.node().operands().drop_front());
  return {b.op("Where", {condition, choices[0], choices[1]})};
}

Values decodeSelectV2(OpReader &op, OnnxBuilder &b) {
  return select(op, b, op.stored("condition"));
}

Values decodeSelect(OpReader &op, OnnxBuilder &b) {
  Value *condition = op.stored("condition");
  const Value *x = op.stored("x");
  Type y = op.stored("y")->type();
  // Lone elements may differ in rank, and the kernel then keeps the shape of the result.
  if (product({condition->type().numElements(), x->type().numElements(), y.numElements()}).is(1))
    return {
        b.reshape(select(op, b, condition).front(), Ints(op.declaredResult().dims().size(), 1))};
  if (shapesConflict(x->type(), y))
    b.fail(Fault::Shape, "operands {} and {} must have one shape", x->type(), y);
  // A vector picks whole rows.
  if (b.rankOf(condition) == 1 && b.rankOf(x) > 1)
    condition = alongAxis(b, condition, 0, x->rank());
  return select(op, b, condition);
}

} // namespace mg::circle
