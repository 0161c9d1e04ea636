// ONNX Runtime picks a quantised kernel by the DequantizeLinear and QuantizeLinear nodes around an
// operator. These rewrites lead it to the kernels that are exact and fast.

#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

using namespace mg;

/// \p node, if it is the named operator on 8-bit activations.
static Node *byteQuantizer(Node *node, StringRef opName) {
  std::optional<Affine> affine = node && node->isOnnx(opName) ? affineOf(*node) : std::nullopt;
  return affine && bitWidth(affine->element) == 8 && !isWeight(node->operand(0)) ? node : nullptr;
}

static Value *cloneOn(Rewriter &r, const Node &node, Value *input) {
  Values operands(node.operands());
  operands.front() = input;
  return r.clone(node, operands).front();
}

/// Replaces second(first(x)) by first(second(x)), where one reshapes and the other is element-wise.
static void exchange(Rewriter &r, const Node &first, Node &second) {
  Value *result = cloneOn(r, first, cloneOn(r, second, first.operand(0)));
  result->setType(second.result()->type());
  r.replace(second, result);
}

static bool hasOverlappingWindows(const Node &pool) {
  ArrayRef<int64_t> strides = pool.attr("strides").ints();
  for (auto [axis, size] : llvm::enumerate(pool.attr("kernel_shape").ints()))
    if (size > (axis < strides.size() ? strides[axis] : 1) &&
        !pool.result()->dim(2 + int64_t(axis)).is(1))
      return true;
  return false;
}

/// The 8-bit Resize truncates where it should round, which costs half a step on average. The 8-bit
/// AveragePool takes many times as long for each cell of a window as the float one.
static bool isBetterInFloats(const Node &node) {
  return (node.isOnnx("Resize") && node.attr("mode").text() != "nearest") ||
         (node.isOnnx("AveragePool") && hasOverlappingWindows(node));
}

static void place(Rewriter &r, Node &node) {
  // A layer that reshapes its data is fused only if it does so outside the quantisers.
  Node *source = node.operand(0) ? node.operand(0)->definingNode() : nullptr;
  if (source && isReshaping(*source) && node.operand(0)->hasOneUse() &&
      byteQuantizer(&node, "QuantizeLinear")) {
    exchange(r, *source, node);
    return r.visitNewNodes();
  }
  if (!byteQuantizer(source, "DequantizeLinear"))
    return;
  if (isReshaping(node))
    exchange(r, *source, node);
  else if (node.isOnnx("Shape"))
    r.setOperand(node, 0, source->operand(0));
  else if (isBetterInFloats(node)) // The sum of one term only keeps the two from being fused.
    r.setOperand(node, 0, r.op("Sum", {node.operand(0)}));
}

Problems mg::placeQuantizers(Model &model) {
  if (!usesOperator(model, "QuantizeLinear"))
    return {};
  bool changed = false;
  Problems problems = rewriteNodes(model, [&](Rewriter &r, Node &node) {
    uint32_t firstNewId = model.numNodeIds();
    place(r, node);
    changed |= model.numNodeIds() != firstNewId;
  });
  // The reshapes of neighbouring layers now meet.
  return changed && problems.empty() ? simplify(model) : problems;
}
