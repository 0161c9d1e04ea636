// The result types of primitives that ONNX cannot compute. Their rows say why.

#include "Common.h"

namespace mg::mslite {

static Value *typed(OnnxBuilder &b, ElementType element, ArrayRef<Dim> dims) {
  return b.placeholder(b.model().tensorType(element, dims));
}

Values decodeAttention(OpReader &op, OnnxBuilder &b) {
  Value *query = op.operand("query");
  int64_t heads = op.integer("head_num");
  int64_t size = op.integer("head_size");
  if (int64_t rank = b.rankOf(query); rank != 2 && rank != 3) {
    b.fail(Fault::Shape, "query {} must have rank 2 or 3", query->type());
    return {};
  }
  Shape dims(query->dims());
  // The earliest files do not state the heads.
  dims.back() = heads > 0 && size > 0 ? Dim(heads) * size : Dim();
  Dim batch = dims.size() == 2 ? 1 : dims.front();
  Dim keys = op.operand("key")->dim(1);
  ElementType element = query->element();
  return {typed(b, element, dims), typed(b, element, {batch, heads, size, keys}),
          typed(b, element, {batch, heads, keys, size})};
}

static Values withRows(OnnxBuilder &b, const Value *x, Dim rows) {
  if (b.rankOf(x) == 0) {
    b.fail(Fault::Shape, "{} has no axis to share between devices", x->type());
    return {};
  }
  Shape dims(x->dims());
  dims.front() = rows;
  return {typed(b, x->element(), dims)};
}

Values decodeAllGather(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return withRows(b, x, x->dim(0) * op.positive("rank_size"));
}

Values decodeReduceScatter(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  int64_t devices = op.positive("rank_size");
  if (provablyDiffer(floorMod(x->dim(0), devices), 0))
    b.fail(Fault::Shape, "the rows of {} do not divide among {} devices", x->type(), devices);
  return withRows(b, x, floorDiv(x->dim(0), devices));
}

Values decodeNewStrings(OpReader &, OnnxBuilder &b) {
  return {typed(b, ElementType::String, {Dim()})};
}

Values decodeExtractFeatures(OpReader &op, OnnxBuilder &b) {
  Dim count = maxDim(op.operand("text")->type().numElements(), 1);
  return {typed(b, ElementType::I32, {count}), typed(b, ElementType::F32, {count})};
}

Values decodePredict(OpReader &op, OnnxBuilder &b) {
  Dim count = op.positive("output_num");
  return {typed(b, ElementType::I32, {count}), typed(b, ElementType::F32, {count})};
}

Values decodeLshProjection(OpReader &op, OnnxBuilder &b) {
  Value *seeds = op.operand("seeds", 2);
  Dim count = op.text("type") == "DENSE" ? seeds->type().numElements() : seeds->dim(0);
  return {typed(b, ElementType::I32, {count})};
}

} // namespace mg::mslite
