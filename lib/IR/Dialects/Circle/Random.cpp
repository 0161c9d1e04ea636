// The distributions carry over, but not the streams: ONNX does not name a generator.

#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Checks.h"

using namespace mg;

/// Two zero seeds ask for a stream that differs from run to run. ONNX's seed is one float.
static AttrVector seedOf(OpReader &op) {
  auto first = uint64_t(op.integer("seed"));
  auto second = uint64_t(op.integer("seed2"));
  if (first == 0 && second == 0)
    return {};
  constexpr uint64_t exactFloats = 1 << 24;
  return {{"seed", float((first * 31 + second) % exactFloats)}};
}

static Values decodeRandom(OpReader &op, OnnxBuilder &b, StringRef name) {
  Value *shape = op.indices("shape");
  checkShape(b, shape, "shape", {Dim()});
  return {op.castToResult(b.op(name, {b.fill(ElementType::F32, 0, shape)}, seedOf(op)))};
}

namespace mg::circle {

Values decodeRandomUniform(OpReader &op, OnnxBuilder &b) {
  return decodeRandom(op, b, "RandomUniformLike");
}

Values decodeRandomNormal(OpReader &op, OnnxBuilder &b) {
  return decodeRandom(op, b, "RandomNormalLike");
}

Values decodeMultinomial(OpReader &op, OnnxBuilder &b) {
  Value *logits = op.operand("logits", 2);
  Value *count = oneElement(b, op.indices("num_samples"), "num_samples");
  AttrVector attrs = seedOf(op);
  if (int64_t known = count->constantInt().value_or(0); known > 0) {
    attrs.push_back({"sample_size", known});
    return {op.castToResult(b.op("Multinomial", {logits}, attrs))};
  }
  // The largest logit after Gumbel noise is a sample too, and that needs no constant count.
  Value *shape = b.concat({b.extent(logits, 0), count, b.extent(logits, 1)}, 0);
  Value *uniform = b.op("RandomUniformLike", {b.fill(logits->element(), 0, shape)}, attrs);
  Value *noise = b.op("Log", {b.op("Neg", {b.op("Log", {uniform})})});
  Value *noisy = b.sub(b.unsqueeze(logits, {1}), noise);
  return {op.castToResult(b.op("ArgMax", {noisy}, {{"axis", 2}, {"keepdims", 0}}))};
}

} // namespace mg::circle
