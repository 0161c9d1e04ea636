#include "modelgraph/IR/Specs/MatMul.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Quantization.h"

namespace mg::circle {

/// Undoes the storing of a matrix as row-major tiles of \p height by \p width.
static Value *untile(OnnxBuilder &b, Value *matrix, int64_t height, int64_t width) {
  int64_t rows = b.requireStatic(matrix->dim(0), "the height of shuffled weights");
  int64_t columns = b.requireStatic(matrix->dim(1), "the width of shuffled weights");
  if (rows % height != 0 || columns % width != 0)
    b.fail(Fault::Shape, "shuffled weights {} are not made of {}x{} tiles", matrix->type(), height,
           width);
  Value *tiles = b.reshape(matrix, {rows / height, columns / width, height, width});
  return b.reshape(b.transpose(tiles, {0, 2, 1, 3}), {rows, columns});
}

Values decodeFullyConnected(OpReader &op, OnnxBuilder &b) {
  Weights weights(op, b, "weights", 2, 0, SignedWeights::MayBeOffset);
  StringRef storage = op.text("weights_format");
  if (storage == "SHUFFLED4x16INT8") {
    weights.reinterpretAsSigned();
    weights.stored = untile(b, weights.stored, 4, 16);
  } else if (storage == "SHUFFLED16x1FLOAT32") {
    weights.stored = untile(b, weights.stored, 16, 1);
  }

  DenseSpec dense;
  dense.input = op.operand("input");
  dense.weights = weights.real();
  if (isFloat(dense.input->element()) && isFloat(dense.weights->element()))
    dense.weights = b.cast(dense.weights, dense.input->element());
  dense.bias = weights.bias();
  dense.rows =
      op.flag("keep_num_dims") ? DenseSpec::Rows::KeepLeadingAxes : DenseSpec::Rows::Flatten;
  // Only the kernel for quantised weights under float activations knows the other functions.
  if (isFloat(storedTypeOf(op, "input").element()) && isQuantized(storedTypeOf(op, "weights"))) {
    StringRef function = op.text("fused_activation_function");
    if (function == "TANH")
      dense.activation = Activation::unary("Tanh");
    else if (function == "SIGN_BIT")
      b.inexpressible("SIGN_BIT after quantised weights depends on their rounding");
  }
  return {activateResult(op, b, build(b, dense))};
}

static Value *multiply(OpReader &op, OnnxBuilder &b, StringRef leftFlag, StringRef rightFlag) {
  MatMulSpec product{op.operand("x"), op.operand("y"), op.flag(leftFlag), op.flag(rightFlag)};
  for (const Value *operand : {product.left, product.right})
    if (operand->rank() == 0 || operand->rank() == 1)
      b.fail(Fault::Shape, "{} is not a matrix or a batch of them", operand->type());
  if (elementsConflict(product.left->type(), product.right->type()))
    b.fail(Fault::Type, "cannot multiply {} by {}", storedTypeOf(op, "x"), storedTypeOf(op, "y"));
  Value *result = build(b, product);
  Type declared = op.declaredResult();
  if (declared.element() == ElementType::I32 && !isQuantized(declared) &&
      isQuantized(storedTypeOf(op, "x"))) {
    b.inexpressible("its result is the kernel's raw accumulator");
    return b.placeholder(result->type().withElement(ElementType::I32));
  }
  return result;
}

Values decodeBatchMatMul(OpReader &op, OnnxBuilder &b) {
  return {multiply(op, b, "adj_x", "adj_y")};
}

Values decodeCircleBatchMatMul(OpReader &op, OnnxBuilder &b) {
  return {multiply(op, b, "adjoint_lhs", "adjoint_rhs")};
}

Values decodeTensorFlowMatMul(OpReader &op, OnnxBuilder &b) {
  return {multiply(op, b, "transpose_a", "transpose_b")};
}

} // namespace mg::circle
