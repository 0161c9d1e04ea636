// Operators that read, make or change a shape, and keep the order of the cells.

#include "Circle/Common.h"

namespace mg::circle {

static Value *targetShape(OpReader &op, OnnxBuilder &b) {
  // The kernel falls back on the options unless the operand is a vector.
  Attribute option = op.attribute("new_shape");
  if (op.has("shape")) {
    Value *shape = op.indices("shape");
    if (shape->rank() == 1 || !shape->type().hasRank() || (!option && shape->rank() != 0))
      return b.reshape(shape, {-1});
  }
  // Old converters could not write an empty list.
  if (option)
    return b.ints(Ints(option.ints()) == Ints{0} ? ArrayRef<int64_t>() : option.ints());
  // ONE leaves the shape to the result.
  Ints declared;
  for (Dim dim : op.declaredResult().dims())
    declared.push_back(dim.valueOr(-1));
  return b.ints(declared);
}

Values decodeReshape(OpReader &op, OnnxBuilder &b) {
  return {b.reshape(moved(op, "input"), targetShape(op, b))};
}

Values decodeSqueeze(OpReader &op, OnnxBuilder &b) {
  Value *input = moved(op, "input");
  Ints axes = op.integers("squeeze_dims");
  if (axes.empty())
    return {b.op("Squeeze", {input})};
  if (input->type().hasRank())
    for (int64_t &axis : axes)
      axis = b.normalizeAxis(axis, input->rank());
  llvm::sort(axes);
  axes.erase(llvm::unique(axes), axes.end());
  return {b.squeeze(input, axes)};
}

Values decodeExpandDims(OpReader &op, OnnxBuilder &b) {
  return {b.op("Unsqueeze", {moved(op, "input"), b.reshape(op.indices("axis"), {1})})};
}

Values decodeShape(OpReader &op, OnnxBuilder &b) {
  return {op.castToResult(b.shapeOf(op.stored("input")))};
}

Values decodeRank(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  if (input->type().hasRank())
    return {b.scalar(ElementType::I32, double(input->rank()))};
  return {b.cast(b.op("Size", {b.shapeOf(input)}), ElementType::I32)};
}

Values decodeZerosLike(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  return {b.fill(input->element(), 0, b.shapeOf(input))};
}

Values decodeFill(OpReader &op, OnnxBuilder &b) {
  return {b.op("Expand", {b.reshape(moved(op, "value"), Ints()), op.indices("dims")})};
}

Values decodeRange(OpReader &op, OnnxBuilder &b) {
  Values bounds;
  for (StringRef name : {"start", "limit", "delta"})
    bounds.push_back(b.reshape(op.stored(name), Ints()));
  return {b.op("Range", bounds)};
}

Values decodeBroadcastTo(OpReader &op, OnnxBuilder &b) {
  Value *input = moved(op, "input");
  Value *shape = op.indices("shape");
  Value *result = b.op("Expand", {input, shape});
  // Expand would also stretch the shape to fit the input.
  if (std::optional<Shape> wanted = shape->contents())
    if (shapesConflict(result->type(), b.model().tensorType(input->element(), *wanted)))
      b.fail(Fault::Shape, "{} does not broadcast to {}", input->type(), ArrayRef(*wanted));
  return {result};
}

Values decodeBroadcastArgs(OpReader &op, OnnxBuilder &b) {
  Value *x = op.indices("x");
  Value *y = op.indices("y");
  Value *length = b.op("Max", {b.extent(x, 0), b.extent(y, 0)});
  auto padded = [&](Value *shape) {
    return b.concat({b.fill(ElementType::I64, 1, b.sub(length, b.extent(shape, 0))), shape}, 0);
  };
  x = padded(x);
  return {op.castToResult(b.op("Where", {b.op("Equal", {x, b.integer(1)}), padded(y), x}))};
}

} // namespace mg::circle
