#include "modelgraph/IR/Specs/Resize.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/NearestCells.h"

namespace mg::circle {

using Coordinates = ResizeSpec::Coordinates;

Values decodeResizeBilinear(OpReader &op, OnnxBuilder &b) {
  ResizeSpec resize{imageOf(op, "input"), op.indices("size")};
  resize.method = ResizeSpec::Method::Linear;
  bool alignsCorners = op.flag("align_corners");
  bool usesHalfPixels = op.flag("half_pixel_centers");
  if (alignsCorners && usesHalfPixels)
    b.fail(Fault::Attribute, "align_corners and half_pixel_centers are both set");
  resize.coordinates = alignsCorners    ? Coordinates::AlignCorners
                       : usesHalfPixels ? Coordinates::HalfPixel
                                        : Coordinates::Asymmetric;
  ElementType element = resize.input.value->element();
  if (!isInteger(element))
    return {build(b, resize)};
  resize.input.value = b.cast(resize.input.value, ElementType::F32);
  return {b.cast(roundHalfAway(b, build(b, resize)), element)};
}

Values decodeResizeNearestNeighbor(OpReader &op, OnnxBuilder &b) {
  return {build(b, NearestCellsSpec{.input = imageOf(op, "input"),
                                    .sizes = op.indices("size"),
                                    .alignsCorners = op.flag("align_corners"),
                                    .usesCentres = op.flag("half_pixel_centers")})};
}

} // namespace mg::circle
