#include "Tengine/Records.h"

#include "modelgraph/Readers/Reader.h"
#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/DenseSet.h"

using namespace mg;
using namespace mg::tengine;

namespace {

constexpr int32_t constantKind = 2;
constexpr uint32_t constCode = 4;
constexpr uint32_t inputCode = 12;

class Reader {
public:
  Reader(Bytes file, Model &model) : records(file), model(model) {}

  Error read();

private:
  void readTensors(const SubgraphRecord &subgraph);
  Type readType(const TensorRecord &tensor, StringRef name);
  Type addQuantization(Type type, Offset list);
  const Tensor *readData(Type type, Offset buffer);
  void readNode(Offset offset, uint32_t index);
  Attrs readAttributes(Offset list);
  void readPartitions(Offset list);
  void readInterface(const SubgraphRecord &subgraph);
  Values lookUp(Offset list, uint32_t node);
  template <typename Item>
  const Item *at(const SmallVectorImpl<Item> &items, uint32_t index, StringRef noun) {
    if (index < items.size())
      return &items[index];
    records.fail("the Tengine model is damaged: it names {} {}, but has only {}", noun, index,
                 items.size());
    return nullptr;
  }

  /// Inputs and constants are nodes in the file, but only values in the IR.
  struct StoredNode {
    Offset results;
    Node *node = nullptr;
  };

  Records records;
  Model &model;
  Graph *graph = nullptr;
  std::vector<Value *> values;
  SmallVector<StoredNode, 0> nodes;
};

} // namespace

Type Reader::addQuantization(Type type, Offset list) {
  SmallVector<double> scales;
  Ints zeroPoints;
  for (Offset offset : records.list(list, "quantisation")) {
    auto record = records.read<QuantizationRecord>(offset, "quantisation");
    scales.push_back(record.scale);
    zeroPoints.push_back(record.zeroPoint);
  }
  // Tensors that are not quantised may have records too, with scale 0.
  if (!isInteger(type.element()) || llvm::all_of(scales, std::logical_not()))
    return type;
  Ints count = {int64_t(scales.size())};
  return model.quantizedType(
      type, {model.realTensor(model.staticType(ElementType::F32, count), scales),
             model.intTensor(model.staticType(ElementType::I32, count), zeroPoints)});
}

Type Reader::readType(const TensorRecord &tensor, StringRef name) {
  static constexpr ElementType elements[] = {ElementType::F32, ElementType::F16, ElementType::I8,
                                             ElementType::U8,  ElementType::I32, ElementType::I16};
  ElementType element = uint32_t(tensor.element) < std::size(elements) ? elements[tensor.element]
                                                                       : ElementType::Unknown;
  Shape dims;
  for (int32_t extent : records.list<int32_t>(tensor.dims, "dims"))
    dims.push_back(extent < 0 && tensor.kind != constantKind ? Dim() : extent);
  if (dims.size() > limits::rank)
    records.fail("tensor '{}' has {} dimensions, past the limit of {}", name, dims.size(),
                 limits::rank);
  bool hasRank = !dims.empty() || tensor.kind == constantKind;
  return addQuantization(hasRank ? model.tensorType(element, dims) : Type::unranked(element),
                         tensor.quantization);
}

const Tensor *Reader::readData(Type type, Offset buffer) {
  auto record = records.read<BytesRecord>(buffer, "a buffer");
  if (record.data == 0 && !type.numElements().is(0))
    return model.missingTensor(type, "the file is a benchmark model, which has no weights");
  Bytes bytes = records.bytes(record.data, record.size, "a buffer");
  // The runtime ignores what is left over.
  return model.viewTensor(type, bytes.take_front(type.byteSize().value_or(bytes.size())));
}

void Reader::readTensors(const SubgraphRecord &subgraph) {
  SmallVector<Offset> buffers = records.list(subgraph.buffers, "the list of buffers");
  for (Offset offset : records.list(subgraph.tensors, "the list of tensors")) {
    auto tensor = records.read<TensorRecord>(offset, "a tensor");
    StringRef name = records.string(tensor.name, "a tensor's name");
    Type type = readType(tensor, name);
    if (tensor.kind != constantKind)
      values.push_back(graph->createValue(name, type));
    else if (const Offset *buffer = at(buffers, tensor.buffer, "buffer"))
      values.push_back(graph->addConstant(graph->createValue(name), readData(type, *buffer)));
    if (records.failed())
      return;
  }
}

