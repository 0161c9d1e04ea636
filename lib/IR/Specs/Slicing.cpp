#include "modelgraph/IR/Specs/Slicing.h"

#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/Support/Limits.h"

#include <bit>
#include <numeric>

using namespace mg;

namespace {

/// Entries picked from an i64 vector, some of them replaced by numbers.
class Entries {
public:
  Entries(OnnxBuilder &b, Value *source)
      : b(b), source(source), known(source ? source->contents() : std::nullopt) {}

  Dim entry(size_t index) const { return known && index < known->size() ? (*known)[index] : Dim(); }
  Value *valueOf(int64_t index) const {
    Dim element = entry(index);
    return element.isStatic() ? b.ints(element.valueOr(0)) : b.slice(source, 0, index, index + 1);
  }
  void pick(int64_t index) { add(valueOf(index)); }
  void add(int64_t number) { add(b.ints(number)); }
  void add(Value *value) { parts.push_back(value); }
  Value *finish() const { return b.concat(parts, 0); }

private:
  OnnxBuilder &b;
  Value *source;
  std::optional<Shape> known;
  Values parts;
};

} // namespace

/// The common length of the vectors that describe a slice.
static int64_t countEntries(OnnxBuilder &b, ArrayRef<Value *> vectors) {
  Dim count;
  for (const Value *vector : vectors) {
    if (!vector)
      continue;
    if (vector->rank() > 1 || provablyDiffer(count, vector->type().numElements()))
      b.fail(Fault::Shape,
             "the bounds of the slice are {} and {}, but must be vectors of one length",
             vectors.front()->type(), vector->type());
    count = bestOf(count, vector->type().numElements());
  }
  int64_t length = b.requireStatic(count, "the number of sliced axes");
  if (length > limits::rank)
    b.fail(Fault::Shape, "the slice has {} entries, which is more than any tensor has axes",
           length);
  return b.failed() ? 0 : length;
}

/// A backward slice that begins before the first cell is empty, but ONNX moves its begin to that
/// cell. Returns an \p end that makes up for it.
static Value *endIfBeforeStart(OnnxBuilder &b, Value *x, int64_t axis, Value *begin, Value *end,
                               Value *step) {
  std::optional<int64_t> first = begin->constantInt();
  std::optional<int64_t> stride = step->constantInt();
  if (stride.value_or(-1) > 0 || (first && *first >= -x->dim(axis).valueOr(1)))
    return end;
  if (first && stride && x->dim(axis).isStatic())
    return b.ints(0);
  Value *isEmpty = b.op("And", {b.op("Less", {step, b.integer(0)}),
                                b.op("Less", {begin, b.op("Neg", {b.extent(x, axis)})})});
  return b.op("Where", {isEmpty, b.ints(0), end});
}

