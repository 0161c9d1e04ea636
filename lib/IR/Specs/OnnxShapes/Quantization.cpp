// Quantising, dequantising, and element-wise operators on quantised data.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

static void checkBlocks(ShapeContext &c, int64_t blockSize) {
  Type input = c.in(0);
  if (!c.expectMinRank(0, "input", 1))
    return;
  Shape blocks(input.dims());
  Dim &extent = blocks[c.axis(c.integer("axis", 1), input.rank())];
  extent = ceilDiv(extent, blockSize);
  c.expectShape(1, "the scale", blocks);
}

static void checkParameters(ShapeContext &c) {
  Type input = c.in(0);
  Type scale = c.in(1);
  inferSameShape(c);
  Dim numScales = scale.numElements();
  if (scale.hasRank() && !(numScales.is(1) && c.in(2).numElements().is(1)) && scale.isStatic())
    c.expectShape(2, "the zero point", scale.dims());
  if (!scale.hasRank() || numScales.valueOr(1) == 1)
    return;
  int64_t blockSize = c.integer("block_size");
  if (blockSize < 0)
    return c.fail(Fault::Attribute, "block_size is {}, but must not be negative", blockSize);
  if (blockSize > 0)
    return checkBlocks(c, blockSize);
  if (!c.expectRank(1, "a scale without a block size", 0, 1) || !input.hasRank())
    return;
  size_t axis = c.axis(c.integer("axis", 1), input.rank());
  if (provablyDiffer(numScales, input.dim(axis)))
    c.fail(Fault::Shape, "there are {} scales, but axis {} of {} has {} elements", numScales, axis,
           input.dims(), input.dim(axis));
}

static void inferQuantize(ShapeContext &c) {
  ElementType zeroPoint = c.in(2).element();
  c.setElementFrom("output_dtype", c.has(2) ? zeroPoint : ElementType::U8);
  if (zeroPoint != ElementType::Unknown && zeroPoint != c.out().element() && c.node.result())
    c.fail(Fault::Type, "output_dtype is {}, but the zero point is {}", c.out().element(),
           zeroPoint);
  checkParameters(c);
}

static void inferDequantize(ShapeContext &c) {
  ElementType implied = c.out().element();
  c.setElementFrom("output_dtype", implied == ElementType::Unknown ? c.in(1).element() : implied);
  checkParameters(c);
}

static void inferDynamicQuantize(ShapeContext &c) {
  inferSameShape(c);
  c.setShape({}, 1);
  c.setShape({}, 2);
}

static void inferQLinearBinary(ShapeContext &c) { broadcastOperands(c, {0, 3}); }
static void inferQLinearWhere(ShapeContext &c) { broadcastOperands(c, {0, 1, 4}); }
static void inferMulInteger(ShapeContext &c) { broadcastOperands(c, {0, 2}); }

ArrayRef<ShapeRule> shapes::quantizationRules() {
  static constexpr ShapeRule rules[] = {
      {"QuantizeLinear", inferQuantize},
      {"DequantizeLinear", inferDequantize},
      {"DynamicQuantizeLinear", inferDynamicQuantize},
      {"QuantizeLinear", inferQuantize, microsoft},
      {"DequantizeLinear", inferDequantize, microsoft},
      {"DequantizeWithOrder QLinearLeakyRelu QLinearSigmoid QOrderedGelu "
       "QOrderedLayerNormalization QOrderedLongformerAttention QuantizeWithOrder",
       inferSameShape, microsoft},
      {"QLinearAdd QLinearMul", inferQLinearBinary, microsoft},
      {"QLinearWhere", inferQLinearWhere, microsoft},
      {"MulInteger", inferMulInteger, microsoft},
  };
  return rules;
}
