#include "Kernel.h"

#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Slicing.h"

#include "llvm/ADT/StringSwitch.h"

#include <numbers>

namespace mg::executorch {

using enum ElementType;

static Value *applyUnary(OnnxBuilder &b, StringRef name, Value *x) {
  if (name == "ceil" || name == "floor" || name == "round" || name == "trunc") {
    if (!isFloat(x->element()))
      return x;
    if (name == "trunc")
      return truncate(b, x);
  }
  if (name == "neg" && isUnsignedInteger(x->element()))
    return b.sub(b.like(x, 0), x);
  if (name == "log2" || name == "log10")
    return affine(b, b.op("Log", {x}), name == "log2" ? std::numbers::log2e : std::numbers::log10e,
                  0);
  // These two exist to keep their precision near 0.
  if (name == "expm1")
    return b.mul(b.op("Tanh", {affine(b, x, 0.5, 0)}), affine(b, b.op("Exp", {x}), 1, 1));
  if (name == "log1p")
    return b.op("Where", {b.op("Less", {b.op("Abs", {x}), b.like(x, 1e-3)}),
                          b.mul(x, affine(b, x, -0.5, 1)), b.op("Log", {affine(b, x, 1, 1)})});
  if (name == "rsqrt")
    return reciprocalSqrt(b, x);
  if (name == "relu6")
    return activate(b, x, Activation::clamp(0, 6));
  if (name == "hardsigmoid")
    return b.op("HardSigmoid", {x}, {{"alpha", 1.0 / 6}});
  if (name == "hardswish")
    return b.op("HardSwish", {x});
  // ONNX names the others as PyTorch does, but with a capital.
  return b.op(b.model().save(name.take_front().upper() + name.drop_front().str()), {x});
}

Values decodeUnary(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  ElementType given = k.promoted({"self"});
  ElementType element = isFloat(given) ? given : k.resultElement(given);
  if (isComplex(given))
    b.fail(Fault::Unsupported, "its input is complex");
  return k.finish(applyUnary(b, k.name, k.value("self", element == Bool ? U8 : element)));
}

Values decodePredicate(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  if (k.name.ends_with("not"))
    return k.finish(b.op("Not", {k.value("self", Bool)}));
  Value *x = k.self();
  return k.finish(
      b.op(k.name == "isnan" ? "IsNaN" : "IsInf", {x->element() == F64 ? x : b.cast(x, F32)}));
}

Values decodeBitwiseNot(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(b.op(k.self()->element() == Bool ? "Not" : "BitwiseNot", {k.self()}));
}

Values decodeLogit(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.value("self", k.resultElement(F32));
  if (double eps = k.real("eps", -1); eps >= 0)
    x = activate(b, x, Activation::clamp(eps, 1 - eps));
  return {b.op("Log", {b.div(x, affine(b, x, -1, 1))})};
}

/// Giles's approximation ("Approximating the erfinv function", 2010), which is as exact as f32.
Values decodeInverseErf(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  if (k.self()->element() == F64)
    b.inexpressible("ONNX can only approximate it, and not to double precision");
  auto polynomial = [&](Value *at, ArrayRef<double> coefficients) {
    Value *sum = b.like(at, coefficients.front());
    for (double coefficient : coefficients.drop_front())
      sum = affine(b, b.mul(sum, at), 1, coefficient);
    return sum;
  };
  Value *x = k.value("self", F32);
  Value *w = b.op("Neg", {b.op("Log", {b.mul(affine(b, x, -1, 1), affine(b, x, 1, 1))})});
  Value *centre = polynomial(affine(b, w, 1, -2.5), {2.81022636e-08, 3.43273939e-07, -3.5233877e-06,
                                                     -4.39150654e-06, 0.00021858087, -0.00125372503,
                                                     -0.00417768164, 0.246640727, 1.50140941});
  Value *tail = polynomial(affine(b, b.op("Sqrt", {w}), 1, -3),
                           {-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844,
                            0.00573950773, -0.0076224613, 0.00943887047, 1.00167406, 2.83297682});
  // At 1 and -1 the tail has run off to minus infinity.
  Value *y =
      b.mul(x, b.op("Where", {b.op("Less", {w, b.like(w, 5)}), centre, b.op("Abs", {tail})}));
  return k.finish(y);
}

/// Empty if it takes more than one operator.
static StringRef binaryOperator(StringRef name, ElementType element) {
  bool isBool = element == Bool;
  return llvm::StringSwitch<StringRef>(name)
      .Case("add", isBool ? "Or" : "Add")
      .Cases("sub", "rsub", "Sub")
      .Case("mul", isBool ? "And" : "Mul")
      .Cases("div", "truediv", "Div")
      .Case("pow", "Pow")
      .Cases("minimum", "sym_min", isBool ? "And" : "Min")
      .Cases("maximum", "sym_max", isBool ? "Or" : "Max")
      .Case("bitwise_and", isBool ? "And" : "BitwiseAnd")
      .Case("bitwise_or", isBool ? "Or" : "BitwiseOr")
      .Case("bitwise_xor", isBool ? "Xor" : "BitwiseXor")
      .Default("");
}

static Value *applyBinary(OnnxBuilder &b, StringRef name, Value *x, Value *y) {
  if (StringRef single = binaryOperator(name, x->element()); !single.empty())
    return b.op(single, {x, y});
  if (name.starts_with("floor"))
    return floorDivide(b, x, y);
  if (name == "trunc")
    return truncatedDivide(b, x, y);
  if (name == "remainder" || name == "mod")
    return floorRemainder(b, x, y);
  if (name == "fmod")
    return truncatedRemainder(b, x, y);
  if (name == "atan2")
    return atan2(b, x, y);
  // ONNX shifts only unsigned integers.
  Value *one = b.scalar(U64, 1);
  Value *factor = b.cast(b.op("BitShift", {one, b.cast(y, U64)}, {{"direction", "LEFT"}}), I64);
  Value *wide = b.cast(x, I64);
  return b.cast(name == "bitwise_left_shift" ? b.mul(wide, factor) : floorDivide(b, wide, factor),
                x->element());
}

Values decodeArithmetic(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  StringRef name = k.has("rounding_mode") ? op.text("rounding_mode") : k.name;
  if (k.has("rounding_mode") && name != "floor" && name != "trunc") {
    b.fail(Fault::Attribute, "rounding_mode is '{}', but must be 'floor' or 'trunc'", name);
    return {};
  }
  StringRef second = name == "pow" ? "exponent" : "other";
  ElementType element = k.promoted({"self", second});
  bool givesFloat = name == "div" || name == "truediv" || name == "atan2";
  if (givesFloat && !isFloat(element) && !isComplex(element))
    element = F32;
  if (ElementType result = k.resultElement(element); isFloat(result) || !isFloat(element))
    element = result == Bool ? element : result;
  if (isComplex(element))
    b.fail(Fault::Unsupported, "its operands are complex");
  if (name.starts_with("bitwise") && isFloat(element))
    b.fail(Fault::Type, "{} takes integers or bool, but is given {}", name, element);

  Value *x = k.value("self", element);
  Value *y = k.value(second, element);
  if (name == "rsub")
    std::swap(x, y);
  if (k.isComputed("alpha") || k.real("alpha", 1) != 1)
    y = applyBinary(b, "mul", y, k.value("alpha", element));
  return k.finish(applyBinary(b, name, x, y));
}

Values decodeComparison(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  ElementType element = k.promoted({"self", "other"});
  // ONNX orders no bool. A number outside the range of a narrow tensor wraps, as in the kernels.
  if (element == Bool)
    element = I32;
  Value *x = k.value("self", element);
  Value *y = k.value("other", element);
  if (k.name == "ne")
    return k.finish(notEqual(b, x, y));
  StringRef name = llvm::StringSwitch<StringRef>(k.name)
                       .Case("lt", "Less")
                       .Case("le", "LessOrEqual")
                       .Case("gt", "Greater")
                       .Case("ge", "GreaterOrEqual")
                       .Default("Equal");
  return k.finish(b.op(name, {x, y}));
}

Values decodeLogical(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  StringRef name = k.name == "logical_and" ? "And" : k.name == "logical_or" ? "Or" : "Xor";
  return k.finish(b.op(name, {k.value("self", Bool), k.value("other", Bool)}));
}

Values decodeWhere(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  ElementType element = k.resultElement(k.promoted({"self", "other"}));
  return {b.op("Where",
               {k.value("condition", Bool), k.value("self", element), k.value("other", element)})};
}

Values decodeMaskedFill(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  return k.finish(b.op("Where", {k.value("mask", Bool), k.value("value", x->element()), x}));
}

Values decodeClamp(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  bool isHardtanh = k.name == "hardtanh";
  ElementType element = k.resultElement(k.promoted({"self", "min", "max"}));
  auto bound = [&](StringRef name, double hardtanhDefault) {
    Value *given = k.optional(name, element);
    return given || !isHardtanh ? given : b.scalar(element, hardtanhDefault);
  };
  Value *x = k.value("self", element);
  Value *low = bound(isHardtanh ? "min_val" : "min", -1);
  Value *high = bound(isHardtanh ? "max_val" : "max", 1);
  // Without a bound, Clip would also make infinities finite.
  if (low && high && low->rank() == 0 && high->rank() == 0)
    return {b.op("Clip", {x, low, high})};
  return {applyIfGiven(b, "Min", applyIfGiven(b, "Max", x, low), high)};
}

Values decodeElu(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  double inputScale = k.real("input_scale", 1);
  Value *y = b.op("Elu", {affine(b, x, inputScale, 0)}, {{"alpha", k.real("alpha", 1)}});
  if (inputScale < 0)
    b.fail(Fault::Unsupported, "input_scale is negative");
  if (inputScale != 1)
    y = b.op("Where", {b.op("Greater", {x, b.like(x, 0)}), x, y});
  return k.finish(affine(b, y, k.real("scale", 1), 0));
}

Values decodeGelu(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  StringRef form = op.text("approximate");
  if (form != "none" && form != "tanh")
    b.fail(Fault::Attribute, "approximate is '{}', but must be 'none' or 'tanh'", form);
  return k.finish(b.op("Gelu", {k.self()}, {{"approximate", form}}));
}

Values decodeGlu(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Values halves = splitEvenly(b, k.self(), k.axis(k.self()), 2);
  return b.failed() ? Values() : k.finish(b.mul(halves[0], b.op("Sigmoid", {halves[1]})));
}

Values decodeHardshrink(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(b.op("Shrink", {k.self()}, {{"lambd", k.real("lambd", 0.5)}}));
}

Values decodeLeakyRelu(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(b.op("LeakyRelu", {k.self()}, {{"alpha", k.real("negative_slope", 0.01)}}));
}

Values decodeSoftmax(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = op.castToResult(k.self());
  Value *y = b.op(k.name == "_softmax" ? "Softmax" : "LogSoftmax", {atLeastVector(b, x)},
                  {{"axis", k.axis(x)}});
  return {x->rank() == 0 ? b.squeeze(y, {0}) : y};
}

Values decodeDropout(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  double ratio = op.number("p");
  if (ratio == 0 || (k.has("train") && !op.flag("train")))
    return k.finish({x, b.fill(Bool, 1, b.shapeOf(x))});
  // ExecuTorch's kernel zeroes elements, and PyTorch's also scales the others.
  b.inexpressible("it drops elements at random; export the model in eval mode");
  return {b.placeholder(x->type()), b.placeholder(x->type().withElement(Bool))};
}

} // namespace mg::executorch
