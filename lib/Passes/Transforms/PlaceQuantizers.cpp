// ONNX Runtime picks a quantised kernel by the DequantizeLinear and QuantizeLinear nodes around an
// operator. These rewrites lead it to the kernels that compute what the model says.

#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

#include <cmath>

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

/// The 8-bit kernel truncates where it should round, which costs half a step on average. It is
/// chosen only between equal scales.
static void keepInterpolationReal(Rewriter &r, Node &resize, const Node &dequantize) {
  Value *scale = r.scalar(ElementType::F32, std::nextafter(affineOf(dequantize)->scale, INFINITY));
  r.setOperand(resize, 0,
               r.clone(dequantize, {dequantize.operand(0), scale, dequantize.operand(2)}).front());
}

/// A layer that reshapes its data is fused only if it does so outside the quantisers.
static void place(Rewriter &r, Node &node) {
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
  else if (node.isOnnx("Resize") && node.attr("mode").text() != "nearest")
    keepInterpolationReal(r, node, *source);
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
