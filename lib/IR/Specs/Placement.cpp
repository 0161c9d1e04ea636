#include "modelgraph/IR/Specs/Placement.h"

#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Layout.h"
#include "modelgraph/IR/Specs/Padding.h"

#include "llvm/ADT/Sequence.h"

using namespace mg;

Value *mg::countUpTo(OnnxBuilder &b, Value *count) {
  return b.op("Range", {b.integer(0), oneScalar(b, count, "a count"), b.integer(1)});
}

Value *mg::reverseSequences(OnnxBuilder &b, Value *input, Value *lengths, int64_t sequenceAxis,
                            int64_t batchAxis) {
  int64_t rank = b.rankOf(input);
  sequenceAxis = b.normalizeAxis(sequenceAxis, rank);
  batchAxis = b.normalizeAxis(batchAxis, rank);
  if (sequenceAxis == batchAxis)
    b.fail(Fault::Attribute, "axis {} is both the sequence axis and the batch axis", batchAxis);
  checkShape(b, lengths, "the lengths", {input->dim(batchAxis)});
  for (int64_t length : lengths->constantInts().value_or(Ints()))
    if (length < 0 || length > input->dim(sequenceAxis).valueOr(INT64_MAX))
      b.fail(Fault::Operand, "length {} does not fit axis {} of {}", length, sequenceAxis,
             input->type());
  if (b.failed())
    return b.placeholder();

  // ONNX wants the two axes first, in either order.
  Ints order = {std::min(sequenceAxis, batchAxis), std::max(sequenceAxis, batchAxis)};
  for (int64_t axis : llvm::seq(rank))
    if (axis != sequenceAxis && axis != batchAxis)
      order.push_back(axis);
  Value *reversed =
      b.op("ReverseSequence", {b.transpose(input, order), lengths},
           {{"time_axis", sequenceAxis > batchAxis}, {"batch_axis", sequenceAxis < batchAxis}});
  return transposeBack(b, reversed, order);
}

Value *mg::clampCorner(OnnxBuilder &b, Value *input, Value *starts, Value *sizes) {
  checkShape(b, starts, "the start indices", {b.rankOf(input)});
  Value *last = b.sub(b.shapeOf(input), sizes);
  return b.op("Max", {b.op("Min", {starts, last}), b.integer(0)});
}

Value *mg::updateBlock(OnnxBuilder &b, Value *input, Value *update, Value *starts) {
  int64_t rank = b.rankOf(input);
  checkShape(b, update, "the update", Shape(rank));
  // The axes from this one on are known to be whole.
  int64_t depth = 0;
  for (int64_t axis : llvm::seq(rank)) {
    if ((input->dim(axis) - update->dim(axis)).valueOr(0) < 0)
      b.fail(Fault::Shape, "update {} does not fit in {}", update->type(), input->type());
    if (!provablyEqual(input->dim(axis), update->dim(axis)))
      depth = axis + 1;
  }
  starts = clampCorner(b, input, starts, b.shapeOf(update));
  if (depth == 0)
    return update;

  // Whole trailing axes move as one piece, as the rows of a key-value cache do.
  Value *grid = b.concat({b.extents(update, 0, depth), b.ints(1)}, 0);
  Values coordinates;
  for (int64_t axis : llvm::seq(depth)) {
    Value *offsets = alongAxis(b, countUpTo(b, b.extent(update, axis)), axis, depth + 1);
    coordinates.push_back(b.op("Expand", {offsets, grid}));
  }
  Value *indices = b.add(b.concat(coordinates, -1), b.slice(starts, 0, 0, depth));
  return b.op("ScatterND", {input, indices, update});
}

Value *mg::dilate(OnnxBuilder &b, Value *input, Value *factors, Value *fill) {
  int64_t rank = b.rankOf(input);
  checkShape(b, factors, "the dilations", {rank});
  Shape known = factors->contents().value_or(Shape());
  known.resize(rank);
  for (int64_t axis : llvm::seq(rank)) {
    if (known[axis].valueOr(1) < 1)
      b.fail(Fault::Operand, "the dilation of axis {} is {}, but must be positive", axis,
             known[axis]);
    if (known[axis].is(1) || input->dim(axis).valueOr(2) < 2)
      continue;
    // Each cell is followed by a gap on an axis of its own, and the last gap is cut off.
    Value *factor = b.slice(factors, 0, axis, axis + 1);
    Value *gap = b.sub(factor, b.ints(1));
    Value *spaced = padEnd(b, b.unsqueeze(input, {axis + 1}), axis + 1, gap, fill);
    Value *length = b.mul(b.extent(input, axis), factor);
    Value *merged = b.reshape(
        spaced, b.concat({b.extents(input, 0, axis), length, b.extents(input, axis + 1, rank)}, 0));
    input = b.op("Slice", {merged, b.ints(0), b.sub(length, gap), b.ints(axis)});
  }
  return input;
}

/// Takes the diagonal from \p columns, [..., m, 1], and the rest of each row from \p others.
static Value *selectDiagonal(OnnxBuilder &b, Value *columns, Value *others, Value *width) {
  Value *rows = b.unsqueeze(countUpTo(b, b.extent(columns, -2)), {1});
  return b.op("Where", {b.op("Equal", {rows, countUpTo(b, width)}), columns, others});
}

Value *mg::setDiagonals(OnnxBuilder &b, Value *matrices, Value *diagonals) {
  if (b.rankOf(matrices) < 2)
    b.fail(Fault::Shape, "{} must have at least two axes", matrices->type());
  if (b.failed())
    return b.placeholder();
  Shape expected(matrices->dims().drop_back());
  expected.back() = minDim(matrices->dim(-2), matrices->dim(-1));
  checkShape(b, diagonals, "the diagonal", expected);
  if (!provablyEqual(diagonals->dim(-1), matrices->dim(-2)))
    diagonals = padTo(b, diagonals, -1, b.extent(matrices, -2));
  Value *result = selectDiagonal(b, b.unsqueeze(diagonals, {-1}), matrices, b.extent(matrices, -1));
  return assumeShape(b, result, matrices->dims());
}

Value *mg::diagonalMatrices(OnnxBuilder &b, Value *diagonals) {
  if (diagonals->rank() == 0)
    b.fail(Fault::Shape, "diagonal {} must have at least one axis", diagonals->type());
  return selectDiagonal(b, b.unsqueeze(diagonals, {-1}), b.like(diagonals, 0),
                        b.extent(diagonals, -1));
}
