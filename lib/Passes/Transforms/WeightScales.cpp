// ONNX Runtime never folds DequantizeLinear, in case an integer kernel wants it. Where none can, as
// in a model with dynamic-range quantisation, it would widen the weight again on every call. Cast
// and Mul give the same numbers from the same small file, and are folded once, on loading.

#include "Transforms/Decompose.h"
#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

using namespace mg;

static bool computesInFloats(const Node &layer) {
  // MatMul has a kernel for quantised weights and float activations.
  static const OpTable<bool> layers = {{"Conv ConvTranspose GRU Gemm LSTM RNN", true}};
  return layers.lookup(layer) && !definedBy(layer.operand(0), "DequantizeLinear");
}

Problems mg::expandWeightScales(Model &model) {
  return rewriteNodes(model, [](Rewriter &r, Node &node) {
    if (node.isOnnx("DequantizeLinear") && storedConstant(node.operand(0)) &&
        llvm::all_of(node.result()->uses(), [](Use &use) { return computesInFloats(use.user()); }))
      decompose(r, node);
  });
}
