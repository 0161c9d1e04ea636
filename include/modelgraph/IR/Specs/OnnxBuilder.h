// Every native operator's meaning is given once, as the ONNX nodes that compute it. The builder
// infers each node's types as it is made, so the same code checks shapes for the linter and writes
// the model for the converter, and the two cannot disagree.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/IR/Problem.h"

namespace mg {

/// Builds nodes of ONNX's default domain.
///
/// It never returns null. After a failure it makes no more nodes, and returns untyped placeholders.
/// Nodes need only be right: later passes fold constants, remove transposes and widen element types
/// that an operator lacks.
class OnnxBuilder : public FaultSink {
public:
  /// The operator set that decoders and specs are written for.
  static constexpr int64_t opset = 21;

  explicit OnnxBuilder(Graph &graph) : current(&graph) {}

  Model &model() const { return current->model(); }
  Graph &graph() const { return *current; }
  /// New nodes go before \p node. By default they go at the end.
  void insertBefore(Node &node);

  // Nodes. Attributes are copied, and an omitted operand is null.

  Value *op(StringRef name, ArrayRef<Value *> operands, Attrs attrs = {});
  Values ops(StringRef name, ArrayRef<Value *> operands, size_t numResults, Attrs attrs = {});
  /// A node of another domain, whose results have the given types.
  Values foreignOp(StringRef domain, StringRef name, ArrayRef<Value *> operands,
                   ArrayRef<Type> resultTypes, Attrs attrs = {});
  /// A graph for an attribute of If, Loop or Scan. \p fill builds it with this builder, may read
  /// outer values directly, and returns its outputs.
  Graph *body(StringRef name, ArrayRef<Type> inputTypes,
              function_ref<Values(ArrayRef<Value *> inputs)> fill);

  // Gaps. Fault::Unsupported says that nothing is known about a node. These say less.

  /// Stops a conversion, but leaves the types of the results trusted.
  template <typename... Args>
  void inexpressible(Pattern<const Args &...> pattern, const Args &...args) {
    if (obstacle.empty())
      obstacle = mg::format(pattern, args...);
  }
  /// A value that nothing computes. It goes with inexpressible(), or with a metadata row that is
  /// marked unsupported.
  Value *placeholder(Type type = {});
  std::string takeObstacle() { return std::exchange(obstacle, {}); }

  // Constants.

  Value *constant(const Tensor *tensor) { return current->createConstant(tensor); }
  /// i64[n].
  Value *ints(ArrayRef<int64_t> values);
  /// i64[].
  Value *integer(int64_t value);
  Value *reals(ElementType element, ArrayRef<double> values);
  Value *scalar(ElementType element, double value);
  /// A scalar with the element type of \p other.
  Value *like(const Value *other, double value) { return scalar(other->element(), value); }

  // Checks, which return something harmless when they fail.

  /// Unsupported if it is unknown.
  int64_t rankOf(const Value *value);
  /// Makes a negative \p axis count from the start.
  int64_t normalizeAxis(int64_t axis, int64_t rank);
  /// The elements of an operand that ONNX takes only as an attribute. \p role names it.
  Ints requireInts(const Value *value, StringRef role);
  int64_t requireInt(const Value *value, StringRef role);
  double requireReal(const Value *value, StringRef role);
  /// A dimension that has to be a number.
  int64_t requireStatic(Dim dim, StringRef role);

  // Shorthands. Those that would change nothing return their operand.

  Value *add(Value *a, Value *b) { return op("Add", {a, b}); }
  Value *sub(Value *a, Value *b) { return op("Sub", {a, b}); }
  Value *mul(Value *a, Value *b) { return op("Mul", {a, b}); }
  Value *div(Value *a, Value *b) { return op("Div", {a, b}); }
  Value *cast(Value *value, ElementType element);
  Value *transpose(Value *value, ArrayRef<int64_t> permutation);
  /// Unlike in ONNX's default, 0 is an extent. One -1 is inferred.
  Value *reshape(Value *value, Value *shape);
  Value *reshape(Value *value, ArrayRef<int64_t> shape) { return reshape(value, ints(shape)); }
  Value *unsqueeze(Value *value, ArrayRef<int64_t> axes);
  Value *squeeze(Value *value, ArrayRef<int64_t> axes);
  Value *slice(Value *value, int64_t axis, int64_t begin, int64_t end, int64_t step = 1);
  Value *concat(ArrayRef<Value *> values, int64_t axis);
  /// \p name is ReduceSum or one of its kin. No axes reduce nothing.
  Value *reduce(StringRef name, Value *value, ArrayRef<int64_t> axes, bool keepDims);
  /// A tensor of \p shape that holds \p value everywhere.
  Value *fill(ElementType element, double value, Value *shape);

  // Shapes as i64 vectors, which are constants where they can be.

  Value *shapeOf(Value *value);
  /// The extents of the axes from \p begin up to \p end.
  Value *extents(Value *value, int64_t begin, int64_t end);
  Value *extent(Value *value, int64_t axis);

private:
  void compute(StringRef name, ArrayRef<Value *> operands, MutableArrayRef<Value *> results,
               Attrs attrs);
  Node *createNode(const Operator &op, ArrayRef<Value *> operands, ArrayRef<Value *> results,
                   Attrs attrs);

  Graph *current;
  Node *insertionPoint = nullptr;
  std::string obstacle;
};

} // namespace mg
