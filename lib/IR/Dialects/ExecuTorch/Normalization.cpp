#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Normalization.h"

namespace mg::executorch {

namespace {

struct Moments {
  /// Over the last axis of \p rows.
  Moments(OnnxBuilder &b, Value *rows) {
    Value *centre = b.reduce("ReduceMean", rows, {-1}, /*keepDims=*/true);
    variance = b.reduce("ReduceMean", square(b, b.sub(rows, centre)), {-1}, /*keepDims=*/false);
    mean = b.squeeze(centre, {-1});
  }

  Value *mean = nullptr;
  Value *variance = nullptr;
};

} // namespace

/// The kernels also return the mean and the inverse deviation, which only training reads.
static Values withStatistics(Kernel &k, OnnxBuilder &b, Value *normalized,
                             function_ref<Moments()> measure) {
  if (!k.isUsed(1) && !k.isUsed(2))
    return k.finish(normalized);
  Moments moments = measure();
  return k.finish({normalized, moments.mean,
                   reciprocalSqrt(b, affine(b, moments.variance, 1, k.real("eps", 0)))});
}

Values decodeBatchNorm(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  BatchNormSpec norm{{x},
                     k.optional("weight"),
                     k.optional("bias"),
                     k.optional("running_mean"),
                     k.optional("running_var"),
                     op.number("eps")};
  bool isTraining = k.flag("training");
  if (norm.mean) {
    if (isTraining)
      b.inexpressible("it updates its running statistics; export the model in eval mode");
    return k.finish(build(b, norm));
  }
  Moments moments(b, flattenFrom(b, moveAxes(b, x, 1, 1, 0), 1));
  norm.mean = moments.mean;
  norm.variance = moments.variance;
  return withStatistics(k, b, build(b, norm), [&] { return moments; });
}

Values decodeGroupNorm(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  int64_t groups = op.positive("group");
  GroupNormSpec norm{{x}, groups, k.optional("weight"), k.optional("bias"), op.number("eps")};
  return withStatistics(k, b, build(b, norm), [&] {
    return Moments(b, b.reshape(x, b.concat({b.extent(x, 0), b.ints({groups, -1})}, 0)));
  });
}

Values decodeLayerNorm(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  Value *shape = k.sizes("normalized_shape");
  int64_t count = b.requireStatic(shape->dim(0), "the number of normalised axes");
  int64_t axis = b.rankOf(x) - count;
  if (axis < 0 || count == 0)
    b.fail(Fault::Shape, "input {} cannot be normalised over its last {} axes", x->type(), count);
  if (b.failed())
    return {};
  Shape known = shape->contents().value_or(Shape(count));
  if (llvm::any_of(llvm::zip(known, x->dims().drop_front(axis)),
                   [](auto pair) { return std::apply(provablyDiffer, pair); }))
    b.fail(Fault::Shape, "input {} does not end in normalized_shape {}", x->type(),
           ArrayRef(known));
  // A dynamic input does not say which of its extents are fixed, but this list does.
  if (!toInts(x->dims().drop_front(axis)))
    x = b.reshape(x, b.concat({b.extents(x, 0, axis), shape}, 0));

  LayerNormSpec norm{x, axis, k.optional("weight", x->element()), k.optional("bias", x->element()),
                     op.number("eps")};
  return withStatistics(k, b, build(b, norm), [&] {
    Moments moments(b, flattenFrom(b, x, axis));
    Value *kept = b.concat({b.extents(x, 0, axis), b.ints(Ints(count, 1))}, 0);
    for (Value **value : {&moments.mean, &moments.variance})
      *value = b.reshape(*value, kept);
    return moments;
  });
}

Values decodeRmsNorm(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  return k.finish(build(b, LayerNormSpec{x, -1, k.matching("weight", x), nullptr, op.number("eps"),
                                         /*subtractsMean=*/false}));
}

} // namespace mg::executorch
