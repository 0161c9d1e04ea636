#include "ExecuTorch/Delegates.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;
using namespace mg::executorch;

Graph &Payload::createGraph() const {
  return model.createGraph(model.save(graphName), Graph::Kind::Delegate);
}

Type Payload::activationType(ElementType element, ArrayRef<int64_t> sizes) const {
  return isDynamic ? boundedType(model, element, sizes) : model.staticType(element, sizes);
}

GraphAndConstants::GraphAndConstants(const Payload &payload, StringRef magic)
    : payload(payload), graph(payload.bytes) {
  constexpr size_t headerSize = 30;
  Bytes bytes = payload.bytes;
  if (bytes.size() >= headerSize && flat::hasIdentifier(bytes, magic)) {
    graph = payload.status.check(
        slice(bytes, loadAt<uint32_t>(&bytes[10]), loadAt<uint32_t>(&bytes[14])));
    if (auto size = loadAt<uint64_t>(&bytes[22]))
      constants = payload.status.check(slice(bytes, loadAt<uint32_t>(&bytes[18]), size));
  }
  graph = payload.status.charge(graph.size() / 4) ? flat::aligned(payload.model, graph) : Bytes();
}

Expected<Bytes> GraphAndConstants::find(uint64_t offset, const flatbuffers::String *key) const {
  if (offset == UINT64_MAX || !flat::text(key).empty())
    return payload.program.namedData.find(payload.status.text(key));
  return constants.drop_front(std::min(offset, constants.size()));
}

/// A count, then for each tensor its dimensions, element size, offset and region.
static Attribute readEthosUInterface(const Payload &payload, Bytes block) {
  constexpr size_t trailer = 3;
  size_t words = block.size() / 4;
  size_t count = words ? loadAt<uint32_t>(block.data()) : 0;
  // Older exporters store four dimensions, and newer ones six.
  size_t stride = count ? (words - 1) / count : 0;
  if (count != 0 && stride <= trailer)
    payload.status.fail("its interface lists {} in {}", plural(count, "tensor"),
                        plural(block.size(), "byte"));
  SmallVector<Attribute> tensors;
  for (size_t index = 0; index < count && payload.status.charge(stride); ++index) {
    Ints fields;
    for (size_t word = 0; word < stride; ++word)
      fields.push_back(loadAt<int32_t>(block.data(), 1 + index * stride + word));
    ArrayRef<int64_t> tail = ArrayRef(fields).take_back(trailer);
    tensors.push_back(payload.model.clone(Attribute::ofDict({
        {"shape", ArrayRef(fields).drop_back(trailer)},
        {"element_size", tail[0]},
        {"offset", tail[1]},
        {"region", tail[2]},
    })));
  }
  return Attribute::ofList(payload.model.saveArray<Attribute>(tensors));
}

static DelegateBody readEthosU(const Payload &payload) {
  constexpr size_t nameSize = 16;
  constexpr size_t headerSize = 32;
  if (!asText(payload.bytes).starts_with("vela_bin_stream"))
    return {};
  DelegateBody body;
  SmallVector<Attribute> blocks;
  llvm::StringMap<Bytes> contents;
  for (uint64_t offset = 0; payload.status.charge(headerSize);) {
    Bytes header = payload.status.check(slice(payload.bytes, offset, headerSize));
    if (header.empty())
      break;
    StringRef name = asText(header.take_front(nameSize)).split('\0').first;
    if (name == "vela_end_stream")
      break;
    auto size = loadAt<uint32_t>(&header[nameSize]);
    contents[name] = payload.status.check(slice(payload.bytes, offset + headerSize, size));
    if (offset != 0)
      blocks.push_back(payload.model.clone(Attribute::ofDict({{"name", name}, {"size", size}})));
    offset += headerSize + llvm::alignTo(size, 16);
  }

  body.facts.push_back({"blocks", Attribute::ofList(payload.model.saveArray<Attribute>(blocks))});
  for (StringRef name : {"inputs", "outputs"})
    body.facts.push_back({name, readEthosUInterface(payload, contents.lookup(name))});
  if (size_t count = body.facts.back().value.list().size())
    body.numOutputs = count;
  if (Bytes size = contents.lookup("scratch_size"); size.size() >= 4)
    body.facts.push_back({"scratch_size", loadAt<uint32_t>(size.data())});
  else if (contents.contains("scratch_data"))
    body.facts.push_back({"scratch_size", contents["scratch_data"].size()});
  return body;
}

static Expected<Bytes> findPayload(const Program &program, const pte::BackendDelegate &delegate) {
  const pte::BackendDelegateDataReference *reference = delegate.processed();
  if (!reference)
    return Bytes();
  if (reference->location() == pte::DataLocation::SEGMENT)
    return program.segment(reference->index());
  if (const auto *inlined = flat::at(program.root.backend_delegate_data(), reference->index()))
    return flat::bytes(inlined->data());
  return malformed("delegate payload {} does not exist", reference->index());
}

const DelegateBody &executorch::decodeDelegate(Program &program,
                                               const pte::BackendDelegate &delegate, bool isDynamic,
                                               StringRef graphName, Status &status) {
  Bytes bytes = status.check(findPayload(program, delegate));
  auto [entry, isNew] = program.delegates.try_emplace({bytes.data(), isDynamic});
  DelegateBody &body = entry->second;
  if (!isNew || status.failed())
    return body;

  Model &model = program.model;
  size_t graphsBefore = model.graphs().size();
  Status own(program.budget);
  Payload payload{program, model, bytes, isDynamic, graphName, own};
  StringRef backend = flat::text(delegate.id());
  if (backend == "XnnpackBackend")
    body = readXnnpack(payload);
  else if (backend == "VulkanBackend")
    body = readVulkan(payload);
  else if (backend == "CoreMLBackend")
    body = readCoreML(payload);
  else if (backend == "EthosUBackend" || backend == "ArmBackend")
    body = readEthosU(payload);

  if (own.failed()) {
    if (model.graphs().size() != graphsBefore)
      model.setGraphs(model.graphs().take_front(graphsBefore));
    body = {};
    ModelError error = ModelError::take(own.take());
    if (error.kind == ModelError::Kind::Unsupported)
      addNote(model, format("a payload of {} is not checked: {}", backend, error.message));
    else
      body.facts.push_back({"damage", model.save(error.message)});
  }
  if (!body.isConvertible)
    body.facts.push_back({"payload_size", bytes.size()});
  return body;
}

Attribute executorch::readCompileSpecs(Model &model, const pte::BackendDelegate &delegate,
                                       Status &status) {
  AttrVector specs;
  for (const pte::CompileSpec *spec : flat::items(delegate.compile_specs())) {
    Bytes value = flat::bytes(spec->value());
    if (!status.charge(1 + value.size() / 8))
      break;
    // Flags and counts are little-endian integers, and other values are text or a FlatBuffer.
    bool isText = llvm::all_of(asText(value), llvm::isPrint);
    Attribute shown = asText(value);
    if (!isText && (value.size() == 1 || value.size() == 4))
      shown = value.size() == 1 ? value[0] : loadAt<uint32_t>(value.data());
    specs.push_back({status.text(spec->key()), shown});
  }
  return specs.empty() ? Attribute() : Attribute::ofDict(model.saveArray<NamedAttr>(specs));
}
