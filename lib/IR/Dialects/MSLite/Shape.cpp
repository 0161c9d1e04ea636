// Operators that read or change a shape.

#include "Common.h"

#include "modelgraph/IR/Specs/Layout.h"

namespace mg::mslite {

Values decodeShape(OpReader &op, OnnxBuilder &b) {
  return {asIndexResult(op, b, b.shapeOf(op.stored("x")))};
}

Values decodeSize(OpReader &op, OnnxBuilder &b) {
  return {asIndexResult(op, b, b.op("Size", {op.stored("x")}))};
}

/// The runtime gives the rank the element type of the operand.
Values decodeRank(OpReader &op, OnnxBuilder &b) {
  Value *x = op.stored("x");
  return {op.castToResult(b.cast(b.shapeOf(b.shapeOf(x)), x->element()))};
}

Values decodeDepend(OpReader &op, OnnxBuilder &) { return {op.operand("x")}; }

Values decodeReshape(OpReader &op, OnnxBuilder &b) {
  // 0 copies an extent of the input, as it does in ONNX by default.
  return {b.op("Reshape", {op.operand("x"), intVector(op, b, "shape")})};
}

Values decodeExpandDims(OpReader &op, OnnxBuilder &b) {
  return {b.op("Unsqueeze", {op.operand("x"), intVector(op, b, "axis")})};
}

Values decodeSqueeze(OpReader &op, OnnxBuilder &b) {
  Ints stated = op.integers("axis");
  Value *axes = isGiven(op, "axes")                ? intVector(op, b, "axes")
                : op.has("axes") || stated.empty() ? nullptr
                                                   : b.ints(stated);
  return {b.op("Squeeze", {op.operand("x"), axes})};
}

Values decodeUnsqueeze(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Ints axes = op.integers("axis");
  // Without axes the runtime squeezes.
  return {axes.empty() ? b.op("Squeeze", {x}) : b.unsqueeze(x, axes)};
}

Values decodeTranspose(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Ints permutation = b.requireInts(op.indices("permutation"), "the permutation");
  if (permutation.empty())
    return {b.op("Transpose", {x})};
  // The converter inserts its changes of layout without regard to the rank.
  bool changesLayout =
      permutation == permutationToChannelsFirst(4) || permutation == permutationToChannelsLast(4);
  if (changesLayout && x->type().hasRank() && x->rank() != 4)
    return {x->rank() == 3 ? b.transpose(x, {0, 2, 1}) : x};
  for (int64_t &axis : permutation)
    axis += axis < 0 ? int64_t(permutation.size()) : 0;
  return {b.transpose(x, permutation)};
}

Values decodeFormatTranspose(OpReader &op, OnnxBuilder &b) {
  static constexpr std::pair<StringLiteral, Layout> layouts[] = {{"NCHW", Layout::ChannelsFirst},
                                                                 {"NHWC", Layout::ChannelsLast}};
  Image image{op.operand("x"), op.choice("src_format", layouts)};
  Layout target = op.choice("dst_format", layouts);
  if (b.rankOf(image.value) != 4)
    return {image.value};
  return {fromChannelsFirst(b, toChannelsFirst(b, image), target)};
}

Values decodeBroadcastTo(OpReader &op, OnnxBuilder &b) {
  Ints stated = op.integers("shape");
  Value *shape = op.has("shape") ? intVector(op, b, "shape") : b.ints(stated);
  // -1 keeps an extent of the input, which 1 does in ONNX.
  if (std::optional<Ints> known = shape->constantInts()) {
    std::ranges::replace(*known, -1, 1);
    shape = b.ints(*known);
  } else if (std::optional<Shape> partly = shape->contents();
             !partly || !llvm::all_of(*partly, [](Dim dim) { return dim.isNonNegative(); })) {
    shape = b.op("Abs", {shape});
  }
  return {b.op("Expand", {op.operand("x"), shape})};
}

Values decodeTile(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Value *multiples = intVector(op, b, "multiples");
  Ints axes = op.integers("dims");
  int64_t rank = b.rankOf(x);
  int64_t count = multiples->dim(0).valueOr(axes.empty() ? rank : int64_t(axes.size()));
  if (count > rank || (!axes.empty() && int64_t(axes.size()) != count)) {
    b.fail(Fault::Shape, "{} multiples do not fit input {} and dims {}", count, x->type(), axes);
    return {};
  }
  // An axis that is not listed takes the 1 that is appended to the multiples.
  Ints sources(rank, count);
  for (int64_t index = 0; index < count; ++index)
    sources[axes.empty() ? index : b.normalizeAxis(axes[index], rank)] = index;
  if (count < rank || !llvm::is_sorted(sources))
    multiples = b.op("Gather", {b.concat({multiples, b.ints(1)}, 0), b.ints(sources)});
  return {b.op("Tile", {x, multiples})};
}

} // namespace mg::mslite
