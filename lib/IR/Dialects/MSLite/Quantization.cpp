#include "Common.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/FakeQuantization.h"
#include "modelgraph/IR/Specs/Quantization.h"
#include "modelgraph/IR/Specs/Slicing.h"

namespace mg::mslite {

Values decodeQuantDTypeCast(OpReader &op, OnnxBuilder &b) {
  ElementType target = elementOfTypeId(b, op.integer("dst_t"));
  Value *stored = op.stored("x");
  ElementType source = stored->element();
  if (source != target && bitWidth(source) == 8 && bitWidth(target) == 8) {
    // Between int8 and uint8 the runtime shifts the values, whatever the parameters say.
    Value *wide = b.cast(stored, ElementType::I32);
    return {b.cast(b.add(wide, b.like(wide, target == ElementType::U8 ? 128 : -128)), target)};
  }
  Value *real = op.operand("x");
  if (isInteger(real->element()) || (!isFloat(target) && !isQuantized(op.declaredResult())))
    b.fail(Fault::Quantization, "it casts {} to {}, but the {} has no quantisation parameters",
           source, target, isInteger(real->element()) ? "operand" : "result");
  return {isFloat(target) ? b.cast(real, target) : real};
}

/// The per-channel form has a range for each index along the last axis.
Values decodeFakeQuant(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  auto bounds = [&](StringRef name) {
    const Tensor *tensor = op.operand(name)->constant();
    return (tensor ? tensor->toReals() : std::nullopt).value_or(SmallVector<double, 4>());
  };
  int64_t bits = op.integer("num_bits");
  bool isNarrow = op.flag("narrow_range");
  auto least = bounds("min");
  auto greatest = bounds("max");
  if (least.empty() || least.size() != greatest.size()) {
    b.inexpressible("min and max must be constants of one size");
    return {x};
  }
  Values channels = least.size() == 1
                        ? Values{x}
                        : splitBySizes(b, x, -1, b.ints(Ints(least.size(), 1)), least.size());
  for (auto [channel, min, max] : llvm::zip(channels, least, greatest))
    channel = build(b, FakeQuantSpec{channel, min, max, bits, isNarrow});
  return {b.concat(channels, -1)};
}

namespace {

/// The parameters that DynamicQuant derives from the range of its operand.
struct DynamicScale {
  DynamicScale(OnnxBuilder &b, Value *x, const Node &node);

  Value *scale;
  /// Null if it is symmetric.
  Value *zeroPoint = nullptr;
};

} // namespace

DynamicScale::DynamicScale(OnnxBuilder &b, Value *x, const Node &node) {
  int64_t rank = b.rankOf(x);
  Ints axes = axisRange(0, rank);
  if (node.attr("activation_channel").integer() != 0) {
    Attribute several = node.attr("prefer_axes");
    for (int64_t kept : several ? Ints(several.ints()) : Ints{node.attr("prefer_axis").integer()})
      llvm::erase(axes, b.normalizeAxis(kept, rank));
  }
  // The runtime gives a constant tensor this range.
  Value *leastRange = b.like(x, 0.01);
  auto perStep = [&](Value *range, double steps) {
    Value *isFlat = b.op("LessOrEqual", {range, b.like(x, 0)});
    return b.div(b.op("Where", {isFlat, leastRange, range}), b.like(x, steps));
  };
  if (node.attr("symmetric").integer() != 0) {
    scale = perStep(b.reduce("ReduceMax", b.op("Abs", {x}), axes, true), 127);
    return;
  }
  Value *least = b.reduce("ReduceMin", x, axes, true);
  scale = perStep(b.sub(b.reduce("ReduceMax", x, axes, true), least), 255);
  zeroPoint = roundHalfAway(b, b.sub(b.like(x, -128), b.div(least, scale)));
}

Values decodeDynamicQuant(OpReader &op, OnnxBuilder &b) {
  op.ignore({"symmetric", "activation_channel", "prefer_axis", "prefer_axes"});
  const Value *result = op.node().result();
  if (result && !llvm::all_of(result->uses(), [](const Use &use) {
        return use.user().isSink() || isPrimitive(&use.user(), "MatMulFusion");
      }))
    b.inexpressible("only MatMulFusion can take a tensor whose scale is found at run time");
  Value *x = op.operand("x");
  DynamicScale parameters(b, x, op.node());
  Value *steps = b.div(x, parameters.scale);
  steps = roundHalfAway(b, parameters.zeroPoint ? b.add(steps, parameters.zeroPoint) : steps);
  return {b.cast(activate(b, steps, Activation::clamp(-128, 127)), ElementType::I8)};
}

Value *dynamicallyDequantized(OpReader &op, OnnxBuilder &b, const Value &native) {
  const Node *source = native.definingNode();
  if (!isPrimitive(source, "DynamicQuant") || !source->operand(0))
    return op.real(native);
  Value *x = op.real(*source->operand(0));
  DynamicScale parameters(b, x, *source);
  Value *steps = b.cast(op.scope().lookup(native), x->element());
  return b.mul(parameters.zeroPoint ? b.sub(steps, parameters.zeroPoint) : steps, parameters.scale);
}

} // namespace mg::mslite
