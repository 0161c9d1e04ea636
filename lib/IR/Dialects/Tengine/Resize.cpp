#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/NearestCells.h"
#include "modelgraph/IR/Specs/Resize.h"

#include <cmath>

namespace mg::tengine {

/// Nearest divides by the factor, as ONNX does, and linear by the ratio of the sizes.
static Value *resizeByFactors(OnnxBuilder &b, ResizeSpec resize, double height, double width) {
  Value *sizes = scaledSizes(b, resize.input, {height, width}, SizeRule::TruncateF32);
  if (resize.method == ResizeSpec::Method::Nearest ||
      (height == std::floor(height) && width == std::floor(width)))
    resize.scales = b.reals(ElementType::F32, {height, width});
  else
    resize.sizes = sizes;
  return build(b, resize);
}

Values decodeInterp(OpReader &op, OnnxBuilder &b) {
  ResizeSpec resize{.input = image(op)};
  StringRef type = numbered(op, b, "resize_type", {"", "nearest", "linear", "", "aligned"});
  if (type != "nearest") {
    resize.method = ResizeSpec::Method::Linear;
    resize.coordinates = type == "linear" ? ResizeSpec::Coordinates::HalfPixel
                                          : ResizeSpec::Coordinates::AlignCorners;
  }
  Ints sizes = integers(op, {"output_height", "output_width"});
  double height = op.number("height_scale");
  double width = op.number("width_scale");
  if (height != 0 && width != 0)
    return {resizeByFactors(b, resize, height, width)};
  resize.sizes = b.ints(sizes);
  return {build(b, resize)};
}

Values decodeUpsample(OpReader &op, OnnxBuilder &b) {
  return {resizeByFactors(b, {.input = image(op)}, op.number("scale"), op.number("scale"))};
}

/// The loader drops the type, and takes scale_x for the height. Unlike the other kernels, this one
/// multiplies by the reciprocal of a factor.
Values decodeResize(OpReader &op, OnnxBuilder &b) {
  op.ignore({"type"});
  Image input = image(op);
  double height = op.number("scale_x");
  double width = op.number("scale_y");
  Value *sizes = scaledSizes(b, input, {height, width}, SizeRule::TruncateF32);
  return {build(b, NearestCellsSpec{input, sizes, {height, width}})};
}

Values decodeBilinearResize(OpReader &op, OnnxBuilder &b) {
  ResizeSpec resize{.input = image(op)};
  if (op.flag("type")) {
    resize.method = ResizeSpec::Method::Linear;
    resize.coordinates = ResizeSpec::Coordinates::HalfPixel;
  }
  return {resizeByFactors(b, resize, op.number("scale_y"), op.number("scale_x"))};
}

Values decodeSpatialTransformer(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, image(op));
  Value *size = b.concat({b.extents(x, 0, 2), b.ints(op.integers("ta_shape", 2))}, 0);
  if (op.integer("transformer_type") != 0 || op.integer("sampler_type") != 1)
    b.inexpressible("the runtime has only the affine transform and the bilinear sampler");
  Value *matrices = b.reshape(op.operand("transform"), {-1, 2, 3});
  Value *grid = b.op("AffineGrid", {matrices, size}, {{"align_corners", true}});
  return {
      fromChannelsFirst(b, b.op("GridSample", {x, grid}, {{"align_corners", true}}), layoutOf(op))};
}

} // namespace mg::tengine
