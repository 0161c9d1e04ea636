// Operators that make a tensor from a shape or a range.

#include "Common.h"

#include "modelgraph/IR/Specs/Arithmetic.h"

namespace mg::mslite {

Values decodeConstantOfShape(OpReader &op, OnnxBuilder &b) {
  ArrayRef<double> value = op.attribute("value").floats();
  if (value.size() != 1) {
    b.fail(Fault::Attribute, "value has {}, but must have one", plural(value.size(), "element"));
    return {};
  }
  ElementType element = elementOfTypeId(b, op.integer("data_type"));
  return {b.failed() ? nullptr : b.fill(element, value.front(), intVector(op, b, "shape"))};
}

Values decodeFill(OpReader &op, OnnxBuilder &b) {
  return {b.op("Expand", {oneScalar(b, op.operand("value"), "value"), intVector(op, b, "shape")})};
}

static Values fillLike(OpReader &op, OnnxBuilder &b, double value) {
  Value *x = op.operand("x");
  return {b.op("Expand", {b.like(x, value), b.shapeOf(x)})};
}

Values decodeOnesLike(OpReader &op, OnnxBuilder &b) { return fillLike(op, b, 1); }
Values decodeZerosLike(OpReader &op, OnnxBuilder &b) { return fillLike(op, b, 0); }

Values decodeRange(OpReader &op, OnnxBuilder &b) {
  // The attributes count unless all three operands are given.
  Values bounds;
  for (StringRef name : {"start", "limit", "delta"}) {
    auto stated = double(op.integer(name));
    bounds.push_back(op.has("delta") ? oneScalar(b, op.operand(name), name)
                                     : b.scalar(ElementType::I32, stated));
    bounds.back() = b.cast(bounds.back(), bounds.front()->element());
  }
  return {b.op("Range", bounds)};
}

Values decodeLinSpace(OpReader &op, OnnxBuilder &b) {
  Value *start = oneScalar(b, op.operand("start"), "start");
  Value *count = oneScalar(b, op.indices("count"), "count");
  Value *intervals = b.op("Max", {b.sub(count, b.integer(1)), b.integer(1)});
  Value *step = b.div(b.sub(oneScalar(b, op.operand("stop"), "stop"), start),
                      b.cast(intervals, start->element()));
  return {b.add(start, b.mul(b.cast(countUpTo(b, count), start->element()), step))};
}

/// Several ranges end to end, and the positions at which they start.
Values decodeRaggedRange(OpReader &op, OnnxBuilder &b) {
  Values bounds = op.variadicOperand("starts");
  Value *shape = b.shapeOf(b.reshape(b.add(b.add(bounds[0], bounds[1]), bounds[2]), {-1}));
  for (Value *&bound : bounds)
    bound = b.op("Expand", {bound, shape});
  auto wide = [&](Value *value) { return b.cast(value, ElementType::F64); };
  Value *counts = b.op("Ceil", {b.div(wide(b.sub(bounds[1], bounds[0])), wide(bounds[2]))});
  counts = b.op("Max", {b.cast(counts, ElementType::I64), b.integer(0)});
  Value *ends = b.op("CumSum", {counts, b.integer(0)});
  Value *splits = b.concat({b.ints(0), ends}, 0);

  // The row of an element is the number of rows that end at or before it.
  Value *positions = countUpTo(b, b.op("Gather", {splits, b.integer(-1)}));
  Value *marks = b.fill(ElementType::I64, 0, b.add(b.shapeOf(positions), b.ints(1)));
  marks = b.op("ScatterElements", {marks, ends, b.fill(ElementType::I64, 1, shape)},
               {{"reduction", "add"}});
  Value *rows = b.slice(b.op("CumSum", {marks, b.integer(0)}), 0, 0, -1);
  auto ofRow = [&](Value *table) { return b.op("Gather", {table, rows}); };
  Value *steps = b.cast(b.sub(positions, ofRow(splits)), bounds[0]->element());
  return {asIndexResult(op, b, splits), b.add(ofRow(bounds[0]), b.mul(steps, ofRow(bounds[2])))};
}

/// A seed of 0 asks for different numbers in each run. No seed repeats the runtime's numbers.
static Value *draw(OnnxBuilder &b, StringRef name, Value *shape, double seed) {
  Value *like = b.fill(ElementType::F32, 0, shape);
  return seed == 0 ? b.op(name, {like}) : b.op(name, {like}, {{"seed", seed}});
}

Values decodeRandomNormal(OpReader &op, OnnxBuilder &b) {
  Type declared = op.declaredResult();
  if (!op.has("like") && !declared.isStatic())
    b.fail(Fault::Unsupported, "neither an operand nor the result gives its shape");
  Value *shape = b.shapeOf(op.has("like") ? op.operand("like") : b.placeholder(declared));
  Value *standard = draw(b, "RandomNormalLike", shape, op.number("seed"));
  return {op.castToResult(affine(b, standard, op.number("scale"), op.number("mean")))};
}

static Values drawForShape(OpReader &op, OnnxBuilder &b, StringRef name) {
  return {draw(b, name, intVector(op, b, "shape"), op.number("seed") + op.number("seed2"))};
}

Values decodeRandomStandardNormal(OpReader &op, OnnxBuilder &b) {
  return drawForShape(op, b, "RandomNormalLike");
}

Values decodeUniformReal(OpReader &op, OnnxBuilder &b) {
  return drawForShape(op, b, "RandomUniformLike");
}

} // namespace mg::mslite
