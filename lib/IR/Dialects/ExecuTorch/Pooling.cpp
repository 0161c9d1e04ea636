#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Pooling.h"
#include "modelgraph/IR/Specs/Slicing.h"

namespace mg::executorch {

static int64_t spatialRank(const Kernel &k) { return k.name.contains("3d") ? 3 : 2; }

/// A pool also takes a single image.
static bool lacksBatch(Kernel &k) { return k.self()->rank() == spatialRank(k) + 1; }

static Value *asBatch(Kernel &k, OnnxBuilder &b) {
  return lacksBatch(k) ? b.unsqueeze(k.self(), {0}) : k.self();
}

static Values finishPool(Kernel &k, OnnxBuilder &b, Values results) {
  for (Value *&result : results)
    if (result && lacksBatch(k))
      result = b.squeeze(result, {0});
  return k.finish(results);
}

static PoolSpec readPool(Kernel &k, OnnxBuilder &b, PoolSpec::Kind kind) {
  PoolSpec pool;
  pool.kind = kind;
  pool.input = {asBatch(k, b)};
  pool.kernel = k.perAxis("kernel_size", spatialRank(k));
  pool.window = readWindow(k, spatialRank(k));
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
  Ints room = pool.window.strides;
  double scale = 1 / divisor;
  for (auto [cells, extent] : llvm::zip(room, pool.kernel)) {
    --cells;
    scale *= double(extent);
  }
  pool.input.value = padSpatial(b, pool.input.value, Ints(room.size(), 0), room, 0);
  Value *corner = b.ints(Ints(room.size() + 2, 0));
  Value *whole = build(b, BlockSliceSpec{build(b, pool), corner, b.shapeOf(mean), {}});
  return finishPool(k, b, {affine(b, whole, scale, 0)});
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
  Value *x = asBatch(k, b);
  Ints sizes = k.perAxis("output_size", spatialRank(k));
  PoolSpec pool;
  pool.kind = PoolSpec::Kind::Average;
  pool.input = {x};
  if (sizes == Ints(sizes.size(), 1))
    return finishPool(k, b, {build(b, pool)});
  for (auto [extent, size] : llvm::zip(x->dims().take_back(sizes.size()), sizes))
    if (extent.isStatic() && floorMod(extent, size).is(0))
      pool.kernel.push_back(floorDiv(extent, size).valueOr(0));
  if (pool.kernel.size() == sizes.size()) {
    pool.window.strides = pool.kernel;
    return finishPool(k, b, {build(b, pool)});
  }
  for (int64_t size : llvm::reverse(sizes)) {
    Value *weights = adaptiveWeights(b, b.extent(x, -1), b.ints(size), x->element());
    x = moveAxes(b, b.op("MatMul", {x, weights}), spatialRank(k) + 1, 1, 2);
  }
  return finishPool(k, b, {x});
}

} // namespace mg::executorch
