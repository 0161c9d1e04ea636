#include "modelgraph/IR/Queries.h"

#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/MathExtras.h"

using namespace mg;

const Value *mg::resolveCapture(const Value *value) {
  // Textual IR can bind a capture to itself.
  for (unsigned depth = 0; value && value->outer() && depth <= limits::nesting; ++depth)
    value = value->outer();
  return value;
}

bool mg::isRead(const Node &node) {
  return llvm::any_of(node.results(), [](const Value *value) { return value && value->hasUses(); });
}

bool mg::runsGraphs(const Node &node) {
  bool found = false;
  node.forEachGraph([&](Graph &) { found = true; });
  return found;
}

WeightTotals mg::countWeights(const Model &model) {
  WeightTotals totals;
  llvm::DenseSet<const void *> seen;
  auto add = [&](const Tensor *tensor) {
    if (!tensor || !seen.insert(tensor->view().empty() ? static_cast<const void *>(tensor)
                                                       : tensor->view().data())
                        .second)
      return;
    totals.parameters = llvm::SaturatingAdd(totals.parameters, tensor->numElements());
    totals.bytes = llvm::SaturatingAdd(totals.bytes, tensor->byteSize().value_or(0));
  };
  for (const Graph *graph : model.graphs()) {
    for (const Value *value : llvm::concat<Value *const>(graph->inputs(), graph->declarations()))
      add(value->tensor());
    for (const Node &node : graph->nodes())
      for (const NamedAttr &attr : node.attrs())
        add(attr.value.tensor());
  }
  return totals;
}
