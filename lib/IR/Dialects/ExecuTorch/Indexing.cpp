// Kernels that pick or place elements by their positions.

#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Indexing.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Segments.h"
#include "modelgraph/IR/Specs/Slicing.h"
#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/Sequence.h"

namespace mg::executorch {

using enum ElementType;

static Value *take(OnnxBuilder &b, Value *x, Value *positions, int64_t axis) {
  return b.op("Gather", {x, positions}, {{"axis", axis}});
}

Values decodeEmbedding(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(take(b, k.tensor("weight", 2), op.indices("indices"), 0));
}

Values decodeIndexSelect(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  int64_t axis = k.axis(x);
  return k.finish(x->rank() == 0 ? x : take(b, x, atLeastVector(b, op.indices("index")), axis));
}

Values decodeGather(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  Value *index = op.indices("index");
  Value *y =
      b.op("GatherElements", {atLeastVector(b, x), atLeastVector(b, index)}, {{"axis", k.axis(x)}});
  return k.finish(index->rank() == 0 ? b.squeeze(y, {0}) : y);
}

Values decodeScatter(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  Value *index = atLeastVector(b, op.indices("index"));
  Value *updates = nullptr;
  if (k.has("src")) {
    // The source may be larger than the index.
    updates = atLeastVector(b, k.matching("src", x));
    if (!std::ranges::equal(updates->dims(), index->dims(), provablyEqual))
      updates =
          build(b, BlockSliceSpec{updates, b.ints(Ints(b.rankOf(index), 0)), b.shapeOf(index), {}});
  } else {
    updates = b.op("Expand", {k.value("value", x->element()), b.shapeOf(index)});
  }
  Value *y = b.op("ScatterElements", {atLeastVector(b, x), index, updates},
                  {{"axis", k.axis(x)}, {"reduction", k.name == "scatter_add" ? "add" : "none"}});
  return k.finish(x->rank() == 0 ? b.squeeze(y, {0}) : y);
}

Values decodeSliceScatter(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  int64_t axis = k.axis(x);
  Value *source = k.value("src", x->element());
  Value *positions = nullptr;
  if (k.name == "select_scatter") {
    positions = k.sizes("index");
    source = b.unsqueeze(source, axis);
  } else {
    positions = b.op("Slice", {countUpTo(b, b.extent(x, axis)), k.sizes("start", 0),
                               k.sizes("end", INT64_MAX), b.ints(0), k.sizes("step", 1)});
  }
  Shape expected(x->dims());
  if (!b.failed() && !expected.empty())
    expected[axis] = positions->dim(0);
  checkShape(b, source, "src", expected);
  Value *y = b.op("ScatterND", {moveAxes(b, x, axis, 1, 0), b.unsqueeze(positions, {1}),
                                moveAxes(b, source, axis, 1, 0)});
  return k.finish(moveAxes(b, y, 0, 1, axis));
}

namespace {

/// NumPy's indexing by a list of tensors, some of which may be masks or None.
class AdvancedIndex {
public:
  AdvancedIndex(OnnxBuilder &b, Value *input, ArrayRef<Value *> indices);

  Value *read() const;
  Value *write(Value *updates, bool accumulates) const;

private:
  /// The indices broadcast together, along a new last axis.
  Value *coordinates() const;
  /// Where the axes of the broadcast indices go: in their place if they were adjacent, else first.
  int64_t resultAxis() const {
    return axes.back() - axes.front() + 1 == int64_t(axes.size()) ? axes.front() : 0;
  }

