#include "ExecuTorch/Delegates.h"
#include "Notes.h"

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
    ModelError error = ModelError::take(own.takeError());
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
