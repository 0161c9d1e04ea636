#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Quantization.h"

namespace mg::circle {

static Value *reduce(OpReader &op, OnnxBuilder &b, StringRef name, Value *input) {
  Value *axes = op.indices("axes");
  bool keepsAxes = op.flag("keep_dims");
  if (input->rank() == 0) // The kernels take any axis of a scalar.
    return input;
  if (std::optional<Ints> known = axes->constantInts())
    return b.reduce(name, input, *known, keepsAxes);
  return b.op(name, {input, b.reshape(axes, {-1})},
              {{"keepdims", keepsAxes}, {"noop_with_empty_axes", true}});
}

static Values reduce(OpReader &op, OnnxBuilder &b, StringRef name) {
  Value *input = numberOf(op, "input");
  if (input->element() != ElementType::Bool || input->type().numElements().valueOr(0) != 0)
    return {reduce(op, b, name, input)};
  // ONNX Runtime has no extreme of an empty tensor of booleans, but it can count them.
  auto any = [&](Value *flags) {
    return b.cast(reduce(op, b, "ReduceSum", b.cast(flags, ElementType::I32)), ElementType::Bool);
  };
  return {name == "ReduceMin" ? b.op("Not", {any(b.op("Not", {input}))}) : any(input)};
}

Values decodeSum(OpReader &op, OnnxBuilder &b) { return reduce(op, b, "ReduceSum"); }
Values decodeReduceProd(OpReader &op, OnnxBuilder &b) { return reduce(op, b, "ReduceProd"); }
Values decodeReduceMax(OpReader &op, OnnxBuilder &b) { return reduce(op, b, "ReduceMax"); }
Values decodeReduceMin(OpReader &op, OnnxBuilder &b) { return reduce(op, b, "ReduceMin"); }

static bool isSpatialMean(OpReader &op, const Value *input) {
  Ints axes = op.indices("axes")->constantInts().value_or(Ints());
  return input->rank() == 4 && (axes == Ints{1, 2} || axes == Ints{2, 1});
}

Values decodeMean(OpReader &op, OnnxBuilder &b) {
  Value *input = numberOf(op, "input");
  Type result = op.declaredResult();
  if (!isQuantized(result) || !isFloat(input->element()) || !isSpatialMean(op, input))
    return {reduce(op, b, "ReduceMean", input)};
  // Runtimes have an integer kernel for a global pool, and none for a mean.
  Value *pooled = b.op("GlobalAveragePool", {toChannelsFirst(b, {input, Layout::ChannelsLast})});
  return {op.flag("keep_dims") ? fromChannelsFirst(b, pooled, Layout::ChannelsLast)
                               : b.op("Flatten", {quantize(b, pooled, result)})};
}

static Values findExtreme(OpReader &op, OnnxBuilder &b, StringRef name) {
  // Quantising keeps the order.
  Value *input = op.stored("input");
  if (input->element() == ElementType::Bool)
    input = b.cast(input, ElementType::U8);
  auto find = [&](Value *values, int64_t axis) {
    return op.castToResult(b.op(name, {values}, {{"axis", axis}, {"keepdims", false}}));
  };
  Value *axis = op.indices("axis");
  if (axis->constantInts())
    return {find(input, b.requireInt(axis, "the axis"))};
  AroundAxis around(b, input, axis);
  return {around.unfold(find(around.folded(), 1))};
}

Values decodeArgMax(OpReader &op, OnnxBuilder &b) { return findExtreme(op, b, "ArgMax"); }
Values decodeArgMin(OpReader &op, OnnxBuilder &b) { return findExtreme(op, b, "ArgMin"); }

Values decodeTopK(OpReader &op, OnnxBuilder &b) {
  Values top = b.ops("TopK", {op.stored("input"), b.reshape(op.indices("k"), {1})}, 2);
  return {top[0], op.castToResult(top[1], 1)};
}

Values decodeCumsum(OpReader &op, OnnxBuilder &b) {
  return {b.op("CumSum", {numberOf(op, "input"), b.reshape(op.indices("axis"), Ints())},
               {{"exclusive", op.flag("exclusive")}, {"reverse", op.flag("reverse")}})};
}

} // namespace mg::circle
