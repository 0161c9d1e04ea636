// Operators that read or write at indices.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

/// Checks known indices, which address the axes of \p extents in turn, from \p firstAxis on.
static void checkIndices(ShapeContext &c, ArrayRef<Dim> extents, size_t firstAxis) {
  if (!c.has(1) || llvm::none_of(extents, [](Dim extent) { return extent.isStatic(); }))
    return;
  // Any number of nodes may share one long list. A lint rule reads those, within an allowance.
  constexpr int64_t mostIndices = 4096;
  if (c.in(1).numElements().valueOr(INT64_MAX) > mostIndices)
    return;
  Ints indices = c.node.operand(1)->constantInts().value_or(Ints());
  for (auto [position, index] : llvm::enumerate(indices)) {
    size_t axis = position % extents.size();
    int64_t extent = extents[axis].valueOr(-1);
    if (extent >= 0 && (index < -extent || index >= extent))
      return c.fail(Fault::Operand, "index {} is out of range for axis {}, which has {}", index,
                    firstAxis + axis, plural(extent, "element"));
  }
}

/// The axis that the operator indexes, if the data has a rank and the axis is within it.
static std::optional<size_t> indexedAxis(ShapeContext &c, StringRef name = "axis") {
  if (!c.expectMinRank(0, "the data", 1))
    return std::nullopt;
  size_t axis = c.axis(c.integer(name), c.in(0).rank());
  checkIndices(c, c.in(0).dim(axis), axis);
  return c.failed() ? std::nullopt : std::optional(axis);
}

static Shape gathered(ArrayRef<Dim> data, size_t axis, ArrayRef<Dim> indices) {
  Shape dims(data.take_front(axis));
  llvm::append_range(dims, indices);
  llvm::append_range(dims, data.drop_front(axis + 1));
  return dims;
}

static void inferGather(ShapeContext &c) {
  std::optional<size_t> axis = indexedAxis(c);
  if (!axis || !c.in(1).hasRank())
    return;
  c.setShape(gathered(c.in(0).dims(), *axis, c.in(1).dims()));
  std::optional<Contents> data = c.isSmall() ? c.contents(0) : std::nullopt;
  std::optional<Contents> indices = data ? c.contents(1) : std::nullopt;
  if (!indices)
    return;
  c.computeContents([&](Index index) {
    Dim picked = indices->at(index.slice(*axis, indices->dims.size()));
    if (!picked.isStatic())
      return Dim();
    Ints source(index.take_front(*axis));
    source.push_back(floorMod(picked, data->dims[*axis]).valueOr(-1));
    llvm::append_range(source, index.drop_front(*axis + indices->dims.size()));
    return data->at(source);
  });
}

static void inferGatherBlockQuantized(ShapeContext &c) {
  std::optional<size_t> axis = indexedAxis(c, "gather_axis");
  if (!axis || !c.in(1).hasRank())
    return;
  // Bytes hold several narrower elements along the last axis.
  Shape data(c.in(0).dims());
  if (c.in(0).element() == ElementType::U8)
    data.back() = data.back() * floorDiv(8, c.integer("bits", 4));
  c.setShape(gathered(data, *axis, c.in(1).dims()));
}

static void checkElementIndices(ShapeContext &c) {
  Type data = c.in(0);
  std::optional<size_t> axis = indexedAxis(c);
  if (!axis || !c.expectRank(1, "the index tensor", data.rank()))
    return;
  for (auto [other, dim] : llvm::enumerate(c.in(1).dims()))
    if (other != *axis && (dim - data.dim(other)).valueOr(0) > 0)
      c.fail(Fault::Shape, "indices of shape {} exceed the data's shape {} on axis {}",
             c.in(1).dims(), data.dims(), other);
}

static void inferGatherElements(ShapeContext &c) {
  checkElementIndices(c);
  c.setShapeOf(c.in(1));
}

static void inferScatterElements(ShapeContext &c) {
  checkElementIndices(c);
  if (c.in(1).hasRank())
    c.expectShape(2, "the update tensor", c.in(1).dims());
  inferSameShape(c);
}

