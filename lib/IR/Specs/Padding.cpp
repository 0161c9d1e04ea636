#include "modelgraph/IR/Specs/Padding.h"

#include "modelgraph/IR/Specs/Checks.h"

using namespace mg;
using Mode = PadSpec::Mode;

Value *mg::constantPairs(OnnxBuilder &b, ArrayRef<int64_t> beforeAndAfter) {
  auto count = int64_t(beforeAndAfter.size() / 2);
  Type type = b.model().staticType(ElementType::I64, {count, 2});
  return b.constant(b.model().intTensor(type, beforeAndAfter.take_front(2 * count)));
}

/// ONNX lists every count before an axis, then every count after one.
static Value *toOnnxOrder(OnnxBuilder &b, Value *pairs, int64_t rank) {
  std::optional<Ints> known = pairs->constantInts();
  if (!known)
    return b.reshape(b.transpose(b.reshape(pairs, {rank, 2}), {1, 0}), {2 * rank});
  Ints pads(known->size());
  for (auto [index, count] : llvm::enumerate(*known))
    pads[index % 2 * rank + index / 2] = count;
  return b.ints(pads);
}

static Value *padSymmetrically(OnnxBuilder &b, Value *x, Value *pads, int64_t rank) {
  Shape known = pads->contents().value_or(Shape(2 * rank));
  for (int64_t axis = 0; axis < rank && !b.failed(); ++axis) {
    // Counting backwards, the first n cells run from n - 1, and the last n cells down to -n.
    Values parts = {x};
    Value *backwards = b.ints(-1);
    if (!known[axis].is(0)) {
      Value *head = b.op("Slice", {x, b.ints(0), b.slice(pads, 0, axis, axis + 1), b.ints(axis)});
      parts.insert(parts.begin(), b.slice(head, axis, -1, INT64_MIN, -1));
    }
    if (!known[rank + axis].is(0)) {
      Value *end = b.sub(backwards, b.slice(pads, 0, rank + axis, rank + axis + 1));
      parts.push_back(b.op("Slice", {x, backwards, end, b.ints(axis), backwards}));
    }
    x = b.concat(parts, axis);
  }
  return x;
}

Value *mg::build(OnnxBuilder &b, const PadSpec &pad) {
  Value *x = pad.input;
  int64_t rank = b.rankOf(x);
  if (provablyDiffer(pad.pairs->type().numElements(), 2 * rank))
    b.fail(Fault::Shape, "the paddings are {}, but input {} needs [{},2]", pad.pairs->type(),
           x->type(), rank);
  if (pad.fill && provablyDiffer(pad.fill->type().numElements(), 1))
    b.fail(Fault::Shape, "the fill value is {}, but must be one element", pad.fill->type());
  if (b.failed() || rank == 0)
    return x;
  Value *pads = toOnnxOrder(b, pad.pairs, rank);

  int64_t widest = 0;
  for (auto [index, count] : llvm::enumerate(pads->contents().value_or(Shape(2 * rank)))) {
    widest = std::max(widest, count.valueOr(INT64_MAX));
    Dim room = x->dim(int64_t(index) % rank) - (pad.mode == Mode::Reflect ? 1 : 0);
    bool mirrors = pad.mode == Mode::Reflect || pad.mode == Mode::Symmetric;
    if (mirrors && !count.is(0) && (room - count).valueOr(0) < 0)
      b.fail(Fault::Operand, "axis {} of {} is too short to mirror {} cells", index % rank,
             x->type(), count);
  }
  switch (pad.mode) {
  case Mode::Constant:
    return b.op("Pad", {x, pads, pad.fill ? b.reshape(pad.fill, Ints()) : nullptr});
  case Mode::Reflect:
    return b.op("Pad", {x, pads}, {{"mode", "reflect"}});
  case Mode::Symmetric:
    if (widest > 1)
      return padSymmetrically(b, x, pads, rank);
    break;
  case Mode::Edge:
    break;
  }
  return b.op("Pad", {x, pads}, {{"mode", "edge"}});
}

Value *mg::padEnd(OnnxBuilder &b, Value *value, int64_t axis, Value *cells, Value *fill) {
  return b.op("Pad", {value, b.concat({b.ints(0), cells}, 0), fill, b.ints(axis)});
}

Value *mg::padTo(OnnxBuilder &b, Value *value, int64_t axis, Value *extent) {
  Value *padded = padEnd(b, value, axis, b.sub(extent, b.extent(value, axis)));
  if (b.failed() || value->rank() <= 0)
    return padded;
  Shape dims(value->dims());
  std::optional<int64_t> count = extent->constantInt();
  dims[b.normalizeAxis(axis, value->rank())] =
      count && *count >= 0 ? Dim(*count) : padded->dim(axis);
  return assumeShape(b, padded, dims);
}
