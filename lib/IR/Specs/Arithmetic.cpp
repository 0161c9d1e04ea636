#include "modelgraph/IR/Specs/Arithmetic.h"

#include <numbers>

using namespace mg;

static Value *isNegative(OnnxBuilder &b, Value *value) {
  return b.op("Less", {value, b.like(value, 0)});
}

Value *mg::floorDivide(OnnxBuilder &b, Value *dividend, Value *divisor) {
  if (isFloat(dividend->element())) {
    // In f32, 1 / 0.1 rounds up to 10.
    Value *quotient = b.div(b.cast(dividend, ElementType::F64), b.cast(divisor, ElementType::F64));
    return b.cast(b.op("Floor", {quotient}), dividend->element());
  }
  // Div truncates, which is the same where nothing is negative.
  auto isNonNegative = [](const Value *value) {
    std::optional<Shape> known = value->contents();
    return isUnsignedInteger(value->element()) ||
           (known && llvm::all_of(*known, [](Dim dim) { return dim.isNonNegative(); }));
  };
  Value *quotient = b.div(dividend, divisor);
  if (isNonNegative(dividend) && isNonNegative(divisor))
    return quotient;
  Value *isInexact = notEqual(b, b.mul(quotient, divisor), dividend);
  Value *signsDiffer = b.op("Xor", {isNegative(b, dividend), isNegative(b, divisor)});
  return b.sub(quotient, b.cast(b.op("And", {isInexact, signsDiffer}), dividend->element()));
}

Value *mg::truncatedDivide(OnnxBuilder &b, Value *dividend, Value *divisor) {
  return truncate(b, b.div(dividend, divisor));
}

Value *mg::floorRemainder(OnnxBuilder &b, Value *dividend, Value *divisor) {
  if (!isFloat(dividend->element()))
    return b.op("Mod", {dividend, divisor});
  Value *rest = truncatedRemainder(b, dividend, divisor);
  Value *signsDiffer = isNegative(b, b.mul(b.op("Sign", {rest}), b.op("Sign", {divisor})));
  return b.op("Where", {signsDiffer, b.add(rest, divisor), rest});
}

Value *mg::truncatedRemainder(OnnxBuilder &b, Value *dividend, Value *divisor) {
  // ONNX Runtime's fmod goes through floats, which loses the low bits of large integers.
  if (!isFloat(dividend->element()))
    return b.sub(dividend, b.mul(b.div(dividend, divisor), divisor));
  return b.op("Mod", {dividend, divisor}, {{"fmod", true}});
}

Value *mg::truncate(OnnxBuilder &b, Value *value) {
  if (!isFloat(value->element()))
    return value;
  return b.op("Where", {isNegative(b, value), b.op("Ceil", {value}), b.op("Floor", {value})});
}

Value *mg::roundHalfAway(OnnxBuilder &b, Value *value) {
  if (!isFloat(value->element()))
    return value;
  // Adding 0.5 first would round the number just below it up.
  Value *whole = truncate(b, value);
  Value *isHalf = b.op("Equal", {b.op("Abs", {b.sub(value, whole)}), b.like(value, 0.5)});
  return b.op("Where", {isHalf, b.add(whole, b.op("Sign", {value})), b.op("Round", {value})});
}

Value *mg::square(OnnxBuilder &b, Value *value) { return b.mul(value, value); }

Value *mg::reciprocalSqrt(OnnxBuilder &b, Value *value) {
  return b.op("Reciprocal", {b.op("Sqrt", {value})});
}

Value *mg::notEqual(OnnxBuilder &b, Value *left, Value *right) {
  return b.op("Not", {b.op("Equal", {left, right})});
}

Value *mg::atan2(OnnxBuilder &b, Value *y, Value *x) {
  // A reciprocal shows the sign of a zero.
  auto hasSignBit = [&](Value *value) {
    return b.op("Or", {isNegative(b, value), isNegative(b, b.op("Reciprocal", {value}))});
  };
  auto signOf = [&](Value *value) {
    return b.op("Where", {hasSignBit(value), b.like(y, -1), b.like(y, 1)});
  };
  // 0 / 0 and infinity / infinity both have a limit.
  Value *isZero = b.op("Equal", {b.add(b.op("Abs", {y}), b.op("Abs", {x})), b.like(y, 0)});
  Value *isDiagonal = b.op("Equal", {b.op("Abs", {y}), b.op("Abs", {x})});
  Value *ratio = b.op("Where", {isDiagonal, b.mul(signOf(y), signOf(x)), b.div(y, x)});
  Value *angle = b.op("Atan", {b.op("Where", {isZero, y, ratio})});
  Value *halfTurn = b.mul(signOf(y), b.like(y, std::numbers::pi));
  return b.op("Where", {hasSignBit(x), b.add(angle, halfTurn), angle});
}

Value *mg::affine(OnnxBuilder &b, Value *value, double scale, double shift) {
  value = scale == 1 ? value : b.mul(value, b.like(value, scale));
  return shift == 0 ? value : b.add(value, b.like(value, shift));
}

Value *mg::applyIfGiven(OnnxBuilder &b, StringRef name, Value *value, Value *other) {
  return other ? b.op(name, {value, other}) : value;
}
