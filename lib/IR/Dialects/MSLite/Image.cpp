// Resampling and rearranging of NHWC images.

#include "Common.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Rearrange.h"
#include "modelgraph/IR/Specs/Resize.h"
#include "modelgraph/IR/Specs/Slicing.h"

namespace mg::mslite {

/// The height and width of \p x times two of \p factors, rounded.
static Value *scaledSize(OnnxBuilder &b, Value *x, Value *factors, int64_t first) {
  if (auto known = factors->constant() ? factors->constant()->toReals(4) : std::nullopt)
    return scaledSizes(b, {x, Layout::ChannelsLast}, ArrayRef(*known).slice(first, 2),
                       SizeRule::RoundF32);
  factors = b.cast(b.slice(factors, 0, first, first + 2), ElementType::F32);
  Value *extents = b.cast(b.extents(x, 1, 3), ElementType::F32);
  return b.cast(roundHalfAway(b, b.mul(extents, factors)), ElementType::I64);
}

/// The new height and width.
static Value *readSize(OpReader &op, OnnxBuilder &b, Value *x) {
  if (!isGiven(op, "size"))
    return b.ints({op.positive("new_height"), op.positive("new_width")});
  op.ignore({"new_height", "new_width"});
  Value *size = op.operand("size");
  int64_t count = b.requireStatic(size->type().numElements(), "the length of the size");
  bool holdsFactors = isFloat(size->element());
  if (count != 2 && count != 4 && (count != 1 || holdsFactors))
    b.fail(Fault::Shape, "the size is {}, but must have 2 or 4 elements", size->type());
  if (b.failed())
    return b.placeholder();
  int64_t first = count == 4 ? 1 : 0;
  if (holdsFactors)
    return scaledSize(b, x, b.reshape(size, {count}), first);
  size = intVector(op, b, "size");
  if (count > 1)
    return count == 2 ? size : b.slice(size, 0, 1, 3);
  // Caffe's zoom puts size - 1 new cells between each pair of old ones.
  return b.add(b.mul(b.sub(b.extents(x, 1, 3), b.ints(1)), size), b.ints(1));
}

/// ONNX Runtime moves the transposes around a Resize through it, and then finds that it cannot
/// shrink an NHWC image with a cubic kernel. Making each channel an image of its own prevents that.
static Value *resizeCubic(OnnxBuilder &b, ResizeSpec resize) {
  Value *x = resize.input.value;
  Shape target = resize.sizes->contents().value_or(Shape(2));
  if (target.size() != 2 ||
      ((target[0] - x->dim(1)).isNonNegative() && (target[1] - x->dim(2)).isNonNegative()))
    return build(b, resize);
  Value *planes = toChannelsFirst(b, resize.input);
  resize.input = {b.reshape(planes, b.concat({b.ints({-1, 1}), b.extents(x, 1, 3)}, 0))};
  Value *y = b.reshape(build(b, resize), b.concat({b.extents(planes, 0, 2), resize.sizes}, 0));
  return fromChannelsFirst(b, y, Layout::ChannelsLast);
}

/// The runtime clamps half-pixel coordinates at 0, which only a cubic kernel can tell from ONNX's
/// repeated edge. Those cells are copies of the first, so each axis is resized on its own.
static Value *resizeClampingCoordinates(OnnxBuilder &b, ResizeSpec resize) {
  Value *sizes = resize.sizes;
  for (int64_t axis : {1, 2}) {
    Value *x = resize.input.value;
    Value *target = b.slice(sizes, 0, axis - 1, axis);
    resize.sizes = axis == 1 ? b.concat({target, b.extent(x, 2)}, 0) : sizes;
    Value *centres = b.add(b.mul(countUpTo(b, target), b.ints(2)), b.ints(1));
    Value *isBefore = b.op("Less", {b.mul(centres, b.extent(x, axis)), target});
    resize.input.value = b.op(
        "Where", {alongAxis(b, isBefore, axis, 4), b.slice(x, axis, 0, 1), resizeCubic(b, resize)});
  }
  return resize.input.value;
}

Values decodeResize(OpReader &op, OnnxBuilder &b) {
  using Method = ResizeSpec::Method;
  using Coordinates = ResizeSpec::Coordinates;
  static constexpr std::pair<StringLiteral, Method> methods[] = {
      {"LINEAR", Method::Linear}, {"NEAREST", Method::Nearest}, {"CUBIC", Method::Cubic}};
  static constexpr std::pair<StringLiteral, Coordinates> transforms[] = {
      {"ASYMMETRIC", Coordinates::Asymmetric},
      {"ALIGN_CORNERS", Coordinates::AlignCorners},
      {"HALF_PIXEL", Coordinates::HalfPixel}};
  ResizeSpec resize{{op.operand("x", 4), Layout::ChannelsLast}};
  resize.sizes = readSize(op, b, resize.input.value);
  resize.method = op.choice("method", methods);
  resize.coordinates = op.choice("coordinate_transform_mode", transforms);
  resize.cubicCoefficient = op.number("cubic_coeff");
  if (resize.coordinates == Coordinates::AlignCorners)
    resize.rounding = ResizeSpec::Rounding::HalfUp;
  if (resize.method != Method::Cubic)
    return {build(b, resize)};
  return {resize.coordinates == Coordinates::HalfPixel ? resizeClampingCoordinates(b, resize)
                                                       : resizeCubic(b, resize)};
}

/// Samples boxes of (y1, x1, y2, x2), in which 0 and 1 are the centres of the outer cells.
Values decodeCropAndResize(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x", 4);
  Values corners = unstack(b, op.operand("boxes", 2), 1, 4);
  Ints size = b.requireInts(op.indices("size"), "the size");
  if (size.size() != 2 || size[0] < 1 || size[1] < 1)
    b.fail(Fault::Operand, "the size is {}, but must be a positive height and width", size);
  if (op.text("method") != "LINEAR")
    b.inexpressible("the runtime defines only method LINEAR");
  if (b.failed())
    return {};

  Value *gridShape = b.concat({b.extent(corners[0], 0), b.ints(size)}, 0);
  Values coordinates;
  for (int64_t axis : {1, 0}) {
    Value *cells = b.cast(countUpTo(b, b.integer(size[axis])), x->element());
    Value *share = size[axis] == 1 ? affine(b, cells, 1, 0.5)
                                   : b.div(cells, b.like(x, double(size[axis] - 1)));
    share = alongAxis(b, share, axis + 1, 3);
    Value *from = b.mul(alongAxis(b, corners[axis], 0, 3), affine(b, share, -1, 1));
    Value *to = b.mul(alongAxis(b, corners[axis + 2], 0, 3), share);
    coordinates.push_back(b.op("Expand", {affine(b, b.add(from, to), 2, -1), gridShape}));
  }
  Value *grid = stack(b, coordinates, 3);
  Value *images = b.op("Gather", {x, intVector(op, b, "images")});
  Value *samples = b.op("GridSample", {toChannelsFirst(b, {images, Layout::ChannelsLast}), grid},
                        {{"align_corners", true}, {"padding_mode", "border"}});
  Value *reach = b.reduce("ReduceMax", b.op("Abs", {grid}), {3}, true);
  return {b.op("Where",
               {b.op("Greater", {reach, b.like(x, 1)}), b.like(x, op.number("extrapolation_value")),
                fromChannelsFirst(b, samples, Layout::ChannelsLast)})};
}

Values decodeRoiPooling(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, {op.operand("x", 4), Layout::ChannelsLast});
  // The runtime reads each corner as (y, x), and ONNX as (x, y).
  Value *regions =
      b.op("Gather", {op.operand("regions", 2), b.ints({0, 2, 1, 4, 3})}, {{"axis", 1}});
  Ints size = {op.positive("pooled_h"), op.positive("pooled_w")};
  Value *y = b.op("MaxRoiPool", {x, regions},
                  {{"pooled_shape", size}, {"spatial_scale", op.number("scale")}});
  return {fromChannelsFirst(b, y, Layout::ChannelsLast)};
}

