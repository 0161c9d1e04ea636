#include "ExecuTorch/Arguments.h"

#include <cmath>

using namespace mg;
using namespace mg::executorch;
using Kind = Attribute::Kind;

Node &executorch::createStructure(Graph &graph, StringRef name, ArrayRef<Value *> operands,
                                  ArrayRef<Value *> results, Attrs attrs) {
  static constexpr NamedAttr meta[] = {{"structure", true}};
  Node &node = graph.createNode(graph.getOperator("executorch", name), operands, results, attrs);
  node.meta = meta;
  return node;
}

Value *executorch::createScalar(Graph &graph, Attribute literal) {
  Model &model = graph.model();
  auto vector = [&](ElementType element, size_t size) {
    return model.staticType(element, int64_t(size));
  };
  switch (literal.kind()) {
  case Kind::Float:
    return graph.createConstant(model.realTensor(Type::scalar(ElementType::F64), literal.real()));
  case Kind::String:
    return graph.createConstant(model.stringTensor(Type::scalar(ElementType::String),
                                                   model.saveArray<StringRef>(literal.text())));
  case Kind::Ints:
    return graph.createConstant(
        model.intTensor(vector(ElementType::I64, literal.ints().size()), literal.ints()));
  case Kind::Floats:
    return graph.createConstant(
        model.realTensor(vector(ElementType::F64, literal.floats().size()), literal.floats()));
  default:
    return graph.createConstant(model.intTensor(
        Type::scalar(literal.kind() == Kind::Bool ? ElementType::Bool : ElementType::I64),
        literal.integer()));
  }
}

Argument executorch::makeIntList(Graph &graph, ArrayRef<Argument> items) {
  Model &model = graph.model();
  if (llvm::none_of(items, [](const Argument &item) { return item.value; })) {
    MutableArrayRef<int64_t> numbers = model.allocate<int64_t>(items.size());
    for (auto [number, item] : llvm::zip(numbers, items))
      number = item.literal.integer();
    return {ArrayRef<int64_t>(numbers), {}, {}};
  }
  Values operands;
  for (const Argument &item : items)
    operands.push_back(item.value ? item.value : createScalar(graph, item.literal.integer()));
  Value *list = graph.createValue({}, model.staticType(ElementType::I64, int64_t(items.size())));
  createStructure(graph, "int_list", operands, list);
  return {{}, list, {}};
}

/// Python passes 1 for 1.0, for True and for [1, 1], and Vulkan graphs share equal literals.
static Attribute conform(Model &model, Attribute literal, Kind wanted) {
  bool isNumber =
      literal.kind() == Kind::Int || literal.kind() == Kind::Bool || literal.kind() == Kind::Float;
  if (!isNumber)
    return literal;
  if (wanted == Kind::Float)
    return literal.real();
  if (wanted == Kind::Bool)
    return literal.real() != 0;
  int64_t whole = literal.integer();
  if (literal.kind() == Kind::Float) {
    if (std::abs(literal.real()) > 0x1p53 || literal.real() != std::trunc(literal.real()))
      return literal;
    whole = int64_t(literal.real());
  }
  if (wanted == Kind::Ints)
    return model.saveArray<int64_t>(whole);
  return wanted == Kind::Int ? Attribute(whole) : literal;
}

/// An attribute's `wire` is its position in the signature.
static const AttrSchema *attributeAt(const OpSchema &schema, size_t position) {
  for (const AttrSchema &attribute : schema.attributes)
    if (size_t wire = 0; !attribute.wire.getAsInteger(10, wire) && wire == position)
      return &attribute;
  return nullptr;
}

void executorch::nameArguments(Model &model, const OpSchema &schema,
                               MutableArrayRef<NamedAttr> attrs) {
  for (NamedAttr &attr : attrs) {
    StringRef digits = attr.name;
    if (size_t position = 0; digits.consume_front("arg") && !digits.getAsInteger(10, position))
      if (const AttrSchema *known = attributeAt(schema, position))
        attr = {known->name, conform(model, attr.value, known->kind)};
  }
}

Node &executorch::createCall(Graph &graph, const Operator &op, ArrayRef<Argument> arguments,
                             ArrayRef<Value *> results) {
  Model &model = graph.model();
  Values operands;
  Values listed;
  SmallVector<std::pair<size_t, Value *>> computed;
  AttrVector attrs;
  for (auto [position, argument] : llvm::enumerate(arguments)) {
    const AttrSchema *attribute = op.schema ? attributeAt(*op.schema, position) : nullptr;
    int port = attribute ? op.schema->findOperand(attribute->name) : -1;
    if (argument.list)
      (op.schema ? listed : operands).append(*argument.list);
    else if (argument.literal && attribute)
      attrs.push_back({attribute->name, conform(model, argument.literal, attribute->kind)});
    else if (argument.literal)
      attrs.push_back({model.save(format("arg{}", position)), argument.literal});
    else if (argument.value && port >= 0)
      computed.emplace_back(port, argument.value);
    else if (argument.value || !attribute)
      operands.push_back(argument.value);
  }

  // Ports are in this order: tensors, numbers computed at run time, then a list of tensors.
  for (auto [port, value] : computed) {
    operands.resize(std::max(operands.size(), port + 1));
    operands[port] = value;
  }
  operands.append(listed);
  while (!operands.empty() && !operands.back())
    operands.pop_back();
  return graph.createNode(op, operands, results, attrs);
}
