#include "Common.h"

#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/MatMul.h"

namespace mg::mslite {

static Value *factor(OpReader &op, OnnxBuilder &b, StringRef name) {
  const Value *native = op.native(name);
  return native ? dynamicallyDequantized(op, b, *native) : op.operand(name);
}

static Value *biasFor(OpReader &op, OnnxBuilder &b, const Value *x) {
  return isGiven(op, "bias") ? b.cast(op.operand("bias"), x->element()) : nullptr;
}

Values decodeFullConnection(OpReader &op, OnnxBuilder &b) {
  DenseSpec dense;
  dense.input = op.operand("x");
  dense.weights = op.operand("weight", 2);
  dense.bias = biasFor(op, b, dense.input);
  dense.activation = fusedActivation(op);
  int64_t axis = op.integer("axis");
  if (!op.flag("use_axis")) {
    dense.rows = DenseSpec::Rows::Flatten;
    return {build(b, dense)};
  }
  Value *x = dense.input;
  int64_t rank = b.rankOf(x);
  if (axis < 1 || axis > rank) {
    b.fail(Fault::Attribute, "axis is {}, but must be from 1 to the rank of {}", axis, x->type());
    return {};
  }
  if (axis != rank - 1)
    dense.input = flattenFrom(b, x, axis);
  return {build(b, dense)};
}

static MatMulSpec readProduct(OpReader &op, OnnxBuilder &b, Value *x) {
  MatMulSpec product{x, factor(op, b, "weight"), op.flag("transpose_a"), op.flag("transpose_b")};
  product.bias = biasFor(op, b, x);
  if (product.bias && product.bias->rank() > 1) {
    Dim count = product.bias->type().numElements();
    product.bias = b.reshape(product.bias, {count.valueOr(-1)});
  }
  return product;
}

Values decodeMatMul(OpReader &op, OnnxBuilder &b) {
  MatMulSpec product = readProduct(op, b, factor(op, b, "x"));
  product.activation = fusedActivation(op);
  return {build(b, product)};
}

/// Checks the features that splicing gives against the attribute output_dim.
static Value *checkWidth(OpReader &op, OnnxBuilder &b, Value *spliced) {
  if (int64_t stated = op.integer("output_dim"); provablyDiffer(spliced->dim(2), stated))
    b.fail(Fault::Shape, "output_dim is {}, but the spliced frames have {} features", stated,
           spliced->dim(2));
  return spliced;
}

/// Joins frames of [batch, time, features] along the features.
Values decodeSplice(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x", 3);
  auto width = int64_t(op.integers("context").size());
  Ints frames = op.integers("forward_indexes");
  if (width == 0 || int64_t(frames.size()) % width != 0) {
    b.fail(Fault::Attribute, "{} forward_indexes do not form rows of the {} in context",
           frames.size(), width);
    return {};
  }
  Value *picked = b.op("Gather", {x, b.ints(frames)}, {{"axis", 1}});
  Value *rows = b.ints({int64_t(frames.size()) / width, (x->dim(2) * width).valueOr(-1)});
  return {checkWidth(op, b, b.reshape(picked, b.concat({b.extent(x, 0), rows}, 0)))};
}

/// A Splice of the frames at each offset in the context, and a matrix product.
Values decodeAffine(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x", 3);
  Ints context = op.integers("context");
  if (context.empty() || !llvm::is_sorted(context) || context.front() < INT32_MIN ||
      context.back() > INT32_MAX) {
    b.fail(Fault::Attribute, "context {} must list offsets in ascending order", context);
    return {};
  }
  if (op.has("state"))
    b.inexpressible("it carries frames from one call to the next");
  Values frames;
  for (int64_t offset : context)
    frames.push_back(b.slice(x, 1, offset - context.front(),
                             offset == context.back() ? INT64_MAX : offset - context.back()));
  Value *y = build(b, readProduct(op, b, checkWidth(op, b, b.concat(frames, 2))));
  return {applyActivation(b, y, op.text("activation_type"))};
}

} // namespace mg::mslite
