#include "Kernel.h"

#include "modelgraph/IR/Specs/Convolution.h"
#include "modelgraph/IR/Specs/Slicing.h"

#include <cfloat>
#include <cmath>

namespace mg::executorch {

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

} // namespace mg::executorch
