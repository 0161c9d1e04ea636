// Reads MindSpore Lite models. Tensors and nodes are global lists, which subgraphs refer to.

#include "FlatBuffer/Reflection.h"
#include "MSLite/Tensors.h"
#include "Notes.h"
#include "modelgraph/Readers/Reader.h"

#include "mslite/mslite_bfbs_generated.h"

#include "llvm/ADT/DenseSet.h"

using namespace mg;
using namespace mg::mslite;
using fb::PrimitiveType;

static constexpr StringLiteral dialect = "mslite";

namespace {

/// A subgraph, or the top-level lists of a file that has none.
struct Subgraph {
  Graph *graph = nullptr;
  Ints inputs;
  Ints outputs;
  Ints nodes;
};

class ModelReader {
public:
  ModelReader(const fb::MetaGraph &root, Bytes file, const ReadOptions &options, Model &model)
      : root(root), model(model), options(options), budget(file.size()),
        schema(fb::MetaGraphBinarySchema::data()), primitives(*schema.findEnum("PrimitiveType")),
        attributes(model, schema, file, budget), release(parseRelease(flat::text(root.version()))) {
  }

  Error read();

private:
  Error listSubgraphs();
  Error checkIndices(ArrayRef<int64_t> indices, size_t count, StringRef noun);
  Error checkTensors(ArrayRef<int64_t> indices);
  Error readSubgraph(const Subgraph &subgraph);
  Error readNode(uint32_t index, bool isTailCall);
  Expected<const Operator *> readPrimitive(const fb::Primitive *primitive, AttrVector &attrs,
                                           AttrVector &meta);
  Expected<const Operator *> readCustom(const fb::Custom &custom, AttrVector &attrs,
                                        AttrVector &meta);
  std::optional<int64_t> findTailCall(const Subgraph &subgraph) const;
  Value *create(int64_t index);
  Value *use(int64_t index);
  Value *define(int64_t index);
  void reserveList(Value *value, const TensorInfo::List &list);
  void declareUnmentioned();
  void describeModel();

  const fb::MetaGraph &root;
  Model &model;
  const ReadOptions &options;
  flat::Budget budget;
  flat::Schema schema;
  const reflection::Enum &primitives;
  flat::AttributeReader attributes;
  Release release;
  std::vector<TensorInfo> tensors;
  std::vector<Subgraph> subgraphs;
  std::vector<bool> nodeIsListed;

  Graph *graph = nullptr;
  /// By tensor, its latest value. One that belongs to another graph does not count.
  std::vector<Value *> values;
  /// The model outputs that the main graph leaves to the subgraph in which its tail calls end.
  Ints returned;
};

} // namespace

Value *ModelReader::create(int64_t index) {
  const TensorInfo &info = tensors[index];
  Value *value = graph->createValue(info.name, info.type);
  value->meta = info.meta;
  return values[index] = value;
}

/// A stored tensor list has no items yet, only room for them.
void ModelReader::reserveList(Value *value, const TensorInfo::List &list) {
  auto constant = [&](Type type, ArrayRef<int64_t> elements) {
    return graph->createConstant(model.intTensor(type, elements));
  };
  Type shapeType = model.staticType(ElementType::I32, int64_t(list.itemShape.size()));
  graph->createNode(
      model.getOperator(dialect, "TensorListReserve"),
      {constant(shapeType, list.itemShape), constant(Type::scalar(ElementType::I32), list.count)},
      value, {{"element_dtype", list.typeId}});
}

Value *ModelReader::use(int64_t index) {
  if (values[index] && &values[index]->graph() == graph)
    return values[index];
  const TensorInfo &info = tensors[index];
  Value *value = create(index);
  if (info.data && info.isAssigned)
    graph->addState(value, info.data);
  else if (info.data)
    graph->addConstant(value, info.data);
  else if (info.list && !info.isProduced)
    reserveList(value, *info.list);
  return value;
}

/// A tensor that is written again gets a new value, which later nodes read.
Value *ModelReader::define(int64_t index) {
  Value *known = values[index];
  bool isAwaited = known && &known->graph() == graph && known->kind() == Value::Kind::Undefined;
  return isAwaited ? known : create(index);
}

Error ModelReader::checkIndices(ArrayRef<int64_t> indices, size_t count, StringRef noun) {
  for (int64_t index : indices)
    if (size_t(index) >= count)
      return malformed("it names {} {}, but the model has {}", noun, index, plural(count, noun));
  return budget.charge(indices.size());
}

