// A CoreMLBackend payload: the files of an .mlpackage, then their JSON index written backwards. The
// model's operators are shown, but not given a meaning.

#include "ExecuTorch/Delegates.h"
#include "Onnx/Wire.h"

#include "modelgraph/Support/Json.h"
#include "modelgraph/Support/Limits.h"

using namespace mg;
using namespace mg::executorch;

namespace {

/// A protobuf message, searched in place. An absent field reads as empty.
class Message {
public:
  Message(Bytes bytes, Status &status) : bytes(bytes), status(&status) {}

  void forEachField(function_ref<void(const wire::Field &)> visit) const {
    wire::Damage damage;
    for (const wire::Field &field : wire::Fields(bytes, damage)) {
      if (!status->charge(1))
        return;
      visit(field);
    }
    if (damage)
      status->fail("the Core ML model is truncated or damaged");
  }
  std::vector<Message> all(int number) const {
    std::vector<Message> found;
    forEachField([&](const wire::Field &field) {
      if (field.number() == uint64_t(number))
        found.emplace_back(field.bytes, *status);
    });
    return found;
  }
  Message operator[](int number) const {
    std::vector<Message> found = all(number);
    return found.empty() ? Message({}, *status) : found.back();
  }
  /// The value for \p key in a map field. Without that key, the first value.
  Message lookup(int number, StringRef key) const {
    std::vector<Message> entries = all(number);
    for (const Message &entry : entries)
      if (entry[1].text() == key)
        return entry[2];
    return entries.empty() ? Message({}, *status) : entries.front()[2];
  }
  Ints integers(int number) const {
    Ints values;
    for (const Message &run : all(number))
      if (status->charge(run.bytes.size()))
        wire::forEachVarint(run.bytes, [&](uint64_t value) { values.push_back(int64_t(value)); });
    return values;
  }
  int64_t integer(int number) const {
    Ints values = integers(number);
    return values.empty() ? 0 : values.back();
  }
  bool isPresent() const { return bytes.data() != nullptr; }
  StringRef text() const { return asText(bytes); }

  Bytes bytes;

private:
  Status *status;
};

// Field numbers of Core ML's Model.proto, MIL.proto and NeuralNetwork.proto.
namespace spec {
constexpr int description = 2, regressor = 303, classifier = 403, network = 500, program = 502;
constexpr int inputs = 1, outputs = 10;
} // namespace spec
namespace mil {
constexpr int functions = 2, functionInputs = 1, functionOpset = 2, specializations = 3;
constexpr int blockInputs = 1, blockOutputs = 2, operations = 3;
constexpr int opType = 1, opInputs = 2, opOutputs = 3, opBlocks = 4, opAttributes = 5;
constexpr int valueType = 2, immediate = 3, blob = 5;
constexpr int floats = 1, ints = 2, bools = 3, strings = 4, longs = 5, doubles = 6, rawBytes = 7;
} // namespace mil

class CoreMLReader {
public:
  explicit CoreMLReader(const Payload &payload)
      : payload(payload), model(payload.model), status(payload.status) {}
  DelegateBody read();

private:
  void readIndex();
  Type readType(const Message &valueType);
  const Tensor *readTensor(const Message &value);
  Attribute readLiteral(const Message &value);
  Value *define(Graph &graph, StringRef name, Type type);
  Value *find(Graph &graph, StringRef name);
  void readOperation(const Message &operation, Graph &graph, unsigned depth);
  void readBlock(const Message &block, Graph &graph, unsigned depth);
  void readNetwork(const Message &network, const Message &description, Graph &graph);

  const Payload &payload;
  Model &model;
  Status &status;
  Bytes modelFile;
  Bytes weightFile;
  llvm::StringMap<Value *> values;
  /// Constants become attributes or values only when an operator uses them.
  llvm::StringMap<Message> constants;
};

} // namespace

void CoreMLReader::readIndex() {
  StringRef tail = asText(payload.bytes).rtrim('\0').take_back(1 << 20);
  if (!status.charge(tail.size()))
    return;
  std::string index = tail.str();
  std::ranges::reverse(index);
  Expected<llvm::json::Value> parsed = parseLeadingJson(index);
  const llvm::json::Object *root = parsed ? parsed->getAsObject() : nullptr;
  const llvm::json::Array *files = root ? root->getArray("nodes") : nullptr;
  llvm::consumeError(parsed.takeError());
  if (!files)
    return status.check(unsupported("it does not end in an index of files"));
  for (const llvm::json::Value &entry : *files) {
    const llvm::json::Object *file = entry.getAsObject();
    const llvm::json::Object *region = file ? file->getObject("dataRegion") : nullptr;
    if (!region)
      continue;
    Bytes bytes = status.check(slice(payload.bytes, region->getInteger("offset").value_or(0),
                                     region->getInteger("size").value_or(0)));
    if (file->getString("name") == "model.mlmodel")
      modelFile = bytes;
    else if (file->getString("name") == "weight.bin")
      weightFile = bytes;
  }
}

