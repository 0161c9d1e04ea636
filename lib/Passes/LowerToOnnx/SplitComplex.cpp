#include "LowerToOnnx/Lowerer.h"

#include "modelgraph/IR/Specs/Complex.h"

#include "llvm/ADT/DenseMap.h"

using namespace mg;

static bool holdsComplex(const Value *value) { return value && isComplex(value->element()); }

/// Whether the operator gives the right answer when it is applied to each part on its own.
static bool isLinear(const Node &node) {
  static constexpr StringLiteral names[] = {
      "Add",     "Concat", "Expand",  "Flatten",    "Gather",    "GatherND", "Identity",
      "Neg",     "Pad",    "Reshape", "ReduceMean", "ReduceSum", "Slice",    "Split",
      "Squeeze", "Sub",    "Tile",    "Transpose",  "Unsqueeze", "Where"};
  return node.op().isOnnx && llvm::is_contained(names, node.op().name);
}

namespace {

/// Computes the parts of each complex value of one graph beside it, which leaves it unused.
class Splitter {
public:
  explicit Splitter(Graph &graph) : b(graph) {}
  void visit(Node &node);

private:
  /// Null parts if they cannot be had.
  ComplexParts partsOf(Value *value);
  Value *constantPart(const Tensor &tensor, uint64_t index);
  Values replay(const Node &node, Value *ComplexParts::*part);
  ComplexParts multiply(ComplexParts x, ComplexParts y);
  void cast(Node &node);

  OnnxBuilder b;
  llvm::DenseMap<const Value *, ComplexParts> known;
};

} // namespace

Value *Splitter::constantPart(const Tensor &tensor, uint64_t index) {
  ElementType element = partType(tensor.element());
  auto produce = [&tensor, element, index](MutableBytes bytes) -> Error {
    Expected<TensorData> data = tensor.load();
    if (!data)
      return data.takeError();
    for (uint64_t cell = 0, count = tensor.numElements(); cell < count; ++cell)
      storeBits(element, bytes.data(), cell,
                loadBits(element, data->bytes().data(), 2 * cell + index));
    return Error::success();
  };
  return b.constant(b.model().computedTensor(tensor.type().withElement(element), produce));
}

ComplexParts Splitter::partsOf(Value *value) {
  if (const Tensor *tensor = value->constant(); tensor && !known.contains(value))
    known[value] = {constantPart(*tensor, 0), constantPart(*tensor, 1)};
  return known.lookup(value);
}

Values Splitter::replay(const Node &node, Value *ComplexParts::*part) {
  Values operands(node.operands());
  for (Value *&operand : operands)
    if (holdsComplex(operand))
      operand = partsOf(operand).*part;
  return b.ops(node.op().name, operands, node.results().size(), node.attrs());
}

ComplexParts Splitter::multiply(ComplexParts x, ComplexParts y) {
  Values products = {b.mul(x.real, y.real), b.mul(x.imaginary, y.imaginary),
                     b.mul(x.real, y.imaginary), b.mul(x.imaginary, y.real)};
  return {b.sub(products[0], products[1]), b.add(products[2], products[3])};
}

/// A cast to a real type drops the imaginary part.
void Splitter::cast(Node &node) {
  Value *input = node.operand(0);
  Value *result = node.result();
  ComplexParts parts = holdsComplex(input) ? partsOf(input) : ComplexParts{input, nullptr};
  if (!holdsComplex(result))
    return result->replaceAllUsesWith(b.cast(parts.real, result->element()));
  ElementType element = partType(result->element());
  known[result] = {b.cast(parts.real, element), parts.imaginary
                                                    ? b.cast(parts.imaginary, element)
                                                    : b.fill(element, 0, b.shapeOf(input))};
}

void Splitter::visit(Node &node) {
  if (llvm::none_of(node.operands(), holdsComplex) && llvm::none_of(node.results(), holdsComplex))
    return;
  b.insertBefore(node);
  if (llvm::any_of(node.operands(),
                   [&](Value *operand) { return holdsComplex(operand) && !partsOf(operand).real; }))
    return;
  if (node.op().dialect == complexDomain && holdsComplex(node.result())) {
    known[node.result()] = {node.operand(0), node.operand(1)};
  } else if (node.op().dialect == complexDomain) {
    ComplexParts parts = partsOf(node.operand(0));
    node.result(0)->replaceAllUsesWith(parts.real);
    node.result(1)->replaceAllUsesWith(parts.imaginary);
  } else if (node.isOnnx("Cast")) {
    cast(node);
  } else if (node.isOnnx("Shape") || node.isOnnx("Size")) {
    node.setOperand(0, partsOf(node.operand(0)).real);
  } else if (node.isOnnx("Mul") && llvm::all_of(node.operands(), holdsComplex)) {
    ComplexParts product = multiply(partsOf(node.operand(0)), partsOf(node.operand(1)));
    known[node.result()] = product;
  } else if (isLinear(node)) {
    Values reals = replay(node, &ComplexParts::real);
    Values imaginaries = replay(node, &ComplexParts::imaginary);
    for (auto [result, real, imaginary] : llvm::zip(node.results(), reals, imaginaries))
      known[result] = {real, imaginary};
  }
}

bool mg::removeComplexValues(Graph &graph) {
  bool isDone = true;
  Splitter splitter(graph);
  for (Node &node : graph.nodes()) {
    node.forEachGraph([&](Graph &body) { isDone &= removeComplexValues(body); });
    splitter.visit(node);
  }
  eraseUnusedNodes(graph);
  graph.removeDeclarations(
      [](const Value &value) { return holdsComplex(&value) && !value.hasUses(); });
  graph.forEachValue([&](const Value &value) { isDone &= !holdsComplex(&value); });
  return isDone;
}
