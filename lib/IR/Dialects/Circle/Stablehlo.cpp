// StableHLO's element-wise and shape operators, and its products.

#include "Circle/Stablehlo.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Convolution.h"
#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Slicing.h"

#include "llvm/ADT/Sequence.h"

using namespace mg;
using namespace mg::circle;

Ints circle::remainingAxes(OnnxBuilder &b, int64_t rank, ArrayRef<ArrayRef<int64_t>> lists) {
  llvm::SmallBitVector isListed(std::max<int64_t>(rank, 0));
  for (ArrayRef<int64_t> axes : lists) {
    for (int64_t axis : axes) {
      if (axis < 0 || axis >= rank || isListed.test(axis))
        b.fail(Fault::Attribute, "axis {} is repeated or out of range for rank {}", axis, rank);
      else
        isListed.set(axis);
    }
  }
  isListed.flip();
  return Ints(isListed.set_bits());
}

Ints circle::integersOr(OpReader &op, StringRef name, size_t count, int64_t neutral) {
  return op.integers(name).empty() ? Ints(count, neutral) : op.integers(name, count);
}

Value *circle::spreadAndPad(OnnxBuilder &b, Value *input, ArrayRef<int64_t> dilations,
                            ArrayRef<int64_t> padding, Value *fill) {
  input = dilate(b, input, b.ints(dilations), fill);
  // ONNX Runtime cuts before it pads, so a cut that reaches into the padding comes second.
  for (bool cuts : {false, true}) {
    Ints pairs(padding);
    std::ranges::replace_if(pairs, [&](int64_t amount) { return (amount < 0) != cuts; }, 0);
    if (llvm::any_of(pairs, std::identity()))
      input = build(b, PadSpec{.input = input, .pairs = constantPairs(b, pairs), .fill = fill});
  }
  return input;
}

/// Some operators have their shape only as the type of their result.
static Ints resultShape(OpReader &op, OnnxBuilder &b) {
  Type type = op.declaredResult();
  std::optional<Ints> extents = toInts(type.dims());
  if (!extents || type.isUnknown())
    b.fail(Fault::Unsupported, "its result {} has no static shape", type);
  return extents.value_or(Ints());
}

static Values decodeLogical(OpReader &op, OnnxBuilder &b, StringRef onBools, StringRef onBits) {
  Value *left = op.stored("lhs");
  return {b.op(left->element() == ElementType::Bool ? onBools : onBits, {left, op.stored("rhs")})};
}

/// Each start index is a scalar operand of its own.
static Value *startsOf(OpReader &op, OnnxBuilder &b) {
  Values starts = {b.ints({})};
  for (Value *start : op.variadicOperand("start_indices"))
    starts.push_back(b.cast(b.reshape(start, {-1}), ElementType::I64));
  return b.concat(ArrayRef(starts).drop_front(starts.size() > 1), 0);
}

/// The extents of some axes of \p value, as a vector.
static Value *extentsAt(OnnxBuilder &b, Value *value, ArrayRef<int64_t> axes) {
  return b.op("Gather", {b.shapeOf(value), b.ints(axes)});
}

/// Transposes and reshapes \p value to [batch..., rows, columns].
static Value *toMatrices(OnnxBuilder &b, Value *value, ArrayRef<int64_t> batch,
                         ArrayRef<int64_t> rows, ArrayRef<int64_t> columns) {
  Values shape = {extentsAt(b, value, batch)};
  Ints order(batch);
  for (ArrayRef<int64_t> axes : {rows, columns}) {
    llvm::append_range(order, axes);
    Value *size = b.ints(1);
    for (int64_t axis : axes)
      size = b.mul(size, b.extent(value, axis));
    shape.push_back(size);
  }
  return b.reshape(b.transpose(value, order), b.concat(shape, 0));
}

/// The axes of an image or a filter, in ONNX's order.
static Ints axisOrder(OpReader &op, OnnxBuilder &b, int64_t rank, StringRef first, StringRef second,
                      StringRef spatial) {
  Ints order = {op.integer(first), op.integer(second)};
  llvm::append_range(order, op.integers(spatial, rank - 2));
  remainingAxes(b, rank, {order});
  return order;
}

