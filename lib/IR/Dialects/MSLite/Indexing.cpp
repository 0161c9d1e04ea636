// Operators that gather and scatter, and those on sparse tensors.

#include "Common.h"

#include "modelgraph/IR/Specs/Indexing.h"
#include "modelgraph/IR/Specs/Lookup.h"
#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Quantization.h"
#include "modelgraph/IR/Specs/Segments.h"
#include "modelgraph/Support/Limits.h"

namespace mg::mslite {

Values decodeGather(OpReader &op, OnnxBuilder &b) {
  int64_t axis = b.requireInt(op.indices("axis"), "the axis");
  // The runtime also takes indices that are floats.
  Value *indices = b.cast(op.stored("indices"), ElementType::I64);
  if (const Value *table = op.native("x");
      table && table->constant() && isQuantized(storedType(*table)))
    return {gatherDequantized(b, op.stored("x"), storedType(*table), indices, axis)};
  return {b.op("Gather", {op.operand("x"), indices}, {{"axis", axis}})};
}

Values decodeGatherD(OpReader &op, OnnxBuilder &b) {
  int64_t axis = b.requireInt(op.indices("axis"), "the axis");
  return {b.op("GatherElements", {op.operand("x"), op.indices("indices")}, {{"axis", axis}})};
}

Values decodeGatherNd(OpReader &op, OnnxBuilder &b) {
  return {b.op("GatherND", {op.operand("x"), op.indices("indices")})};
}

/// The rows of all tables are numbered through.
Values decodeEmbeddingLookup(OpReader &op, OnnxBuilder &b) {
  Values tables = op.variadicOperand("tables_and_ids");
  if (tables.size() < 2) {
    b.fail(Fault::Arity, "it has 1 operand, but takes at least a table and the ids");
    return {};
  }
  if (op.number("max_norm") != 0)
    b.inexpressible("with max_norm the runtime rescales the table itself from call to call");
  Value *ids = b.cast(tables.pop_back_val(), ElementType::I64);
  return {b.op("Gather", {b.concat(tables, 0), ids})};
}

Values decodeHashtableLookup(OpReader &op, OnnxBuilder &b) {
  Values operands = op.variadicOperand("queries");
  return lookUpRows(b, operands[0], operands[1], operands[2]);
}

/// The positions of the elements of an i64 vector in ascending order. Ties keep their order.
static Value *sortingOrder(OnnxBuilder &b, Value *keys) {
  return b.ops("TopK", {keys, b.shapeOf(keys)}, 2, {{"largest", false}})[1];
}

Values decodeInvertPermutation(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x", 1);
  return {b.cast(sortingOrder(b, b.cast(x, ElementType::I64)), x->element())};
}

Values decodeOneHot(OpReader &op, OnnxBuilder &b) {
  Value *indices = b.cast(op.stored("indices"), ElementType::I64);
  Value *depth = oneScalar(b, op.indices("depth"), "the depth");
  Value *on = op.operand("on");
  Value *off = op.optionalOperand("off");
  if (!off) {
    // This form is ONNX's: one operand holds (off, on), and a negative index counts from the end.
    checkShape(b, on, "the values", {2});
    off = b.slice(on, 0, 0, 1);
    on = b.slice(on, 0, 1, 2);
    indices =
        b.op("Where", {b.op("Less", {indices, b.integer(0)}), b.add(indices, depth), indices});
  }
  return {oneHot(b, indices, depth, oneScalar(b, on, "the on value"),
                 oneScalar(b, off, "the off value"), op.integer("axis"))};
}

Values decodeScatterElements(OpReader &op, OnnxBuilder &b) {
  return {b.op("ScatterElements", {op.operand("x"), op.indices("indices"), op.operand("updates")},
               {{"axis", op.integer("axis")}})};
}

Values decodeScatterNdUpdate(OpReader &op, OnnxBuilder &b) {
  return {b.op("ScatterND", {op.operand("x"), op.indices("indices"), op.operand("updates")})};
}

Values decodeTensorScatterAdd(OpReader &op, OnnxBuilder &b) {
  return {scatterAdd(b, op.operand("x"), op.indices("indices"), op.operand("updates"))};
}

Values decodeScatterNd(OpReader &op, OnnxBuilder &b) {
  Value *updates = op.operand("updates");
  Value *zeros = b.fill(updates->element(), 0, intVector(op, b, "shape"));
  return {scatterAdd(b, zeros, op.indices("indices"), updates)};
}

Values decodeUnsortedSegmentSum(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Value *segments = op.indices("segments");
  return {reduceSegments(b, x, segments, op.indices("count"), Combiner::Add)};
}

Values decodeSparseSegmentSum(OpReader &op, OnnxBuilder &b) {
  Value *rows = b.op("Gather", {op.operand("x"), intVector(op, b, "indices")});
  Value *segments = intVector(op, b, "segments");
  Value *last = b.reduce("ReduceMax", b.concat({segments, b.ints(-1)}, 0), {0}, true);
  return {reduceSegments(b, rows, segments, b.add(last, b.ints(1)), Combiner::Add)};
}

Values decodeSparseToDense(OpReader &op, OnnxBuilder &b) {
  Value *indices = op.indices("indices");
  Value *shape = intVector(op, b, "shape");
  Value *values = op.operand("values");
  return {sparseToDense(b, indices, shape, values,
                        op.has("default") ? op.operand("default") : b.like(values, 0))};
}

Values decodeSparseReshape(OpReader &op, OnnxBuilder &b) {
  Value *indices = op.operand("indices", 2);
  Value *shape = intVector(op, b, "shape");
  Value *target = intVector(op, b, "new_shape");
  int64_t rank = b.requireStatic(target->dim(0), "the new rank");
  if (rank < 1 || rank > limits::rank) {
    b.fail(Fault::Shape, "the new shape has {}", plural(rank, "extent"));
    return {};
  }
  // With one extent of -1, the product of the target is negative.
  auto count = [&](Value *extents) { return b.reduce("ReduceProd", extents, {0}, true); };
  Value *inferred = b.div(count(shape), b.op("Abs", {count(target)}));
  target = b.op("Where", {b.op("Less", {target, b.ints(0)}), inferred, target});

  Value *rest = b.unsqueeze(linearize(b, b.cast(indices, ElementType::I64), shape), {1});
  Values columns(rank);
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    Value *extent = b.slice(target, 0, axis, axis + 1);
    columns[axis] = b.op("Mod", {rest, extent});
    rest = b.div(rest, extent);
  }
  return {b.cast(b.concat(columns, 1), indices->element()),
          b.cast(target, op.stored("new_shape")->element())};
}

