#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Complex.h"
#include "modelgraph/IR/Specs/MatMul.h"
#include "modelgraph/IR/Specs/Rotary.h"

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

/// A table of [position, channel], shaped to broadcast against [batch, position, head, channel].
static Value *angleTable(Kernel &k, OnnxBuilder &b, StringRef name) {
  Value *table = k.tensor(name, 2);
  if (k.has("start_pos")) {
    Value *start = k.sizes("start_pos");
    table = b.op("Slice", {table, start, b.add(start, b.extent(k.self(), 1))});
  }
  return b.unsqueeze(b.cast(table, k.self()->element()), {1});
}

Values decodeRotaryEmbedding(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *cosines = angleTable(k, b, "freqs_cos");
  Value *sines = angleTable(k, b, "freqs_sin");
  auto rotate = [&](Value *x) {
    if (!k.name.ends_with("_hf"))
      return rotateNeighbours(b, x, cosines, sines);
    // The channels that the tables do not cover pass through.
    Value *width = b.extent(cosines, -1);
    Value *covered = b.op("Slice", {x, b.ints(0), width, b.ints(3)});
    return b.concat({rotateHalves(b, covered, cosines, sines),
                     b.op("Slice", {x, width, b.ints(INT64_MAX), b.ints(3)})},
                    3);
  };
  return k.finish({rotate(k.tensor("xq", 4)), rotate(k.tensor("xk", 4))});
}

/// One table, of any shape, holds a cosine and a sine for each pair of [batch, position, channel].
Values decodeInterleavedRotaryEmbedding(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.tensor("x", 3);
  Value *shape = b.concat({b.extent(x, 1), b.ints({-1, 2})}, 0);
  auto [cosines, sines] = unpair(b, b.reshape(k.matching("freqs_cis", x), shape));
  return k.finish(rotateNeighbours(b, x, cosines, sines));
}

} // namespace mg::executorch
