// ONNX's BitCast is newer than most runtimes, so bit patterns are computed, as u64 values.

#include "modelgraph/IR/Dialects/OpReader.h"

#include "llvm/ADT/Sequence.h"

#include <cmath>

using namespace mg;

static constexpr ElementType wide = ElementType::U64;

static Value *shift(OnnxBuilder &b, Value *bits, Value *amount, StringRef direction) {
  return b.op("BitShift", {bits, amount}, {{"direction", direction}});
}

namespace {

/// Converts between floats of at most 32 bits and their patterns, in f64, where every step is
/// exact. A NaN loses its sign and payload.
class FloatCodec {
public:
  FloatCodec(OnnxBuilder &b, ElementType element)
      : b(b), element(element), signWeight(std::ldexp(1, int(bitWidth(element)) - 1)),
        exponentWeight(element == ElementType::F32   ? 1 << 23
                       : element == ElementType::F16 ? 1 << 10
                                                     : 1 << 7),
        topExponent(signWeight / exponentWeight - 1), bias((topExponent - 1) / 2) {}

  Value *encode(Value *value);
  Value *decode(Value *bits);

private:
  Value *number(double value) { return b.scalar(ElementType::F64, value); }
  Value *choose(StringRef test, Value *left, Value *right, Value *onTrue, Value *onFalse) {
    return b.op("Where", {b.op(test, {left, right}), onTrue, onFalse});
  }
  /// The distance between neighbours with this biased exponent, which is at least 1.
  Value *spacing(Value *exponent) {
    return b.op("Pow", {number(2), b.sub(exponent, number(bias + std::log2(exponentWeight)))});
  }

  OnnxBuilder &b;
  ElementType element;
  double signWeight;
  double exponentWeight;
  double topExponent;
  double bias;
};

} // namespace

Value *FloatCodec::encode(Value *value) {
  value = b.cast(value, ElementType::F64);
  Value *magnitude = b.op("Abs", {value});
  // The nudge outweighs the error of Log, but not the gap below a power of two.
  Value *logarithm = b.add(b.div(b.op("Log", {magnitude}), number(M_LN2)), number(bias + 1e-9));
  Value *exponent = b.op("Max", {b.op("Floor", {logarithm}), number(1)});
  Value *steps = b.div(magnitude, spacing(exponent));
  Value *finite = b.add(b.mul(b.sub(exponent, number(1)), number(exponentWeight)), steps);
  Value *special =
      b.op("Where", {b.op("IsNaN", {value}), number((topExponent + 0.5) * exponentWeight),
                     number(topExponent * exponentWeight)});
  Value *bits = choose("Less", magnitude, number(HUGE_VAL), finite, special);
  // The reciprocal tells the two zeros apart.
  Value *signedSize = b.add(value, b.div(number(1), value));
  bits = b.add(bits, choose("Less", signedSize, number(0), number(signWeight), number(0)));
  return b.cast(bits, wide);
}

Value *FloatCodec::decode(Value *bits) {
  bits = b.cast(bits, ElementType::F64);
  Value *isNegative = b.op("Floor", {b.div(bits, number(signWeight))});
  Value *rest = b.sub(bits, b.mul(isNegative, number(signWeight)));
  Value *exponent = b.op("Max", {b.op("Floor", {b.div(rest, number(exponentWeight))}), number(1)});
  Value *steps = b.sub(rest, b.mul(b.sub(exponent, number(1)), number(exponentWeight)));
  // An infinity comes out as the next power of two, which overflows in the last cast.
  Value *magnitude = choose("Greater", rest, number(topExponent * exponentWeight), number(NAN),
                            b.mul(steps, spacing(exponent)));
  return b.cast(b.mul(magnitude, b.sub(number(1), b.add(isNegative, isNegative))), element);
}

static Value *lowBits(OnnxBuilder &b, Value *bits, unsigned width) {
  return width == 64 ? bits
                     : b.op("BitwiseAnd", {bits, b.scalar(wide, std::ldexp(1, int(width)) - 1)});
}

namespace mg::circle {

/// Narrower elements add a last axis, and wider ones take it away.
Values decodeBitcast(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  ElementType from = input->element();
  ElementType to = op.declaredResult().element();
  auto isSupported = [](ElementType type) {
    return isInteger(type) ? bitWidth(type) >= 8
                           : isFloat(type) && (bitWidth(type) == 16 || bitWidth(type) == 32);
  };
  if (from == to)
    return {input};
  if (!isSupported(from) || !isSupported(to)) {
    b.fail(Fault::Unsupported, "ONNX cannot reinterpret {} as {}", from, to);
    return {};
  }
  unsigned fromWidth = bitWidth(from);
  unsigned toWidth = bitWidth(to);
  if (fromWidth == toWidth && isInteger(from) && isInteger(to))
    return {b.cast(input, to)};

  Value *bits = isFloat(from) ? FloatCodec(b, from).encode(input)
                              : lowBits(b, b.cast(input, wide), fromWidth);
  if (fromWidth > toWidth) {
    SmallVector<double> offsets;
    for (unsigned piece : llvm::seq(fromWidth / toWidth))
      offsets.push_back(piece * toWidth);
    bits = lowBits(b, shift(b, b.unsqueeze(bits, {-1}), b.reals(wide, offsets), "RIGHT"), toWidth);
  } else if (fromWidth < toWidth) {
    int64_t pieces = toWidth / fromWidth;
    if (input->rank() == 0 || provablyDiffer(input->dim(-1), pieces))
      b.fail(Fault::Shape, "the last axis of {} must have {} elements to make one {}",
             input->type(), pieces, to);
    Value *whole = nullptr;
    for (int64_t piece : llvm::seq(pieces)) {
      Value *part = b.op("Gather", {bits, b.integer(piece)}, {{"axis", -1}});
      part = shift(b, part, b.scalar(wide, double(piece * fromWidth)), "LEFT");
      whole = whole ? b.op("BitwiseOr", {whole, part}) : part;
    }
    bits = whole;
  }
  return {isFloat(to) ? FloatCodec(b, to).decode(bits) : b.cast(bits, to)};
}

} // namespace mg::circle