Value *mg::build(OnnxBuilder &b, const StridedSliceSpec &slice) {
  Value *x = slice.input;
  int64_t rank = b.rankOf(x);
  int64_t count = countEntries(b, {slice.begin, slice.end, slice.strides});
  uint64_t used = count == 64 ? UINT64_MAX : (uint64_t(1) << count) - 1;
  uint64_t ellipsis = slice.ellipsisMask & used;
  uint64_t newAxes = slice.newAxisMask & used & ~ellipsis;
  int64_t consumed = count - std::popcount(ellipsis | newAxes);
  if (std::popcount(ellipsis) > 1)
    b.fail(Fault::Attribute, "the slice has more than one ellipsis");
  if (consumed > rank)
    b.fail(Fault::Shape, "the slice takes {} axes, but the input is {}", consumed, x->type());
  if (b.failed())
    return b.placeholder();

  Entries begins(b, atLeastVector(b, slice.begin));
  Entries ends(b, atLeastVector(b, slice.end));
  Entries steps(b, slice.strides ? atLeastVector(b, slice.strides) : nullptr);
  Ints axes;
  Ints dropped;
  Ints added;
  int64_t axis = 0;
  for (int64_t entry = 0; entry < count; ++entry) {
    auto isSet = [&](uint64_t mask) { return (mask >> entry & 1) != 0; };
    if (isSet(ellipsis)) {
      axis += rank - consumed;
      continue;
    }
    if (isSet(newAxes)) {
      added.push_back(axis - int64_t(dropped.size()) + int64_t(added.size()));
      continue;
    }
    Dim step = slice.strides ? steps.entry(entry) : 1;
    if (step.is(0))
      b.fail(Fault::Operand, "the stride of axis {} is 0", axis);
    if (isSet(slice.shrinkAxisMask)) {
      // One cell, whatever the end says. The cell after -1 is not 0.
      Dim index = isSet(slice.beginMask) ? 0 : begins.entry(entry);
      if (int64_t number = index.valueOr(0), extent = x->dim(axis).valueOr(INT64_MAX);
          number >= extent || number < -extent)
        b.fail(Fault::Operand, "index {} is out of range for axis {} of {}", number, axis,
               x->type());
      if (index.isStatic()) {
        begins.add(index.valueOr(0));
        ends.add(index.is(-1) ? INT64_MAX : (index + 1).valueOr(0));
      } else {
        Value *start = b.op("Mod", {begins.valueOf(entry), b.extent(x, axis)});
        begins.add(start);
        ends.add(b.add(start, b.integer(1)));
      }
      steps.add(1);
      dropped.push_back(axis);
    } else if (isSet(slice.beginMask) && isSet(slice.endMask) && step.is(1)) {
      ++axis;
      continue;
    } else {
      auto openBound = [&](int64_t forward, int64_t backward) {
        if (step.isStatic())
          return b.ints(step.valueOr(1) > 0 ? forward : backward);
        Value *isForward = b.op("Greater", {steps.valueOf(entry), b.integer(0)});
        return b.op("Where", {isForward, b.ints(forward), b.ints(backward)});
      };
      Value *begin = isSet(slice.beginMask) ? openBound(0, -1) : begins.valueOf(entry);
      // ONNX Runtime reads an end of INT32_MAX as "all the way", also when stepping backwards.
      bool isEmpty = step.valueOr(1) < 0 && ends.entry(entry).valueOr(0) >= INT32_MAX;
      Value *end = isSet(slice.endMask) ? openBound(INT64_MAX, INT64_MIN)
                   : isEmpty            ? b.ints(-1)
                                        : ends.valueOf(entry);
      Value *stride = step.isStatic() ? b.ints(step.valueOr(1)) : steps.valueOf(entry);
      begins.add(begin);
      ends.add(isSet(slice.beginMask) ? end : endIfBeforeStart(b, x, axis, begin, end, stride));
      steps.add(stride);
    }
    axes.push_back(axis++);
  }
  if (!axes.empty())
    x = b.op("Slice", {x, begins.finish(), ends.finish(), b.ints(axes), steps.finish()});
  return b.unsqueeze(b.squeeze(x, dropped), added);
}

Value *mg::build(OnnxBuilder &b, const BlockSliceSpec &slice) {
  Value *x = slice.input;
  int64_t count = countEntries(b, {slice.begin, slice.size});
  Ints allAxes = slice.axes.empty() ? axisRange(0, count) : slice.axes;
  if (int64_t(allAxes.size()) != count || (x->type().hasRank() && count > x->rank()))
    b.fail(Fault::Shape, "a slice of {} axes does not fit {}", count, x->type());
  if (b.failed())
    return b.placeholder();

  Entries begins(b, atLeastVector(b, slice.begin));
  Entries sizes(b, atLeastVector(b, slice.size));
  Entries ends(b, nullptr);
  Ints axes;
  for (auto [entry, axis] : llvm::enumerate(allAxes)) {
    Dim begin = begins.entry(entry);
    Dim size = sizes.entry(entry);
    Dim end = size.is(-1) ? begin : begin + size;
    if (begin.valueOr(0) < 0 || size.valueOr(0) < -1 || (x->dim(axis) - end).valueOr(0) < 0)
      b.fail(Fault::Operand, "{} cells from {} on do not fit axis {} of {}", size, begin, axis,
             x->type());
    if (begin.is(0) && (size.is(-1) || provablyEqual(size, x->dim(axis))))
      continue;
    axes.push_back(axis);
    begins.pick(entry);
    if (size.is(-1) || end.isStatic()) {
      ends.add(size.is(-1) ? INT64_MAX : end.valueOr(0));
      continue;
    }
    Value *sum = b.add(begins.valueOf(entry), sizes.valueOf(entry));
    if (!size.isNonNegative())
      sum = b.op("Where",
                 {b.op("Less", {sizes.valueOf(entry), b.integer(0)}), b.ints(INT64_MAX), sum});
    ends.add(sum);
  }
  return axes.empty() ? x : b.op("Slice", {x, begins.finish(), ends.finish(), b.ints(axes)});
}

