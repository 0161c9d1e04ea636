#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Pooling.h"
#include "modelgraph/IR/Specs/Slicing.h"

namespace mg::executorch {

/// Two-dimensional pools also take a single image.
static Value *asBatch(OnnxBuilder &b, Value *x) { return x->rank() == 3 ? b.unsqueeze(x, {0}) : x; }

static Values finishPool(Kernel &k, OnnxBuilder &b, Values results) {
  for (Value *&result : results)
    if (result && k.self()->rank() == 3)
      result = b.squeeze(result, {0});
  return k.finish(results);
}

static PoolSpec readPool(Kernel &k, OnnxBuilder &b, PoolSpec::Kind kind) {
  PoolSpec pool;
  pool.kind = kind;
  pool.input = {asBatch(b, k.self())};
  pool.kernel = k.perAxis("kernel_size", 2);
  pool.window = readWindow(k, 2);
  if (pool.window.strides.empty())
    pool.window.strides = pool.kernel;
  pool.rounding = k.flag("ceil_mode") ? PoolSpec::Rounding::CeilInside : PoolSpec::Rounding::Floor;
  return pool;
}

Values decodeMaxPool(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  PoolSpec pool = readPool(k, b, PoolSpec::Kind::Max);
  return finishPool(k, b, {build(b, pool), k.isUsed(1) ? maxPoolIndices(b, pool) : nullptr});
}

Values decodeMaxPoolBackward(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  op.ignore({"kernel_size", "stride", "padding", "dilation", "ceil_mode"});
  Value *x = k.tensor("self");
  auto planes = [&](Value *value) { return flattenFrom(b, value, b.rankOf(x) - 2); };
  Value *sums = b.op("ScatterElements",
                     {planes(b.fill(x->element(), 0, b.shapeOf(x))), planes(op.indices("indices")),
                      planes(k.matching("grad_output", x))},
                     {{"axis", -1}, {"reduction", "add"}});
  return k.finish(b.reshape(sums, b.shapeOf(x)));
}

Values decodeAveragePool(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  PoolSpec pool = readPool(k, b, PoolSpec::Kind::Average);
  pool.countsPadding = op.flag("count_include_pad");
  Value *mean = build(b, pool);
  if (!k.has("divisor_override") || b.failed())
    return finishPool(k, b, {mean});

  // With room for a last window that overhangs, every mean is over the whole kernel.
  double divisor = op.number("divisor_override");
  if (divisor == 0)
    b.fail(Fault::Attribute, "divisor_override is 0");
  pool.countsPadding = true;
  pool.rounding = PoolSpec::Rounding::Floor;
  Ints room = {pool.window.strides[0] - 1, pool.window.strides[1] - 1};
  pool.input.value = padSpatial(b, pool.input.value, {0, 0}, room, 0);
  Value *whole =
      build(b, BlockSliceSpec{build(b, pool), b.ints({0, 0, 0, 0}), b.shapeOf(mean), {}});
  return finishPool(
      k, b, {affine(b, whole, double(pool.kernel[0]) * double(pool.kernel[1]) / divisor, 0)});
}

/// [input, output]: the share of each cell in each mean. Mean i covers the cells that overlap the
/// interval from i * input / output to (i + 1) * input / output.
static Value *adaptiveWeights(OnnxBuilder &b, Value *input, Value *output, ElementType element) {
  Value *cells = b.unsqueeze(b.mul(countUpTo(b, input), output), {1});
  Value *starts = b.mul(countUpTo(b, output), input);
  Value *inside = b.op("And", {b.op("Greater", {b.add(cells, output), starts}),
                               b.op("Less", {cells, b.add(starts, input)})});
  Value *weights = b.cast(inside, element);
  return b.div(weights, b.reduce("ReduceSum", weights, {0}, /*keepDims=*/true));
}

Values decodeAdaptiveAveragePool(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = asBatch(b, k.self());
  Ints sizes = k.perAxis("output_size", 2);
  PoolSpec pool;
  pool.kind = PoolSpec::Kind::Average;
  pool.input = {x};
  if (sizes == Ints{1, 1})
    return finishPool(k, b, {build(b, pool)});
  if (floorMod(x->dim(2), sizes[0]).is(0) && floorMod(x->dim(3), sizes[1]).is(0)) {
    for (int64_t axis : {0, 1})
      pool.kernel.push_back(b.requireStatic(floorDiv(x->dim(2 + axis), sizes[axis]), "the kernel"));
    pool.window.strides = pool.kernel;
    return finishPool(k, b, {build(b, pool)});
  }
  for (int64_t size : llvm::reverse(sizes)) {
    Value *weights = adaptiveWeights(b, b.extent(x, 3), b.ints(size), x->element());
    x = b.transpose(b.op("MatMul", {x, weights}), {0, 1, 3, 2});
  }
  return finishPool(k, b, {x});
}

} // namespace mg::executorch
