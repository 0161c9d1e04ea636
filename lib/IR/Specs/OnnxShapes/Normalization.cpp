// Normalisations, which keep their input's shape and may give statistics beside it.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

static void inferAlongAxis(ShapeContext &c) {
  // Before version 13 the axis is where Softmax flattens its input, and 1 is the default even for
  // a vector.
  if (c.in(0).hasRank() && (c.hasAttribute("axis") || c.version() >= 13))
    c.axis(c.integer("axis", -1), c.in(0).rank());
  inferSameShape(c);
}

static void inferLpNormalization(ShapeContext &c) {
  if (int64_t order = c.integer("p", 2); order != 1 && order != 2)
    c.fail(Fault::Attribute, "p is {}, but must be 1 or 2", order);
  inferAlongAxis(c);
}

static void expectPerChannel(ShapeContext &c, ArrayRef<StringRef> roles, Dim channels) {
  for (auto [index, role] : llvm::enumerate(roles)) {
    Dim length = c.in(index + 1).dim(0);
    if (c.expectRank(index + 1, role, 1) && provablyDiffer(length, channels))
      c.fail(Fault::Shape, "{} has {} elements, but input has {} channels", role, length, channels);
    channels = bestOf(channels, length);
  }
}

static void inferBatchNormalization(ShapeContext &c) {
  c.expectMinRank(0, "input", 1);
  if (c.version() >= 14 && c.integer("training_mode") == 0 && c.numResults() > 1)
    c.fail(Fault::Arity, "there are {} results, but outside training mode there is only one",
           c.numResults());
  if (c.integer("spatial", 1) != 0)
    expectPerChannel(c, {"scale", "bias", "mean", "variance"},
                     c.in(0).rank() == 1 ? 1 : c.in(0).dim(1));
  inferSameShape(c);
  for (size_t result = 1; result < c.numResults(); ++result)
    c.setShapeOf(c.in(3), result);
}

static void inferInstanceNormalization(ShapeContext &c) {
  c.expectMinRank(0, "input", 2);
  expectPerChannel(c, {"scale", "bias"}, c.in(0).dim(1));
  inferSameShape(c);
}

static void inferGroupNormalization(ShapeContext &c) {
  c.expectMinRank(0, "input", 2);
  c.divide(c.in(0).dim(1), c.positive("num_groups"),
           "input has {} channels, which {} groups do not divide");
  if (c.version() >= 21)
    expectPerChannel(c, {"scale", "bias"}, c.in(0).dim(1));
  inferSameShape(c);
}

static void inferLayerNormalization(ShapeContext &c) {
  Type input = c.in(0);
  inferSameShape(c);
  for (size_t result = 1; result < c.numResults(); ++result)
    c.setElementFrom("stash_type", ElementType::F32, result);
  if (!input.hasRank())
    return;
  size_t axis = c.axis(c.integer("axis", -1), input.rank());
  // ONNX Runtime has long taken any shape with the right number of elements.
  Dim count = product(input.dims().drop_front(axis));
  for (auto [operand, role] : {std::pair(1, "scale"), {2, "bias"}})
    if (c.in(operand).rank() > input.rank() || !provablyEqual(c.in(operand).numElements(), count))
      c.expectBroadcastsTo(operand, role, input.dims());
  if (c.numResults() == 1)
    return;
  Shape statistics(input.dims().take_front(axis));
  statistics.resize(input.rank(), 1);
  c.setShape(statistics, 1);
  c.setShape(statistics, 2);
}

static void inferSkipLayerNormalization(ShapeContext &c) {
  Type input = c.in(0);
  inferSameShape(c);
  c.setShapeOf(input, 3);
  if (!c.expectRank(0, "input", 2, 3))
    return;
  c.same(c.in(1).dim(-1), input.dim(-1), "the skip tensor has a width of {}, but input has {}");
  for (size_t operand = 2; operand < c.numOperands(); ++operand)
    c.expectShape(operand, operand == 2 ? "scale" : "bias", input.dim(-1));
  Shape statistics(input.dims());
  statistics.back() = 1;
  c.setShape(statistics, 1);
  c.setShape(statistics, 2);
}

static void inferEmbedLayerNormalization(ShapeContext &c) {
  Type ids = c.in(0);
  c.expectRank(0, "the tensor of ids", 2);
  c.expectRank(2, "the word embedding", 2);
  c.setShape({ids.dim(0), ids.dim(1), c.in(2).dim(1)});
  c.setShape(ids.dim(0), 1);
  c.setShapeOf(c.out(), 2);
}

static void inferGroupNorm(ShapeContext &c) {
  Dim channels = c.in(0).dim(c.integer("channels_last", 1) ? -1 : 1);
  expectPerChannel(c, {"scale", "bias"}, channels);
  c.divide(channels, c.positive("groups"), "input has {} channels, which {} groups do not divide");
  inferSameShape(c);
  c.setShapeOf(c.in(0), 1);
}

static void inferLrn(ShapeContext &c) {
  c.positive("size");
  c.expectMinRank(0, "input", 2);
  inferSameShape(c);
}

ArrayRef<ShapeRule> shapes::normalizationRules() {
  static constexpr ShapeRule rules[] = {
      {"Hardmax LogCumSumExp LogSoftmax Softmax", inferAlongAxis},
      {"LpNormalization", inferLpNormalization},
      {"BatchNormalization", inferBatchNormalization},
      {"InstanceNormalization", inferInstanceNormalization},
      {"GroupNormalization", inferGroupNormalization},
      {"LayerNormalization RMSNormalization SimplifiedLayerNormalization", inferLayerNormalization},
      {"LRN", inferLrn},
      {"MeanVarianceNormalization", inferSameShape},
      {"QLinearSoftmax", inferAlongAxis, microsoft},
      {"SkipLayerNormalization SkipSimplifiedLayerNormalization", inferSkipLayerNormalization,
       microsoft},
      {"EmbedLayerNormalization QEmbedLayerNormalization", inferEmbedLayerNormalization, microsoft},
      {"GroupNorm SkipGroupNorm", inferGroupNorm, microsoft},
      {"BranchwiseRMSNorm GatedRMSNorm", inferSameShape, microsoft},
  };
  return rules;
}
