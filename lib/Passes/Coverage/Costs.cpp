#include "modelgraph/Passes/Coverage.h"
#include "modelgraph/Passes/InferTypes.h"
#include "modelgraph/Passes/LowerToOnnx.h"

using namespace mg;

static double extent(Dim dim) { return double(std::max<int64_t>(dim.valueOr(1), 0)); }

static double extent(const Value *value, int64_t axis) {
  return value ? extent(value->dim(axis)) : 1;
}

/// The elements of the axes from \p first on.
static double elements(const Value *value, int64_t first = 0) {
  double count = value ? 1 : 0;
  for (int64_t axis = first; value && axis < value->rank(); ++axis)
    count *= extent(value, axis);
  return count;
}

static double einsumCost(const Node &node) {
  std::array<double, 256> extents;
  extents.fill(1);
  double broadcast = 1;
  StringRef terms = node.attr("equation").text().split("->").first;
  for (const Value *operand : node.operands()) {
    StringRef term;
    std::tie(term, terms) = terms.split(',');
    auto [head, tail] = term.trim().split("...");
    double named = 1;
    auto bind = [&](char letter, int64_t axis) {
      named *= extents[uint8_t(letter)] = std::max(extent(operand, axis), 1.0);
    };
    for (auto [axis, letter] : llvm::enumerate(head))
      bind(letter, int64_t(axis));
    for (auto [axis, letter] : llvm::enumerate(tail))
      bind(letter, int64_t(axis) - int64_t(tail.size()));
    broadcast = std::max(broadcast, elements(operand) / named);
  }
  for (double size : extents)
    broadcast *= size;
  return broadcast;
}

/// Empty unless the operator is made of multiply-adds.
static std::optional<double> multiplyAdds(const Node &node) {
  if (!node.op().isOnnx)
    return std::nullopt;
  StringRef name = node.op().name;
  const Value *input = node.operand(0);
  double outputs = elements(node.result());
  if (name == "Conv" || name == "ConvInteger" || name == "DeformConv" || name == "QLinearConv")
    return outputs * elements(node.operand(name == "QLinearConv" ? 3 : 1), 1);
  if (name == "ConvTranspose")
    return elements(input) * elements(node.operand(1), 1);
  if (name == "MatMul" || name == "MatMulInteger" || name == "QLinearMatMul")
    return outputs * extent(input, -1);
  if (name == "Gemm")
    return outputs * extent(input, node.attr("transA").integer() ? 0 : 1);
  if (name == "LSTM" || name == "GRU" || name == "RNN")
    return extent(input, 0) * extent(input, 1) *
           (elements(node.operand(1)) + elements(node.operand(2)));
  if (name == "Attention")
    return (elements(input) + outputs) * extent(node.operand(1), -2);
  if (name == "Einsum")
    return einsumCost(node);
  return std::nullopt;
}

static double elementsTouched(const Node &node) {
  static constexpr StringLiteral free[] = {"Constant", "Flatten", "Identity", "If",
                                           "Loop",     "Reshape", "Scan",     "Shape",
                                           "Size",     "Squeeze", "Unsqueeze"};
  StringRef name = node.op().name;
  if (llvm::is_contained(free, name))
    return 0;
  double count = 0;
  for (const Value *result : node.results())
    count += elements(result);
  if (name.starts_with("Reduce") || name.starts_with("Global") || name.starts_with("Arg") ||
      name == "TopK")
    return std::max(count, elements(node.operand(0)));
  if (name.ends_with("Pool"))
    for (int64_t size : node.attr("kernel_shape").ints())
      count *= extent(size);
  return count;
}

double mg::estimateOnnxCost(const Node &node) {
  std::optional<double> products = multiplyAdds(node);
  return products ? *products : elementsTouched(node);
}

/// Gives bounded inputs their greatest size, and returns the types that they had.
static std::vector<std::pair<Value *, Type>> declareAtBounds(Model &model) {
  std::vector<std::pair<Value *, Type>> previous;
  for (const Graph *graph : model.graphs()) {
    for (Value *input : graph->inputs()) {
      if (Attribute bound = input->meta.get("upper_bound")) {
        previous.emplace_back(input, input->declaredType());
        input->declare(model.staticType(input->element(), bound.ints()));
      }
    }
  }
  return previous;
}

Costs::Costs(Model &model) : byNode(model.numNodeIds()), heavy(model.numNodeIds()) {
  if (model.isOnnx()) {
    inferTypes(model);
    for (const Graph *graph : model.graphs()) {
      for (const Node &node : graph->nodes()) {
        byNode[node.id()] = estimateOnnxCost(node);
        heavy[node.id()] = multiplyAdds(node).has_value();
      }
    }
    return;
  }

  // An expansion also holds the transposes and casts that ONNX needs and the native kernel does
  // not, so only its products count, or else its largest step.
  const Node *current = nullptr;
  double products = 0;
  double largest = 0;
  std::vector<std::pair<Value *, Type>> bounded = declareAtBounds(model);
  inferNativeTypes(model, [&](const Node &native, const Node &onnx) {
    if (std::exchange(current, &native) != &native)
      products = largest = 0;
    // A pool with uneven windows expands to a product, but its kernel only adds.
    if (!native.op().name.contains_insensitive("pool"))
      products += multiplyAdds(onnx).value_or(0);
    largest = std::max(largest, elementsTouched(onnx));
    byNode[native.id()] = products > 0 ? products : largest;
    heavy[native.id()] = products > 0;
  });
  for (const Graph *graph : model.graphs())
    for (const Node &node : graph->nodes())
      node.forEachGraph([&](Graph &) {
        byNode[node.id()] = 0;
        heavy[node.id()] = false;
      });

  for (auto [input, type] : bounded)
    input->declare(type);
  if (!bounded.empty())
    inferNativeTypes(model);
}
