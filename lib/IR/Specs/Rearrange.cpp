#include "modelgraph/IR/Specs/Rearrange.h"

#include "modelgraph/IR/Specs/Padding.h"

using namespace mg;

static bool checkBlock(OnnxBuilder &b, ArrayRef<int64_t> block) {
  if (llvm::any_of(block, [](int64_t size) { return size < 1; }) ||
      !product(toShape(block)).isStatic())
    b.fail(Fault::Operand, "the block size {} must be positive", block);
  return !b.failed();
}

Value *mg::depthToSpace(OnnxBuilder &b, Image input, int64_t block, BlockOrder order) {
  Value *y =
      b.op("DepthToSpace", {toChannelsFirst(b, input)},
           {{"blocksize", block}, {"mode", order == BlockOrder::BlockMajor ? "DCR" : "CRD"}});
  return fromChannelsFirst(b, y, input.layout);
}

Value *mg::spaceToDepth(OnnxBuilder &b, Image input, int64_t block, BlockOrder order) {
  if (!checkBlock(b, {block, block}))
    return b.placeholder();
  Value *y = b.op("SpaceToDepth", {toChannelsFirst(b, input)}, {{"blocksize", block}});
  if (order == BlockOrder::ChannelMajor) {
    Value *channels = b.div(b.extent(y, 1), b.integer(block * block));
    Value *split =
        b.concat({b.extent(y, 0), b.ints(block * block), channels, b.extents(y, 2, 4)}, 0);
    y = b.reshape(b.transpose(b.reshape(y, split), {0, 2, 1, 3, 4}), b.shapeOf(y));
  }
  return fromChannelsFirst(b, y, input.layout);
}

/// The rank of \p input, once it is known to hold a batch and the axes of \p block.
static int64_t checkBlocks(OnnxBuilder &b, Value *input, ArrayRef<int64_t> block, Value *pairs) {
  int64_t rank = b.rankOf(input);
  auto count = int64_t(block.size());
  if (count == 0 || count >= rank || provablyDiffer(pairs->type().numElements(), 2 * count))
    b.fail(Fault::Shape, "block {} and paddings {} do not fit input {}", block, pairs->type(),
           input->type());
  checkBlock(b, block);
  return rank;
}

/// Pads the axes after the batch by \p pairs, or with a \p sign of -1 cuts them.
static Value *padAfterBatch(OnnxBuilder &b, Value *x, Value *pairs, int64_t count, int64_t sign) {
  int64_t trailing = 2 * (b.rankOf(x) - 1 - count);
  if (b.failed())
    return x;
  if (std::optional<Ints> known = pairs->constantInts()) {
    if (llvm::any_of(*known, [](int64_t cells) { return cells < 0; }))
      b.fail(Fault::Operand, "the paddings {} must not be negative", *known);
    Ints all = {0, 0};
    for (int64_t cells : *known)
      all.push_back((Dim(cells) * sign).valueOr(0));
    all.append(trailing, 0);
    return llvm::all_equal(all) ? x : build(b, PadSpec{x, constantPairs(b, all)});
  }
  Value *flat = b.mul(b.reshape(pairs, {2 * count}), b.integer(sign));
  return build(b, PadSpec{x, b.concat({b.ints({0, 0}), flat, b.ints(Ints(trailing, 0))}, 0)});
}

Value *mg::spaceToBatch(OnnxBuilder &b, Value *input, ArrayRef<int64_t> block, Value *paddings) {
  int64_t rank = checkBlocks(b, input, block, paddings);
  auto count = int64_t(block.size());
  Value *x = padAfterBatch(b, input, paddings, count, 1);
  if (b.failed())
    return b.placeholder();

  // [batch, rows, block, rows, block, ...] becomes [block, block, batch, rows, rows, ...].
  Values split = {b.extent(x, 0)};
  Values merged = {b.mul(b.extent(x, 0), b.integer(product(toShape(block)).valueOr(1)))};
  Ints permutation;
  for (int64_t axis = 1; axis <= count; ++axis) {
    int64_t size = block[axis - 1];
    if (provablyDiffer(floorMod(x->dim(axis), size), 0))
      b.fail(Fault::Shape, "axis {} has {} cells after padding, which is no multiple of block {}",
             axis, x->dim(axis), size);
    merged.push_back(b.div(b.extent(x, axis), b.integer(size)));
    split.append({merged.back(), b.ints(size)});
    permutation.push_back(2 * axis);
  }
  permutation.push_back(0);
  for (int64_t axis = 1; axis < rank; ++axis)
    permutation.push_back(axis <= count ? 2 * axis - 1 : axis + count);
  split.push_back(b.extents(x, count + 1, rank));
  merged.push_back(split.back());
  return b.reshape(b.transpose(b.reshape(x, b.concat(split, 0)), permutation), b.concat(merged, 0));
}

Value *mg::batchToSpace(OnnxBuilder &b, Value *input, ArrayRef<int64_t> block, Value *crops) {
  int64_t rank = checkBlocks(b, input, block, crops);
  auto count = int64_t(block.size());
  int64_t cells = product(toShape(block)).valueOr(1);
  if (provablyDiffer(floorMod(input->dim(0), cells), 0))
    b.fail(Fault::Shape, "the batch of {} is no multiple of the {} cells of block {}",
           input->type(), cells, block);
  if (b.failed())
    return b.placeholder();

  Value *batch = b.div(b.extent(input, 0), b.integer(cells));
  Values merged = {batch};
  Ints permutation = {count};
  for (int64_t axis = 1; axis < rank; ++axis) {
    permutation.push_back(count + axis);
    if (axis > count)
      continue;
    permutation.push_back(axis - 1);
    merged.push_back(b.mul(b.extent(input, axis), b.integer(block[axis - 1])));
  }
  merged.push_back(b.extents(input, count + 1, rank));
  Value *split = b.reshape(input, b.concat({b.ints(block), batch, b.extents(input, 1, rank)}, 0));
  Value *y = b.reshape(b.transpose(split, permutation), b.concat(merged, 0));
  return padAfterBatch(b, y, crops, count, -1);
}