/// Adds an entry in the first column of each empty row, and sorts all entries by row.
Values decodeSparseFillEmptyRows(OpReader &op, OnnxBuilder &b) {
  Value *stored = op.operand("indices", 2);
  Value *indices = b.cast(stored, ElementType::I64);
  auto rowsOf = [&](Value *entries) {
    return b.op("Gather", {entries, b.integer(0)}, {{"axis", 1}});
  };
  Value *rows = rowsOf(indices);
  Value *numRows = b.slice(intVector(op, b, "shape"), 0, 0, 1);
  Value *counts =
      reduceSegments(b, b.fill(ElementType::I64, 1, b.shapeOf(rows)), rows, numRows, Combiner::Add);
  Value *isEmpty = b.op("Equal", {counts, b.integer(0)});
  Value *emptyRows = coordinatesOfNonZero(b, isEmpty);
  Value *added = padTo(b, emptyRows, 1, b.extent(indices, 1));
  Value *fill = oneScalar(b, op.operand("default"), "the default value");
  Value *entries = b.concat({indices, added}, 0);
  Value *values =
      b.concat({op.operand("values", 1), b.op("Expand", {fill, b.extent(emptyRows, 0)})}, 0);
  Value *order = sortingOrder(b, rowsOf(entries));
  Value *positions = b.op("Slice", {sortingOrder(b, order), b.ints(0), b.shapeOf(rows)});
  return {b.cast(b.op("Gather", {entries, order}), stored->element()),
          b.op("Gather", {values, order}), isEmpty, b.cast(positions, stored->element())};
}

} // namespace mg::mslite