  OnnxBuilder &b;
  Value *input;
  Ints axes;
  Values positions;
  /// The indexed axes, then the others.
  Ints order;
};

} // namespace

AdvancedIndex::AdvancedIndex(OnnxBuilder &b, Value *input, ArrayRef<Value *> indices)
    : b(b), input(input) {
  int64_t rank = b.rankOf(input);
  int64_t next = 0;
  for (Value *index : indices.take_front(limits::rank + 1)) {
    if (!index) {
      ++next;
    } else if (index->element() != Bool && index->element() != U8) {
      if (isFloat(index->element()))
        b.fail(Fault::Type, "an index is {}, but must hold integers or bool", index->type());
      positions.push_back(b.cast(index, I64));
      axes.push_back(next++);
    } else {
      if (b.rankOf(index) == 0)
        b.fail(Fault::Unsupported, "a mask has rank 0");
      Value *found = coordinatesOfNonZero(b, index);
      for (int64_t axis = 0; axis < index->rank(); ++axis) {
        positions.push_back(take(b, found, b.integer(axis), 1));
        axes.push_back(next++);
      }
    }
  }
  if (next > rank)
    b.fail(Fault::Shape, "the indices cover {} axes, but the input is {}", next, input->type());
  order = axes;
  for (int64_t axis : llvm::seq(rank))
    if (!llvm::is_contained(axes, axis))
      order.push_back(axis);
}

Value *AdvancedIndex::coordinates() const {
  Value *sum = positions.front();
  for (Value *other : llvm::drop_begin(positions))
    sum = b.add(sum, other);
  Values columns;
  for (Value *column : positions)
    columns.push_back(positions.size() == 1 ? column : b.op("Expand", {column, b.shapeOf(sum)}));
  return stack(b, columns, -1);
}

Value *AdvancedIndex::read() const {
  if (b.failed() || axes.empty())
    return input;
  if (axes.size() == 1)
    return take(b, input, positions.front(), axes.front());
  Value *where = coordinates();
  Value *picked = b.op("GatherND", {b.transpose(input, order), where});
  return moveAxes(b, picked, 0, where->rank() - 1, resultAxis());
}

Value *AdvancedIndex::write(Value *updates, bool accumulates) const {
  if (b.failed() || axes.empty())
    return accumulates ? b.add(input, updates) : b.op("Expand", {updates, b.shapeOf(input)});
  Value *where = coordinates();
  Value *leading = b.transpose(input, order);
  if (b.failed())
    return b.placeholder();
  // The updates broadcast to what read() would give.
  auto count = int64_t(axes.size());
  int64_t indexRank = where->rank() - 1;
  Value *shape =
      b.concat({b.extents(leading, count, count + resultAxis()), b.extents(where, 0, indexRank),
                b.extents(leading, count + resultAxis(), leading->rank())},
               0);
  int64_t surplus = b.rankOf(updates) - (indexRank + leading->rank() - count);
  updates = b.squeeze(updates, axisRange(0, surplus));
  updates = moveAxes(b, b.op("Expand", {updates, shape}), resultAxis(), indexRank, 0);
  Value *written = accumulates ? scatterAdd(b, leading, where, updates)
                               : b.op("ScatterND", {leading, where, updates});
  return transposeBack(b, written, order);
}

Values decodeIndex(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(AdvancedIndex(b, k.self(), k.list("indices")).read());
}

Values decodeIndexPut(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  return k.finish(AdvancedIndex(b, x, k.list("indices"))
                      .write(k.value("values", x->element()), op.flag("accumulate")));
}

Values decodeNonzero(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(coordinatesOfNonZero(b, k.self()));
}

/// The input and the mask, broadcast together and flattened. \p shape gets their common shape.
static std::pair<Value *, Value *> flattenMasked(Kernel &k, OnnxBuilder &b, Value *&shape) {
  Value *mask = b.op("Expand", {k.value("mask", Bool), b.shapeOf(k.self())});
  shape = b.shapeOf(mask);
  return {flattenFrom(b, b.op("Expand", {k.self(), shape}), 0), flattenFrom(b, mask, 0)};
}

Values decodeMaskedSelect(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *shape = nullptr;
  auto [x, mask] = flattenMasked(k, b, shape);
  return k.finish(b.op("GatherND", {x, coordinatesOfNonZero(b, mask)}));
}

Values decodeMaskedScatter(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *shape = nullptr;
  auto [x, mask] = flattenMasked(k, b, shape);
  Value *where = coordinatesOfNonZero(b, mask);
  Value *source = flattenFrom(b, k.matching("source", x), 0);
  source = b.op("Slice", {source, b.ints(0), b.extent(where, 0)});
  return k.finish(b.reshape(b.op("ScatterND", {x, where, source}), shape));
}

Values decodeRoll(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  Ints dims = k.integers("dims");
  Value *shifts = k.sizes("shifts");
  Value *y = dims.empty() || x->rank() == 0 ? flattenFrom(b, x, 0) : x;
  dims.resize(std::max<size_t>(dims.size(), 1));
  checkShape(b, shifts, "shifts", Dim(int64_t(dims.size())));
  for (auto [entry, dim] : llvm::enumerate(dims)) {
    int64_t axis = k.axis(dim, y);
    Value *extent = b.extent(y, axis);
    Value *moved = b.sub(countUpTo(b, extent), take(b, shifts, b.ints(int64_t(entry)), 0));
    y = take(b, y, floorRemainder(b, moved, extent), axis);
  }
  return k.finish(b.reshape(y, b.shapeOf(x)));
}

Values decodeRepeatInterleave(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  if (k.has("self")) {
    Value *x = k.has("dim") ? k.self() : flattenFrom(b, k.self(), 0);
    int64_t axis = k.has("dim") ? k.axis(x) : 0;
    Value *repeats = k.sizes("repeats");
    return k.finish(
        take(b, x, b.div(countUpTo(b, b.mul(b.extent(x, axis), repeats)), repeats), axis));
  }
  // Each place holds the number of runs that end at or before it.
  Value *repeats = atLeastVector(b, op.indices("repeats"));
  Value *places = countUpTo(b, b.reduce("ReduceSum", repeats, {0}, /*keepDims=*/true));
  Value *ends = b.op("CumSum", {repeats, b.integer(0)});
  Value *isPast = b.cast(b.op("GreaterOrEqual", {b.unsqueeze(places, {1}), ends}), I64);
  return k.finish(b.reduce("ReduceSum", isPast, {1}, /*keepDims=*/false));
}

Values decodeDiagonal(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  int64_t rank = b.rankOf(x);
  int64_t rows = k.axis(k.integer("dim1"), x);
  int64_t columns = k.axis(k.integer("dim2"), x);
  int64_t offset = std::max(k.integer("offset"), -INT64_MAX);
  if (rows == columns)
    b.fail(Fault::Attribute, "dim1 and dim2 are both axis {}", rows);
  x = moveAxes(b, moveAxes(b, x, rows, 1, rank - 1), columns - int(columns > rows), 1, rank - 1);
  if (offset != 0)
    x = b.slice(x, offset > 0 ? -1 : -2, std::abs(offset), INT64_MAX);
  Value *steps = countUpTo(b, b.op("Min", {b.extent(x, -2), b.extent(x, -1)}));
  Value *positions = b.mul(steps, b.add(b.extent(x, -1), b.ints(1)));
  return k.finish(take(b, flattenFrom(b, x, rank - 2), positions, -1));
}

Values decodeUnfold(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = atLeastVector(b, k.self());
  int64_t axis = k.axis(k.integer("dimension"), x);
  Value *windows = slidingWindows(b, x, axis, k.sizes("size"), op.positive("step"));
  windows = moveAxes(b, windows, axis + 1, 1, x->rank());
  return k.finish(k.self()->rank() == 0 ? flattenFrom(b, windows, 0) : windows);
}

Values decodeAsStrided(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *sizes = k.sizes("size");
  Value *strides = k.sizes("stride");
  checkShape(b, strides, "stride", sizes->dims());
  int64_t rank = b.requireStatic(sizes->dim(0), "the rank");
  if (rank > limits::rank || op.native("self")->meta.get("dim_order"))
    b.fail(Fault::Unsupported, "its input is not contiguous, or its result has too many axes");
  Value *positions = k.has("storage_offset") ? k.value("storage_offset", I64) : b.integer(0);
  for (int64_t axis = 0; axis < rank && !b.failed(); ++axis) {
    Value *steps =
        b.mul(countUpTo(b, b.slice(sizes, 0, axis, axis + 1)), b.slice(strides, 0, axis, axis + 1));
    positions = b.add(b.unsqueeze(positions, {-1}), steps);
  }
  return k.finish(take(b, flattenFrom(b, k.self(), 0), positions, 0));
}

} // namespace mg::executorch
