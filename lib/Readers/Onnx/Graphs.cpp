#include "Onnx/GraphDecoder.h"

using namespace mg;
using namespace mg::wire;
using onnx::FunctionProto;
using onnx::GraphProto;
using onnx::NodeProto;

GraphDecoder::Target GraphDecoder::findTarget(const Graph &graph, StringRef domain, StringRef name,
                                              StringRef overload) {
  Target &target =
      domain.empty() && overload.empty() ? plainTargets[name] : targets[{domain, name, overload}];
  if (!target.op) {
    StringRef dialect = dialectOfDomain(domain);
    target = {&graph.getOperator(dialect, name), functions.lookup({dialect, name, overload})};
  }
  return target;
}

void GraphDecoder::readNode(Bytes bytes, NameScope &scope, ArrayRef<Value *> &announced) {
  StringRef name = "";
  StringRef opType = "";
  StringRef domain = "";
  StringRef overload = "";
  SmallVector<Value *, 8> operands;
  size_t numResults = 0;
  AttributeList attributes;
  Annotations annotations;
  for (const Field &field : fields(bytes)) {
    switch (field.tag) {
    case delimited(NodeProto::kInputFieldNumber):
      operands.push_back(field.bytes.empty() ? nullptr : scope.resolve(field.text()));
      break;
    case delimited(NodeProto::kOutputFieldNumber):
      ++numResults;
      break;
    case delimited(NodeProto::kNameFieldNumber):
      name = field.text();
      break;
    case delimited(NodeProto::kOpTypeFieldNumber):
      opType = field.text();
      break;
    case delimited(NodeProto::kAttributeFieldNumber):
      readAttribute(field.bytes, scope, attributes);
      break;
    case delimited(NodeProto::kDomainFieldNumber):
      domain = field.text();
      break;
    case delimited(NodeProto::kOverloadFieldNumber):
      overload = field.text();
      break;
    default:
      annotate(annotations, field, NodeProto::kDocStringFieldNumber,
               NodeProto::kMetadataPropsFieldNumber);
    }
  }

  ArrayRef<Value *> results = announced.take_front(numResults);
  announced = announced.drop_front(results.size());
  auto [op, callee] = findTarget(scope.graph, domain, opType, overload);
  Node &node = scope.graph.createNode(*op, operands, results, attributes.attrs);
  node.name = name;
  node.position = annotations.position;
  for (Value *result : results) {
    if (result && scope.hasDuplicates())
      scope.bind(result);
    if (result)
      result->position = node.position;
  }
  if (!attributes.bodies.empty())
    bindCaptures(node);

  if (callee)
    annotations.entries.push_back({"callee", callee});
  if (op->isOnnx)
    annotations.addText("domain", domain);
  annotations.addText("overload", overload);
  finishAttributes(attributes, annotations);
  node.meta = finish(annotations);
}

void GraphDecoder::readNodes(ArrayRef<Bytes> nodes, NameScope &scope) {
  // Every result is known first, so that a use that comes too early still finds its value.
  std::vector<Value *> results;
  results.reserve(nodes.size());
  for (Bytes node : nodes)
    for (const Field &field : fields(node))
      if (field.tag == delimited(NodeProto::kOutputFieldNumber))
        results.push_back(field.bytes.empty() ? nullptr : scope.graph.createValue(field.text()));
  scope.announce(results);
  ArrayRef<Value *> announced = results;
  for (Bytes node : nodes)
    if (!failed())
      readNode(node, scope, announced);
}

void GraphDecoder::readInputs(ArrayRef<Bytes> inputs, ArrayRef<Field> initializers,
                              NameScope &scope) {
  Graph &graph = scope.graph;
  for (Bytes bytes : inputs) {
    ValueInfo info = readValueInfo(bytes);
    Value *value = graph.addInput(scope.announce(info.name));
    value->declare(info.type);
    value->meta = info.meta;
    value->position = info.position;
  }

  llvm::DenseMap<StringRef, Value *> inputNames;
  for (Value *input : graph.inputs())
    inputNames.try_emplace(input->name, input);
  std::vector<Value *> constants;
  std::vector<const Value *> stored;
  for (const Field &field : initializers) {
    auto [name, tensor, position] = field.number() == GraphProto::kInitializerFieldNumber
                                        ? readTensor(field.bytes, /*keepName=*/false)
                                        : readSparseTensor(field.bytes, /*keepName=*/false);
    Value *value = inputNames.lookup(name);
    if (value && !value->tensor()) {
      value->setTensor(tensor);
    } else {
      value = constants.emplace_back(graph.addConstant(graph.createValue(name), tensor));
      value->position = position;
    }
    stored.push_back(value);
  }
  scope.announce(constants);
  if (scope.hasDuplicates())
    for (Value *constant : constants)
      scope.bind(constant);

  std::vector<const Value *> natural;
  graph.forEachValue([&](const Value &value) {
    if (value.tensor())
      natural.push_back(&value);
  });
  recordOrder(graph, "initializer_order", natural, stored);
}

NamedAttr GraphDecoder::readQuantizationAnnotation(Bytes bytes) {
  using Proto = onnx::TensorAnnotation;
  StringRef name;
  AttrVector entries;
  for (const Field &field : fields(bytes)) {
    if (field.tag == delimited(Proto::kTensorNameFieldNumber))
      name = field.text();
    else if (field.tag == delimited(Proto::kQuantParameterTensorNamesFieldNumber))
      entries.push_back(readEntry(field.bytes));
  }
  return {name, Attribute::ofDict(model.saveArray<NamedAttr>(entries))};
}

