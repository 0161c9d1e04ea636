// Values, nodes and graphs. They live in their Model's arena, and may describe a broken program:
// values that nothing defines, cycles, unknown operators.
#pragma once

#include "modelgraph/IR/Schema.h"
#include "modelgraph/IR/Tensor.h"

#include "llvm/ADT/iterator.h"
#include "llvm/ADT/iterator_range.h"
#include "llvm/ADT/simple_ilist.h"

#include <vector>

namespace mg {

class Model;
class Node;
class Value;

/// An operator's name, interned in a Model together with the schema that it resolves to.
struct Operator {
  StringRef dialect;
  StringRef name;
  /// Null if the operator is unknown, or does not exist at #version.
  const OpSchema *schema = nullptr;
  /// The imported version of its operator set, in a format that has them.
  std::optional<int64_t> version;
  /// Dense within the model, for side tables.
  uint32_t id = 0;
  bool isOnnx = false;
};

/// An ONNX operator set import. The domain is spelt as in the file.
struct Opset {
  StringRef domain;
  int64_t version = 0;
};

/// One reading of a value by a node.
class Use {
public:
  Node &user() const { return *owner; }
  /// The position in Node::allOperands().
  unsigned index() const;

private:
  friend class Node;
  friend class UseIterator;
  friend class Value;
  Node *owner = nullptr;
  Use *next = nullptr;
  Use **link = nullptr;
};

class UseIterator : public llvm::iterator_facade_base<UseIterator, std::forward_iterator_tag, Use> {
public:
  explicit UseIterator(Use *use = nullptr) : use(use) {}
  bool operator==(const UseIterator &other) const { return use == other.use; }
  Use &operator*() const { return *use; }
  using iterator_facade_base::operator++;
  UseIterator &operator++() {
    use = use->next;
    return *this;
  }

private:
  Use *use;
};

class Value {
public:
  enum class Kind : uint8_t {
    Undefined, ///< Named or used, but nothing gives it a value.
    Input,
    Capture, ///< Stands for a value of the enclosing graph.
    Constant,
    State, ///< Keeps its value from one call to the next.
    Result,
  };

  Kind kind() const { return valueKind; }
  /// Dense within the model, for side tables.
  uint32_t id() const { return valueId; }
  Graph &graph() const { return *parent; }
  /// Null unless this is a Result.
  Node *definingNode() const { return definer; }
  /// For a Capture, the value that it stands for. Null otherwise.
  Value *outer() const { return valueKind == Kind::Capture ? findOuter() : nullptr; }

  /// What the file says. Inference never changes it.
  Type declaredType() const { return declared ? *declared : Type(); }
  void declare(Type type);
  /// The best that is known: the inferred type, and before inference the declared one.
  Type type() const { return inferred; }
  void setType(Type type) { inferred = type; }
  ElementType element() const { return inferred.element(); }
  int64_t rank() const { return inferred.rank(); }
  ArrayRef<Dim> dims() const { return inferred.dims(); }
  Dim dim(int64_t axis) const { return inferred.dim(axis); }

  /// The data that this value always holds, or null. Inference also sets it on captures and
  /// results.
  const Tensor *constant() const { return isOverridable() ? nullptr : data; }
  /// An Input's default or a State's first value, or null.
  const Tensor *initialValue() const { return isOverridable() ? data : nullptr; }
  /// Whichever of the two there is.
  const Tensor *tensor() const { return data; }
  void setTensor(const Tensor *tensor);

  /// The elements of a small integer or bool tensor in row-major order, as far as they are known.
  std::optional<Shape> contents() const;
  void setContents(ArrayRef<Dim> elements);
  /// The elements, if all are known numbers. For a constant, the limit is Tensor::smallSize.
  std::optional<Ints> constantInts() const;
  /// The only element, if it is a known number.
  std::optional<int64_t> constantInt() const;
  std::optional<double> constantReal() const;
  /// Takes the type, constant and contents of a value that this one equals.
  void copyFactsFrom(const Value &other);
  /// Forgets what inference found, before it runs again.
  void clearFacts();

  /// Being a graph output counts as a use, by Graph::sink().
  llvm::iterator_range<UseIterator> uses() const { return {UseIterator(firstUse), UseIterator()}; }
  bool hasUses() const { return firstUse != nullptr; }
  bool hasOneUse() const { return firstUse && !firstUse->next; }
  bool isGraphOutput() const;
  void replaceAllUsesWith(Value *other);

