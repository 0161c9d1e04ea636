#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Normalization.h"

namespace mg::tengine {

Values decodeBatchNormalization(OpReader &op, OnnxBuilder &b) {
  // Caffe stores running sums, and the count that they are to be divided by.
  double count = op.number("rescale_factor");
  double factor = count == 0 ? 0 : 1 / count;
  BatchNormSpec norm{.input = channels(op), .epsilon = op.number("eps")};
  norm.mean = affine(b, op.operand("mean"), factor, 0);
  norm.variance = affine(b, op.operand("variance"), factor, 0);
  if (!op.flag("caffe_flavor")) {
    norm.scale = op.operand("gamma");
    norm.offset = op.operand("beta");
  }
  return {build(b, norm)};
}

Values decodeInstanceNorm(OpReader &op, OnnxBuilder &b) {
  return {build(b, GroupNormSpec{.input = channels(op),
                                 .scale = op.optionalOperand("gamma"),
                                 .offset = op.optionalOperand("beta"),
                                 .epsilon = op.number("eps")})};
}

Values decodeLayerNorm(OpReader &op, OnnxBuilder &b) {
  return {build(b, LayerNormSpec{.input = op.operand("x"),
                                 .scale = op.optionalOperand("gamma"),
                                 .offset = op.optionalOperand("beta"),
                                 .epsilon = op.number("eps")})};
}

Values decodeLrn(OpReader &op, OnnxBuilder &b) {
  if (op.flag("norm_region"))
    b.inexpressible("the runtime has no normalisation within a channel");
  int64_t size = op.positive("local_size");
  return {build(b, LocalResponseNormSpec{image(op), size, op.number("alpha") / double(size),
                                         op.number("beta"), op.number("k")})};
}

Values decodeNormalize(OpReader &op, OnnxBuilder &b) {
  Value *x = image(op).value;
  Ints axes = op.flag("across_spatial") ? Ints{1, 2, 3} : Ints{channelAxis(op, b, x)};
  return {b.mul(normalizeL2(b, x, axes, 0), perChannel(op, b, op.operand("scale"), x))};
}

Values decodeL2Normalization(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return {normalizeL2(b, x, channelAxis(op, b, x), 0)};
}

Values decodeMvn(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, image(op));
  Ints axes = op.flag("across_channels") ? Ints{1, 2, 3} : Ints{2, 3};
  Value *y = b.sub(x, b.reduce("ReduceMean", x, axes, /*keepDims=*/true));
  double epsilon = op.number("eps");
  if (op.flag("normalize_variance")) {
    // The kernel takes the squares before it subtracts the mean.
    Value *power = b.reduce("ReduceMean", square(b, x), axes, /*keepDims=*/true);
    y = b.div(y, affine(b, b.op("Sqrt", {power}), 1, epsilon));
  }
  return {fromChannelsFirst(b, y, layoutOf(op))};
}

} // namespace mg::tengine
