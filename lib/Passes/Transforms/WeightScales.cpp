// ONNX Runtime never folds DequantizeLinear, in case an integer kernel wants it. Where none can, as
// in a model with dynamic-range quantisation, it would widen the weight again on every call. Cast
// and Mul give the same numbers from the same small file, and are folded once, on loading.

#include "Transforms/Decompose.h"
#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

using namespace mg;

/// ONNX Runtime finds a DequantizeLinear through nodes that pick elements, and then quantises the
/// float weights of the layer after them anew, with one scale for all channels.
static bool isDequantized(const Value *value) {
  constexpr int longestChain = 16;
  const Node *node = value->definingNode();
  for (int step = 0; step < longestChain && node; ++step) {
    if (!node->isOnnx("MaxPool") && pickedOperands(*node).empty())
      return node->isOnnx("DequantizeLinear");
    node = node->operand(0)->definingNode();
  }
  return node != nullptr;
}

static bool computesInFloats(const Node &layer) {
  // MatMul has a kernel for quantised weights and float activations.
  static const OpTable<bool> layers = {{"Conv ConvTranspose GRU Gemm LSTM RNN", true}};
  return layers.lookup(layer) && !isDequantized(layer.operand(0));
}

Problems mg::expandWeightScales(Model &model) {
  if (!usesOperator(model, "DequantizeLinear"))
    return {};
  return rewriteNodes(model, [](Rewriter &r, Node &node) {
    if (node.isOnnx("DequantizeLinear") && storedConstant(node.operand(0)) &&
        llvm::all_of(node.result()->uses(), [](Use &use) { return computesInFloats(use.user()); }))
      decompose(r, node);
  });
}
