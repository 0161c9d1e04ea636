#include "Common.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Normalization.h"

#include <cmath>

namespace mg::mslite {

static BatchNormSpec readBatchNorm(OpReader &op) {
  BatchNormSpec norm{{op.operand("x"), Layout::ChannelsLast}};
  norm.mean = op.operand("mean");
  norm.variance = op.operand("variance");
  norm.epsilon = op.number("epsilon");
  return norm;
}

Values decodeBatchNorm(OpReader &op, OnnxBuilder &b) { return {build(b, readBatchNorm(op))}; }

Values decodeFusedBatchNorm(OpReader &op, OnnxBuilder &b) {
  BatchNormSpec norm = readBatchNorm(op);
  norm.scale = op.operand("scale");
  norm.offset = op.operand("offset");
  // Outside training, the other results repeat the parameters.
  return {build(b, norm), norm.scale, norm.offset, norm.mean, norm.variance};
}

Values decodeGroupNorm(OpReader &op, OnnxBuilder &b) {
  return {build(b, GroupNormSpec{{op.operand("x"), Layout::ChannelsFirst},
                                 op.positive("num_groups"),
                                 op.optionalOperand("scale"),
                                 op.optionalOperand("offset"),
                                 op.number("epsilon")})};
}

/// This kernel alone goes by the tag of its input, which a Transpose changes. Files store tags
/// carelessly, so the number of parameters decides where it can.
static Layout instanceLayout(const Value &native, const Value *x, Dim channels) {
  if (x->rank() != 4 || provablyDiffer(x->dim(3), channels))
    return Layout::ChannelsFirst;
  if (provablyDiffer(x->dim(1), channels))
    return Layout::ChannelsLast;
  const Node *source = native.definingNode();
  if (isPrimitive(source, "Transpose") && source->operand(1)) {
    std::optional<Ints> permutation = source->operand(1)->constantInts();
    if (permutation == permutationToChannelsFirst(4))
      return Layout::ChannelsFirst;
    if (permutation == permutationToChannelsLast(4))
      return Layout::ChannelsLast;
  }
  return native.meta.get("format").text() == "NCHW" ? Layout::ChannelsFirst : Layout::ChannelsLast;
}

Values decodeInstanceNorm(OpReader &op, OnnxBuilder &b) {
  GroupNormSpec norm{{op.operand("x")},
                     std::nullopt,
                     op.operand("scale"),
                     op.operand("offset"),
                     op.number("epsilon")};
  if (b.failed())
    return {};
  Dim channels = norm.scale->type().numElements();
  norm.input.layout =
      instanceLayout(*op.native("x"), norm.input.value, channels.is(1) ? Dim() : channels);
  return {build(b, norm)};
}

Values decodeLayerNorm(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  int64_t rank = b.rankOf(x);
  int64_t axis = b.normalizeAxis(op.integer("begin_norm_axis"), rank);
  int64_t parameterAxis = b.normalizeAxis(op.integer("begin_params_axis"), rank);
  auto parameter = [&](StringRef name) {
    Value *value = op.optionalOperand(name);
    if (!value || value->rank() == rank - parameterAxis)
      return value;
    return b.reshape(value, b.extents(x, parameterAxis, rank));
  };
  Value *y = build(
      b, LayerNormSpec{x, axis, parameter("scale"), parameter("offset"), op.number("epsilon")});
  if (op.numResults() == 1)
    return {y};
  Ints axes = axisRange(axis, rank);
  Value *mean = b.reduce("ReduceMean", x, axes, true);
  return {y, b.squeeze(mean, axes), b.reduce("ReduceMean", square(b, b.sub(x, mean)), axes, false)};
}

Values decodeL2Normalize(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Ints axes = op.integers("axis");
  if (axes.empty())
    axes = axisRange(0, b.rankOf(x));
  // Epsilon bounds the sum of squares, and the runtime lets it be no less than this.
  double leastNorm = std::sqrt(std::max(op.number("epsilon"), 1e-6));
  return {activate(b, normalizeL2(b, x, axes, leastNorm), fusedActivation(op))};
}

Values decodeLpNormalization(OpReader &op, OnnxBuilder &b) {
  int64_t order = op.positive("p");
  if (order > 2)
    b.inexpressible("ONNX normalises only with p = 1 or 2, not {}", order);
  return {b.op("LpNormalization", {op.operand("x")}, {{"axis", op.integer("axis")}, {"p", order}})};
}

Values decodeLrn(OpReader &op, OnnxBuilder &b) {
  if (op.text("norm_region") == "WITHIN_CHANNEL")
    b.inexpressible("the runtime normalises only across channels");
  return {build(b, LocalResponseNormSpec{{op.operand("x", 4), Layout::ChannelsLast},
                                         (Dim(op.integer("depth_radius")) * 2 + 1).valueOr(0),
                                         op.number("alpha"),
                                         op.number("beta"),
                                         op.number("bias")})};
}

Values decodeSoftmax(OpReader &op, OnnxBuilder &b) {
  return {b.op("Softmax", {op.operand("x")}, {{"axis", op.integers("axis", 1).front()}})};
}

} // namespace mg::mslite
