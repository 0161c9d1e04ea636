#include "modelgraph/IR/Specs/Indexing.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Quantization.h"
#include "modelgraph/IR/Specs/Segments.h"

namespace mg::circle {

Values decodeGather(OpReader &op, OnnxBuilder &b) {
  Value *indices = op.indices("indices");
  int64_t axis = op.integer("axis");
  int64_t batchAxes = op.integer("batch_dims");
  Type table = storedTypeOf(op, "params");
  if (isFloat(op.declaredResult().element()) && isQuantized(table) && batchAxes == 0)
    return {gatherDequantized(b, op.stored("params"), table, indices, axis)};
  return {gather(b, moved(op, "params"), indices, axis, batchAxes)};
}

Values decodeGatherNd(OpReader &op, OnnxBuilder &b) {
  return {b.op("GatherND", {moved(op, "params"), op.indices("indices")})};
}

Values decodeScatterNd(OpReader &op, OnnxBuilder &b) {
  Value *updates = op.stored("updates");
  Value *zeros = b.fill(updates->element(), 0, op.indices("shape"));
  return {scatterAdd(b, zeros, op.indices("indices"), updates)};
}

Values decodeOneHot(OpReader &op, OnnxBuilder &b) {
  return {oneHot(b, op.indices("indices"), op.indices("depth"), op.stored("on_value"),
                 op.stored("off_value"), op.integer("axis"))};
}

Values decodeWhere(OpReader &op, OnnxBuilder &b) {
  return {op.castToResult(coordinatesOfNonZero(b, op.stored("condition")))};
}

} // namespace mg::circle
