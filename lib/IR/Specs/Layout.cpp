#include "modelgraph/IR/Specs/Layout.h"

#include "modelgraph/IR/Specs/Axes.h"

using namespace mg;

/// The identity with the axes after the first rotated, so that \p newFirst of them leads.
static Ints rotateAfterBatch(int64_t rank, int64_t newFirst) {
  Ints permutation = axisRange(0, rank);
  if (rank > 2)
    std::rotate(permutation.begin() + 1, permutation.begin() + newFirst, permutation.end());
  return permutation;
}

Ints mg::permutationToChannelsFirst(int64_t rank) { return rotateAfterBatch(rank, rank - 1); }
Ints mg::permutationToChannelsLast(int64_t rank) { return rotateAfterBatch(rank, 2); }

Value *mg::toChannelsFirst(OnnxBuilder &b, Image image) {
  if (image.layout == Layout::ChannelsFirst)
    return image.value;
  return b.transpose(image.value, permutationToChannelsFirst(b.rankOf(image.value)));
}

Value *mg::fromChannelsFirst(OnnxBuilder &b, Value *value, Layout layout) {
  if (layout == Layout::ChannelsFirst)
    return value;
  return b.transpose(value, permutationToChannelsLast(b.rankOf(value)));
}

Value *mg::alongAxis(OnnxBuilder &b, Value *vector, int64_t axis, int64_t rank) {
  Ints shape(std::max<int64_t>(rank - axis, 1), 1);
  shape.front() = vector->type().numElements().valueOr(-1);
  return b.reshape(vector, shape);
}
