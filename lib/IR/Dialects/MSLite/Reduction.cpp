// Reductions, and operators that search or sort.

#include "Common.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Lookup.h"

#include <cmath>

namespace mg::mslite {

/// No axes stand for all of them.
static Value *reduceOverAxes(OpReader &op, OnnxBuilder &b, StringRef name, Value *x) {
  bool keepsDims = op.flag("keep_dims");
  Value *axes = isGiven(op, "axes") ? intVector(op, b, "axes") : nullptr;
  if (std::optional<Ints> known = axes ? axes->constantInts() : std::nullopt;
      known && !known->empty())
    return b.reduce(name, x, *known, keepsDims);
  return b.op(name, {x, axes}, {{"keepdims", keepsDims}});
}

Values decodeReduce(OpReader &op, OnnxBuilder &b) {
  static constexpr std::pair<StringLiteral, StringLiteral> modes[] = {
      {"ReduceMean", "ReduceMean"}, {"ReduceMax", "ReduceMax"},
      {"ReduceMin", "ReduceMin"},   {"ReduceProd", "ReduceProd"},
      {"ReduceSum", "ReduceSum"},   {"ReduceSumSquare", "ReduceSumSquare"},
      {"ReduceASum", "ReduceL1"},   {"ReduceAll", "ReduceMin"},
      {"ReduceL2", "ReduceL2"}};
  StringRef name = op.choice("mode", modes);
  Value *x = op.operand("x");
  double coefficient = op.number("coeff");
  if (!op.flag("reduce_to_end"))
    return {reduceOverAxes(op, b, name, x)};

  op.ignore({"keep_dims"});
  int64_t rank = b.rankOf(x);
  int64_t first = op.has("axes") ? b.requireInt(op.indices("axes"), "the first axis") : 0;
  Value *y = b.reduce(name, x, axisRange(b.normalizeAxis(first, rank), rank), false);
  return {std::abs(coefficient) > 1e-5 ? affine(b, y, coefficient, 0) : y};
}

Values decodeAll(OpReader &op, OnnxBuilder &b) {
  return {reduceOverAxes(op, b, "ReduceMin", b.cast(op.operand("x"), ElementType::Bool))};
}

static Values decodeExtreme(OpReader &op, OnnxBuilder &b, bool largest) {
  Value *x = op.operand("x");
  int64_t axis = op.integer("axis");
  int64_t count = op.positive("top_k");
  bool keepsDims = op.flag("keep_dims");
  Values found;
  if (count == 1)
    found = {b.reduce(largest ? "ReduceMax" : "ReduceMin", x, {axis}, keepsDims),
             b.op(largest ? "ArgMax" : "ArgMin", {x}, {{"axis", axis}, {"keepdims", keepsDims}})};
  else
    found = b.ops("TopK", {x, b.ints(count)}, 2, {{"axis", axis}, {"largest", largest}});
  if (op.flag("out_max_value") && op.numResults() == 1)
    return {found[0]};
  return {asIndexResult(op, b, found[1]), found[0]};
}

Values decodeArgMax(OpReader &op, OnnxBuilder &b) { return decodeExtreme(op, b, true); }
Values decodeArgMin(OpReader &op, OnnxBuilder &b) { return decodeExtreme(op, b, false); }

Values decodeTopK(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Value *count = intVector(op, b, "k");
  int64_t axis = op.integer("axis");
  Values found = b.ops("TopK", {x, count}, 2, {{"axis", axis}});
  if (!op.flag("sorted")) {
    // The runtime then leaves the values in the order of the input.
    found[1] = b.ops("TopK", {found[1], count}, 2, {{"axis", axis}, {"largest", false}})[0];
    found[0] = b.op("GatherElements", {x, found[1]}, {{"axis", axis}});
  }
  return {found[0], asIndexResult(op, b, found[1], 1)};
}

Values decodeCumSum(OpReader &op, OnnxBuilder &b) {
  return {b.op("CumSum", {op.operand("x"), oneScalar(b, op.indices("axis"), "axis")},
               {{"exclusive", op.flag("exclusive")}, {"reverse", op.flag("reverse")}})};
}

Values decodeNonZero(OpReader &op, OnnxBuilder &b) {
  return {asIndexResult(op, b, b.op("NonZero", {op.operand("x")}))};
}

Values decodeUnique(OpReader &op, OnnxBuilder &b) {
  Values found = findDistinct(b, op.operand("x", 1));
  return {found[0], asIndexResult(op, b, found[1], 1)};
}

} // namespace mg::mslite
