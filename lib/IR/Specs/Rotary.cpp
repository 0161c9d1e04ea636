#include "modelgraph/IR/Specs/Rotary.h"

#include "modelgraph/IR/Specs/Slicing.h"

using namespace mg;

Value *mg::rotateNeighbours(OnnxBuilder &b, Value *input, Value *cosines, Value *sines) {
  Value *real = b.slice(input, -1, 0, INT64_MAX, 2);
  Value *imaginary = b.slice(input, -1, 1, INT64_MAX, 2);
  Values parts = {b.sub(b.mul(real, cosines), b.mul(imaginary, sines)),
                  b.add(b.mul(real, sines), b.mul(imaginary, cosines))};
  return b.reshape(stack(b, parts, -1), b.shapeOf(input));
}

Value *mg::rotateHalves(OnnxBuilder &b, Value *input, Value *cosines, Value *sines) {
  Values halves = splitEvenly(b, input, -1, 2);
  Value *straight = b.mul(input, cosines);
  Value *turned = b.concat({b.op("Neg", {halves[1]}), halves[0]}, -1);
  return b.add(straight, b.mul(turned, sines));
}
