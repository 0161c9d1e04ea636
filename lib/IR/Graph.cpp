#include "modelgraph/IR/Model.h"

#include "modelgraph/Support/Limits.h"

using namespace mg;

unsigned Use::index() const { return this - owner->useData; }

Value *Value::findOuter() const {
  if (!parent->owner)
    return nullptr;
  ArrayRef<Value *> bound = parent->owner->captures();
  return captureIndex < bound.size() ? bound[captureIndex] : nullptr;
}

void Value::declare(Type type) {
  declared = type.isUnknown() ? nullptr : parent->model().saveType(type);
  if (!constant())
    inferred = type;
}

void Value::setTensor(const Tensor *tensor) {
  data = tensor;
  if (tensor && (valueKind == Kind::Constant || (isOverridable() && !declared)))
    inferred = tensor->type();
}

static bool holdsIntegers(ElementType element) {
  return isInteger(element) || element == ElementType::Bool;
}

std::optional<Shape> Value::contents() const {
  if (numKnownElements >= 0)
    return Shape(knownElements, knownElements + numKnownElements);
  if (constant() && holdsIntegers(data->element()))
    if (std::optional<Ints> elements = data->toInts(limits::propagatedElements))
      return toShape(*elements);
  return std::nullopt;
}

void Value::setContents(ArrayRef<Dim> elements) {
  if (elements.size() > limits::propagatedElements)
    return;
  knownElements = parent->model().saveArray(elements).data();
  numKnownElements = int16_t(elements.size());
}

std::optional<Ints> Value::constantInts() const {
  if (constant())
    return holdsIntegers(data->element()) ? data->toInts() : std::nullopt;
  return numKnownElements >= 0 ? toInts(ArrayRef(knownElements, numKnownElements)) : std::nullopt;
}

std::optional<int64_t> Value::constantInt() const {
  std::optional<Ints> elements = inferred.numElements().is(1) ? constantInts() : std::nullopt;
  return elements && elements->size() == 1 ? std::optional(elements->front()) : std::nullopt;
}

std::optional<double> Value::constantReal() const {
  if (!constant())
    return constantInt();
  auto elements = data->toReals(1);
  return elements && elements->size() == 1 ? std::optional(elements->front()) : std::nullopt;
}

void Value::copyFactsFrom(const Value &other) {
  inferred = other.inferred;
  data = other.constant();
  knownElements = other.knownElements;
  numKnownElements = other.numKnownElements;
}

void Value::clearFacts() {
  inferred = {};
  data = nullptr;
  numKnownElements = -1;
}

bool Value::isGraphOutput() const { return llvm::is_contained(parent->outputs(), this); }

void Value::replaceAllUsesWith(Value *other) {
  while (firstUse && other != this)
    firstUse->user().setOperand(firstUse->index(), other);
}

void Node::link(size_t position) {
  Value *value = operandData[position];
  if (!value)
    return;
  Use &use = useData[position];
  use.owner = this;
  use.next = std::exchange(value->firstUse, &use);
  use.link = &value->firstUse;
  if (use.next)
    use.next->link = &use.next;
  // Only the end of a graph is sure to come after every definition.
  if (const Node *definer = value->definer; definer && !isSink())
    parent->knownSorted &= definer != this && this == &parent->nodeList.back();
}

void Node::unlink(size_t position) {
  if (!operandData[position])
    return;
  Use &use = useData[position];
  *use.link = use.next;
  if (use.next)
    use.next->link = use.link;
}

void Node::setOperand(size_t position, Value *value) {
  parent->isPruned = false;
  unlink(position);
  operandData[position] = value;
  link(position);
}

void Node::reset(ArrayRef<Value *> operands, ArrayRef<Value *> captures) {
  parent->isPruned = false;
  for (size_t position = 0; position < allOperands().size(); ++position)
    unlink(position);
  // The arguments may be views of the old array, so that is left as it is.
  Model &model = parent->model();
  size_t count = operands.size() + captures.size();
  operandData = model.operandArena.allocate<Value *>(count);
  useData = model.allocate<Use>(count).data();
  numOperands = operands.size();
  numCaptures = captures.size();
  for (size_t position = 0; position < count; ++position) {
    operandData[position] =
        position < numOperands ? operands[position] : captures[position - numOperands];
    link(position);
  }
}

Attribute Node::attr(StringRef attrName) const {
  if (Attribute stored = attributes.get(attrName))
    return stored;
  const AttrSchema *known = schema() ? schema()->findAttribute(attrName) : nullptr;
  return known ? known->defaultValue : Attribute();
}

void Node::setAttr(StringRef attrName, Attribute value) {
  attributes = parent->model().with(attributes, attrName, value);
}

void Node::forEachGraph(function_ref<void(Graph &)> visit) const {
  for (Attrs list : {attributes, meta}) {
    for (const NamedAttr &entry : list) {
      if (Graph *graph = entry.value.graph())
        visit(*graph);
      for (const Attribute &item : entry.value.list())
        if (Graph *graph = item.graph())
          visit(*graph);
    }
  }
}

