#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/ControlFlow.h"
#include "modelgraph/IR/Specs/Indexing.h"
#include "modelgraph/IR/Specs/Placement.h"

#include "llvm/ADT/StringSwitch.h"

#include <cmath>

namespace mg::executorch {

using enum ElementType;

/// No list means every axis, and so does an empty one, except to `any`.
static Ints reducedAxes(Kernel &k, OnnxBuilder &b, const Value *x) {
  Ints axes = k.has("dim") ? k.integers("dim") : Ints();
  for (int64_t &axis : axes)
    axis = k.axis(axis, x);
  if (x->rank() == 0 || (axes.empty() && !(k.name == "any" && k.has("dim"))))
    return axisRange(0, b.rankOf(x));
  return axes;
}

/// ONNX orders no bool.
static Value *comparable(OnnxBuilder &b, Value *x) {
  return x->element() == Bool ? b.cast(x, I32) : x;
}

/// Sums and products are taken in the type of their result.
static Value *accumulated(Kernel &k, OnnxBuilder &b) {
  Value *x = k.self();
  return comparable(b, b.cast(x, k.resultElement(isFloat(x->element()) ? x->element() : I64)));
}

Values decodeReduction(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  StringRef name = llvm::StringSwitch<StringRef>(k.name)
                       .Cases("sum", "any", "ReduceSum")
                       .Case("mean", "ReduceMean")
                       .Case("prod", "ReduceProd")
                       .Cases("amax", "max", "ReduceMax")
                       .Default("ReduceMin");
  bool isAny = k.name == "any";
  Value *x = isAny                                        ? comparable(b, k.value("self", Bool))
             : name == "ReduceMax" || name == "ReduceMin" ? comparable(b, k.self())
                                                          : accumulated(k, b);
  Value *y = b.reduce(name, x, reducedAxes(k, b, x), k.flag("keepdim"));
  return k.finish(isAny ? b.cast(y, Bool) : y);
}

Values decodeArgExtremum(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = comparable(b, k.self());
  StringRef name = k.name.ends_with("max") ? "ArgMax" : "ArgMin";
  bool keepsAxes = k.flag("keepdim");
  int64_t axis = k.has("dim") ? k.axis(x) : 0;
  if (k.has("dim") && x->rank() > 0)
    return {b.cast(b.op(name, {x}, {{"axis", axis}, {"keepdims", keepsAxes}}),
                   k.name.starts_with("arg") ? k.resultElement(I64) : I64)};
  Value *position = b.op(name, {flattenFrom(b, x, 0)});
  position = b.reshape(position, Ints(keepsAxes ? b.rankOf(x) : 0, 1));
  return k.name.starts_with("arg") ? k.finish(position) : Values{position};
}

Values decodeExtremum(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *extremum = decodeReduction(op, b).front();
  return k.finish({extremum, k.isUsed(1) ? decodeArgExtremum(op, b).front() : nullptr});
}

Values decodeVariance(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = bitWidth(k.self()->element()) < 32 ? k.value("self", F32) : k.self();
  Ints axes = reducedAxes(k, b, x);
  bool keepsAxes = k.flag("keepdim");
  double correction = k.has("unbiased") ? double(op.flag("unbiased")) : k.real("correction", 1);
  Value *mean = b.reduce("ReduceMean", x, axes, /*keepDims=*/true);
  Value *squares = b.reduce("ReduceSum", square(b, b.sub(x, mean)), axes, keepsAxes);
  Value *count =
      b.op("ReduceProd", {b.op("Gather", {b.shapeOf(x), b.ints(axes)})}, {{"keepdims", 0}});
  Value *freedom = b.op("Relu", {affine(b, b.cast(count, x->element()), 1, -correction)});
  return k.finish({b.div(squares, freedom), keepsAxes ? mean : b.squeeze(mean, axes)});
}

Values decodeTopK(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  // Unsorted results may come in any order, and so also sorted.
  op.ignore({"sorted"});
  bool isSort = k.name == "sort";
  Value *rows = atLeastVector(b, comparable(b, x));
  int64_t axis = k.axis(x);
  Values found = b.ops("TopK", {rows, isSort ? b.extent(rows, axis) : k.sizes("k")}, 2,
                       {{"axis", axis}, {"largest", op.flag(isSort ? "descending" : "largest")}});
  for (Value *&value : found)
    value = x->rank() == 0 ? b.squeeze(value, {0}) : value;
  return k.finish(found);
}

Values decodeCumulativeSum(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = accumulated(k, b);
  int64_t axis = k.axis(x);
  return k.finish(x->rank() == 0 ? x : b.op("CumSum", {x, b.integer(axis)}));
}

/// Runs \p step on each slice of \p x along the argument dim, and its position. The state starts
/// as slices filled with \p initial, and each result holds one part of it after each step.
static Values
scanSlices(Kernel &k, OnnxBuilder &b, Value *x, ArrayRef<Value *> initial,
           function_ref<Values(ArrayRef<Value *> state, Value *slice, Value *position)> step) {
  int64_t axis = k.axis(x);
  Value *slices = moveAxes(b, atLeastVector(b, x), axis, 1, 0);
  Values state;
  for (Value *value : initial)
    state.push_back(b.op("Expand", {value, b.extents(slices, 1, slices->rank())}));
  auto advance = [&](ArrayRef<Value *> present, ArrayRef<Value *> items) {
    Values next = step(present, items[0], items[1]);
    next.append(Values(next));
    return next;
  };
  Values scanned =
      build(b, ScanSpec{state, {slices, countUpTo(b, b.extent(slices, 0))}, false, advance});
  Values results;
  for (Value *result : ArrayRef(scanned).drop_front(state.size()))
    results.push_back(x->rank() == 0 ? b.squeeze(result, {0}) : moveAxes(b, result, 0, 1, axis));
  return k.finish(results);
}

Values decodeCumulativeProduct(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = accumulated(k, b);
  return scanSlices(k, b, x, b.like(x, 1), [&](ArrayRef<Value *> product, Value *slice, Value *) {
    return Values{b.mul(product.front(), slice)};
  });
}

/// The last of equal elements wins, and NaN beats any number.
Values decodeCumulativeExtremum(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = comparable(b, k.self());
  auto step = [&](ArrayRef<Value *> best, Value *slice, Value *position) -> Values {
    Value *wins = b.op(k.name == "cummax" ? "GreaterOrEqual" : "LessOrEqual", {slice, best[0]});
    wins = b.op("Or", {wins, b.op("Equal", {position, b.integer(0)})});
    if (isFloat(x->element()))
      wins = b.op("Or", {wins, b.op("IsNaN", {slice})});
    return {b.op("Where", {wins, slice, best[0]}), b.op("Where", {wins, position, best[1]})};
  };
  return scanSlices(k, b, x, {b.like(x, 0), b.integer(0)}, step);
}

/// The p-norm over the last axis.
static Value *norm(OnnxBuilder &b, Value *x, double p) {
  auto reduce = [&](StringRef name, Value *value) { return b.reduce(name, value, {-1}, false); };
  if (p < 0)
    b.fail(Fault::Attribute, "p is {}, but must not be negative", p);
  if (p == 0)
    return reduce("ReduceSum", b.cast(b.cast(x, Bool), x->element()));
  if (p == 1 || p == 2)
    return reduce(p == 1 ? "ReduceL1" : "ReduceL2", x);
  x = b.op("Abs", {x});
  if (std::isinf(p))
    return reduce("ReduceMax", x);
  return b.op("Pow", {reduce("ReduceSum", b.op("Pow", {x, b.like(x, p)})), b.like(x, 1 / p)});
}

Values decodeDistances(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.tensor("x1");
  Value *differences = b.sub(b.unsqueeze(x, {-2}), b.unsqueeze(k.matching("x2", x), {-3}));
  return k.finish(norm(b, differences, op.number("p")));
}

Values decodePairDistances(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.tensor("self", 2);
  Value *rows = b.extent(x, 0);
  Value *pairs = coordinatesOfNonZero(
      b, b.op("Trilu", {b.fill(F32, 1, b.concat({rows, rows}, 0)), b.integer(1)}));
  auto side = [&](int64_t column) {
    return b.op("Gather", {x, b.op("Gather", {pairs, b.integer(column)}, {{"axis", 1}})});
  };
  Value *distances = norm(b, b.sub(side(0), side(1)), op.number("p"));
  return k.finish(assumeShape(b, distances, floorDiv(x->dim(0) * (x->dim(0) - 1), 2)));
}

} // namespace mg::executorch