Values Reader::lookUp(Offset list, uint32_t node) {
  Values found;
  for (uint32_t index : records.list(list, "a node's tensors")) {
    if (index < values.size())
      found.push_back(values[index]);
    else
      records.fail("node {} names tensor {}, but the model has only {}", node, index,
                   values.size());
  }
  // Text and ONNX spell a name at each use.
  for (const Value *value : found)
    records.charge(value->name.size() / 32);
  return found;
}

Attrs Reader::readAttributes(Offset list) {
  AttrVector entries;
  for (Offset offset : records.list(list, "a node's attributes")) {
    auto record = records.read<AttributeRecord>(offset, "an attribute");
    entries.push_back({records.string(record.name, "an attribute"),
                       records.string(record.value, "an attribute")});
  }
  return entries.empty() ? Attrs() : model.with({}, "metadata", Attribute::ofDict(entries));
}

void Reader::readNode(Offset offset, uint32_t index) {
  auto record = records.read<NodeRecord>(offset, "a node");
  auto op = records.read<OperatorRecord>(record.op, "an operator");
  // Blocks have grown without a change of version. Each lies just before its operator.
  uint64_t blockSize = op.parameters == 0          ? 0
                       : op.parameters < record.op ? record.op - op.parameters
                                                   : UINT32_MAX;
  const OpSchema *schema = findSchema(op.code, blockSize);
  Values operands = lookUp(record.inputs, index);
  Values results = lookUp(record.outputs, index);
  StoredNode &stored = nodes.emplace_back(StoredNode{record.outputs});
  if (records.failed() || op.code == constCode || op.code == inputCode)
    return;

  llvm::SmallDenseSet<Value *> written;
  for (Value *result : results)
    if (result->kind() != Value::Kind::Undefined || !written.insert(result).second)
      return records.fail("node {} writes tensor {}, which already has a value", index,
                          describe(*result));
  AttrVector attrs =
      schema ? readParameters(records, *schema, op.parameters, blockSize, model) : AttrVector();
  const Operator &name =
      model.getOperator("tengine", schema ? schema->name : StringRef(format("op{}", op.code)));
  stored.node = &graph->createNode(name, operands, results, attrs);
  stored.node->index = index;
  stored.node->name = records.string(record.name, "a node's name");
  stored.node->meta = readAttributes(record.attributes);
}

void Reader::readPartitions(Offset list) {
  for (Offset offset : records.list(list, "the list of partitions")) {
    auto partition = records.read<PartitionRecord>(offset, "a partition");
    StringRef device = records.string(partition.device, "a device's name");
    if (device.empty() || device.equals_insensitive("cpu"))
      continue;
    for (uint32_t index : records.list(partition.nodes, "a partition's nodes"))
      if (const StoredNode *stored = at(nodes, index, "node"); stored && stored->node)
        stored->node->meta = model.with(stored->node->meta, "delegate", device);
  }
}

/// Whether \p input reaches an operator that takes an image, through ones that keep its rank.
static bool isImage(const Value &input, llvm::DenseSet<const Node *> &visited) {
  for (SmallVector<const Value *> pending = {&input}; !pending.empty();) {
    for (const Use &use : pending.pop_back_val()->uses()) {
      const Node &user = use.user();
      const PortSchema *port =
          user.schema() ? OpSchema::portAt(user.schema()->operands, use.index()) : nullptr;
      if (port && port->name == "image")
        return true;
      if (port && port->name == "x" && visited.insert(&user).second)
        pending.append(user.results().begin(), user.results().end());
    }
  }
  return false;
}

