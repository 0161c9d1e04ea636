#include "modelgraph/IR/Specs/Indexing.h"

#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Layout.h"
#include "modelgraph/IR/Specs/Placement.h"

using namespace mg;

/// The axes of each half-open range in turn.
static Ints axesOf(std::initializer_list<std::pair<int64_t, int64_t>> ranges) {
  Ints axes;
  for (auto [begin, end] : ranges)
    axes.append(axisRange(begin, end));
  return axes;
}

Value *mg::gather(OnnxBuilder &b, Value *input, Value *indices, int64_t axis, int64_t batchAxes) {
  if (batchAxes == 0)
    return b.op("Gather", {input, indices}, {{"axis", axis}});
  int64_t rank = b.rankOf(input);
  int64_t indexRank = b.rankOf(indices);
  axis = b.normalizeAxis(axis, rank);
  int64_t batch = batchAxes < 0 ? batchAxes + indexRank : batchAxes;
  if (batch < 0 || batch > std::min(axis, indexRank))
    b.fail(Fault::Attribute, "{} batch axes do not fit axis {} and indices {}", batchAxes, axis,
           indices->type());
  if (b.failed())
    return b.placeholder();

  // GatherND indexes the axis after the batch, so the axes in between wait behind it.
  Value *exposed =
      b.transpose(input, axesOf({{0, batch}, {axis, axis + 1}, {batch, axis}, {axis + 1, rank}}));
  Value *picked = b.op("GatherND", {exposed, b.unsqueeze(indices, {-1})}, {{"batch_dims", batch}});
  int64_t tail = indexRank + axis - batch;
  return b.transpose(
      picked,
      axesOf({{0, batch}, {indexRank, tail}, {batch, indexRank}, {tail, tail + rank - axis - 1}}));
}

Value *mg::oneHot(OnnxBuilder &b, Value *indices, Value *depth, Value *on, Value *off,
                  int64_t axis) {
  // ONNX's OneHot counts a negative index from the end.
  int64_t rank = b.rankOf(indices) + 1;
  axis = b.normalizeAxis(axis, rank);
  if (depth->constantInt().value_or(0) < 0)
    b.fail(Fault::Operand, "the depth is {}, but must not be negative", *depth->constantInt());
  Value *positions = countUpTo(b, depth);
  Value *isHot = b.op("Equal", {b.unsqueeze(indices, {axis}), alongAxis(b, positions, axis, rank)});
  return b.op("Where", {isHot, b.reshape(on, Ints()), b.reshape(off, Ints())});
}

Value *mg::coordinatesOfNonZero(OnnxBuilder &b, Value *input) {
  if (input->rank() == 0)
    return b.slice(coordinatesOfNonZero(b, b.unsqueeze(input, {0})), 1, 0, 0);
  return b.transpose(b.op("NonZero", {input}), {1, 0});
}

Value *mg::slidingWindows(OnnxBuilder &b, Value *input, int64_t axis, Value *size, int64_t stride,
                          int64_t dilation) {
  auto spread = [&](Value *cells) {
    return dilation == 1 ? cells : b.mul(cells, b.integer(dilation));
  };
  Value *pastLast = b.sub(b.extent(input, axis), spread(b.sub(size, b.integer(1))));
  Value *starts = b.op("Range", {b.integer(0), b.reshape(pastLast, Ints()), b.integer(stride)});
  Value *cells = b.add(b.unsqueeze(starts, {1}), spread(countUpTo(b, size)));
  return b.op("Gather", {input, cells}, {{"axis", axis}});
}
