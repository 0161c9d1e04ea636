// An EthosUBackend payload: named blocks from the Vela compiler. Only its interface is decoded.

#include "ExecuTorch/Delegates.h"

using namespace mg;
using namespace mg::executorch;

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

DelegateBody executorch::readEthosU(const Payload &payload) {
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
