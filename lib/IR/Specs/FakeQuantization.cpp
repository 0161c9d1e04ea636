#include "modelgraph/IR/Specs/FakeQuantization.h"

#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Arithmetic.h"

#include <cmath>

using namespace mg;

Value *mg::build(OnnxBuilder &b, const FakeQuantSpec &fake) {
  if (fake.bits < 2 || fake.bits > 16)
    b.fail(Fault::Attribute, "the number of bits is {}, but must be from 2 to 16", fake.bits);
  if (!(fake.min < fake.max))
    b.fail(Fault::Attribute, "the range from {} to {} is empty", float(fake.min), float(fake.max));
  if (b.failed())
    return b.placeholder();

  // The kernels work in single precision, which decides the zero point where it is a tie.
  float first = fake.narrowRange ? 1 : 0;
  auto last = float((1 << fake.bits) - 1);
  float scale = (float(fake.max) - float(fake.min)) / (last - first);
  float zeroPoint = std::round(std::clamp(first - float(fake.min) / scale, first, last));
  float low = (first - zeroPoint) * scale;
  float high = (last - zeroPoint) * scale;
  Value *offset = affine(b, activate(b, fake.input, Activation::clamp(low, high)), 1, -low);
  return affine(b, b.op("Floor", {affine(b, offset, 1 / scale, 0.5)}), scale, low);
}
