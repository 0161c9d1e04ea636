#include "modelgraph/IR/Specs/Resize.h"

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Arithmetic.h"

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

/// Whether the kernel just repeats each cell. It multiplies by a reciprocal, which must not be
/// short.
static bool repeatsCells(Dim from, Dim to) {
  int64_t factor = floorDiv(to, from).valueOr(0);
  return factor > 0 && provablyEqual(from * factor, to) &&
         double(1 / float(factor)) * double(factor) >= 1;
}

/// The cell that the kernel reads for each of \p to cells, by its own single-precision steps.
static Value *nearestCells(OpReader &op, OnnxBuilder &b, Value *from, Value *to) {
  bool alignsCorners = op.flag("align_corners");
  Value *one = b.integer(1);
  Value *last = b.sub(from, one);
  auto real = [&](Value *value) { return b.cast(value, ElementType::F32); };
  Value *scale = b.div(real(from), real(to));
  if (alignsCorners)
    scale = b.op("Where", {b.op("Greater", {to, one}),
                           b.div(real(last), real(b.op("Max", {b.sub(to, one), one}))), scale});
  Value *cells = real(b.op("Range", {b.integer(0), b.reshape(to, Ints()), one}));
  Value *places = b.mul(affine(b, cells, 1, op.flag("half_pixel_centers") ? 0.5 : 0), scale);
  places = alignsCorners ? roundHalfAway(b, places) : places;
  return b.op("Min", {b.cast(places, ElementType::I64), last});
}

Values decodeResizeNearestNeighbor(OpReader &op, OnnxBuilder &b) {
  Image image = imageOf(op, "input");
  Value *sizes = op.indices("size");
  Shape target = sizes->contents().value_or(Shape(2));
  if (provablyDiffer(sizes->type().numElements(), 2) || target.size() != 2) {
    b.fail(Fault::Shape, "size is {}, but must hold a height and a width", sizes->type());
    return {};
  }
  if (target[0].valueOr(1) < 1 || target[1].valueOr(1) < 1)
    b.fail(Fault::Operand, "the size {} must be positive", ArrayRef(target));

  int64_t first = image.layout == Layout::ChannelsLast ? 1 : 2;
  Value *x = image.value;
  if (!op.flag("align_corners") && repeatsCells(x->dim(first), target[0]) &&
      repeatsCells(x->dim(first + 1), target[1])) {
    op.ignore({"half_pixel_centers"});
    return {build(b, ResizeSpec{image, sizes})};
  }
  // Resize divides where the kernel multiplies, and so picks another cell at some boundaries.
  sizes = b.reshape(sizes, {2});
  for (int64_t index : {0, 1}) {
    int64_t axis = first + index;
    Value *cells = nearestCells(op, b, b.extent(x, axis), b.slice(sizes, 0, index, index + 1));
    x = b.op("Gather", {x, cells}, {{"axis", axis}});
  }
  return {x};
}

} // namespace mg::circle