void Reader::readInterface(const SubgraphRecord &subgraph) {
  // A node with several results is listed once for each.
  auto resultsOf = [&](Offset list, StringRef what) {
    Values results;
    llvm::DenseSet<const StoredNode *> listed;
    for (uint32_t index : records.list(list, what))
      if (const StoredNode *stored = at(nodes, index, "node");
          stored && listed.insert(stored).second)
        results.append(lookUp(stored->results, index));
    return results;
  };
  graph->setOutputs(resultsOf(subgraph.outputNodes, "the list of outputs"));
  llvm::DenseSet<const Node *> visited;
  for (Value *input : resultsOf(subgraph.inputNodes, "the list of inputs")) {
    if (input->kind() != Value::Kind::Undefined)
      continue;
    graph->addInput(input);
    if (!input->type().hasRank() && isImage(*input, visited)) {
      input->declare(input->type().withShapeOf(model.tensorType(input->element(), Shape(4))));
      visited.clear();
    }
  }
}

Error Reader::read() {
  static constexpr StringLiteral sources[] = {"",      "Tengine",    "Caffe",  "ONNX",
                                              "MXNet", "TensorFlow", "TFLite", "Darknet"};
  auto header = records.read<Header>(0, "the header");
  std::string version = format("{}.{}.{}", header.major, header.minor, header.build);
  if (header.major != 2)
    return unsupported("this Tengine model has version {}, and only version 2 can be read; convert "
                       "its source again",
                       version);
  auto root = records.read<RootRecord>(header.root, "the root");
  // A count above 1 only says that there are partitions: no further offsets follow.
  auto numSubgraphs = records.read<uint32_t>(root.subgraphs, "the list of subgraphs");
  auto first = records.read<Offset>(uint64_t(root.subgraphs) + 4, "the list of subgraphs");
  if (root.subgraphs == 0 || numSubgraphs == 0)
    records.fail("the Tengine model has no graph");
  auto subgraph = records.read<SubgraphRecord>(first, "the graph");

  model.format = "tengine";
  model.meta = model.with({}, "version", StringRef(version));
  if (root.sourceFormat > 0) {
    std::string source = size_t(root.sourceFormat) < std::size(sources)
                             ? sources[root.sourceFormat].str()
                             : format("source format {}", root.sourceFormat);
    model.meta = model.with(model.meta, "producer", StringRef(source));
  }
  if (StringRef name = records.string(root.name, "the model's name"); !name.empty())
    model.meta = model.with(model.meta, "doc", name);
  graph = &model.createGraph(records.string(subgraph.name, "the graph's name"), Graph::Kind::Entry);
  if (subgraph.modelLayout == 1)
    graph->meta = model.with({}, "layout", Attribute::ofEnum("NHWC"));

  readTensors(subgraph);
  for (Offset offset : records.list(subgraph.nodes, "the list of nodes"))
    if (!records.failed())
      readNode(offset, nodes.size());
  if (numSubgraphs > 1)
    readPartitions(records.read<Offset>(first + sizeof(SubgraphRecord), "the graph"));
  readInterface(subgraph);
  for (Value *value : values)
    if (value->kind() == Value::Kind::Undefined && value->hasUses())
      graph->addUndefined(value);
  return records.takeError();
}

/// There is no magic, but the version is three small numbers and the root lies after the header.
static bool matches(const MappedFile &file) {
  if (file.bytes().size() < sizeof(Header))
    return false;
  auto header = loadAt<Header>(file.bytes().data());
  if (header.major > 3 || header.minor > 1 || header.build != 0 ||
      header.major + header.minor == 0 || header.root < sizeof(Header))
    return false;
  // A cut file has lost its root, so then only the name can confirm it.
  return uint64_t(header.root) + sizeof(RootRecord) == file.bytes().size() ||
         file.path().ends_with_insensitive(".tmfile") ||
         (header.major == 2 && header.minor == 0 && header.root % 4 == 0 &&
          header.root < file.bytes().size());
}

static Error readTengine(const MappedFile &file, const ReadOptions &, Model &model) {
  return Reader(file.bytes(), model).read();
}

namespace mg::formats {
extern const FileFormat tengine = {matches, readTengine};
} // namespace mg::formats
