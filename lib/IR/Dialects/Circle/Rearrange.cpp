// Operators that reorder, repeat or surround cells.

#include "modelgraph/IR/Specs/Rearrange.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Slicing.h"

namespace mg::circle {

static Ints distinctAxes(OnnxBuilder &b, const Value *list, int64_t rank, StringRef role) {
  Ints axes = b.requireInts(list, role);
  uint64_t seen = 0;
  for (int64_t &axis : axes) {
    axis = b.normalizeAxis(axis, rank);
    uint64_t bit = uint64_t(1) << axis % 64;
    if ((std::exchange(seen, seen | bit) & bit) != 0)
      b.fail(Fault::Operand, "axis {} is in {} twice", axis, role);
  }
  return axes;
}

/// ONNX's Transpose takes a fixed order, so this gathers each cell from its place in the input.
static Value *transposeAtRunTime(OnnxBuilder &b, Value *input, Value *permutation) {
  int64_t rank = b.rankOf(input);
  if (rank < 2)
    return input;
  Values strides = {b.ints(1)};
  for (int64_t axis = rank - 1; axis > 0; --axis)
    strides.insert(strides.begin(), b.mul(strides.front(), b.extent(input, axis)));
  Value *steps = b.op("Gather", {b.concat(strides, 0), permutation});
  Value *extents = b.op("Gather", {b.shapeOf(input), permutation});
  Value *places = b.integer(0);
  for (int64_t axis = 0; axis < rank; ++axis) {
    auto entry = [&](Value *vector) { return b.op("Gather", {vector, b.integer(axis)}); };
    Value *cells = countUpTo(b, entry(extents));
    places = b.add(b.unsqueeze(places, {-1}), b.mul(cells, entry(steps)));
  }
  return b.op("Gather", {b.reshape(input, {-1}), places});
}

Values decodeTranspose(OpReader &op, OnnxBuilder &b) {
  Value *input = moved(op, "input");
  Value *permutation = op.indices("perm");
  Dim rank = permutation->type().numElements();
  if (input->type().hasRank() && provablyDiffer(rank, input->rank()))
    b.fail(Fault::Shape, "the permutation has {} entries, but the input is {}", rank,
           input->type());
  if (!permutation->constantInts())
    return {transposeAtRunTime(b, input, permutation)};
  return {b.transpose(input, distinctAxes(b, permutation, rank.valueOr(0), "the permutation"))};
}

Values decodeReverse(OpReader &op, OnnxBuilder &b) {
  Value *input = moved(op, "input");
  Value *axes = op.indices("axis");
  if (axes->constantInts())
    return {reverse(b, input, distinctAxes(b, axes, b.rankOf(input), "the axis list"))};
  auto repeat = [&](int64_t number) {
    return b.op("Expand", {b.integer(number), b.shapeOf(axes)});
  };
  return {b.op("Slice", {input, repeat(-1), repeat(INT64_MIN), axes, repeat(-1)})};
}

Values decodeTile(OpReader &op, OnnxBuilder &b) {
  return {b.op("Tile", {moved(op, "input"), op.indices("multiples")})};
}

Values decodePad(OpReader &op, OnnxBuilder &b) {
  PadSpec pad;
  pad.pairs = op.indices("paddings");
  if (op.has("constant_values")) {
    Values both = merged(op, b, {op.node().operand(0), op.node().operand(2)});
    pad.input = both[0];
    pad.fill = both[1];
  } else {
    // A real 0 is the zero point.
    pad.input = op.operand("input");
  }
  if (llvm::any_of(pad.pairs->contents().value_or(Shape()),
                   [](Dim cells) { return cells.valueOr(0) < 0; }))
    b.fail(Fault::Operand, "the paddings {} are negative", ArrayRef(*pad.pairs->contents()));
  return {build(b, pad)};
}

Values decodeMirrorPad(OpReader &op, OnnxBuilder &b) {
  using Mode = PadSpec::Mode;
  Mode mode = op.choice<Mode>("mode", {{"REFLECT", Mode::Reflect}, {"SYMMETRIC", Mode::Symmetric}});
  return {build(b, PadSpec{moved(op, "input"), op.indices("paddings"), mode})};
}

static Image movedImage(OpReader &op, OnnxBuilder &b) {
  Value *input = moved(op, "input");
  if (b.rankOf(input) != 4)
    b.fail(Fault::Shape, "input {} must have rank 4", input->type());
  return {input, layoutOf(op)};
}

Values decodeDepthToSpace(OpReader &op, OnnxBuilder &b) {
  return {depthToSpace(b, movedImage(op, b), op.positive("block_size"), BlockOrder::BlockMajor)};
}

Values decodeSpaceToDepth(OpReader &op, OnnxBuilder &b) {
  return {spaceToDepth(b, movedImage(op, b), op.positive("block_size"), BlockOrder::BlockMajor)};
}

/// Runs \p rearrange, which needs the spatial axes right after the batch.
static Values rearrangeBatch(OpReader &op, OnnxBuilder &b, Value *input, StringRef margins,
                             decltype(spaceToBatch) rearrange) {
  bool isFirst = layoutOf(op) == Layout::ChannelsFirst && b.rankOf(input) > 2;
  Ints block = b.requireInts(op.indices("block_shape"), "the block shape");
  if (isFirst)
    input = fromChannelsFirst(b, input, Layout::ChannelsLast);
  Value *result = rearrange(b, input, block, op.indices(margins));
  return {isFirst ? toChannelsFirst(b, {result, Layout::ChannelsLast}) : result};
}

Values decodeSpaceToBatch(OpReader &op, OnnxBuilder &b) {
  // It pads with the zero point.
  return rearrangeBatch(op, b, op.operand("input"), "paddings", spaceToBatch);
}

Values decodeBatchToSpace(OpReader &op, OnnxBuilder &b) {
  return rearrangeBatch(op, b, moved(op, "input"), "crops", batchToSpace);
}

} // namespace mg::circle
