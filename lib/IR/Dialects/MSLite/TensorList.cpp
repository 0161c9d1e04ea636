// Tensor lists, as ONNX sequences.

#include "Common.h"

#include "modelgraph/IR/Specs/ControlFlow.h"

namespace mg::mslite {

static Value *toList(OnnxBuilder &b, Value *rows) {
  return b.op("SplitToSequence", {rows}, {{"keepdims", false}});
}

Values decodeListFromTensor(OpReader &op, OnnxBuilder &b) { return {toList(b, op.operand("x"))}; }

/// Items that are never set hold zeros. An extent that is not yet known is -1, and becomes 1.
Values decodeListReserve(OpReader &op, OnnxBuilder &b) {
  ElementType element = elementOfTypeId(b, op.integer("element_dtype"));
  if (b.failed())
    return {};
  Value *count = b.op("Max", {intVector(op, b, "count"), b.ints(0)});
  Value *itemShape = intVector(op, b, "item_shape");
  Value *rows = b.fill(element, 0, b.concat({count, b.op("Abs", {itemShape})}, 0));
  Value *list = toList(b, rows);
  if (itemShape->dim(0).valueOr(1) > 0 && op.stored("item_shape")->rank() != 0)
    return {list};
  // The rank of the items is unknown too. ONNX gives the result of a Loop the item shape that the
  // list started with, unless that has held an item of another rank.
  return {b.op("SequenceErase", {b.op("SequenceInsert", {list, rows})})};
}

Values decodeListGetItem(OpReader &op, OnnxBuilder &b) {
  return {b.op("SequenceAt", {op.stored("list"), oneScalar(b, op.indices("index"), "index")})};
}

/// Setting the item just past the end makes the list longer.
Values decodeListSetItem(OpReader &op, OnnxBuilder &b) {
  Value *list = op.stored("list");
  Value *index = oneScalar(b, op.indices("index"), "index");
  Value *exists = b.op("Less", {index, b.op("SequenceLength", {list})});
  auto erase = [&] { return Values{b.op("SequenceErase", {list, index})}; };
  auto keep = [&] { return Values{list}; };
  Values others = build(b, IfSpec{exists, erase, keep}, op.scope().variables());
  Value *item = op.operand("item");
  if (elementsConflict(list->type().contained(), item->type()))
    b.fail(Fault::Unsupported, "an ONNX {} cannot take {}", list->type(), item->type());
  if (b.failed())
    return {};
  // A list is often reserved before the rank of its items is known.
  Value *result = b.op("SequenceInsert", {others.front(), item, index});
  if (!result->type().contained().hasRank() && item->type().hasRank())
    result->setType(
        b.model().sequenceType(b.model().tensorType(item->element(), Shape(item->rank()))));
  return {result};
}

Values decodeListStack(OpReader &op, OnnxBuilder &b) {
  return {b.op("ConcatFromSequence", {op.stored("list")}, {{"axis", 0}, {"new_axis", true}})};
}

} // namespace mg::mslite
