#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/MatMul.h"
#include "modelgraph/IR/Specs/Slicing.h"

namespace mg::executorch {

Values decodeMatrixProduct(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  bool hasAddend = k.name == "addmm";
  int64_t rank = k.name == "bmm" ? 3 : 2;
  MatMulSpec product;
  product.left = k.tensor(hasAddend ? "mat1" : "self", rank);
  product.right = k.matching("mat2", product.left);
  checkShape(b, product.right, "mat2",
             rank == 3 ? Shape{product.left->dim(0), Dim(), Dim()} : Shape(2));
  if (!hasAddend)
    return k.finish(build(b, product));

  ElementType element = product.left->element();
  auto factor = [&](StringRef name) {
    Value *given = k.optional(name, element);
    return given && given->constantReal() == 1 ? nullptr : given;
  };
  // With a beta of 0 the addend is not read, even if it holds NaN.
  Value *beta = factor("beta");
  Value *addend = beta && beta->constantReal() == 0
                      ? nullptr
                      : applyIfGiven(b, "Mul", k.matching("self", product.left), beta);
  if (Value *alpha = factor("alpha"))
    return k.finish(applyIfGiven(b, "Add", b.mul(build(b, product), alpha), addend));
  product.bias = addend;
  return k.finish(build(b, product));
}

Values decodeLinear(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  DenseSpec dense;
  dense.input = k.self();
  dense.weights = k.matching("weight", dense.input);
  dense.bias = k.matching("bias", dense.input);
  return k.finish(build(b, dense));
}

Values decodeAttention(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *query = k.self();
  Value *scale = k.optional("scale", query->element());
  if (!scale)
    scale = b.op("Pow", {b.cast(b.extent(query, -1), query->element()), b.like(query, -0.5)});
  return k.finish(attend(b, query, k.matching("k", query), k.matching("v", query), scale,
                         k.matching("attn_mask", query)));
}

/// Turns each pair of neighbours in [batch, position, head, channel] by its position's angle.
Values decodeRotaryEmbedding(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Values results;
  for (StringRef name : {"xq", "xk"}) {
    Value *x = k.tensor(name, 4);
    auto table = [&](StringRef table) {
      return b.unsqueeze(b.cast(k.tensor(table, 2), x->element()), {1});
    };
    Value *cosines = table("freqs_cos");
    Value *sines = table("freqs_sin");
    Value *real = b.slice(x, 3, 0, INT64_MAX, 2);
    Value *imaginary = b.slice(x, 3, 1, INT64_MAX, 2);
    Value *pairs = stack(b,
                         {b.sub(b.mul(real, cosines), b.mul(imaginary, sines)),
                          b.add(b.mul(real, sines), b.mul(imaginary, cosines))},
                         -1);
    results.push_back(b.reshape(pairs, b.shapeOf(x)));
  }
  return k.finish(results);
}

} // namespace mg::executorch
