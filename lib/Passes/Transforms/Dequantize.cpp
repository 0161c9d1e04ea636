// Makes a float model of a quantised one. Rounding goes, but saturation stays, since quantisers
// fold activations such as ReLU6 into the range of a tensor.

#include "Transforms/FoldConstants.h"
#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

using namespace mg;

/// \p opName is QuantizeLinear or DequantizeLinear.
static Value *apply(Rewriter &r, StringRef opName, Value *value, Affine affine) {
  return r.op(opName, {value, r.scalar(ElementType::F32, affine.scale),
                       r.scalar(affine.element, double(affine.zeroPoint))});
}

static std::optional<Affine> affineIf(const Node &node, StringRef opName) {
  return node.isOnnx(opName) ? affineOf(node) : std::nullopt;
}

namespace {

class Dequantizer {
public:
  explicit Dequantizer(Rewriter &r) : r(r), graph(r.graph()) {}
  void run();

private:
  void findParameters();
  void visit(Node &node);
  void makeInterfaceReal();

  Rewriter &r;
  Graph &graph;
  /// How each stored value is read.
  llvm::DenseMap<const Value *, Affine> parameters;
  llvm::DenseMap<const Value *, Value *> reals;
};

} // namespace

/// Parameters spread both ways through the operators that only pick among their operands.
void Dequantizer::findParameters() {
  for (Node &node : graph.nodes()) {
    std::optional<Affine> affine = affineIf(node, "QuantizeLinear");
    for (size_t position : pickedOperands(node))
      if (auto known = parameters.find(node.operand(position)); known != parameters.end())
        affine = known->second;
    for (const Value *result : node.results())
      if (affine && result)
        parameters[result] = *affine;
  }
  for (Node &node : llvm::reverse(graph.nodes())) {
    if (std::optional<Affine> affine = affineIf(node, "DequantizeLinear"))
      parameters.try_emplace(node.operand(0), *affine);
    for (const Value *result : node.results())
      if (auto known = parameters.find(result); known != parameters.end())
        for (Affine affine = known->second; size_t position : pickedOperands(node))
          if (node.operand(position) && !storedConstant(node.operand(position)))
            parameters.try_emplace(node.operand(position), affine);
  }
}

static Value *saturate(Rewriter &r, Value *real, Affine affine) {
  auto [least, greatest] = finiteRange(affine.element);
  auto bound = [&](double step) {
    return r.like(real, float(step - double(affine.zeroPoint)) * affine.scale);
  };
  return r.op("Clip", {real, bound(least), bound(greatest)});
}

/// Gives each stored value a real twin. The stored one stays only if something still reads it.
void Dequantizer::visit(Node &node) {
  if (std::optional<Affine> affine = affineIf(node, "QuantizeLinear")) {
    Value *real = reals[node.result()] = saturate(r, node.operand(0), *affine);
    inheritNames(*real, *node.result());
    return;
  }
  if (std::optional<Affine> affine = affineIf(node, "DequantizeLinear")) {
    Value *stored = node.operand(0);
    if (Value *real = reals.lookup(stored); real && parameters.find(stored)->second == affine)
      node.result()->replaceAllUsesWith(real);
    return;
  }
  SmallVector<size_t, 2> moved = pickedOperands(node);
  auto known = parameters.find(node.result());
  if (moved.empty() || known == parameters.end())
    return;
  Affine affine = known->second;
  Values operands(node.operands());
  operands.resize(std::max(operands.size(), moved.back() + 1));
  for (size_t position : moved) {
    Value *stored = operands[position] ? operands[position] : r.scalar(affine.element, 0);
    Value *real = reals.lookup(stored);
    operands[position] = real && parameters.find(stored)->second == affine
                             ? real
                             : apply(r, "DequantizeLinear", stored, affine);
  }
  for (auto [stored, real] : llvm::zip(node.results(), r.clone(node, operands))) {
    if (stored) {
      parameters[stored] = affine;
      reals[stored] = real;
    }
  }
}

/// Each quantised input and output becomes real, with a quantiser inside that then cancels.
void Dequantizer::makeInterfaceReal() {
  r.insertBefore(graph.nodes().empty() ? graph.sink() : graph.nodes().front());
  for (Value *input : graph.inputs()) {
    auto known = parameters.find(input);
    if (known == parameters.end() || input->tensor())
      continue;
    Affine affine = known->second;
    Value *original = r.placeholder();
    input->replaceAllUsesWith(original);
    input->declare(input->type().withElement(ElementType::F32));
    original->replaceAllUsesWith(apply(r, "QuantizeLinear", input, affine));
    parameters.erase(input);
  }
  findParameters();
  for (Value *output : graph.outputs()) {
    Node &port = *output->definingNode();
    auto known = parameters.find(port.operand(0));
    if (known == parameters.end())
      continue;
    r.insertBefore(port);
    port.setOperand(0, apply(r, "DequantizeLinear", port.operand(0), known->second));
    resetType(*output, output->type().withElement(ElementType::F32));
  }
}

void Dequantizer::run() {
  findParameters();
  if (graph.kind == Graph::Kind::Entry)
    makeInterfaceReal();
  r.forEachNode([&](Node &node) { visit(node); });
}

Problems mg::dequantizeModel(Model &model) {
  Problems problems = rewriteGraphs(model, [](Rewriter &r) { Dequantizer(r).run(); });
  Folder folder(/*widensWeights=*/true);
  llvm::append_range(problems,
                     rewriteNodes(model, [&](Rewriter &r, Node &node) { folder.fold(r, node); }));
  return problems;
}
