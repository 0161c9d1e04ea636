// Tengine has no scalars, so a reduction gives at least a vector.

#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/Axes.h"

namespace mg::tengine {

Values decodeReduction(OpReader &op, OnnxBuilder &b) {
  StringRef name =
      numbered(op, b, "type",
               {"ReduceSum", "ReduceMean", "ReduceL1", "ReduceSumSquare", "ReduceMax", "ReduceMin",
                "ReduceProd", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp"});
  Value *x = op.operand("input");
  Ints axes = integers(op, {"dim_0", "dim_1", "dim_2", "dim_3"});
  llvm::erase(axes, -2);
  if (axes.empty())
    axes = axisRange(0, b.rankOf(x));
  return {atLeastVector(b, b.reduce(name, x, axes, op.flag("keepdim")))};
}

Values decodeReduceL2(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("input");
  int64_t rank = b.rankOf(x);
  Ints axes = axisRange(b.normalizeAxis(op.integer("axis"), rank), rank);
  return {atLeastVector(b, b.reduce("ReduceL2", x, axes, op.flag("keepdim")))};
}

Values decodeArgExtremum(OpReader &op, OnnxBuilder &b) {
  Value *y = b.op(op.node().op().name, {op.operand("input")},
                  {{"axis", op.integer("axis")}, {"keepdims", op.flag("keepdims")}});
  return {op.castToResult(atLeastVector(b, y))};
}

Values decodeTopK(OpReader &op, OnnxBuilder &b) {
  Values best = b.ops("TopK", {op.operand("x"), b.ints(op.integer("k"))}, 2);
  return {best[0], op.castToResult(best[1], 1)};
}

} // namespace mg::tengine