  /// As in the file: it may be empty, repeated, or hold any bytes.
  StringRef name;
  /// Facts that do not change the value, such as documentation.
  Attrs meta;
  TextPosition position;

private:
  friend class Graph;
  friend class Node;
  Value(Graph &graph, uint32_t id) : parent(&graph), valueId(id) {}
  Value *findOuter() const;
  bool isOverridable() const { return valueKind == Kind::Input || valueKind == Kind::State; }

  const Type *declared = nullptr;
  Type inferred;
  Graph *parent;
  Node *definer = nullptr;
  const Tensor *data = nullptr;
  const Dim *knownElements = nullptr;
  Use *firstUse = nullptr;
  uint32_t valueId;
  uint32_t captureIndex = 0;
  int16_t numKnownElements = -1;
  Kind valueKind = Kind::Undefined;
};

using Values = SmallVector<Value *, 4>;

class Node : public llvm::ilist_node<Node> {
public:
  const Operator &op() const { return *operation; }
  void setOp(const Operator &op) { operation = &op; }
  const OpSchema *schema() const { return operation->schema; }
  /// Whether this is the named operator of ONNX's default domain.
  bool isOnnx(StringRef opName) const {
    return operation->isOnnx && isSameName(operation->name, opName);
  }
  /// Dense within the model, for side tables.
  uint32_t id() const { return nodeId; }
  Graph &graph() const { return *parent; }
  inline bool isSink() const;

  /// An omitted optional operand is null.
  ArrayRef<Value *> operands() const { return {operandData, numOperands}; }
  /// Null if omitted or out of range.
  Value *operand(size_t position) const {
    return position < numOperands ? operandData[position] : nullptr;
  }
  /// The values that its graphs read, bound by position to the captures of each of them.
  ArrayRef<Value *> captures() const { return {operandData + numOperands, numCaptures}; }
  /// The operands, then the captures.
  ArrayRef<Value *> allOperands() const { return {operandData, size_t(numOperands) + numCaptures}; }
  /// \p position counts in allOperands().
  void setOperand(size_t position, Value *value);
  void setOperands(ArrayRef<Value *> operands) { reset(operands, captures()); }
  void setCaptures(ArrayRef<Value *> captures) { reset(operands(), captures); }

  /// An omitted optional result is null.
  ArrayRef<Value *> results() const { return {resultData, numResults}; }
  /// Null if omitted or out of range.
  Value *result(size_t position = 0) const {
    return position < numResults ? resultData[position] : nullptr;
  }

  /// As stored, without defaults.
  Attrs attrs() const { return attributes; }
  /// The stored attribute, else the schema's default, else None.
  Attribute attr(StringRef attrName) const;
  /// Copies \p value into the model. None removes the attribute.
  void setAttr(StringRef attrName, Attribute value);

  /// Visits each graph that an attribute or #meta names.
  void forEachGraph(function_ref<void(Graph &)> visit) const;
  bool hasEffects() const { return effects || (schema() && schema()->has(OpSchema::Effects)); }

  /// As in the file: it may be empty, repeated, or hold any bytes.
  StringRef name;
  /// Facts that are not the operator's arguments, such as documentation.
  Attrs meta;
  TextPosition position;
  /// The number by which the file's own tools know it. It starts as the order of creation.
  uint32_t index = 0;
  /// Set where the file, not the schema, says that the node changes state.
  bool effects = false;

private:
  friend class Graph;
  friend class Use;
  Node(Graph &graph, const Operator &op, uint32_t id)
      : operation(&op), parent(&graph), nodeId(id) {}
  void reset(ArrayRef<Value *> operands, ArrayRef<Value *> captures);
  void link(size_t position);
  void unlink(size_t position);

  const Operator *operation;
  Graph *parent;
  Value **operandData = nullptr;
  Use *useData = nullptr;
  Value **resultData = nullptr;
  Attrs attributes;
  uint32_t numOperands = 0;
  uint32_t numCaptures = 0;
  uint32_t numResults = 0;
  uint32_t nodeId;
};

class Graph {
public:
  enum class Kind : uint8_t {
    Entry,    ///< Called by the application: a main graph, method or signature.
    Body,     ///< A branch, loop body or other graph that a node runs.
    Function, ///< Defines an operator.
    Delegate, ///< What a delegate runs.
  };
  using NodeList = llvm::simple_ilist<Node>;

  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;

  Model &model() const { return *parent; }