Error ModelReader::checkTensors(ArrayRef<int64_t> indices) {
  if (Error error = checkIndices(indices, tensors.size(), "tensor"))
    return error;
  uint64_t cost = 0;
  for (int64_t index : indices)
    cost += flat::costOfUse(tensors[index].name);
  return budget.charge(cost);
}

/// The operator that a slot of the union stood for before it was reused, or empty.
static StringRef formerName(PrimitiveType type, Release release) {
  if (release == Release() || release > Release(1, type == PrimitiveType::SwitchLayer ? 5 : 3))
    return {};
  switch (type) {
  case PrimitiveType::Attention:
    return "ControlDepend";
  case PrimitiveType::SwitchLayer:
    return "Merge";
  case PrimitiveType::LSTMGrad:
    return "While";
  case PrimitiveType::ScatterNdUpdate:
    return "If";
  case PrimitiveType::AllGather:
    return "Attention";
  default:
    return {};
  }
}

Expected<const Operator *> ModelReader::readCustom(const fb::Custom &custom, AttrVector &attrs,
                                                   AttrVector &meta) {
  StringRef type = flat::text(custom.type());
  if (Error error = budget.charge(type.size() + flat::size(custom.attr())))
    return error;
  for (const fb::Attribute *entry : flat::items(custom.attr()))
    attrs.push_back({flat::text(entry->name()), asText(flat::bytes(entry->data()))});
  // A provider is the vendor library that the application registers to run the node.
  StringRef provider = Attrs(attrs).get("provider").text();
  // These types hold a whole network that was compiled for an accelerator.
  static constexpr StringLiteral programs[] = {"ACL", "DPICO", "NNIE", "ThirdPartyModel"};
  if (!provider.empty() || llvm::is_contained(programs, type))
    meta.push_back({"delegate", provider.empty() ? type : provider});
  if (type.empty() || type == "ThirdPartyModel") {
    attrs.insert(attrs.begin(), {"type", type});
    return &model.getOperator(dialect, "Custom");
  }
  meta.push_back({"primitive", Attribute::ofEnum("Custom")});
  return &model.getOperator("custom", type);
}

Expected<const Operator *> ModelReader::readPrimitive(const fb::Primitive *primitive,
                                                      AttrVector &attrs, AttrVector &meta) {
  PrimitiveType type = primitive ? primitive->value_type() : PrimitiveType::NONE;
  if (StringRef former = formerName(type, release); !former.empty())
    return &model.getOperator(dialect, former);
  if (type == PrimitiveType::NONE || type > PrimitiveType::MAX)
    return &model.getOperator(dialect, format("Primitive{}", unsigned(type)));
  if (const fb::Custom *custom = primitive->value_as_Custom())
    return readCustom(*custom, attrs, meta);

  if (const fb::PartialFusion *partial = primitive->value_as_PartialFusion()) {
    int64_t index = partial->sub_graph_index();
    if (Error error = checkIndices(index, subgraphs.size(), "subgraph"))
      return error;
    attrs.push_back({"sub_graph_index", subgraphs[index].graph});
  } else if (Error error =
                 attributes.readMember(primitives, int64_t(type), primitive->value(), attrs)) {
    return error;
  }
  return &model.getOperator(dialect, fb::EnumNamePrimitiveType(type));
}