Graph::Graph(Model &model, StringRef name, Kind kind) : name(name), kind(kind), parent(&model) {
  sinkNode = &allocateNode(model.getOperator("builtin", "outputs"));
}

Node &Graph::allocateNode(const Operator &op) {
  return *new (parent->nodeArena.allocate<Node>()) Node(*this, op, parent->nextNodeId++);
}

Value *Graph::createValue(StringRef valueName, Type declared) {
  auto *value = new (parent->valueArena.allocate<Value>()) Value(*this, parent->nextValueId++);
  value->name = valueName;
  if (!declared.isUnknown())
    value->declare(declared);
  return value;
}

Value *Graph::define(Value *value, Value::Kind valueKind, const Tensor *tensor,
                     std::vector<Value *> &list) {
  assert(value->kind() == Value::Kind::Undefined && value->parent == this);
  isPruned = false;
  value->valueKind = valueKind;
  value->setTensor(tensor);
  return list.emplace_back(value);
}

Value *Graph::addInput(Value *value, const Tensor *defaultValue) {
  return define(value, Value::Kind::Input, defaultValue, inputValues);
}

Value *Graph::addCapture(Value *value) {
  value->captureIndex = captureValues.size();
  return define(value, Value::Kind::Capture, nullptr, captureValues);
}

Value *Graph::addConstant(Value *value, const Tensor *tensor) {
  return define(value, Value::Kind::Constant, tensor, declaredValues);
}

Value *Graph::addState(Value *value, const Tensor *initialValue) {
  return define(value, Value::Kind::State, initialValue, declaredValues);
}

Value *Graph::addUndefined(Value *value) {
  return define(value, Value::Kind::Undefined, nullptr, declaredValues);
}

void Graph::remove(std::vector<Value *> &list, function_ref<bool(const Value &)> shouldRemove) {
  llvm::erase_if(list, [&](Value *value) {
    if (!shouldRemove(*value))
      return false;
    value->valueKind = Value::Kind::Undefined;
    value->data = nullptr;
    return true;
  });
}

void Graph::removeInputs(function_ref<bool(const Value &)> shouldRemove) {
  remove(inputValues, shouldRemove);
}

void Graph::removeDeclarations(function_ref<bool(const Value &)> shouldRemove) {
  remove(declaredValues, shouldRemove);
}

void Graph::clearCaptures() {
  remove(captureValues, [](const Value &) { return true; });
}

Node &Graph::createNode(const Operator &op, ArrayRef<Value *> operands, ArrayRef<Value *> results,
                        Attrs attrs, Node *before) {
  Node &node = allocateNode(op);
  nodeList.insert(before ? before->getIterator() : nodeList.end(), node);
  ++nodeCount;
  node.reset(operands, {});
  node.attributes = parent->saveArray<NamedAttr>(attrs);
  node.index = nextNodeIndex++;
  node.numResults = results.size();
  node.resultData = parent->operandArena.allocate<Value *>(results.size());
  for (auto [position, result] : llvm::enumerate(results)) {
    node.resultData[position] = result;
    if (!result)
      continue;
    assert(result->kind() == Value::Kind::Undefined && result->parent == this);
    result->valueKind = Value::Kind::Result;
    result->definer = &node;
    knownSorted &= !result->hasUses();
  }
  return node;
}

void Graph::erase(Node &node) {
  isPruned = false;
  for (size_t position = 0; position < node.allOperands().size(); ++position)
    node.unlink(position);
  node.numOperands = node.numCaptures = 0;
  for (Value *result : node.results()) {
    if (result) {
      result->valueKind = Value::Kind::Undefined;
      result->definer = nullptr;
    }
  }
  nodeList.remove(node);
  --nodeCount;
}

void Graph::move(Node &node, Node *before) {
  knownSorted = false;
  nodeList.remove(node);
  nodeList.insert(before ? before->getIterator() : nodeList.end(), node);
}

void Graph::forEachValue(function_ref<void(Value &)> visit) const {
  for (ArrayRef<Value *> list : {inputs(), captures(), declarations()})
    for (Value *value : list)
      visit(*value);
  for (const Node &node : nodeList)
    for (Value *result : node.results())
      if (result)
        visit(*result);
}

ArrayRef<Opset> Graph::effectiveOpsets() const { return opsets.empty() ? parent->opsets : opsets; }

const Operator &Graph::getOperator(StringRef dialect, StringRef opName) const {
  std::optional<int64_t> version;
  for (const Opset &opset : effectiveOpsets())
    if (dialectOfDomain(opset.domain) == dialect)
      version = opset.version;
  return parent->getOperator(dialect, opName, version);
}

std::string mg::describe(const Value &value) {
  if (!value.name.empty())
    return format("'{}'", value.name);
  auto positionIn = [&](ArrayRef<Value *> list) { return llvm::find(list, &value) - list.begin(); };
  if (const Node *node = value.definingNode())
    return format("result {} of node {}", positionIn(node->results()), node->index);
  if (value.kind() == Value::Kind::Input)
    return format("input {}", positionIn(value.graph().inputs()));
  return format("an unnamed {}", value.type().isUnknown() ? "value" : toString(value.type()));
}
