// Operators that cut, join, pad and reverse.

#include "Common.h"

#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Slicing.h"

namespace mg::mslite {

Values decodeSlice(OpReader &op, OnnxBuilder &b) {
  return {build(b, BlockSliceSpec{op.operand("x"), intVector(op, b, "begin"),
                                  intVector(op, b, "size"), op.integers("axes")})};
}

Values decodeStridedSlice(OpReader &op, OnnxBuilder &b) {
  auto optional = [&](StringRef name) {
    return isGiven(op, name) ? intVector(op, b, name) : nullptr;
  };
  StridedSliceSpec slice{op.operand("x"), intVector(op, b, "begin"), intVector(op, b, "end"),
                         optional("strides_or_axes")};
  // With five operands it is ONNX's Slice, and has no masks.
  if (op.has("strides"))
    return {
        b.op("Slice", {slice.input, slice.begin, slice.end, slice.strides, optional("strides")})};
  slice.beginMask = op.integer("begin_mask");
  slice.endMask = op.integer("end_mask");
  slice.ellipsisMask = op.integer("ellipsis_mask");
  slice.newAxisMask = op.integer("new_axis_mask");
  slice.shrinkAxisMask = op.integer("shrink_axis_mask");
  return {build(b, slice)};
}

/// The result has the shape of the reference. One offset serves every axis from the first on.
Values decodeCrop(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  int64_t rank = b.rankOf(x);
  int64_t first = b.normalizeAxis(op.integer("axis"), rank);
  Ints offsets = op.integers("offsets");
  if (offsets.size() <= 1)
    offsets.assign(rank - first, offsets.empty() ? 0 : offsets.front());
  if (int64_t(offsets.size()) != rank - first)
    b.fail(Fault::Attribute, "offsets has {}, but {} has {} from axis {} on",
           plural(offsets.size(), "value"), x->type(), rank - first, first);
  offsets.insert(offsets.begin(), first, 0);
  return {build(b, BlockSliceSpec{x, b.ints(offsets), b.shapeOf(op.operand("reference", rank))})};
}

Values decodeSplit(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  int64_t axis = op.integer("axis");
  size_t count = op.numResults();
  if (int64_t stated = op.integer("output_num"); stated != 0 && stated != int64_t(count))
    b.fail(Fault::Arity, "output_num is {}, but it has {}", stated, plural(count, "result"));
  Ints sizes = op.integers("size_splits");
  if (isGiven(op, "sizes"))
    return splitBySizes(b, x, axis, intVector(op, b, "sizes"), count);
  if (!sizes.empty())
    return splitBySizes(b, x, axis, b.ints(sizes), count);
  // The parts have the size rounded up, and the last has the rest, as in ONNX.
  return b.ops("Split", {x}, count, {{"axis", axis}, {"num_outputs", count}});
}

/// Cuts an axis in given ratios, and widens each part into its neighbours.
Values decodeSplitWithOverlap(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  size_t count = op.numResults();
  op.ignore({"number_split"});
  int64_t axis = b.normalizeAxis(op.integer("split_dim"), b.rankOf(x));
  Ints ratios = op.integers("ratio", count);
  Ints before = op.integers("extend_top", count);
  Ints after = op.integers("extend_bottom", count);
  Dim total = 0;
  for (int64_t ratio : ratios)
    total = total + ratio;
  Values parts;
  Dim share = 0;
  auto border = [&] { return ceilDiv(x->dim(axis) * share, total); };
  for (size_t index = 0; index < count; ++index) {
    int64_t begin = b.requireStatic(border() - before[index], "the extent of the split axis");
    share = share + ratios[index];
    int64_t end = b.requireStatic(border() + after[index], "the extent of the split axis");
    Value *size = b.ints((Dim(end) - begin).valueOr(0));
    parts.push_back(build(b, BlockSliceSpec{x, b.ints(begin), size, {axis}}));
  }
  return parts;
}

Values decodeStack(OpReader &op, OnnxBuilder &b) {
  return {stack(b, op.variadicOperand("parts"), op.integer("axis"))};
}

Values decodeUnstack(OpReader &op, OnnxBuilder &b) {
  return unstack(b, op.operand("x"), op.integer("axis"), op.numResults());
}

Values decodeReverse(OpReader &op, OnnxBuilder &b) {
  Ints axes = op.integers("axis");
  if (axes.empty() && op.has("axes"))
    axes = b.requireInts(op.indices("axes"), "the axes");
  return {reverse(b, op.operand("x"), axes)};
}

Values decodeReverseSequence(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return {reverseSequences(b, x, op.indices("lengths"), op.integer("seq_dim"),
                           op.integer("batch_dim"))};
}

Values decodePad(OpReader &op, OnnxBuilder &b) {
  static constexpr std::pair<StringLiteral, PadSpec::Mode> modes[] = {
      {"CONSTANT", PadSpec::Mode::Constant},
      {"REFLECT", PadSpec::Mode::Reflect},
      {"SYMMETRIC", PadSpec::Mode::Symmetric}};
  op.ignore({"paddings"});
  PadSpec pad{op.operand("x"),
              op.has("paddings") ? op.indices("paddings") : pairsAttribute(op, b, "paddings"),
              op.choice("padding_mode", modes)};
  double stated = op.number("constant_value");
  if (isGiven(op, "value"))
    pad.fill = b.cast(op.operand("value"), pad.input->element());
  else if (stated != 0)
    pad.fill = b.like(pad.input, stated);
  return {build(b, pad)};
}

static Values triangle(OpReader &op, OnnxBuilder &b, bool upper) {
  Value *diagonal =
      isGiven(op, "diagonal") ? oneScalar(b, op.indices("diagonal"), "diagonal") : nullptr;
  return {b.op("Trilu", {op.operand("x"), diagonal}, {{"upper", upper}})};
}

Values decodeTril(OpReader &op, OnnxBuilder &b) { return triangle(op, b, false); }
Values decodeTriu(OpReader &op, OnnxBuilder &b) { return triangle(op, b, true); }

} // namespace mg::mslite
