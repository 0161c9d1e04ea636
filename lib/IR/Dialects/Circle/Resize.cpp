#include "modelgraph/IR/Specs/Resize.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Arithmetic.h"

namespace mg::circle {

using Coordinates = ResizeSpec::Coordinates;

/// \p both is what it is to set the two flags at once.
static ResizeSpec readResize(OpReader &op, OnnxBuilder &b, Fault both) {
  ResizeSpec resize;
  resize.input = imageOf(op, "input");
  resize.sizes = op.indices("size");
  bool alignsCorners = op.flag("align_corners");
  bool usesHalfPixels = op.flag("half_pixel_centers");
  if (alignsCorners && usesHalfPixels)
    b.fail(both, "align_corners and half_pixel_centers are both set");
  resize.coordinates = alignsCorners    ? Coordinates::AlignCorners
                       : usesHalfPixels ? Coordinates::HalfPixel
                                        : Coordinates::Asymmetric;
  return resize;
}

Values decodeResizeBilinear(OpReader &op, OnnxBuilder &b) {
  ResizeSpec resize = readResize(op, b, Fault::Attribute);
  resize.method = ResizeSpec::Method::Linear;
  ElementType element = resize.input.value->element();
  if (!isInteger(element))
    return {build(b, resize)};
  resize.input.value = b.cast(resize.input.value, ElementType::F32);
  return {b.cast(roundHalfAway(b, build(b, resize)), element)};
}

Values decodeResizeNearestNeighbor(OpReader &op, OnnxBuilder &b) {
  ResizeSpec resize = readResize(op, b, Fault::Unsupported);
  if (resize.coordinates != Coordinates::Asymmetric)
    resize.rounding = ResizeSpec::Rounding::HalfUp;
  return {build(b, resize)};
}

} // namespace mg::circle