  /// Makes an Undefined value, which a node's results or one of the add functions then define.
  /// This lets a reader use a value before its definition. \p valueName must outlive the model.
  Value *createValue(StringRef valueName = {}, Type declared = {});
  Value *addInput(Value *value, const Tensor *defaultValue = nullptr);
  Value *addCapture(Value *value);
  Value *addConstant(Value *value, const Tensor *tensor);
  Value *addState(Value *value, const Tensor *initialValue = nullptr);
  /// Records a value that the file describes but never defines.
  Value *addUndefined(Value *value);
  /// A new unnamed constant.
  Value *createConstant(const Tensor *tensor) { return addConstant(createValue(), tensor); }

  ArrayRef<Value *> inputs() const { return inputValues; }
  ArrayRef<Value *> captures() const { return captureValues; }
  /// The Constant, State and recorded Undefined values.
  ArrayRef<Value *> declarations() const { return declaredValues; }
  /// Makes Undefined each input or declaration that \p shouldRemove picks.
  void removeInputs(function_ref<bool(const Value &)> shouldRemove);
  void removeDeclarations(function_ref<bool(const Value &)> shouldRemove);
  void clearCaptures();

  ArrayRef<Value *> outputs() const { return sinkNode->operands(); }
  void setOutputs(ArrayRef<Value *> values) { sinkNode->setOperands(values); }
  /// The node that reads the outputs. It is not among nodes().
  Node &sink() const { return *sinkNode; }

  /// Adds a node before \p before, or at the end. Each result is null or still Undefined. The list
  /// \p attrs is copied, but what its entries point to must outlive the model.
  Node &createNode(const Operator &op, ArrayRef<Value *> operands, ArrayRef<Value *> results,
                   Attrs attrs = {}, Node *before = nullptr);
  /// Unlinks \p node and leaves its results Undefined.
  void erase(Node &node);
  /// Moves \p node before \p before, or to the end.
  void move(Node &node, Node *before = nullptr);
  NodeList &nodes() { return nodeList; }
  const NodeList &nodes() const { return nodeList; }
  size_t numNodes() const { return nodeCount; }
  /// If true, each node comes after the nodes that it reads. That holds for a graph that was built
  /// from front to back, and saves a walk to find out.
  bool isKnownSorted() const { return knownSorted; }

  /// Visits the inputs, captures, declarations and results.
  void forEachValue(function_ref<void(Value &)> visit) const;

  /// The operator sets in force here: its own, else the model's.
  ArrayRef<Opset> effectiveOpsets() const;
  /// Interns an operator, resolved at the version that this graph imports.
  const Operator &getOperator(StringRef dialect, StringRef opName) const;

  /// As in the file: it may be empty, repeated, or hold any bytes.
  StringRef name;
  Kind kind;
  /// A function's own imports, which the graphs nested in it repeat.
  ArrayRef<Opset> opsets;
  Attrs meta;
  TextPosition position;
  /// The node whose captures this graph's captures stand for. Every ONNX Body has one.
  Node *owner = nullptr;
  /// Set by a pass that has removed every unused node and declaration. Any edit clears it.
  bool isPruned = false;

private:
  friend class Checkpoint;
  friend class Model;
  friend class Node;
  friend bool sortTopologically(Graph &graph);
  Graph(Model &model, StringRef name, Kind kind);
  Node &allocateNode(const Operator &op);
  Value *define(Value *value, Value::Kind valueKind, const Tensor *tensor,
                std::vector<Value *> &list);
  static void remove(std::vector<Value *> &list, function_ref<bool(const Value &)> shouldRemove);

  Model *parent;
  std::vector<Value *> inputValues;
  std::vector<Value *> captureValues;
  std::vector<Value *> declaredValues;
  NodeList nodeList;
  Node *sinkNode;
  size_t nodeCount = 0;
  uint32_t nextNodeIndex = 0;
  bool knownSorted = true;
};

bool Node::isSink() const { return this == &parent->sink(); }

/// Turns each direct use of an outer value inside the Body graphs of \p node into a capture, and
/// drops captures that nothing uses. Nodes nested deeper must have been treated first.
void bindCaptures(Node &node);

/// The nodes with definitions before uses, in their present order where that allows. Nodes that a
/// cycle holds up are left out.
std::vector<Node *> topologicalOrder(const Graph &graph);
/// Visits the same nodes. \p visit must not add or remove any.
void forEachInOrder(const Graph &graph, function_ref<void(Node &)> visit);
/// Puts the nodes in that order. If there is a cycle, it changes nothing and returns false.
bool sortTopologically(Graph &graph);

/// The value's name, or a description of an unnamed one, for messages: "'x'", "input 0".
std::string describe(const Value &value);

} // namespace mg
