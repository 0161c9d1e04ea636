#include "modelgraph/IR/Specs/Pooling.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Placement.h"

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
  Value *x = op.operand("input", 4);
  PoolSpec spec{.input = {x, Layout::ChannelsLast}, .kernel = spatialEntries(op, b, "ksize")};
  spec.window = {.strides = spatialEntries(op, b, "strides"), .padding = paddingOf(op)};
  Value *maxima = build(b, spec);

  // TensorFlow counts cells in NHWC order.
  Value *pixel = maxPoolIndices(b, spec);
  if (op.flag("include_batch_in_index")) {
    Value *images = alongAxis(b, countUpTo(b, b.extent(x, 0)), 0, 4);
    pixel = b.add(pixel, b.mul(images, b.mul(b.extent(x, 1), b.extent(x, 2))));
  }
  Value *channels = b.extent(x, 3);
  return {maxima, op.castToResult(b.add(b.mul(pixel, channels), countUpTo(b, channels)), 1)};
}

} // namespace mg::circle
