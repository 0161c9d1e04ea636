#include "modelgraph/IR/Specs/OnnxBuilder.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"
#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mg;

void OnnxBuilder::insertBefore(Node &node) {
  current = &node.graph();
  insertionPoint = node.isSink() ? nullptr : &node;
}

Value *OnnxBuilder::placeholder(Type type) {
  Value *value = current->createValue();
  value->setType(type);
  return value;
}

/// Lets decoders pass a flag or a whole number where ONNX wants an integer or a float.
static Attribute conform(Attribute value, const AttrSchema *schema) {
  if (value.kind() == Attribute::Kind::Enum)
    return value.text();
  if (schema && schema->kind == Attribute::Kind::Float)
    return float(value.real());
  return value.kind() == Attribute::Kind::Bool ? Attribute(value.integer()) : value;
}

Node *OnnxBuilder::createNode(const Operator &op, ArrayRef<Value *> operands,
                              ArrayRef<Value *> results, Attrs attrs) {
  if (failed())
    return nullptr;
  while (!operands.empty() && !operands.back())
    operands = operands.drop_back();
  AttrVector saved;
  bool hasBodies = false;
  for (const NamedAttr &attr : attrs) {
    const AttrSchema *known = op.schema ? op.schema->findAttribute(attr.name) : nullptr;
    assert((known || !op.isOnnx) && "the ONNX operator has no such attribute");
    Attribute value = conform(attr.value, known);
    if (known && value == known->defaultValue)
      continue;
    saved.push_back({known ? known->name : model().save(attr.name), model().clone(value)});
    hasBodies |= value.graph() != nullptr;
  }
  Node &node = current->createNode(op, operands, results, saved, insertionPoint);
  if (hasBodies)
    bindCaptures(node);
  return &node;
}

void OnnxBuilder::compute(StringRef name, ArrayRef<Value *> operands,
                          MutableArrayRef<Value *> results, Attrs attrs) {
  const Operator &op = current->effectiveOpsets().empty()
                           ? model().getOperator(onnxDialect, name, opset)
                           : current->getOperator(onnxDialect, name);
  if (!op.schema)
    fail(Fault::Unsupported, "operator set {} has no {}", op.version.value_or(opset), name);
  for (Value *&result : results)
    result = current->createValue();
  if (Node *node = createNode(op, operands, results, attrs))
    inferOnnxNode(*node, *this);
}

Values OnnxBuilder::ops(StringRef name, ArrayRef<Value *> operands, size_t numResults,
                        Attrs attrs) {
  Values results(numResults);
  compute(name, operands, results, attrs);
  return results;
}

Value *OnnxBuilder::op(StringRef name, ArrayRef<Value *> operands, Attrs attrs) {
  Value *result = nullptr;
  compute(name, operands, result, attrs);
  return result;
}

Values OnnxBuilder::foreignOp(StringRef domain, StringRef name, ArrayRef<Value *> operands,
                              ArrayRef<Type> resultTypes, Attrs attrs) {
  Values results;
  for (Type type : resultTypes)
    results.push_back(current->createValue({}, type));
  createNode(current->getOperator(domain, name), operands, results, attrs);
  return results;
}

Graph *OnnxBuilder::body(StringRef name, ArrayRef<Type> inputTypes,
                         function_ref<Values(ArrayRef<Value *>)> fill) {
  Graph &graph = model().createGraph(name, Graph::Kind::Body);
  graph.opsets = current->opsets;
  for (Type type : inputTypes)
    graph.addInput(graph.createValue({}, type));
  llvm::SaveAndRestore<Graph *> enter(current, &graph);
  llvm::SaveAndRestore<Node *> append(insertionPoint, nullptr);
  Values outputs = fill(graph.inputs());
  // ONNX lets a body return neither an outer value nor one value twice.
  for (Value *&output : outputs)
    output = op("Identity", {output});
  graph.setOutputs(outputs);
  return &graph;
}

Value *OnnxBuilder::ints(ArrayRef<int64_t> values) {
  Type type = model().tensorType(ElementType::I64, {Dim(int64_t(values.size()))});
  return constant(model().intTensor(type, values));
}

Value *OnnxBuilder::integer(int64_t value) {
  return constant(model().intTensor(Type::scalar(ElementType::I64), value));
}

Value *OnnxBuilder::reals(ElementType element, ArrayRef<double> values) {
  Type type = model().tensorType(element, {Dim(int64_t(values.size()))});
  return constant(model().realTensor(type, values));
}

Value *OnnxBuilder::scalar(ElementType element, double value) {
  if (element == ElementType::Unknown)
    fail(Fault::Unsupported, "the element type of an operand is unknown");
  return constant(model().realTensor(Type::scalar(element), value));
}

int64_t OnnxBuilder::rankOf(const Value *value) {
  if (!value->type().hasRank())
    fail(Fault::Unsupported, "the rank of an operand is unknown");
  return std::max<int64_t>(value->rank(), 0);
}

int64_t OnnxBuilder::normalizeAxis(int64_t axis, int64_t rank) {
  if (axis >= -rank && axis < rank)
    return axis < 0 ? axis + rank : axis;
  fail(Fault::Attribute, "axis {} is out of range for rank {}", axis, rank);
  return 0;
}