void GraphDecoder::readGraph(Bytes bytes, NameScope &scope) {
  Graph &graph = scope.graph;
  std::vector<Bytes> nodes;
  std::vector<Bytes> inputs;
  std::vector<Field> initializers;
  AttrVector quantization;
  Annotations annotations;
  for (const Field &field : fields(bytes)) {
    switch (field.tag) {
    case delimited(GraphProto::kNodeFieldNumber):
      nodes.push_back(field.bytes);
      break;
    case delimited(GraphProto::kNameFieldNumber):
      graph.name = field.text();
      break;
    case delimited(GraphProto::kInitializerFieldNumber):
    case delimited(GraphProto::kSparseInitializerFieldNumber):
      initializers.push_back(field);
      break;
    case delimited(GraphProto::kInputFieldNumber):
      inputs.push_back(field.bytes);
      break;
    case delimited(GraphProto::kOutputFieldNumber):
      scope.outputs.push_back(readValueInfo(field.bytes));
      break;
    case delimited(GraphProto::kValueInfoFieldNumber):
      scope.valueInfos.push_back(field.bytes);
      break;
    case delimited(GraphProto::kQuantizationAnnotationFieldNumber):
      quantization.push_back(readQuantizationAnnotation(field.bytes));
      break;
    default:
      annotate(annotations, field, GraphProto::kDocStringFieldNumber,
               GraphProto::kMetadataPropsFieldNumber);
    }
  }
  if (!quantization.empty())
    annotations.entries.push_back(
        {"quantization", Attribute::ofDict(model.saveArray<NamedAttr>(quantization))});
  graph.meta = finish(annotations);
  graph.position = annotations.position;

  scope.reserve(inputs.size() + initializers.size() + nodes.size());
  readInputs(inputs, initializers, scope);
  readNodes(nodes, scope);
  Values outputs;
  for (const ValueInfo &output : scope.outputs)
    outputs.push_back(scope.resolve(output.name));
  graph.setOutputs(outputs);
}

struct GraphDecoder::FunctionFields {
  Graph *graph = nullptr;
  std::vector<StringRef> inputs;
  std::vector<StringRef> outputs;
  std::vector<Field> attributes;
  std::vector<Bytes> nodes;
  std::vector<Bytes> valueInfos;
  Annotations annotations;
};

GraphDecoder::FunctionFields GraphDecoder::declareFunction(Bytes bytes) {
  FunctionFields function;
  StringRef name = "";
  StringRef domain = "";
  StringRef overload = "";
  SmallVector<Opset> opsets;
  for (const Field &field : fields(bytes)) {
    switch (field.tag) {
    case delimited(FunctionProto::kNameFieldNumber):
      name = field.text();
      break;
    case delimited(FunctionProto::kInputFieldNumber):
      function.inputs.push_back(field.text());
      break;
    case delimited(FunctionProto::kOutputFieldNumber):
      function.outputs.push_back(field.text());
      break;
    case delimited(FunctionProto::kAttributeFieldNumber):
    case delimited(FunctionProto::kAttributeProtoFieldNumber):
      function.attributes.push_back(field);
      break;
    case delimited(FunctionProto::kNodeFieldNumber):
      function.nodes.push_back(field.bytes);
      break;
    case delimited(FunctionProto::kOpsetImportFieldNumber):
      readOpset(field.bytes, opsets);
      break;
    case delimited(FunctionProto::kDomainFieldNumber):
      domain = field.text();
      break;
    case delimited(FunctionProto::kValueInfoFieldNumber):
      function.valueInfos.push_back(field.bytes);
      break;
    case delimited(FunctionProto::kOverloadFieldNumber):
      overload = field.text();
      break;
    default:
      annotate(function.annotations, field, FunctionProto::kDocStringFieldNumber,
               FunctionProto::kMetadataPropsFieldNumber);
    }
  }
  function.annotations.addText("domain", domain);
  function.annotations.addText("overload", overload);
  function.graph = &model.createGraph(name, Graph::Kind::Function);
  function.graph->opsets = model.saveArray<Opset>(opsets);
  function.graph->position = function.annotations.position;
  functions.try_emplace({dialectOfDomain(domain), name, overload}, function.graph);
  return function;
}

void GraphDecoder::readFunction(FunctionFields &function) {
  Graph &graph = *function.graph;
  plainTargets.shrink_and_clear();
  targets.shrink_and_clear();
  NameScope scope(graph, nullptr);

  // The scope is still empty, so a graph among the defaults captures nothing.
  AttributeList defaults;
  for (const Field &field : function.attributes) {
    if (field.number() == FunctionProto::kAttributeFieldNumber)
      defaults.attrs.push_back({field.text(), {}});
    else
      readAttribute(field.bytes, scope, defaults);
  }
  if (!defaults.attrs.empty())
    function.annotations.entries.push_back(
        {"attributes", Attribute::ofDict(model.saveArray<NamedAttr>(defaults.attrs))});
  finishAttributes(defaults, function.annotations);
  graph.meta = finish(function.annotations);

  for (StringRef name : function.inputs)
    graph.addInput(scope.announce(name))->position = graph.position;
  readNodes(function.nodes, scope);
  Values outputs;
  for (StringRef name : function.outputs)
    outputs.push_back(scope.resolve(name));
  graph.setOutputs(outputs);
  scope.valueInfos = std::move(function.valueInfos);
  scope.declareTypes(*this);
}

void GraphDecoder::readProgram(Bytes mainGraph, ArrayRef<Bytes> functionList) {
  NameScope scope(model.createGraph("", Graph::Kind::Entry), nullptr);
  std::vector<FunctionFields> declared;
  for (Bytes bytes : functionList)
    declared.push_back(declareFunction(bytes));
  readGraph(mainGraph, scope);
  scope.declareTypes(*this);
  for (FunctionFields &function : declared)
    readFunction(function);
}
