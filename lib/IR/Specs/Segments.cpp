#include "modelgraph/IR/Specs/Segments.h"

#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Layout.h"
#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/Support/Limits.h"

using namespace mg;

Value *mg::scatterRows(OnnxBuilder &b, Value *base, Value *rows, Value *updates,
                       Combiner combiner) {
  static constexpr StringLiteral reductions[] = {"none", "add", "mul", "min", "max"};
  int64_t rank = b.rankOf(updates);
  Value *count = b.extent(base, 0);
  // Dropped updates go to a spare row.
  Value *spare = padEnd(b, base, 0, b.ints(1));
  rows = b.op("Where", {b.op("Less", {rows, b.integer(0)}), count, rows});
  // ONNX Runtime's ScatterND runs on several threads, which race where indices repeat.
  if (rank > 1)
    rows = b.op("Expand", {alongAxis(b, rows, 0, rank), b.shapeOf(updates)});
  Value *combined =
      b.op("ScatterElements", {spare, rows, updates}, {{"reduction", reductions[int(combiner)]}});
  return assumeShape(b, b.slice(combined, 0, 0, -1), base->dims());
}

Value *mg::scatterAdd(OnnxBuilder &b, Value *base, Value *indices, Value *updates) {
  // ScatterND checks the operands, but has the race that scatterRows() avoids.
  Value *checked = b.op("ScatterND", {base, indices, updates}, {{"reduction", "add"}});
  int64_t listAxes = b.rankOf(indices) - 1;
  int64_t depth = b.requireStatic(indices->dim(-1), "the number of coordinates");
  if (b.failed() || depth == 0)
    return checked;
  auto asRows = [&](Value *value, int64_t axis) {
    return b.op("Flatten", {value}, {{"axis", axis}});
  };
  Value *grid = b.slice(b.shapeOf(base), 0, 0, depth);
  Value *coordinates = asRows(indices, listAxes);
  coordinates = b.op(
      "Where", {b.op("Less", {coordinates, b.integer(0)}), b.add(coordinates, grid), coordinates});
  Value *rows = linearize(b, assumeShape(b, coordinates, {coordinates->dim(0), depth}), grid);
  Value *sums = scatterRows(b, asRows(base, depth), rows, asRows(updates, listAxes), Combiner::Add);
  return b.reshape(sums, b.shapeOf(base));
}

static double neutralValue(Combiner combiner, ElementType element) {
  auto [least, greatest] = finiteRange(element);
  return combiner == Combiner::Min   ? greatest
         : combiner == Combiner::Max ? least
                                     : double(combiner == Combiner::Multiply);
}

Value *mg::reduceSegments(OnnxBuilder &b, Value *data, Value *ids, Value *count,
                          Combiner combiner) {
  int64_t rank = b.rankOf(data);
  int64_t idRank = b.rankOf(ids);
  if (idRank > rank)
    b.fail(Fault::Shape, "segment ids {} have more axes than the data {}", ids->type(),
           data->type());
  if (b.failed())
    return b.placeholder();
  checkShape(b, ids, "the segment ids", data->dims().take_front(idRank));
  count = oneElement(b, count, "the number of segments");
  std::optional<int64_t> limit = count->constantInt();
  for (int64_t id : ids->constantInts().value_or(Ints()))
    if (limit && id >= *limit)
      b.fail(Fault::Operand, "segment id {} is out of range for {} segments", id, *limit);

  ids = b.reshape(ids, {ids->type().numElements().valueOr(-1)});
  Value *rowShape = b.extents(data, idRank, rank);
  Value *rows = b.reshape(data, b.concat({b.shapeOf(ids), rowShape}, 0));
  Value *base = b.fill(data->element(), neutralValue(combiner, data->element()),
                       b.concat({count, rowShape}, 0));
  return scatterRows(b, base, ids, rows, combiner);
}

Value *mg::linearize(OnnxBuilder &b, Value *coordinates, Value *shape) {
  int64_t rank = b.requireStatic(coordinates->dim(1), "the number of coordinates");
  if (rank > limits::rank)
    b.fail(Fault::Shape, "{} coordinates are more than any tensor has axes", rank);
  Value *position = b.fill(ElementType::I64, 0, b.extent(coordinates, 0));
  for (int64_t axis = 0; axis < rank && !b.failed(); ++axis) {
    Value *column = b.op("Gather", {coordinates, b.integer(axis)}, {{"axis", 1}});
    position =
        axis == 0 ? column : b.add(b.mul(position, b.slice(shape, 0, axis, axis + 1)), column);
  }
  return position;
}

Value *mg::sparseToDense(OnnxBuilder &b, Value *indices, Value *shape, Value *values, Value *fill) {
  if (b.rankOf(indices) < 2)
    indices = b.reshape(indices, {indices->type().numElements().valueOr(-1), 1});
  checkShape(b, shape, "the output shape", {Dim()});
  checkShape(b, indices, "the indices", {Dim(), shape->dim(0)});
  if (!values->type().numElements().is(1) && values->rank() != 0)
    checkShape(b, values, "the values", {indices->dim(0)});
  Value *base = b.op("Expand", {oneScalar(b, fill, "the default value"), shape});
  return b.op("ScatterND", {base, indices, b.op("Expand", {values, b.extent(indices, 0)})});
}