static ElementType elementOf(int64_t dataType) {
  using enum ElementType;
  static constexpr std::pair<int64_t, ElementType> types[] = {
      {1, Bool}, {2, String}, {10, F16}, {11, F32},      {12, F64},   {13, BF16}, {21, I8},
      {22, I16}, {23, I32},   {24, I64}, {25, I4},       {31, U8},    {32, U16},  {33, U32},
      {34, U64}, {35, U4},    {36, U2},  {40, F8E4M3FN}, {41, F8E5M2}};
  const auto *found = std::ranges::find(types, dataType, &std::pair<int64_t, ElementType>::first);
  return found == std::end(types) ? Unknown : found->second;
}

Type CoreMLReader::readType(const Message &valueType) {
  Message tensor = valueType[1];
  std::vector<Message> dimensions = tensor.all(3);
  if (!tensor.isPresent() || dimensions.size() > limits::rank)
    return {};
  Shape dims;
  for (const Message &dimension : dimensions)
    dims.push_back(dimension[1].isPresent() ? Dim(dimension[1].integer(1)) : Dim());
  ElementType element = elementOf(tensor.integer(1));
  return tensor.integer(2) < 0 ? Type::unranked(element) : model.tensorType(element, dims);
}

const Tensor *CoreMLReader::readTensor(const Message &value) {
  Type type = readType(value[mil::valueType]);
  if (bitWidth(type.element()) == 0 || !type.isStatic())
    return nullptr;
  if (Message blob = value[mil::blob]; blob.isPresent()) {
    // A record of a marker, a type, the size and the offset of the data.
    Bytes record = status.check(slice(weightFile, blob.integer(2), 24));
    return record.empty() ? nullptr
                          : makeTensor(model, type,
                                       slice(weightFile, loadAt<uint64_t>(record.data(), 2),
                                             loadAt<uint64_t>(record.data(), 1)));
  }
  Message tensor = value[mil::immediate][1];
  for (int field : {mil::ints, mil::bools, mil::longs})
    if (Ints items = tensor[field].integers(1); type.numElements().is(int64_t(items.size())))
      return model.intTensor(type, items);
  for (int field : {mil::floats, mil::doubles, mil::rawBytes})
    if (tensor[field].isPresent())
      return makeTensor(model, type, tensor[field][1].bytes);
  return nullptr;
}

/// Strings and short lists of integers read better as attributes. None for anything else.
Attribute CoreMLReader::readLiteral(const Message &value) {
  constexpr int64_t longest = 8;
  Type type = readType(value[mil::valueType]);
  Message tensor = value[mil::immediate][1];
  if (type.rank() == 0 && tensor[mil::strings].isPresent())
    return tensor[mil::strings][1].text();
  if (type.rank() > 1 || type.numElements().valueOr(INT64_MAX) > longest)
    return {};
  Ints items = tensor[type.element() == ElementType::Bool ? mil::bools : mil::ints].integers(1);
  if (items.empty())
    return {};
  if (type.rank() == 1)
    return model.saveArray<int64_t>(items);
  return type.element() == ElementType::Bool ? Attribute(items[0] != 0) : Attribute(items[0]);
}

Value *CoreMLReader::define(Graph &graph, StringRef name, Type type) {
  return values[name] = graph.createValue(name, type);
}

Value *CoreMLReader::find(Graph &graph, StringRef name) {
  if (Value *known = values.lookup(name))
    return known;
  auto constant = constants.find(name);
  if (constant == constants.end())
    return define(graph, name, {});
  // A constant may be used by blocks that cannot see each other's values.
  Value *value = graph.createValue(name, readType(constant->second[mil::valueType]));
  if (const Tensor *tensor = readTensor(constant->second))
    graph.addConstant(value, tensor);
  else
    graph.createNode(model.getOperator("coreml", "const"), {}, value);
  return graph.kind == Graph::Kind::Delegate ? values[name] = value : value;
}