Values decodeDepthToSpace(OpReader &op, OnnxBuilder &b) {
  BlockOrder order = op.text("mode") == "CRD" ? BlockOrder::ChannelMajor : BlockOrder::BlockMajor;
  return {depthToSpace(b, {op.operand("x", 4), Layout::ChannelsLast}, op.positive("block_size"),
                       order)};
}

Values decodeSpaceToDepth(OpReader &op, OnnxBuilder &b) {
  return {spaceToDepth(b, {op.operand("x", 4), Layout::ChannelsLast}, op.positive("block_size"),
                       BlockOrder::BlockMajor)};
}

/// The block and the margins are operands, or else attributes.
static std::pair<Ints, Value *> readBlocks(OpReader &op, OnnxBuilder &b, StringRef margins) {
  Ints block = op.integers(op.node().op().name.ends_with("ND") ? "block_shape" : "block_size");
  op.ignore({margins});
  if (!op.has(margins))
    return {block, pairsAttribute(op, b, margins)};
  return {b.requireInts(op.indices("block"), "the block shape"), op.indices(margins)};
}

Values decodeSpaceToBatch(OpReader &op, OnnxBuilder &b) {
  auto [block, paddings] = readBlocks(op, b, "paddings");
  return {spaceToBatch(b, op.operand("x"), block, paddings)};
}

Values decodeBatchToSpace(OpReader &op, OnnxBuilder &b) {
  auto [block, crops] = readBlocks(op, b, "crops");
  return {batchToSpace(b, op.operand("x"), block, crops)};
}

} // namespace mg::mslite
