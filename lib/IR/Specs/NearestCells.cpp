#include "modelgraph/IR/Specs/NearestCells.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Placement.h"

using namespace mg;

Value *mg::build(OnnxBuilder &b, const NearestCellsSpec &resize) {
  auto real = [&](Value *value) { return b.cast(value, ElementType::F32); };
  Value *from = b.extent(resize.input, resize.axis);
  Value *to = resize.size;
  Value *one = b.integer(1);
  Value *last = b.sub(from, one);
  Value *step =
      resize.step ? b.scalar(ElementType::F32, *resize.step) : b.div(real(from), real(to));
  if (resize.alignsCorners)
    step = b.op("Where", {b.op("Greater", {to, one}),
                          b.div(real(last), real(b.op("Max", {b.sub(to, one), one}))), step});
  Value *places = b.mul(affine(b, real(countUpTo(b, to)), 1, resize.usesCentres ? 0.5 : 0), step);
  places = resize.alignsCorners ? roundHalfAway(b, places) : places;
  Value *cells = b.op("Min", {b.cast(places, ElementType::I64), last});
  return b.op("Gather", {resize.input, cells}, {{"axis", resize.axis}});
}