namespace mg::circle {

Values decodeStablehloAnd(OpReader &op, OnnxBuilder &b) {
  return decodeLogical(op, b, "And", "BitwiseAnd");
}

Values decodeStablehloOr(OpReader &op, OnnxBuilder &b) {
  return decodeLogical(op, b, "Or", "BitwiseOr");
}

Values decodeStablehloRemainder(OpReader &op, OnnxBuilder &b) {
  return {truncatedRemainder(b, op.operand("lhs"), op.operand("rhs"))};
}

Values decodeStablehloRsqrt(OpReader &op, OnnxBuilder &b) {
  return {reciprocalSqrt(b, op.operand("operand"))};
}

Values decodeStablehloCbrt(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("operand");
  Value *root = b.op("Pow", {b.op("Abs", {input}), b.like(input, 1.0 / 3)});
  return {b.mul(b.op("Sign", {input}), root)};
}

/// A shift by the width or more, or by a negative amount, gives 0.
Values decodeStablehloShiftLeft(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("lhs");
  Value *amount = b.cast(op.stored("rhs"), ElementType::U64);
  Value *place = b.op("BitwiseAnd", {amount, b.like(amount, 63)});
  Value *shifted =
      b.op("BitShift", {b.cast(input, ElementType::U64), place}, {{"direction", "LEFT"}});
  Value *fits = b.op("Equal", {b.cast(place, ElementType::I64), b.cast(amount, ElementType::I64)});
  return {b.cast(b.op("Where", {fits, b.cast(shifted, ElementType::I64), b.integer(0)}),
                 input->element())};
}

Values decodeStablehloClamp(OpReader &op, OnnxBuilder &b) {
  Value *raised = b.op("Max", {op.operand("operand"), op.operand("min")});
  return {b.op("Min", {raised, op.operand("max")})};
}

Values decodeStablehloCompare(OpReader &op, OnnxBuilder &b) {
  if (op.text("compare_type").ends_with("TOTAL_ORDER"))
    b.inexpressible("ONNX has no total order of floats");
  Value *left = op.operand("lhs");
  Value *right = op.operand("rhs");
  auto name = op.choice<StringRef>("comparison_direction",
                                   {{"STABLEHLO_COMPARISON_DIRECTION_EQ", "Equal"},
                                    {"STABLEHLO_COMPARISON_DIRECTION_NE", ""},
                                    {"STABLEHLO_COMPARISON_DIRECTION_GE", "GreaterOrEqual"},
                                    {"STABLEHLO_COMPARISON_DIRECTION_GT", "Greater"},
                                    {"STABLEHLO_COMPARISON_DIRECTION_LE", "LessOrEqual"},
                                    {"STABLEHLO_COMPARISON_DIRECTION_LT", "Less"}});
  return {name.empty() ? notEqual(b, left, right) : b.op(name, {left, right})};
}

Values decodeStablehloConvert(OpReader &op, OnnxBuilder & /*b*/) {
  return {op.castToResult(op.operand("operand"))};
}

Values decodeStablehloReshape(OpReader &op, OnnxBuilder &b) {
  return {b.reshape(op.operand("operand"), resultShape(op, b))};
}

Values decodeStablehloTranspose(OpReader &op, OnnxBuilder &b) {
  return {b.transpose(op.operand("operand"), op.integers("permutation"))};
}

Values decodeStablehloConcatenate(OpReader &op, OnnxBuilder &b) {
  return {b.concat(op.variadicOperand("inputs"), op.integer("dimension"))};
}

Values decodeStablehloBroadcastInDim(OpReader &op, OnnxBuilder &b) {
  Ints shape = resultShape(op, b);
  Value *input = op.operand("operand");
  Ints places = op.integers("broadcast_dimensions", b.rankOf(input));
  Ints added = remainingAxes(b, int64_t(shape.size()), {places});
  input = b.unsqueeze(input, axisRange(int64_t(places.size()), int64_t(shape.size())));
  places.append(added);
  return {b.op("Expand", {transposeBack(b, input, places), b.ints(shape)})};
}

Values decodeStablehloIota(OpReader &op, OnnxBuilder &b) {
  Ints shape = resultShape(op, b);
  auto rank = int64_t(shape.size());
  int64_t axis = b.normalizeAxis(op.integer("iota_dimension"), rank);
  if (b.failed())
    return {};
  Value *counts = op.castToResult(countUpTo(b, b.integer(shape[axis])));
  return {b.op("Expand", {alongAxis(b, counts, axis, rank), b.ints(shape)})};
}

Values decodeStablehloSlice(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("operand");
  int64_t rank = b.rankOf(input);
  Ints starts = op.integers("start_indices", rank);
  Ints limits = op.integers("limit_indices", rank);
  Ints strides = integersOr(op, "strides", rank, 1);
  for (auto [axis, start, limit, stride] : llvm::enumerate(starts, limits, strides))
    if (start < 0 || start > limit || limit > input->dim(int64_t(axis)).valueOr(INT64_MAX) ||
        stride < 1)
      b.fail(Fault::Attribute, "the range {}:{}:{} does not fit axis {} of {}", start, limit,
             stride, axis, input->type());
  if (rank == 0)
    return {input};
  return {b.op("Slice", {input, b.ints(starts), b.ints(limits), b.ints(axisRange(0, rank)),
                         b.ints(strides)})};
}

Values decodeStablehloDynamicSlice(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("operand");
  Ints sizes = op.integers("slice_sizes", b.rankOf(input));
  for (auto [size, extent] : llvm::zip(sizes, input->dims()))
    if (size < 0 || size > extent.valueOr(INT64_MAX))
      b.fail(Fault::Attribute, "a slice of shape {} does not fit in {}", sizes, input->type());
  if (sizes.empty())
    return {input};
  Value *starts = clampCorner(b, input, startsOf(op, b), b.ints(sizes));
  return {
      assumeShape(b, b.op("Slice", {input, starts, b.add(starts, b.ints(sizes))}), toShape(sizes))};
}

Values decodeStablehloDynamicUpdateSlice(OpReader &op, OnnxBuilder &b) {
  return {updateBlock(b, op.operand("operand"), op.operand("update"), startsOf(op, b))};
}

Values decodeStablehloPad(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("operand");
  int64_t rank = b.rankOf(input);
  Ints dilations;
  Ints padding;
  for (auto [low, high, interior] : llvm::zip(integersOr(op, "edge_padding_low", rank, 0),
                                              integersOr(op, "edge_padding_high", rank, 0),
                                              integersOr(op, "interior_padding", rank, 0))) {
    dilations.push_back((Dim(interior) + 1).valueOr(0));
    padding.append({low, high});
  }
  Value *fill = oneScalar(b, op.operand("padding_value"), "the padding value");
  return {spreadAndPad(b, input, dilations, padding, fill)};
}

Values decodeStablehloDotGeneral(OpReader &op, OnnxBuilder &b) {
  Value *left = op.castToResult(op.operand("lhs"));
  Value *right = op.castToResult(op.operand("rhs"));
  Ints leftBatch = op.integers("lhs_batching_dimensions");
  Ints leftInner = op.integers("lhs_contracting_dimensions");
  Ints rightBatch = op.integers("rhs_batching_dimensions", leftBatch.size());
  Ints rightInner = op.integers("rhs_contracting_dimensions", leftInner.size());
  Ints rows = remainingAxes(b, b.rankOf(left), {leftBatch, leftInner});
  Ints columns = remainingAxes(b, b.rankOf(right), {rightBatch, rightInner});
  for (auto [first, second] : llvm::zip(llvm::concat<int64_t>(leftBatch, leftInner),
                                        llvm::concat<int64_t>(rightBatch, rightInner)))
    if (provablyDiffer(left->dim(first), right->dim(second)))
      b.fail(Fault::Shape, "axis {} of {} does not match axis {} of {}", first, left->type(),
             second, right->type());
  if (b.failed())
    return {};
  Value *product = b.op("MatMul", {toMatrices(b, left, leftBatch, rows, leftInner),
                                   toMatrices(b, right, rightBatch, rightInner, columns)});
  Values shape = {extentsAt(b, left, leftBatch), extentsAt(b, left, rows),
                  extentsAt(b, right, columns)};
  return {b.reshape(product, b.concat(shape, 0))};
}

Values decodeStablehloConvolution(OpReader &op, OnnxBuilder &b) {
  Value *input = op.castToResult(op.operand("lhs"));
  int64_t rank = b.rankOf(input);
  if (rank < 3) {
    b.fail(Fault::Unsupported, "ONNX has no convolution without spatial axes");
    return {};
  }
  Value *filter = op.castToResult(op.operand("rhs", rank));
  input = b.transpose(input, axisOrder(op, b, rank, "input_batch_dimension",
                                       "input_feature_dimension", "input_spatial_dimensions"));
  filter =
      b.transpose(filter, axisOrder(op, b, rank, "kernel_output_feature_dimension",
                                    "kernel_input_feature_dimension", "kernel_spatial_dimensions"));
  Ints places = axisOrder(op, b, rank, "output_batch_dimension", "output_feature_dimension",
                          "output_spatial_dimensions");
  size_t spatial = rank - 2;
  Attribute reversal = op.attribute("window_reversal");
  for (int64_t axis : llvm::seq<int64_t>(spatial))
    if ((size_t(axis) < reversal.ints().size() && reversal.ints()[axis] != 0) ||
        (size_t(axis) < reversal.list().size() && reversal.list()[axis].integer() != 0))
      filter = reverse(b, filter, axis + 2);

  ConvSpec conv;
  conv.groups = std::max<int64_t>(op.integer("feature_group_count"), 1);
  if (int64_t groups = op.integer("batch_group_count"); groups > 1) {
    // Each part of the batch meets its own filters, as a group of channels would.
    if (provablyDiffer(floorMod(input->dim(0), groups), 0) || *conv.groups > 1 || groups > 4096)
      b.fail(Fault::Attribute, "{} does not split into {} batch groups", input->type(), groups);
    if (b.failed())
      return {};
    input = b.concat(splitEvenly(b, input, 0, groups), 1);
    conv.groups = groups;
  }
  conv.window.strides = integersOr(op, "window_strides", spatial, 1);
  conv.window.dilations = integersOr(op, "rhs_dilation", spatial, 1);
  Ints dilations = {1, 1};
  llvm::append_range(dilations, integersOr(op, "lhs_dilation", spatial, 1));
  Ints cuts(4, 0);
  for (auto [index, amount] : llvm::enumerate(integersOr(op, "padding", 2 * spatial, 0))) {
    (index % 2 == 0 ? conv.window.padsBegin : conv.window.padsEnd)
        .push_back(std::max<int64_t>(amount, 0));
    cuts.push_back(std::min<int64_t>(amount, 0));
  }
  conv.input = {spreadAndPad(b, input, dilations, cuts, nullptr)};
  conv.filter = {filter};
  return {transposeBack(b, build(b, conv), places)};
}

} // namespace mg::circle
