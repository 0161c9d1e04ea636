// Kernels that create, convert, reshape, cut and join tensors.

#include "Kernel.h"

#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Complex.h"
#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Rearrange.h"
#include "modelgraph/IR/Specs/Slicing.h"
#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/Sequence.h"

namespace mg::executorch {

using enum ElementType;

Values decodeFull(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  bool isLike = k.has("self");
  ElementType element = k.resultElement(isLike ? k.self()->element() : F32);
  Value *item = nullptr;
  for (StringRef name : {"fill_value", "value", "s"})
    item = item ? item : k.optional(name, element);
  if (k.name == "scalar_tensor")
    return {k.value("s", element)};
  Value *shape = isLike ? b.shapeOf(k.self()) : k.sizes("size");
  // What an empty tensor holds is unspecified.
  return {item ? b.op("Expand", {item, shape})
               : b.fill(element, k.name.starts_with("ones") ? 1 : 0, shape)};
}

Values decodeArange(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  // PyTorch counts the steps in double precision.
  ElementType element = isFloat(k.promoted({"start", "end", "step"})) ? F64 : I64;
  auto argument = [&](StringRef name, double fallback) {
    return k.has(name) ? k.value(name, element) : b.scalar(element, fallback);
  };
  return k.finish(
      b.op("Range", {argument("start", 0), k.value("end", element), argument("step", 1)}));
}

Values decodeRandom(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(b.op(k.name == "rand" ? "RandomUniformLike" : "RandomNormalLike",
                       {b.fill(F32, 0, k.sizes("size"))}));
}

Values decodeSize(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  return {k.name == "sym_numel" ? b.op("Size", {x}) : b.squeeze(b.extent(x, k.axis(x)), {0})};
}

Values decodeItem(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(oneScalar(b, k.self(), "the input"));
}

Values decodeCopy(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return {k.value(k.has("x") ? "x" : "self", k.resultElement(k.promoted({"x", "self"})))};
}

Values decodeCopyInto(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *target = k.self();
  Value *source = k.value("src", target->element());
  // The loop that a scan becomes copies into dynamic memory that has no shape yet.
  const Node *maker = op.native("self")->definingNode();
  bool isUnshaped =
      maker && maker->op().name == "empty" && !target->type().numElements().valueOr(0);
  if (isUnshaped || std::ranges::equal(source->dims(), target->dims(), provablyEqual))
    return k.finish(source);
  Value *copy = b.op("Expand", {source, b.shapeOf(target)});
  checkShape(b, copy, "the broadcast source", target->dims());
  return k.finish(copy);
}

Values decodeConjugate(OpReader &op, OnnxBuilder &b) {
  Value *x = Kernel(op, b).self();
  if (!isComplex(x->element()))
    return {x};
  ComplexParts parts = splitComplex(b, x);
  return {joinComplex(b, {parts.real, b.op("Neg", {parts.imaginary})})};
}

Values decodeViewAsReal(OpReader &op, OnnxBuilder &b) {
  ComplexParts parts = splitComplex(b, Kernel(op, b).self());
  return {stack(b, {parts.real, parts.imaginary}, -1)};
}

Values decodeView(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  // Vulkan's views may narrow a type. Elsewhere another type means that bytes are reinterpreted.
  if (op.node().op().dialect != "vulkan" && k.resultElement(x->element()) != x->element())
    b.fail(Fault::Unsupported, "it reads {} as {}", x->type(), op.declaredResult());
  return k.finish(b.reshape(x, k.sizes("size")));
}

Values decodePermute(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  Ints order = k.integers("dims");
  for (int64_t &axis : order)
    axis = k.axis(axis, x);
  return k.finish(b.transpose(x, order));
}

Values decodeTranspose(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  bool isMatrix = k.name == "t_copy";
  int64_t first = k.axis(isMatrix ? 0 : k.integer("dim0"), x);
  int64_t second = k.axis(isMatrix ? -1 : k.integer("dim1"), x);
  return k.finish(first == second ? x : swapAxes(b, x, first, second));
}

Values decodeSqueeze(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  // PyTorch leaves other extents alone, and never lets a dynamic one be 1 when it exports.
  Ints axes;
  for (int64_t dim : k.integers("dim"))
    if (int64_t axis = k.axis(dim, x);
        x->dim(axis).is(1) || op.native("self")->declaredType().dim(axis).is(1))
      axes.push_back(axis);
  return k.finish(b.squeeze(x, axes));
}

Values decodeUnsqueeze(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(b.unsqueeze(k.self(), k.integer("dim")));
}

Values decodeExpand(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *size = k.sizes("size");
  // PyTorch keeps an extent for -1, and ONNX for 1.
  Ints signs;
  for (Dim extent : size->contents().value_or(Shape()))
    signs.push_back(extent.is(-1) ? -1 : 1);
  if (llvm::is_contained(signs, -1))
    size = b.mul(size, b.ints(signs));
  return k.finish(b.op("Expand", {k.self(), size}));
}

Values decodeRepeat(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  Value *repeats = k.sizes("repeats");
  int64_t added = std::clamp<int64_t>(repeats->dim(0).valueOr(0) - b.rankOf(x), 0, limits::rank);
  x = b.unsqueeze(x, axisRange(0, added));
  return k.finish(x->rank() == 0 ? x : b.op("Tile", {x, repeats}));
}

Values decodeFlip(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  Ints axes = k.integers("dims");
  return k.finish(x->rank() == 0 || axes.empty() ? x : reverse(b, x, axes));
}

Values decodeConcatenate(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Values parts = k.list("tensors");
  if (parts.empty() || llvm::is_contained(parts, nullptr)) {
    b.fail(Fault::Arity, "the list of tensors is empty or holds None");
    return {};
  }
  ElementType element = k.resultElement(parts.front()->element());
  for (Value *&part : parts)
    part = b.cast(part, element);
  int64_t axis = k.integer("dim");
  if (k.name == "stack")
    return {stack(b, parts, axis)};
  // An empty vector may join tensors of any rank.
  Value *first = parts.front();
  llvm::erase_if(parts, [](const Value *part) { return part->rank() == 1 && part->dim(0).is(0); });
  return {parts.empty() ? first : b.concat(parts, axis)};
}

Values decodeSplit(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  int64_t axis = k.axis(x);
  size_t count = op.numResults();
  if (k.name == "unbind_copy")
    return k.finish(unstack(b, x, axis, count));
  if (k.has("split_sizes"))
    return k.finish(splitBySizes(b, x, axis, k.sizes("split_sizes"), count));
  Values sizes(std::max<size_t>(count, 1), k.sizes("split_size"));
  sizes.back() = b.ints(-1);
  return k.finish(splitBySizes(b, x, axis, b.concat(sizes, 0), count));
}

Values decodeSlice(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  return k.finish(b.op("Slice", {x, k.sizes("start", 0), k.sizes("end", INT64_MAX),
                                 b.ints(k.axis(x)), k.sizes("step", 1)}));
}

Values decodeNarrow(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  Value *axis = b.ints(k.axis(x));
  Value *rest = b.op("Slice", {x, k.sizes("start"), b.ints(INT64_MAX), axis});
  return k.finish(b.op("Slice", {rest, b.ints(0), k.sizes("length"), axis}));
}

Values decodeSelect(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  Value *item = b.op("Gather", {x, k.value("index", I64)}, {{"axis", k.axis(x)}});
  return k.finish(k.name == "select_as_symint" ? oneScalar(b, item, "the selection") : item);
}

Values decodeLowerTriangle(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  return k.finish(b.op("Trilu", {k.self(), k.optional("diagonal", I64)}, {{"upper", 0}}));
}

Values decodePixelShuffle(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.self();
  int64_t rank = b.rankOf(x);
  if (rank < 3)
    b.fail(Fault::Shape, "input {} must have at least 3 axes", x->type());
  Image images{rank == 4 ? x
                         : b.reshape(x, b.concat({b.ints(-1), b.extents(x, rank - 3, rank)}, 0))};
  Value *y =
      k.name == "pixel_shuffle"
          ? depthToSpace(b, images, op.positive("upscale_factor"), BlockOrder::ChannelMajor)
          : spaceToDepth(b, images, op.positive("downscale_factor"), BlockOrder::ChannelMajor);
  return k.finish(
      rank == 4 ? y : b.reshape(y, b.concat({b.extents(x, 0, rank - 3), b.extents(y, 1, 4)}, 0)));
}

Values decodePad(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  PadSpec pad{.input = k.self()};
  pad.mode = k.name.starts_with("reflection")    ? PadSpec::Mode::Reflect
             : k.name.starts_with("replication") ? PadSpec::Mode::Edge
                                                 : PadSpec::Mode::Constant;
  pad.fill = k.optional("value", pad.input->element());
  Value *counts = k.sizes(pad.mode == PadSpec::Mode::Constant ? "pad" : "padding");
  int64_t given = b.requireStatic(counts->type().numElements(), "the number of paddings");
  int64_t rank = b.rankOf(pad.input);
  if (given % 2 != 0 || given / 2 > rank)
    b.fail(Fault::Attribute, "{} do not fit input {}", plural(given, "padding"), pad.input->type());
  if (b.failed())
    return {};

  // The list starts at the last axis. The entry appended to it serves the axes that it leaves out.
  Ints order;
  for (int64_t fromEnd : llvm::reverse(llvm::seq(rank)))
    order.append({std::min(2 * fromEnd, given), std::min(2 * fromEnd + 1, given)});
  if (std::optional<Ints> known = counts->constantInts()) {
    known->push_back(0);
    for (int64_t &entry : order)
      entry = (*known)[entry];
    pad.pairs = constantPairs(b, order);
  } else {
    pad.pairs = b.op("Gather", {b.concat({counts, b.ints(0)}, 0), constantPairs(b, order)});
  }
  return k.finish(build(b, pad));
}

} // namespace mg::executorch
