#include "modelgraph/IR/Specs/Indexing.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Quantization.h"

namespace mg::circle {

Values decodeGather(OpReader &op, OnnxBuilder &b) {
  auto pick = [&](Value *table) {
    return gather(b, table, op.indices("indices"), op.integer("axis"), op.integer("batch_dims"));
  };
  // Where one scale serves a whole table, only the rows that are picked need it.
  Type table = storedTypeOf(op, "params");
  if (isFloat(op.declaredResult().element()) && isQuantized(table) && table.quantization() &&
      table.quantization()->isPerTensor())
    return {dequantize(b, pick(op.stored("params")), table)};
  return {pick(moved(op, "params"))};
}

Values decodeGatherNd(OpReader &op, OnnxBuilder &b) {
  return {b.op("GatherND", {moved(op, "params"), op.indices("indices")})};
}

Values decodeScatterNd(OpReader &op, OnnxBuilder &b) {
  return {scatterAdd(b, op.indices("indices"), op.stored("updates"), op.indices("shape"))};
}

Values decodeOneHot(OpReader &op, OnnxBuilder &b) {
  return {oneHot(b, op.indices("indices"), op.indices("depth"), op.stored("on_value"),
                 op.stored("off_value"), op.integer("axis"))};
}

Values decodeWhere(OpReader &op, OnnxBuilder &b) {
  return {op.castToResult(coordinatesOfNonZero(b, op.stored("condition")))};
}

} // namespace mg::circle