Error ModelReader::readNode(uint32_t index, bool isTailCall) {
  const fb::CNode &stored = *root.nodes()->Get(index);
  Ints inputs = flat::toInts(stored.inputIndex());
  Ints outputs = flat::toInts(stored.outputIndex());
  for (const Ints *indices : {&inputs, &outputs})
    if (Error error = checkTensors(*indices))
      return error;
  if (Error error = budget.charge(flat::text(stored.name()).size()))
    return error;
  AttrVector attrs;
  AttrVector meta;
  Expected<const Operator *> op = readPrimitive(stored.primitive(), attrs, meta);
  if (!op)
    return op.takeError();
  if (StringRef mode = fb::EnumNameQuantType(stored.quantType());
      stored.quantType() != fb::QuantType::QUANT_NONE && !mode.empty())
    meta.push_back({"quant_type", Attribute::ofEnum(mode)});
  if (stored.deviceType() != -1)
    meta.push_back({"device_type", stored.deviceType()});

  // The tail call of the main graph stands for the rest of the model, and so gives its outputs.
  bool givesOutputs = isTailCall && graph->kind == Graph::Kind::Entry && !returned.empty();
  bool givesNoTensor =
      (isTailCall && graph->kind != Graph::Kind::Entry) ||
      ((*op)->dialect == dialect &&
       llvm::is_contained({"PartialFusion", "Switch", "SwitchLayer"}, (*op)->name));
  Values operands;
  for (int64_t input : inputs)
    operands.push_back(use(input));
  Values results;
  llvm::SmallDenseSet<int64_t> written;
  for (int64_t output : givesOutputs ? returned : outputs) {
    results.push_back(written.insert(output).second ? define(output) : create(output));
    if (givesNoTensor)
      results.back()->declare({});
  }
  Node &node = graph->createNode(**op, operands, results, attrs);
  node.name = flat::text(stored.name());
  node.index = index;
  node.meta = model.saveArray<NamedAttr>(meta);
  nodeIsListed[index] = true;
  return Error::success();
}

/// The Call that does not return, which no node of the subgraph waits for.
std::optional<int64_t> ModelReader::findTailCall(const Subgraph &subgraph) const {
  llvm::DenseSet<int64_t> readLater;
  for (int64_t index : llvm::reverse(subgraph.nodes)) {
    const fb::CNode &node = *root.nodes()->Get(index);
    const fb::Call *call = node.primitive() ? node.primitive()->value_as_Call() : nullptr;
    if (call && call->is_tail_call() && flat::size(node.outputIndex()) > 0 &&
        !readLater.contains(node.outputIndex()->Get(0)))
      return index;
    for (uint32_t input : flat::items(node.inputIndex()))
      readLater.insert(input);
  }
  return std::nullopt;
}

Error ModelReader::readSubgraph(const Subgraph &subgraph) {
  graph = subgraph.graph;
  bool isMain = graph->kind == Graph::Kind::Entry;
  llvm::DenseSet<int64_t> defined(subgraph.inputs.begin(), subgraph.inputs.end());
  std::optional<int64_t> tailCall;
  if (subgraphs.size() > 1) {
    for (int64_t index : subgraph.nodes) {
      const fb::CNode &node = *root.nodes()->Get(index);
      if (Error error = budget.charge(uint64_t(flat::size(node.inputIndex())) +
                                      flat::size(node.outputIndex())))
        return error;
      for (uint32_t output : flat::items(node.outputIndex()))
        defined.insert(output);
    }
    tailCall = findTailCall(subgraph);
  }
  if (isMain && tailCall)
    for (int64_t output : subgraph.outputs)
      if (!tensors[output].data && defined.insert(output).second)
        returned.push_back(output);

  for (int64_t input : subgraph.inputs)
    graph->addInput(create(input));
  for (int64_t index : subgraph.nodes)
    if (Error error = readNode(uint32_t(index), index == tailCall))
      return addContext(std::move(error), "node {}", index);

  Ints outputs = subgraph.outputs;
  if (!isMain && tailCall)
    outputs = flat::toInts(root.nodes()->Get(*tailCall)->outputIndex());
  else if (!isMain && !returned.empty() &&
           llvm::all_of(returned, [&](int64_t output) { return defined.contains(output); }))
    outputs = returned;
  Values results;
  for (int64_t output : outputs)
    results.push_back(use(output));
  graph->setOutputs(results);
  return Error::success();
}

Error ModelReader::listSubgraphs() {
  size_t count = std::max(flat::size(root.subGraph()), 1U);
  for (size_t index = 0; index < count; ++index) {
    const fb::SubGraph *stored = flat::at(root.subGraph(), int64_t(index));
    bool isMain = index == 0;
    StringRef name = flat::text(stored ? stored->name() : root.name());
    if (name.empty())
      name = isMain ? "main" : model.save(format("subgraph_{}", index));
    // The model's own lists give the interface, in an order that subgraph 0 need not share.
    const Subgraph &subgraph = subgraphs.emplace_back(
        Subgraph{&model.createGraph(name, isMain ? Graph::Kind::Entry : Graph::Kind::Body),
                 flat::toInts(isMain ? root.inputIndex() : stored->inputIndices()),
                 flat::toInts(isMain ? root.outputIndex() : stored->outputIndices()),
                 stored ? flat::toInts(stored->nodeIndices())
                        : llvm::to_vector_of<int64_t, 6>(llvm::seq(flat::size(root.nodes())))});
    Error error = checkTensors(subgraph.inputs);
    if (!error)
      error = checkTensors(subgraph.outputs);
    if (!error)
      error = checkIndices(subgraph.nodes, nodeIsListed.size(), "node");
    if (error)
      return addContext(std::move(error), "subgraph {}", index);
  }
  return Error::success();
}

