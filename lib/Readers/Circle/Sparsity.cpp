// A sparse tensor is a tree with a level for each axis, and one more for each axis that is cut
// into blocks. A dense level has every child, and a compressed one lists those that it keeps.

#include "Circle/Tensors.h"

using namespace mg;
using namespace mg::circle;

/// How many dense bytes cost as much as one element that is read from the file.
static constexpr uint64_t denseBytesPerCharge = 256;

namespace {

struct IndexVector {
  ElementType element = ElementType::U8;
  Bytes bytes;

  int64_t size() const { return int64_t(bytes.size() * 8 / bitWidth(element)); }
  int64_t operator[](int64_t index) const { return loadInteger(element, bytes.data(), index); }
};

struct Level {
  int64_t extent = 0;
  /// In elements of the dense tensor.
  int64_t stride = 0;
  bool isDense = true;
  /// The children of node i are those from segments[i] up to segments[i + 1].
  IndexVector segments;
  IndexVector indices;
};

using Levels = std::vector<Level>;

} // namespace

static IndexVector readIndices(lite::SparseIndexVector kind, const void *table) {
  using enum lite::SparseIndexVector;
  switch (table ? kind : NONE) {
  case Int32Vector:
    return {ElementType::I32, flat::bytes(static_cast<const lite::Int32Vector *>(table)->values())};
  case Uint16Vector:
    return {ElementType::U16,
            flat::bytes(static_cast<const lite::Uint16Vector *>(table)->values())};
  case Uint8Vector:
    return {ElementType::U8, flat::bytes(static_cast<const lite::Uint8Vector *>(table)->values())};
  default:
    return {};
  }
}

static Expected<Levels> readLevels(ArrayRef<int64_t> shape,
                                   const lite::SparsityParameters &sparsity) {
  size_t rank = shape.size();
  size_t depth = rank + flat::size(sparsity.block_map());
  if (depth > 2 * rank || flat::size(sparsity.traversal_order()) != depth ||
      flat::size(sparsity.dim_metadata()) != depth)
    return invalid("it does not describe {}", plural(depth, "level"));
  Ints order = flat::toInts(sparsity.traversal_order());
  Ints blockMap = flat::toInts(sparsity.block_map());
  if (!std::ranges::is_permutation(order, llvm::to_vector(llvm::seq(int64_t(depth)))) ||
      llvm::any_of(ArrayRef(order).take_front(rank), [&](size_t axis) { return axis >= rank; }))
    return invalid("the traversal order {} is not an order of the axes, then the blocks", order);

  // From the innermost level out, each takes its share of an axis.
  Ints remaining(shape);
  Ints strides(rank, 1);
  for (size_t axis = rank; axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  Levels levels(depth);
  for (size_t index : llvm::reverse(llvm::seq(depth))) {
    const lite::DimensionMetadata &stored = *flat::at(sparsity.dim_metadata(), int64_t(index));
    auto axis = size_t(index < rank ? order[index] : blockMap[order[index] - rank]);
    if (axis >= rank)
      return invalid("the block map {} names an axis that does not exist", blockMap);
    Level &level = levels[index];
    level.isDense = stored.format() == lite::DimensionType::DENSE;
    level.extent = index < rank ? remaining[axis] : stored.dense_size();
    if (level.extent <= 0 || remaining[axis] % level.extent != 0 ||
        (level.isDense && level.extent != stored.dense_size()))
      return invalid("level {} has size {}, which does not fit axis {}", index, stored.dense_size(),
                     axis);
    level.stride = strides[axis];
    level.segments = readIndices(stored.array_segments_type(), stored.array_segments());
    level.indices = readIndices(stored.array_indices_type(), stored.array_indices());
    remaining[axis] /= level.extent;
    strides[axis] *= level.extent;
  }
  return levels;
}

/// Checks every index, and returns the number of values that the levels keep.
static Expected<int64_t> countValues(const Levels &levels, flat::Budget &budget) {
  int64_t nodes = 1;
  for (auto [depth, level] : llvm::enumerate(levels)) {
    if (level.isDense) {
      nodes *= level.extent;
      continue;
    }
    if (Error error = budget.charge(level.segments.size() + level.indices.size()))
      return error;
    if (level.segments.size() != nodes + 1 || level.segments[0] != 0 ||
        level.segments[nodes] != level.indices.size())
      return invalid("the segments of level {} do not cover its indices", depth);
    for (int64_t node : llvm::seq(nodes))
      if (int64_t children = level.segments[node + 1] - level.segments[node];
          children < 0 || children > level.extent)
        return invalid("segment {} of level {} has a length of {}", node, depth, children);
    nodes = level.indices.size();
    for (int64_t node : llvm::seq(nodes))
      if (int64_t index = level.indices[node]; index < 0 || index >= level.extent)
        return invalid("index {} of level {} is outside the range 0 to {}", index, depth,
                       level.extent - 1);
  }
  return nodes;
}

/// Calls \p keep with the position of each value among those stored, and in the dense tensor.
static void forEachValue(ArrayRef<Level> levels, int64_t node, int64_t offset,
                         function_ref<void(int64_t, int64_t)> keep) {
  if (levels.empty())
    return keep(node, offset);
  const Level &level = levels.front();
  int64_t begin = level.isDense ? node * level.extent : level.segments[node];
  int64_t end = level.isDense ? begin + level.extent : level.segments[node + 1];
  for (int64_t child : llvm::seq(begin, end)) {
    int64_t index = level.isDense ? child - begin : level.indices[child];
    forEachValue(levels.drop_front(), child, offset + index * level.stride, keep);
  }
}

static Expected<Levels> checkedLevels(Type type, Bytes values,
                                      const lite::SparsityParameters &sparsity,
                                      flat::Budget &budget) {
  ElementType element = type.element();
  std::optional<Ints> shape = toInts(type.dims());
  std::optional<uint64_t> denseSize = storageSize(element, type.numElements().valueOr(0));
  if (!shape || llvm::any_of(*shape, [](int64_t extent) { return extent <= 0; }) ||
      bitWidth(element) == 0 || bitWidth(element) > 64 || denseSize.value_or(0) == 0)
    return invalid("{} cannot be sparse", type);
  if (llvm::errorToBool(budget.charge(*denseSize / denseBytesPerCharge)))
    return invalid("{} would expand to {} bytes", plural(values.size(), "byte"), *denseSize);
  Expected<Levels> levels = readLevels(*shape, sparsity);
  if (!levels)
    return levels;
  Expected<int64_t> count = countValues(*levels, budget);
  if (!count)
    return count.takeError();
  if (storageSize(element, *count) != values.size())
    return invalid("it keeps {}, but the data has {}", plural(*count, "value"),
                   plural(values.size(), "byte"));
  return levels;
}

const Tensor *circle::readSparseTensor(Source &source, Type type, Bytes values,
                                       const lite::SparsityParameters &sparsity) {
  Model &model = source.model;
  Expected<Levels> levels = checkedLevels(type, values, sparsity, source.budget);
  if (!levels)
    return model.missingTensor(
        type, format("its sparse encoding is wrong: {}", toString(levels.takeError())));
  // What is left out is a stored 0, even where the zero point is not.
  Tensor *tensor = model.computedTensor(
      type, [levels = std::move(*levels), element = type.element(), values](MutableBytes dense) {
        forEachValue(levels, 0, 0, [&](int64_t from, int64_t to) {
          storeBits(element, dense.data(), to, loadBits(element, values.data(), from));
        });
        return Error::success();
      });
  tensor->meta = model.with({}, "sparse_bytes", values.size());
  return tensor;
}
