// Quantising, dequantising, and element-wise operators on quantised data.

#include "ShapeContext.h"

#include "llvm/Support/MathExtras.h"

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
  if (numScales.is(1))
    c.expectOneElement(2, "the zero point");
  else if (scale.isStatic())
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

/// The first operand's shape with \p map applied to the extent along the packed axis.
static void repack(ShapeContext &c, function_ref<Dim(Dim)> map) {
  if (!c.expectMinRank(0, "input", 1))
    return;
  Shape dims(c.in(0).dims());
  Dim &extent = dims[c.axis(c.integer("axis", -1), dims.size())];
  extent = map(extent);
  c.setShape(dims);
}

static void inferPack(ShapeContext &c) {
  c.setElementFrom("output_type", ElementType::U8);
  Dim groupSize = 1;
  Dim groupBits = c.size("bits");
  if (!c.hasAttribute("bits")) {
    groupSize = c.size("group_size");
    Dim numCodes = product(Shape(std::min<int64_t>(groupSize.valueOr(64), 64), c.size("radix")));
    groupBits = numCodes.isStatic() ? Dim(llvm::Log2_64_Ceil(numCodes.valueOr(1))) : Dim();
  }
  repack(c, [&](Dim extent) {
    return ceilDiv(ceilDiv(extent, groupSize) * groupBits, bitWidth(c.out().element()));
  });
}

static void inferUnpack(ShapeContext &c) {
  c.expectOneElement(1, "the count");
  repack(c, [&](Dim) { return c.scalar(1); });
}

static void inferDequantizePacked(ShapeContext &c) {
  c.setElementFrom("output_dtype", ElementType::F32);
  c.expectRank(0, "the payload", 1);
  c.setShape(toShape(c.ints("shape")));
}

static void inferQuantizeBfp(ShapeContext &c) {
  c.setRank(1);
  for (size_t result : {1, 2})
    c.setShape(c.in(0).hasRank() ? Dim(c.in(0).rank()) : Dim(), result);
}

static void inferDequantizeBfp(ShapeContext &c) {
  c.setElementFrom("dtype", ElementType::F32);
  if (std::optional<Shape> dims = c.list(1, "the shape"))
    c.setShape(*dims);
}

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
      {"Pack", inferPack},
      {"Unpack", inferUnpack},
      {"DequantizePacked", inferDequantizePacked},
      {"QuantizeBFP", inferQuantizeBfp, microsoft},
      {"DequantizeBFP", inferDequantizeBfp, microsoft},
  };
  return rules;
}