Ints OnnxBuilder::requireInts(const Value *value, StringRef role) {
  std::optional<Ints> elements = value->constantInts();
  if (!elements)
    fail(Fault::Unsupported, "{} must be a constant in ONNX, but is computed at run time", role);
  return elements.value_or(Ints());
}

int64_t OnnxBuilder::requireInt(const Value *value, StringRef role) {
  Ints elements = requireInts(value, role);
  if (elements.size() == 1)
    return elements.front();
  fail(Fault::Shape, "{} has {}, but must have one", role, plural(elements.size(), "element"));
  return 0;
}

double OnnxBuilder::requireReal(const Value *value, StringRef role) {
  std::optional<double> element = value->constantReal();
  if (!element)
    fail(Fault::Unsupported, "{} must be one constant number in ONNX", role);
  return element.value_or(0);
}

int64_t OnnxBuilder::requireStatic(Dim dim, StringRef role) {
  if (!dim.isStatic())
    fail(Fault::Unsupported, "{} is dynamic, but ONNX needs a number", role);
  return dim.valueOr(1);
}

Value *OnnxBuilder::cast(Value *value, ElementType element) {
  if (value->element() == element)
    return value;
  // Most casts widen a constant list of indices, which is cheaper done than deferred.
  if (element == ElementType::I64 && value->constant() && isInteger(value->element()))
    if (std::optional<Ints> elements = value->constant()->toInts(limits::propagatedElements))
      return constant(model().intTensor(value->type().withElement(element), *elements));
  if (toOnnxDataType(element) == 0)
    fail(Fault::Unsupported, "ONNX has no element type {}", element);
  return op("Cast", {value}, {{"to", toOnnxDataType(element)}});
}

Value *OnnxBuilder::transpose(Value *value, ArrayRef<int64_t> permutation) {
  if (value->rank() == int64_t(permutation.size()) &&
      llvm::equal(permutation, llvm::seq<int64_t>(0, value->rank())))
    return value;
  return op("Transpose", {value}, {{"perm", permutation}});
}

Value *OnnxBuilder::reshape(Value *value, Value *shape) {
  std::optional<Shape> target = shape->contents();
  if (target && value->type().hasRank() &&
      std::ranges::equal(*target, value->dims(), provablyEqual))
    return value;
  // ONNX Runtime's fusions skip allowzero, so it is set only where a 0 may occur.
  bool mayHoldZero = !target || llvm::any_of(*target, [](Dim dim) { return dim.valueOr(0) == 0; });
  return op("Reshape", {value, shape}, {{"allowzero", mayHoldZero}});
}

Value *OnnxBuilder::unsqueeze(Value *value, ArrayRef<int64_t> axes) {
  return axes.empty() ? value : op("Unsqueeze", {value, ints(axes)});
}

Value *OnnxBuilder::squeeze(Value *value, ArrayRef<int64_t> axes) {
  return axes.empty() ? value : op("Squeeze", {value, ints(axes)});
}

Value *OnnxBuilder::slice(Value *value, int64_t axis, int64_t begin, int64_t end, int64_t step) {
  return op("Slice", {value, ints(begin), ints(end), ints(axis), step == 1 ? nullptr : ints(step)});
}

Value *OnnxBuilder::concat(ArrayRef<Value *> values, int64_t axis) {
  return values.size() == 1 ? values.front() : op("Concat", values, {{"axis", axis}});
}

Value *OnnxBuilder::reduce(StringRef name, Value *value, ArrayRef<int64_t> axes, bool keepDims) {
  if (axes.empty())
    return value;
  Ints distinct(axes);
  if (value->type().hasRank())
    for (int64_t &axis : distinct)
      axis = normalizeAxis(axis, value->rank());
  llvm::sort(distinct);
  distinct.erase(llvm::unique(distinct), distinct.end());
  return op(name, {value, ints(distinct)}, {{"keepdims", keepDims}});
}

Value *OnnxBuilder::fill(ElementType element, double value, Value *shape) {
  const Tensor *item = model().realTensor(model().tensorType(element, {Dim(1)}), value);
  return op("ConstantOfShape", {shape}, {{"value", item}});
}

Value *OnnxBuilder::shapeOf(Value *value) {
  return value->type().hasRank() ? extents(value, 0, value->rank()) : op("Shape", {value});
}

Value *OnnxBuilder::extents(Value *value, int64_t begin, int64_t end) {
  if (begin >= 0 && begin <= end && end <= value->rank())
    if (std::optional<Ints> known = toInts(value->dims().slice(begin, end - begin)))
      return ints(*known);
  if (end == value->rank() || end == INT64_MAX)
    return op("Shape", {value}, {{"start", begin}});
  return op("Shape", {value}, {{"start", begin}, {"end", end}});
}

Value *OnnxBuilder::extent(Value *value, int64_t axis) {
  if (value->type().hasRank())
    axis = normalizeAxis(axis, value->rank());
  return extents(value, axis, axis == -1 ? INT64_MAX : axis + 1);
}
