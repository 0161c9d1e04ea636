#include "modelgraph/IR/Specs/Convolution.h"

#include "Circle/Common.h"

namespace mg::circle {

static Window dilatedWindow(OpReader &op) {
  Window window = windowOf(op);
  window.dilations = {op.positive("dilation_h_factor"), op.positive("dilation_w_factor")};
  return window;
}

static Window volumeWindow(OpReader &op) {
  Window window = dilatedWindow(op);
  window.strides.insert(window.strides.begin(), op.positive("stride_d"));
  window.dilations.insert(window.dilations.begin(), op.positive("dilation_d_factor"));
  return window;
}

/// What every convolution has. Its filter has its output channels along \p outputAxis.
template <typename Spec>
static Spec readOperands(OpReader &op, OnnxBuilder &b, int64_t rank, FilterLayout layout,
                         int32_t outputAxis) {
  Spec conv;
  conv.input = {op.operand("input", rank), layoutOf(op)};
  Weights weights(op, b, "filter", rank, outputAxis);
  conv.filter = {weights.real(), layout};
  conv.bias = std::is_same_v<Spec, ConvSpec> ? weights.bias() : weights.floatBias();
  return conv;
}

Values decodeConv2D(OpReader &op, OnnxBuilder &b) {
  auto conv = readOperands<ConvSpec>(op, b, 4, FilterLayout::OHWI, 0);
  conv.window = dilatedWindow(op);
  return {activateResult(op, b, build(b, conv))};
}

Values decodeDepthwiseConv2D(OpReader &op, OnnxBuilder &b) {
  auto conv = readOperands<ConvSpec>(op, b, 4, FilterLayout::IHWO, 3);
  conv.window = dilatedWindow(op);
  const Value *filter = conv.filter.value;
  if (provablyDiffer(filter->dim(0), 1))
    b.fail(Fault::Shape, "filter is {}, but must be [1,height,width,channels]", filter->type());
  // The kernels work the multiplier out from the shapes, so the stored one is a last resort.
  Dim channels = conv.input.value->dim(conv.input.layout == Layout::ChannelsLast ? 3 : 1);
  int64_t multiplier = op.integer("depth_multiplier");
  if (!channels.isStatic() && multiplier > 0)
    channels = floorDiv(filter->dim(3), multiplier);
  conv.groups = b.requireStatic(channels, "the number of input channels");
  if (*conv.groups <= 0 || provablyDiffer(floorMod(filter->dim(3), channels), 0))
    b.fail(Fault::Shape, "the filter has {} channels, which is not a multiple of the input's {}",
           filter->dim(3), channels);
  return {activateResult(op, b, build(b, conv))};
}

Values decodeConv3D(OpReader &op, OnnxBuilder &b) {
  auto conv = readOperands<ConvSpec>(op, b, 5, FilterLayout::HWIO, 4);
  conv.groups = 1;
  conv.window = volumeWindow(op);
  return {activateResult(op, b, build(b, conv))};
}

Values decodeTransposeConv(OpReader &op, OnnxBuilder &b) {
  auto conv = readOperands<TransposedConvSpec>(op, b, 4, FilterLayout::OHWI, 0);
  conv.window = windowOf(op);
  conv.outputShape = op.indices("output_shape");
  return {activateResult(op, b, build(b, conv))};
}

Values decodeConv3DTranspose(OpReader &op, OnnxBuilder &b) {
  auto conv = readOperands<TransposedConvSpec>(op, b, 5, FilterLayout::HWOI, 3);
  conv.window = volumeWindow(op);
  conv.outputShape = op.indices("output_shape");
  return {activateResult(op, b, build(b, conv))};
}

Values decodeTransposeConvBias(OpReader &op, OnnxBuilder &b) {
  auto conv = readOperands<TransposedConvSpec>(op, b, 4, FilterLayout::OHWI, 0);
  conv.window = windowOf(op);
  // With SAME padding MediaPipe's kernel and its delegates can differ in the size of the result.
  // The stored shape says which of them the model was made for.
  Type declared = op.declaredResult();
  if (conv.window.padding == Padding::SameUpper && declared.rank() == 4)
    if (std::optional<Ints> shape = toInts(declared.dims().drop_front())) {
      shape->insert(shape->begin(), 1);
      conv.outputShape = b.ints(*shape);
    }
  return {build(b, conv)};
}

} // namespace mg::circle
