#include "modelgraph/IR/Specs/NearestCells.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Resize.h"

using namespace mg;

static int64_t axisOf(const NearestCellsSpec &resize, int64_t index) {
  return (resize.input.layout == Layout::ChannelsLast ? 1 : 2) + index;
}

/// Whether the kernel just repeats each cell of an axis. The reciprocal must not be rounded down so
/// far that a product falls short of its whole number.
static bool repeatsCells(const NearestCellsSpec &resize, int64_t index, Dim to) {
  Dim from = resize.input.value->dim(axisOf(resize, index));
  int64_t factor = floorDiv(to, from).valueOr(0);
  return !resize.alignsCorners && factor > 0 && provablyEqual(from * factor, to) &&
         (resize.factors.empty() || resize.factors[index] == double(factor)) &&
         double(1 / float(factor)) * double(factor) >= 1;
}

/// The cell that the kernel reads for each new one of an axis.
static Value *pickCells(OnnxBuilder &b, const NearestCellsSpec &resize, int64_t index, Value *to) {
  auto real = [&](Value *value) { return b.cast(value, ElementType::F32); };
  Value *from = b.extent(resize.input.value, axisOf(resize, index));
  Value *one = b.integer(1);
  Value *last = b.sub(from, one);
  Value *step = resize.factors.empty() ? b.div(real(from), real(to))
                                       : b.scalar(ElementType::F32, 1 / resize.factors[index]);
  if (resize.alignsCorners)
    step = b.op("Where", {b.op("Greater", {to, one}),
                          b.div(real(last), real(b.op("Max", {b.sub(to, one), one}))), step});
  Value *places = b.mul(affine(b, real(countUpTo(b, to)), 1, resize.usesCentres ? 0.5 : 0), step);
  places = resize.alignsCorners ? roundHalfAway(b, places) : places;
  return b.op("Min", {b.cast(places, ElementType::I64), last});
}

Value *mg::build(OnnxBuilder &b, const NearestCellsSpec &resize) {
  Shape target = resize.sizes->contents().value_or(Shape(2));
  if (provablyDiffer(resize.sizes->type().numElements(), 2) || target.size() != 2) {
    b.fail(Fault::Shape, "size is {}, but must hold a height and a width", resize.sizes->type());
    return b.placeholder();
  }
  if (target[0].valueOr(1) < 1 || target[1].valueOr(1) < 1)
    b.fail(Fault::Operand, "the size {} must be positive", ArrayRef(target));
  if (repeatsCells(resize, 0, target[0]) && repeatsCells(resize, 1, target[1]))
    return build(b, ResizeSpec{resize.input, resize.sizes});

  Value *sizes = b.reshape(resize.sizes, {2});
  Value *x = resize.input.value;
  for (int64_t index : {0, 1}) {
    Value *cells = pickCells(b, resize, index, b.slice(sizes, 0, index, index + 1));
    x = b.op("Gather", {x, cells}, {{"axis", axisOf(resize, index)}});
  }
  return x;
}
