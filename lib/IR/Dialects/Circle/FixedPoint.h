// Exact integer arithmetic on i64 values, for the operators that are defined bit by bit.
#pragma once

#include "modelgraph/IR/Specs/Arithmetic.h"

namespace mg::circle {

class FixedPoint {
public:
  explicit FixedPoint(OnnxBuilder &b) : b(b) {}

  Value *times(Value *x, int64_t factor) const { return b.mul(x, b.integer(factor)); }
  Value *plus(Value *x, int64_t addend) const { return b.add(x, b.integer(addend)); }
  /// Shifts right, towards minus infinity or to nearest.
  Value *shiftDown(Value *x, int64_t bits) const {
    return floorDivide(b, x, b.integer(int64_t(1) << bits));
  }
  Value *shiftRounded(Value *x, int64_t bits) const {
    return shiftDown(plus(x, int64_t(1) << (bits - 1)), bits);
  }
  /// What a variable of a narrower type would hold.
  Value *wrap(Value *x, ElementType element) const {
    return b.cast(b.cast(x, element), ElementType::I64);
  }
  Value *ifLess(Value *x, Value *bound, Value *onLess, Value *otherwise) const {
    return b.op("Where", {b.op("Less", {x, bound}), onLess, otherwise});
  }
  /// ONNX Runtime's own Min and Max misorder i64 values that differ in bit 31.
  Value *min(Value *x, Value *y) const { return ifLess(x, y, x, y); }
  Value *max(Value *x, Value *y) const { return ifLess(x, y, y, x); }

  /// 2 to the power of \p exponents, which are from 0 to 32.
  Value *power(Value *exponents) const { return b.op("Gather", {powers(), exponents}); }
  /// How many bits a u32 value needs.
  Value *bitLength(Value *x) const {
    Value *reaches = b.op("GreaterOrEqual", {b.unsqueeze(x, {-1}), powers()});
    return b.reduce("ReduceSum", b.cast(reaches, ElementType::I64), {-1}, false);
  }
  /// The first \p bits bits after the leading one, which is bit \p top.
  Value *fraction(Value *x, Value *top, int64_t bits) const {
    return plus(b.div(times(x, int64_t(1) << bits), power(top)), -(int64_t(1) << bits));
  }

private:
  Value *powers() const {
    Ints table(33, 1);
    for (auto [exponent, entry] : llvm::enumerate(table))
      entry <<= exponent;
    return b.ints(table);
  }

  OnnxBuilder &b;
};

} // namespace mg::circle
