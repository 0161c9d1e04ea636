#include "modelgraph/IR/Specs/Axes.h"

#include "llvm/ADT/Sequence.h"

using namespace mg;

Ints mg::axisRange(int64_t begin, int64_t end) {
  return llvm::to_vector(llvm::seq(begin, std::max(begin, end)));
}

Value *mg::atLeastVector(OnnxBuilder &b, Value *value) {
  if (value->rank() != 0)
    return value;
  std::optional<int64_t> known =
      value->element() == ElementType::I64 ? value->constantInt() : std::nullopt;
  return known ? b.ints(*known) : b.unsqueeze(value, {0});
}

Value *mg::moveAxes(OnnxBuilder &b, Value *value, int64_t from, int64_t count, int64_t to) {
  int64_t rank = b.rankOf(value);
  if (std::min({from, count, to}) < 0 || std::max(from, to) + count > rank)
    b.fail(Fault::Shape, "{} has too few axes", value->type());
  if (b.failed())
    return b.placeholder();
  Ints order = axisRange(0, rank);
  order.erase(order.begin() + from, order.begin() + from + count);
  for (int64_t offset = 0; offset < count; ++offset)
    order.insert(order.begin() + to + offset, from + offset);
  return b.transpose(value, order);
}

Value *mg::swapAxes(OnnxBuilder &b, Value *value, int64_t first, int64_t second) {
  int64_t rank = b.rankOf(value);
  first = b.normalizeAxis(first, rank);
  second = b.normalizeAxis(second, rank);
  if (b.failed())
    return b.placeholder();
  Ints order = axisRange(0, rank);
  std::swap(order[first], order[second]);
  return b.transpose(value, order);
}

Value *mg::transposeBack(OnnxBuilder &b, Value *value, ArrayRef<int64_t> permutation) {
  Ints inverse(permutation.size());
  for (auto [position, axis] : llvm::enumerate(permutation))
    inverse[b.normalizeAxis(axis, int64_t(inverse.size()))] = int64_t(position);
  return b.transpose(value, inverse);
}

Value *mg::flattenFrom(OnnxBuilder &b, Value *value, int64_t first) {
  if (first < 0 || first > b.rankOf(value))
    b.fail(Fault::Shape, "{} has too few axes", value->type());
  if (b.failed())
    return b.placeholder();
  Value *merged = b.ints(product(value->dims().drop_front(first)).valueOr(-1));
  return b.reshape(value, first == 0 ? merged : b.concat({b.extents(value, 0, first), merged}, 0));
}
