#include "modelgraph/IR/Specs/Pooling.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Arithmetic.h"

namespace mg::circle {

static Value *pool(OpReader &op, OnnxBuilder &b, PoolSpec::Kind kind) {
  PoolSpec spec;
  spec.kind = kind;
  spec.input = imageOf(op, "input");
  spec.kernel = {op.positive("filter_height"), op.positive("filter_width")};
  spec.window = windowOf(op);
  // Integers without a scale are averaged as they are stored.
  ElementType element = spec.input.value->element();
  if (kind == PoolSpec::Kind::Max || !isInteger(element))
    return activateResult(op, b, build(b, spec));
  spec.input.value = b.cast(spec.input.value, ElementType::F32);
  return activateResult(op, b, b.cast(roundHalfAway(b, build(b, spec)), element));
}

Values decodeMaxPool(OpReader &op, OnnxBuilder &b) { return {pool(op, b, PoolSpec::Kind::Max)}; }

Values decodeAveragePool(OpReader &op, OnnxBuilder &b) {
  return {pool(op, b, PoolSpec::Kind::Average)};
}

Values decodeL2Pool(OpReader &op, OnnxBuilder &b) {
  return {pool(op, b, PoolSpec::Kind::RootMeanSquare)};
}

/// The height and width of a TensorFlow attribute that has an entry for each axis.
static Ints spatialEntries(OpReader &op, OnnxBuilder &b, StringRef name) {
  Ints all = op.integers(name, 4);
  if (all[0] != 1 || all[3] != 1 || all[1] <= 0 || all[2] <= 0)
    b.fail(Fault::Attribute, "{} is {}, but must be [1,height,width,1]", name, all);
  return {all[1], all[2]};
}

Values decodeMaxPoolWithArgmax(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, {op.operand("input", 4), Layout::ChannelsLast});
  Ints kernel = spatialEntries(op, b, "ksize");
  Window window;
  window.strides = spatialEntries(op, b, "strides");
  window.padding = paddingOf(op);
  if (b.failed() || !window.complete(b, 2) || x->rank() != 4)
    return {};
  if (!window.resolvePadding(x->dims().drop_front(2), toShape(kernel)) &&
      !window.suitsAutoPad(toShape(kernel)))
    b.inexpressible("its padding depends on a dynamic image size");
  Ints pads;
  AttrVector attrs = window.attributes(pads);
  attrs.push_back({"kernel_shape", kernel});
  Values results = b.ops("MaxPool", {x}, 2, attrs);

  // ONNX counts cells in NCHW order, and TensorFlow in NHWC order.
  Value *channels = b.extent(x, 1);
  Value *pixels = b.mul(b.extent(x, 2), b.extent(x, 3));
  Value *plane = b.div(results[1], pixels);
  Value *pixel = b.op("Mod", {results[1], pixels});
  if (op.flag("include_batch_in_index"))
    pixel = b.add(pixel, b.mul(b.div(plane, channels), pixels));
  Value *index = b.add(b.mul(pixel, channels), b.op("Mod", {plane, channels}));
  return {fromChannelsFirst(b, results[0], Layout::ChannelsLast),
          op.castToResult(fromChannelsFirst(b, index, Layout::ChannelsLast), 1)};
}

} // namespace mg::circle
