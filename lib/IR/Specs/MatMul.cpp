#include "modelgraph/IR/Specs/MatMul.h"

#include "modelgraph/IR/Specs/Axes.h"

using namespace mg;

Value *mg::build(OnnxBuilder &b, const DenseSpec &dense) {
  Value *x = dense.input;
  Value *w = dense.weights;
  if (b.rankOf(w) != 2)
    b.fail(Fault::Shape, "the weights are {}, but must have rank 2", w->type());
  int64_t inAxis = dense.weightsAreInOut ? 0 : 1;
  Dim inputs = w->dim(inAxis);
  Dim outputs = w->dim(1 - inAxis);
  bool keepsAxes = dense.rows == DenseSpec::Rows::KeepLeadingAxes;
  if (keepsAxes && (b.rankOf(x) == 0 || provablyDiffer(x->dim(-1), inputs)))
    b.fail(Fault::Shape, "input {} does not end in the {} features that weights {} take", x->type(),
           inputs, w->type());
  if (!keepsAxes && (inputs.is(0) || provablyDiffer(floorMod(x->type().numElements(), inputs), 0)))
    b.fail(Fault::Shape, "input {} is not made of rows of the {} features that weights {} take",
           x->type(), inputs, w->type());
  Value *bias = dense.bias && dense.bias->type().numElements().is(0) ? nullptr : dense.bias;
  if (Dim count = bias ? bias->type().numElements() : outputs; provablyDiffer(count, outputs))
    b.fail(Fault::Shape, "the bias has {} elements, but weights {} give {} features", count,
           w->type(), outputs);
  if (b.failed())
    return b.placeholder();

  // Gemm takes the weights as they are stored, and the bias too, which ONNX Runtime needs in order
  // to fuse a quantised layer.
  Value *rows = x;
  if (x->rank() != 2 || !(keepsAxes || provablyEqual(x->dim(1), inputs)))
    rows = b.reshape(x, b.concat({b.ints(-1), b.extent(w, inAxis)}, 0));
  if (bias && bias->rank() != 1)
    bias = b.reshape(bias, b.extent(w, 1 - inAxis));
  Value *y = b.op("Gemm", {rows, w, bias}, {{"transB", !dense.weightsAreInOut}});
  y = activate(b, y, dense.activation);
  if (!keepsAxes || x->rank() == 2)
    return y;
  return b.reshape(y, b.concat({b.extents(x, 0, x->rank() - 1), b.extent(w, 1 - inAxis)}, 0));
}

static Value *transposeMatrices(OnnxBuilder &b, Value *value) {
  if (b.rankOf(value) < 2)
    b.fail(Fault::Shape, "{} is not a matrix, so it cannot be transposed", value->type());
  return swapAxes(b, value, -2, -1);
}

Value *mg::build(OnnxBuilder &b, const MatMulSpec &product) {
  Value *left = product.left;
  Value *right = product.right;
  Value *bias = product.bias;
  if (left->rank() == 2 && right->rank() == 2 && isFloat(left->element()) &&
      (!bias || bias->rank() == 1) && (bias || product.transposeLeft || product.transposeRight)) {
    Value *y = b.op("Gemm", {left, right, bias},
                    {{"transA", product.transposeLeft}, {"transB", product.transposeRight}});
    return activate(b, y, product.activation);
  }
  Value *y = b.op("MatMul", {product.transposeLeft ? transposeMatrices(b, left) : left,
                             product.transposeRight ? transposeMatrices(b, right) : right});
  return activate(b, bias ? b.add(y, bias) : y, product.activation);
}
