#include "modelgraph/IR/Specs/Lookup.h"
#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Layout.h"
#include "modelgraph/IR/Specs/Quantization.h"
#include "modelgraph/IR/Specs/Segments.h"

using namespace mg;
using namespace mg::circle;

static Values decodeUnsorted(OpReader &op, OnnxBuilder &b, Combiner combiner) {
  return {reduceSegments(b, op.operand("data"), op.indices("segment_ids"),
                         op.indices("num_segments"), combiner)};
}

namespace mg::circle {

Values decodeEmbeddingLookup(OpReader &op, OnnxBuilder &b) {
  Value *ids = op.indices("ids");
  checkShape(b, ids, "ids", {Dim()});
  Type type = storedTypeOf(op, "values");
  const Quantization *declared = isQuantized(type) ? type.quantization() : nullptr;
  if (!elementsConflict(type, op.declaredResult()) || !declared)
    return {b.op("Gather", {moved(op, "values"), ids})};

  // The kernel reads bytes as signed, and subtracts no zero point.
  Value *table = op.stored("values");
  if (table->element() == ElementType::U8 && table->constant())
    table = b.constant(
        b.model().retypeTensor(*table->constant(), table->type().withElement(ElementType::I8)));
  Quantization symmetric = *declared;
  symmetric.zeroPoint = nullptr;
  return {gatherDequantized(b, table, b.model().quantizedType(table->type(), symmetric), ids, 0)};
}

/// Combines the rows that \p ids name over the last axis of a sparse tensor.
Values decodeEmbeddingLookupSparse(OpReader &op, OnnxBuilder &b) {
  Value *ids = op.indices("ids");
  Value *indices = op.indices("indices");
  Value *denseShape = op.indices("dense_shape");
  Value *weights = op.operand("weights", 1);
  Value *table = op.operand("values");
  checkShape(b, ids, "ids", {weights->dim(0)});
  checkShape(b, denseShape, "dense_shape", {Dim()});
  checkShape(b, indices, "indices", {ids->dim(0), denseShape->dim(0)});
  int64_t rank = b.rankOf(table);

  Value *outerShape = b.slice(denseShape, 0, 0, -1);
  Value *buckets = linearize(b, b.slice(indices, 1, 0, -1), outerShape);
  Value *count = b.reduce("ReduceProd", b.concat({b.ints(1), outerShape}, 0), {0}, true);
  auto sum = [&](Value *data) { return reduceSegments(b, data, buckets, count, Combiner::Add); };
  weights = alongAxis(b, weights, 0, rank);
  Value *combined = sum(b.mul(b.op("Gather", {table, ids}), weights));
  if (StringRef combiner = op.text("combiner"); combiner != "SUM") {
    Value *total = combiner == "MEAN" ? sum(weights) : b.op("Sqrt", {sum(b.mul(weights, weights))});
    Value *isEmpty = b.op("Equal", {total, b.like(total, 0)});
    combined = b.div(combined, b.op("Where", {isEmpty, b.like(total, 1), total}));
  }
  return {b.reshape(combined, b.concat({outerShape, b.extents(table, 1, rank)}, 0))};
}

Values decodeHashtableLookup(OpReader &op, OnnxBuilder &b) {
  return lookUpRows(b, op.stored("lookups"), op.stored("keys"), op.stored("values"));
}

Values decodeUnique(OpReader &op, OnnxBuilder &b) {
  Values found = findDistinct(b, op.stored("input"));
  auto indexType = op.choice<ElementType>(
      "idx_out_type", {{"INT32", ElementType::I32}, {"INT64", ElementType::I64}});
  return {found[0], b.cast(found[1], indexType)};
}

Values decodeBucketize(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("input");
  ArrayRef<double> boundaries = op.attribute("boundaries").floats();
  if (!llvm::is_sorted(boundaries))
    b.fail(Fault::Attribute, "the boundaries are not in ascending order");
  if (boundaries.empty())
    return {b.fill(ElementType::I32, 0, b.shapeOf(input))};
  // Integers are compared as floats, and NaN goes in the last bucket.
  ElementType element = input->element() == ElementType::F64 ? ElementType::F64 : ElementType::F32;
  Value *isBelow =
      b.op("Less", {b.unsqueeze(b.cast(input, element), {-1}), b.reals(element, boundaries)});
  Value *above = b.reduce("ReduceSum", b.cast(isBelow, ElementType::I32), {-1}, false);
  return {b.sub(b.like(above, double(boundaries.size())), above)};
}

Values decodeSegmentSum(OpReader &op, OnnxBuilder &b) {
  Value *ids = op.indices("segment_ids");
  checkShape(b, ids, "segment_ids", {Dim()});
  Value *count = nullptr;
  if (std::optional<Ints> known = ids->constantInts()) {
    if (!llvm::is_sorted(*known))
      b.fail(Fault::Operand, "the segment ids are not in ascending order");
    count = b.ints(known->empty() ? 0 : (Dim(known->back()) + 1).valueOr(0));
  } else {
    count = b.add(b.slice(b.concat({b.ints(-1), ids}, 0), 0, -1, INT64_MAX), b.ints(1));
  }
  return {reduceSegments(b, op.operand("data"), ids, count, Combiner::Add)};
}

Values decodeUnsortedSegmentSum(OpReader &op, OnnxBuilder &b) {
  return decodeUnsorted(op, b, Combiner::Add);
}

Values decodeUnsortedSegmentProd(OpReader &op, OnnxBuilder &b) {
  return decodeUnsorted(op, b, Combiner::Multiply);
}

Values decodeUnsortedSegmentMin(OpReader &op, OnnxBuilder &b) {
  return decodeUnsorted(op, b, Combiner::Min);
}

Values decodeUnsortedSegmentMax(OpReader &op, OnnxBuilder &b) {
  return decodeUnsorted(op, b, Combiner::Max);
}

Values decodeSparseToDense(OpReader &op, OnnxBuilder &b) {
  return {sparseToDense(b, op.indices("indices"), op.indices("output_shape"), op.stored("values"),
                        op.stored("default_value"))};
}

// These only check shapes.

Values decodeLshProjection(OpReader &op, OnnxBuilder &b) {
  Value *seeds = op.operand("hash", 2);
  checkShape(b, op.optionalOperand("weights"), "weights", {op.stored("input")->dim(0)});
  if (seeds->dim(1).valueOr(0) > 32)
    b.fail(Fault::Shape, "hash {} has more than 32 bits for each function", seeds->type());
  Dim count = op.text("type") == "SPARSE" ? seeds->dim(0) : seeds->type().numElements();
  return {b.placeholder(b.model().tensorType(ElementType::I32, count))};
}

Values decodeSkipGram(OpReader & /*op*/, OnnxBuilder &b) {
  return {b.placeholder(b.model().tensorType(ElementType::String, Shape(1)))};
}

} // namespace mg::circle
