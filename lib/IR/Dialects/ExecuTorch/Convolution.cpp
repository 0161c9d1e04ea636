// Kernels that slide over images or resample them.

#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Convolution.h"
#include "modelgraph/IR/Specs/NearestCells.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Pooling.h"
#include "modelgraph/IR/Specs/Resize.h"
#include "modelgraph/IR/Specs/Slicing.h"

#include <cfloat>
#include <cmath>

namespace mg::executorch {

using enum ElementType;

Window readWindow(Kernel &k, size_t axes) {
  auto list = [&](StringRef name) {
    return k.has(name) && !k.integers(name).empty() ? k.perAxis(name, axes) : Ints();
  };
  return {list("stride"), list("dilation"), Padding::Explicit, list("padding"), list("padding")};
}

static size_t spatialRank(OnnxBuilder &b, const Value *x) {
  return std::max<int64_t>(b.rankOf(x) - 2, 0);
}

Values decodeConvolution(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.tensor("input");
  Value *weight = k.matching("weight", x);
  Value *bias = k.optional("bias", x->element());
  size_t axes = spatialRank(b, weight);
  Window window = readWindow(k, axes);
  int64_t groups = k.integer("groups");
  // Vulkan fuses a clamp, and spells an open end as a huge number.
  auto limit = [&](StringRef name, double open) {
    double given = k.real(name, open);
    return std::abs(given) >= FLT_MAX ? std::copysign(open, given) : given;
  };
  Activation clamp = Activation::clamp(limit("output_min", -Activation::unbounded),
                                       limit("output_max", Activation::unbounded));
  Ints extra = k.has("output_padding") ? k.integers("output_padding") : Ints();
  if (!op.flag("transposed"))
    return k.finish(build(b, ConvSpec{{x}, {weight}, bias, groups, window, clamp}));
  return k.finish(
      build(b, TransposedConvSpec{{x},
                                  {weight, FilterLayout::IOHW},
                                  bias,
                                  groups,
                                  window,
                                  extra.empty() ? extra : k.perAxis("output_padding", axes),
                                  nullptr,
                                  clamp}));
}

/// A convolution of the input by the gradient, in which the batch plays the channels.
static Value *filterGradient(OnnxBuilder &b, Value *x, Value *gradient, Value *weight,
                             int64_t groups, Window window) {
  int64_t rank = x->rank();
  Value *spatial = b.extents(x, 2, rank);
  Value *grouped = b.reshape(x, b.concat({b.extent(x, 0), b.ints({groups, -1}), spatial}, 0));
  grouped = moveAxes(b, moveAxes(b, grouped, 0, 1, 2), 1, 1, 0);
  Value *batches = b.reshape(grouped, b.concat({b.extent(weight, 1), b.ints(-1), spatial}, 0));
  std::swap(window.strides, window.dilations);
  Value *full =
      build(b, ConvSpec{{batches}, {gradient, FilterLayout::IOHW}, nullptr, groups, window, {}});
  return build(
      b, BlockSliceSpec{moveAxes(b, full, 0, 1, 1), b.ints(Ints(rank, 0)), b.shapeOf(weight), {}});
}

Values decodeConvolutionBackward(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.tensor("input");
  Value *gradient = k.matching("grad_output", x);
  Value *weight = k.matching("weight", x);
  Window window = readWindow(k, spatialRank(b, x));
  int64_t groups = k.integer("groups");
  op.ignore({"output_mask", "output_padding"});
  if (op.flag("transposed"))
    b.fail(Fault::Unsupported, "the convolution is transposed");
  if (b.failed())
    return {};
  Values results(3);
  if (k.isUsed(0))
    results[0] = build(b, TransposedConvSpec{{gradient},
                                             {weight, FilterLayout::IOHW},
                                             nullptr,
                                             groups,
                                             window,
                                             {},
                                             b.shapeOf(x),
                                             {}});
  if (k.isUsed(1))
    results[1] = filterGradient(b, x, gradient, weight, groups, window);
  if (k.isUsed(2))
    results[2] = b.reduce("ReduceSum", flattenFrom(b, gradient, 2), {0, 2}, /*keepDims=*/false);
  return k.finish(results);
}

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

static Value *scaledSizes(OnnxBuilder &b, Value *x, ArrayRef<double> factors) {
  Values sizes;
  for (auto [axis, factor] : llvm::zip(Ints{2, 3}, factors)) {
    Value *extent = b.extent(x, axis);
    if (double size = double(x->dim(axis).valueOr(0)) * factor; size >= 1 && size < INT32_MAX)
      sizes.push_back(b.ints(int64_t(size)));
    else if (factor == std::trunc(factor) && factor < INT32_MAX)
      sizes.push_back(b.mul(extent, b.integer(int64_t(factor))));
    else
      sizes.push_back(b.cast(b.mul(b.cast(extent, F64), b.scalar(F64, factor)), I64));
  }
  return b.concat(sizes, 0);
}

Values decodeUpsample(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.tensor(k.has("input") ? "input" : "self", 4);
  SmallVector<double, 2> factors(op.attribute("scale_factors").floats());
  if (k.has("scales_h") && k.has("scales_w"))
    factors = {op.number("scales_h"), op.number("scales_w")};
  bool hasSizes = k.has("output_size");
  if ((!hasSizes || !factors.empty()) &&
      (factors.size() != 2 || !(factors[0] > 0 && factors[1] > 0)))
    b.fail(Fault::Attribute, "it needs an output size, or two positive scale factors");
  if (b.failed())
    return {};

  auto sizes = [&] { return hasSizes ? k.sizes("output_size") : scaledSizes(b, x, factors); };
  if (k.name == "upsample_nearest2d")
    return k.finish(build(b, NearestCellsSpec{{x}, sizes(), factors}));

  ResizeSpec resize;
  resize.input = {x};
  resize.antialias = k.name.ends_with("_aa");
  resize.method = ResizeSpec::Method::Linear;
  resize.coordinates = op.flag("align_corners") ? ResizeSpec::Coordinates::AlignCorners
                                                : ResizeSpec::Coordinates::HalfPixel;
  bool isWhole = llvm::all_of(factors, [](double factor) { return factor == std::trunc(factor); });
  bool isAligned = resize.coordinates == ResizeSpec::Coordinates::AlignCorners;
  if (resize.antialias && isAligned)
    b.inexpressible("ONNX centres its antialiasing filter differently with aligned corners");
  // Without aligned corners, a factor also places the samples, whatever the size is rounded to.
  if (factors.empty() || (isAligned && !isWhole))
    resize.sizes = sizes();
  else
    resize.scales = b.reals(F32, factors);
  return k.finish(build(b, resize));
}

Values decodeGridSample(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  auto choose = [&](StringRef name, std::array<StringRef, 3> choices) {
    int64_t number = op.integer(name);
    if (number < 0 || number > 2)
      b.fail(Fault::Attribute, "{} is {}, but must be 0, 1 or 2", name, number);
    return choices[b.failed() ? 0 : number];
  };
  Value *x = k.tensor("input", 4);
  return k.finish(b.op("GridSample", {x, k.matching("grid", x)},
                       {{"mode", choose("interpolation_mode", {"linear", "nearest", "cubic"})},
                        {"padding_mode", choose("padding_mode", {"zeros", "border", "reflection"})},
                        {"align_corners", op.flag("align_corners")}}));
}

} // namespace mg::executorch