void CoreMLReader::readOperation(const Message &operation, Graph &graph, unsigned depth) {
  StringRef type = operation[mil::opType].text();
  if (type == "const") {
    constants.insert_or_assign(operation[mil::opOutputs][1].text(),
                               operation.lookup(mil::opAttributes, "val"));
    return;
  }
  Values operands;
  SmallVector<Attribute> operandNames;
  AttrVector attrs;
  for (const Message &input : operation.all(mil::opInputs)) {
    std::vector<Message> bindings = input[2].all(1);
    for (const Message &binding : bindings) {
      StringRef name = binding[1].text();
      auto constant = constants.find(name);
      Message value = constant == constants.end() ? binding[2] : constant->second;
      if (Attribute literal = bindings.size() == 1 ? readLiteral(value) : Attribute()) {
        attrs.push_back({input[1].text(), literal});
        continue;
      }
      const Tensor *immediate = binding[2].isPresent() ? readTensor(value) : nullptr;
      operands.push_back(!binding[2].isPresent() ? find(graph, name)
                         : immediate             ? graph.createConstant(immediate)
                                                 : nullptr);
      operandNames.push_back(input[1].text());
    }
  }
  if (operands.size() > 1)
    attrs.push_back({"operands", Attribute::ofList(model.saveArray<Attribute>(operandNames))});

  SmallVector<Attribute> blocks;
  for (const Message &block : operation.all(mil::opBlocks)) {
    Graph &body = model.createGraph({}, Graph::Kind::Body);
    blocks.push_back(&body);
    readBlock(block, body, depth + 1);
  }
  if (!blocks.empty())
    attrs.push_back({"blocks", Attribute::ofList(model.saveArray<Attribute>(blocks))});
  Values results;
  for (const Message &output : operation.all(mil::opOutputs))
    results.push_back(define(graph, output[1].text(), readType(output[2])));
  Node &node = graph.createNode(model.getOperator("coreml", type), operands, results, attrs);
  if (!blocks.empty())
    bindCaptures(node);
  status.charge(node.captures().size());
}

void CoreMLReader::readBlock(const Message &block, Graph &graph, unsigned depth) {
  if (depth > limits::nesting)
    return status.fail("its blocks are nested more than {} deep", limits::nesting);
  for (const Message &input : block.all(mil::blockInputs))
    graph.addInput(define(graph, input[1].text(), readType(input[2])));
  for (const Message &operation : block.all(mil::operations))
    readOperation(operation, graph, depth);
  Values outputs;
  for (const Message &name : block.all(mil::blockOutputs))
    outputs.push_back(find(graph, name.text()));
  graph.setOutputs(outputs);
}

void CoreMLReader::readNetwork(const Message &network, const Message &description, Graph &graph) {
  for (const Message &input : description.all(spec::inputs))
    graph.addInput(define(graph, input[1].text(), {}));
  const Dialect &kinds = *findDialect("coreml_nn");
  for (const Message &layer : network.all(1)) {
    StringRef kind = "unknown";
    layer.forEachField([&](const wire::Field &field) {
      auto found = std::ranges::find(kinds.operators, int64_t(field.number()), &OpSchema::code);
      kind = found == kinds.operators.end() ? kind : found->name;
    });
    Values operands;
    for (const Message &name : layer.all(2))
      operands.push_back(find(graph, name.text()));
    Values results;
    for (const Message &name : layer.all(3))
      results.push_back(define(graph, name.text(), {}));
    graph.createNode(model.getOperator(kinds.name, kind), operands, results).name = layer[1].text();
  }
  Values outputs;
  for (const Message &output : description.all(spec::outputs))
    // A classifier's labels come from no layer.
    if (Value *value = values.lookup(output[1].text()))
      outputs.push_back(value);
  graph.setOutputs(outputs);
}

DelegateBody CoreMLReader::read() {
  readIndex();
  Message root(modelFile, status);
  DelegateBody body;
  if (Message program = root[spec::program]; program.isPresent()) {
    Message function = program.lookup(mil::functions, "main");
    StringRef opset = function[mil::functionOpset].text();
    body.graph = &payload.createGraph();
    body.facts.push_back({"opset", opset});
    for (const Message &input : function.all(mil::functionInputs))
      body.graph->addInput(define(*body.graph, input[1].text(), readType(input[2])));
    readBlock(function.lookup(mil::specializations, opset), *body.graph, 0);
  }
  for (int kind : {spec::network, spec::classifier, spec::regressor})
    if (!body.graph && root[kind].isPresent())
      readNetwork(root[kind], root[spec::description], *(body.graph = &payload.createGraph()));
  return body;
}

DelegateBody executorch::readCoreML(const Payload &payload) { return CoreMLReader(payload).read(); }