/// The shape of what the coordinates in the second operand pick out of the first.
static std::optional<Shape> pickedShape(ShapeContext &c, int64_t batchRank) {
  Type data = c.in(0);
  Type indices = c.in(1);
  if (!c.expectMinRank(1, "the index tensor", 1) || !data.hasRank())
    return std::nullopt;
  int64_t depth = indices.dim(-1).valueOr(-1);
  if (batchRank < 0 || batchRank >= indices.rank() || batchRank > data.rank())
    c.fail(Fault::Attribute, "{} batch axes do not fit data of shape {} and indices of shape {}",
           batchRank, data.dims(), indices.dims());
  else if (depth > data.rank() - batchRank)
    c.fail(Fault::Shape, "each index has {} coordinates, but the data has only {} axes to index",
           depth, data.rank() - batchRank);
  if (c.failed() || depth < 0)
    return std::nullopt;
  checkIndices(c, data.dims().slice(batchRank, depth), batchRank);
  Shape dims(indices.dims().drop_back());
  llvm::append_range(dims, data.dims().drop_front(batchRank + depth));
  return dims;
}

static void inferGatherND(ShapeContext &c) {
  if (std::optional<Shape> dims = pickedShape(c, c.integer("batch_dims")))
    c.setShape(*dims);
}

static void inferScatterND(ShapeContext &c) {
  if (std::optional<Shape> dims = pickedShape(c, 0))
    c.expectShape(2, "the update tensor", *dims);
  inferSameShape(c);
}

static void inferTensorScatter(ShapeContext &c) {
  inferSameShape(c);
  if (!c.expectMinRank(0, "the cache", 2))
    return;
  Shape dims(c.in(0).dims());
  size_t axis = c.axis(c.integer("axis", -2), dims.size());
  Dim room = std::exchange(dims[axis], {}) - c.in(1).dim(axis);
  c.expectShape(1, "the update tensor", dims);
  c.expectShape(2, "the list of write indices", dims.front());
  if (room.valueOr(0) < 0)
    c.fail(Fault::Shape, "the update has length {}, but the cache only {}", c.in(1).dim(axis),
           c.in(0).dim(axis));
  if (c.text("mode") == "linear")
    c.expectWithin(2, "a write index", 0, room);
}

static void inferCompress(ShapeContext &c) {
  c.expectRank(1, "the condition", 1);
  if (!c.hasAttribute("axis"))
    return c.setRank(1);
  if (!c.expectMinRank(0, "input", 1))
    return;
  Shape dims(c.in(0).dims());
  dims[c.axis(c.integer("axis"), dims.size())] = {};
  c.setShape(dims);
}

static void inferOneHot(ShapeContext &c) {
  c.expectOneElement(1, "the depth");
  c.expectShape(2, "the pair of off and on values", Dim(2));
  Dim depth = c.scalar(1);
  if (depth.valueOr(1) < 1)
    c.fail(Fault::Operand, "the depth is {}, but must be at least 1", depth);
  if (!c.in(0).hasRank())
    return;
  Shape dims(c.in(0).dims());
  dims.insert(dims.begin() + c.axis(c.integer("axis", -1), dims.size() + 1), depth);
  c.setShape(dims);
}

static void inferEmbedding(ShapeContext &c) {
  c.expectRank(0, "the embedding table", 2);
  if (c.in(1).hasRank())
    c.setShape(gathered({Dim(), c.in(0).dim(1)}, 0, c.in(1).dims()));
}

static void inferGatherPacked(ShapeContext &c) {
  c.setElementFrom("output_dtype", ElementType::Unknown);
  if (c.in(1).hasRank())
    c.setShape(gathered({Dim(), c.size("K")}, 0, c.in(1).dims()));
}

ArrayRef<ShapeRule> shapes::indexingRules() {
  static constexpr ShapeRule rules[] = {
      {"Gather", inferGather},
      {"GatherElements", inferGatherElements},
      {"GatherND", inferGatherND},
      {"Scatter ScatterElements", inferScatterElements},
      {"ScatterND", inferScatterND},
      {"TensorScatter", inferTensorScatter},
      {"Compress", inferCompress},
      {"OneHot", inferOneHot},
      {"GatherND", inferGatherND, microsoft},
      {"GatherBlockQuantized", inferGatherBlockQuantized, microsoft},
      {"TorchEmbedding", inferEmbedding, microsoft},
      {"GatherPacked", inferGatherPacked, microsoft},
  };
  return rules;
}
