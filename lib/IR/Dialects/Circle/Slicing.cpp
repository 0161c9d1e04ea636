// Operators that cut tensors apart and join them.

#include "modelgraph/IR/Specs/Slicing.h"

#include "Circle/Common.h"

namespace mg::circle {

Values decodeSlice(OpReader &op, OnnxBuilder &b) {
  return {build(b, BlockSliceSpec{moved(op, "input"), op.indices("begin"), op.indices("size")})};
}

/// Where each axis of \p slice really starts, once masks, negative indices and limits are applied.
static Value *resolveBegin(OnnxBuilder &b, const StridedSliceSpec &slice) {
  if (slice.ellipsisMask != 0 || slice.newAxisMask != 0)
    b.fail(Fault::Unsupported, "offset is set together with an ellipsis or a new axis");
  Values starts;
  for (auto [index, stride] : llvm::enumerate(b.requireInts(slice.strides, "the strides"))) {
    auto axis = int64_t(index);
    if (axis >= b.rankOf(slice.input))
      break;
    Value *extent = b.extent(slice.input, axis);
    Value *least = b.ints(stride > 0 ? 0 : -1);
    Value *greatest = b.add(extent, least);
    Value *begin = b.slice(slice.begin, 0, axis, axis + 1);
    begin = b.op("Where", {b.op("Less", {begin, b.integer(0)}), b.add(begin, extent), begin});
    bool isOpen = (slice.beginMask >> axis % 64 & 1) != 0;
    starts.push_back(!isOpen      ? b.op("Min", {b.op("Max", {begin, least}), greatest})
                     : stride > 0 ? least
                                  : greatest);
  }
  return starts.empty() ? slice.begin : b.concat(starts, 0);
}

Values decodeStridedSlice(OpReader &op, OnnxBuilder &b) {
  StridedSliceSpec slice{moved(op, "input"), op.indices("begin"), op.indices("end"),
                         op.indices("strides")};
  slice.beginMask = uint32_t(op.integer("begin_mask"));
  slice.endMask = uint32_t(op.integer("end_mask"));
  slice.ellipsisMask = uint32_t(op.integer("ellipsis_mask"));
  slice.newAxisMask = uint32_t(op.integer("new_axis_mask"));
  slice.shrinkAxisMask = uint32_t(op.integer("shrink_axis_mask"));
  if (op.flag("offset"))
    slice.end = b.add(slice.end, resolveBegin(b, slice));
  return {build(b, slice)};
}

/// Checks an attribute that repeats how many operands or results the node has.
static void requireCount(OpReader &op, OnnxBuilder &b, StringRef name, size_t count,
                         StringRef noun) {
  if (int64_t stated = op.integer(name); stated != int64_t(count))
    b.fail(Fault::Attribute, "{} is {}, but the operator has {}", name, stated,
           plural(count, noun));
}

static Values split(OpReader &op, OnnxBuilder &b, function_ref<Values(Value *, int64_t)> cut) {
  Value *input = moved(op, "input");
  Value *axis = op.indices("axis");
  if (axis->constantInts())
    return cut(input, b.requireInt(axis, "the axis"));
  AroundAxis around(b, input, axis);
  Values parts = cut(around.folded(), 1);
  for (Value *&part : parts)
    part = around.unfold(part);
  return parts;
}

Values decodeSplit(OpReader &op, OnnxBuilder &b) {
  requireCount(op, b, "num_splits", op.numResults(), "result");
  return split(op, b, [&](Value *input, int64_t axis) {
    return splitEvenly(b, input, axis, op.numResults());
  });
}

Values decodeSplitV(OpReader &op, OnnxBuilder &b) {
  // TensorFlow's own operator spells the count differently.
  if (op.node().schema()->findAttribute("num_splits"))
    requireCount(op, b, "num_splits", op.numResults(), "result");
  return split(op, b, [&](Value *input, int64_t axis) {
    return splitBySizes(b, input, axis, op.indices("size_splits"), op.numResults());
  });
}

Values decodeUnpack(OpReader &op, OnnxBuilder &b) {
  requireCount(op, b, "num", op.numResults(), "result");
  return unstack(b, moved(op, "input"), op.integer("axis"), op.numResults());
}

Values decodePack(OpReader &op, OnnxBuilder &b) {
  requireCount(op, b, "values_count", op.node().operands().size(), "operand");
  return {stack(b, merged(op, b, op.node().operands()), op.integer("axis"))};
}

Values decodeConcatenation(OpReader &op, OnnxBuilder &b) {
  Activation activation = fusedActivation(op);
  bool clamps = activation.low > -Activation::unbounded;
  Values parts = clamps ? op.variadicOperand("values") : merged(op, b, op.node().operands());
  requireSameKind(b, parts);
  int64_t axis = op.integer("axis");
  // The kernel joins scalars into a vector.
  if (llvm::all_of(parts, [](const Value *part) { return part->rank() == 0; }))
    return {activate(b, stack(b, parts, axis), activation)};
  return {activate(b, b.concat(parts, axis), activation)};
}

} // namespace mg::circle