/// Tensors that no graph mentions still take room in the file.
void ModelReader::declareUnmentioned() {
  graph = model.mainGraph();
  for (auto [index, info] : llvm::enumerate(tensors)) {
    if (values[index] || info.isProduced)
      continue;
    Value *value = create(int64_t(index));
    if (info.data)
      graph->addConstant(value, info.data);
    else
      graph->addUndefined(value);
  }
}

void ModelReader::describeModel() {
  static constexpr StringLiteral frameworks[] = {"TensorFlow", "Caffe",   "ONNX",   "MindIR",
                                                 "TFLite",     "PyTorch", "MSLite", "OM"};
  AttrVector meta = {{"version", "MSL2"}, {"producer", "MindSpore Lite"}};
  StringRef version = flat::text(root.version());
  version.consume_front("MindSpore Lite ");
  if (!version.empty())
    meta.push_back({"producer_version", version});
  if (StringRef name = flat::text(root.name()); !name.empty())
    meta.push_back({"name", name});
  auto framework = uint32_t(root.fmkType());
  meta.push_back({"converted_from", framework < std::size(frameworks)
                                        ? Attribute(frameworks[framework])
                                        : Attribute(root.fmkType())});
  model.meta = model.saveArray<NamedAttr>(meta);
  if (auto unlisted = llvm::count(nodeIsListed, false))
    addNote(model, format("no subgraph lists {}, which never run", plural(unlisted, "node")));
}

Error ModelReader::read() {
  if (root.obfuscate())
    return unsupported("this MindSpore Lite model is obfuscated; convert it without obfuscation");
  Expected<std::vector<TensorInfo>> infos = readTensors(root, model, options, budget);
  if (!infos)
    return infos.takeError();
  tensors = std::move(*infos);
  values.resize(tensors.size());
  nodeIsListed.resize(flat::size(root.nodes()));
  if (Error error = listSubgraphs())
    return error;
  for (const Subgraph &subgraph : subgraphs)
    if (Error error = readSubgraph(subgraph))
      return error;
  declareUnmentioned();
  describeModel();
  return Error::success();
}

static StringRef identifierOf(const MappedFile &file) { return file.text().slice(4, 8); }

/// Release 1.0 wrote no identifier, so only the name and a plausible root table tell its files.
static bool predatesIdentifiers(const MappedFile &file) {
  Bytes bytes = file.bytes();
  if (!file.path().ends_with_insensitive(".ms") || bytes.size() < 16)
    return false;
  auto table = loadAt<uint32_t>(bytes.data());
  return table % 4 == 0 && table >= 8 && table < 64 && llvm::is_contained(bytes.slice(4, 4), 0);
}

static bool matches(const MappedFile &file) {
  StringRef identifier = identifierOf(file);
  return (identifier.size() == 4 && identifier.starts_with("MSL")) || predatesIdentifiers(file);
}

static Error read(const MappedFile &file, const ReadOptions &options, Model &model) {
  constexpr StringLiteral advice =
      "convert the source model again with converter_lite 1.2 or later";
  StringRef identifier = identifierOf(file);
  if (!identifier.starts_with("MSL"))
    return malformed("this MindSpore Lite model has no identifier, so it is in the MSL0 format of "
                     "release 1.0, and only MSL2 can be read; {}",
                     advice);
  if (identifier != "MSL2")
    return malformed("this MindSpore Lite model is in the {} format, and only MSL2 can be read; {}",
                     identifier, advice);
  Expected<const fb::MetaGraph *> root =
      flat::verifyRoot<fb::MetaGraph>(file.bytes(), "MindSpore Lite model");
  if (!root)
    return root.takeError();
  model.format = dialect;
  return ModelReader(**root, file.bytes(), options, model).read();
}

namespace mg::formats {
extern const FileFormat mindSporeLite = {matches, read};
} // namespace mg::formats