Values mg::splitBySizes(OnnxBuilder &b, Value *input, int64_t axis, Value *sizes, size_t count) {
  if (provablyDiffer(sizes->type().numElements(), int64_t(count)))
    b.fail(Fault::Shape, "the split has {} sizes, but {}", sizes->type().numElements(),
           plural(count, "result"));
  std::optional<Ints> known = sizes->constantInts();
  if (known && llvm::count(*known, -1) > 1)
    b.fail(Fault::Operand, "more than one of the sizes {} is -1", *known);
  if (!known) {
    // The sum counts the -1 too.
    Value *rest =
        b.sub(b.extent(input, axis), b.reduce("ReduceSum", sizes, {0}, /*keepDims=*/true));
    sizes = b.op("Where", {b.op("Less", {sizes, b.integer(0)}), b.sub(rest, b.integer(1)), sizes});
  } else if (auto *open = llvm::find(*known, -1); open != known->end()) {
    Dim others = std::accumulate(known->begin(), known->end(), Dim(1));
    Value *rest = b.sub(b.extent(input, axis), b.integer(others.valueOr(0)));
    if (std::optional<int64_t> number = rest->constantInt()) {
      *open = *number;
      sizes = b.ints(*known);
    } else {
      sizes = b.concat(
          {b.ints(ArrayRef(known->begin(), open)), rest, b.ints(ArrayRef(open + 1, known->end()))},
          0);
    }
  }
  return b.ops("Split", {input, atLeastVector(b, sizes)}, count, {{"axis", axis}});
}

Values mg::splitEvenly(OnnxBuilder &b, Value *input, int64_t axis, size_t count) {
  if (input->type().hasRank())
    axis = b.normalizeAxis(axis, input->rank());
  if (count == 0 || provablyDiffer(floorMod(input->dim(axis), int64_t(count)), 0))
    b.fail(Fault::Shape, "axis {} of {} does not split into {} equal parts", axis, input->type(),
           count);
  if (count == 1)
    return {input};
  // num_outputs cannot split an empty axis.
  if (input->dim(axis).is(0))
    return Values(count, input);
  return b.ops("Split", {input}, count, {{"axis", axis}, {"num_outputs", count}});
}

Value *mg::stack(OnnxBuilder &b, ArrayRef<Value *> values, int64_t axis) {
  Values expanded;
  for (Value *value : values) {
    if (shapesConflict(value->type(), values.front()->type()))
      b.fail(Fault::Shape, "cannot stack {} and {}", values.front()->type(), value->type());
    expanded.push_back(b.unsqueeze(value, {axis}));
  }
  return b.concat(expanded, axis);
}

Values mg::unstack(OnnxBuilder &b, Value *input, int64_t axis, size_t count) {
  if (provablyDiffer(input->dim(axis), int64_t(count)))
    b.fail(Fault::Shape, "axis {} of {} does not unstack into {}", axis, input->type(),
           plural(count, "result"));
  Values parts = count == 0 ? Values() : splitEvenly(b, input, axis, count);
  for (Value *&part : parts)
    part = b.squeeze(part, {axis});
  return parts;
}

Value *mg::reverse(OnnxBuilder &b, Value *input, ArrayRef<int64_t> axes) {
  if (axes.empty())
    return input;
  Value *minusOne = b.ints(Ints(axes.size(), -1));
  return b.op("Slice",
              {input, minusOne, b.ints(Ints(axes.size(), INT64_MIN)), b.ints(axes), minusOne});
}
