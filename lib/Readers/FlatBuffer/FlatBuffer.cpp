#include "FlatBuffer/FlatBuffer.h"

using namespace mg;

bool flat::hasIdentifier(Bytes buffer, StringRef identifier) {
  return asText(buffer).substr(sizeof(flatbuffers::uoffset_t)).starts_with(identifier);
}

flatbuffers::Verifier flat::makeVerifier(Bytes buffer) {
  size_t size = std::min<size_t>(buffer.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier::Options options;
  // A table and the offset that leads to it take 8 bytes, so this leaves room for shared ones.
  options.max_tables = flatbuffers::uoffset_t(size / 2 + 1024);
  return flatbuffers::Verifier(buffer.data(), size, options);
}

Bytes flat::aligned(Model &model, Bytes buffer) {
  if (reinterpret_cast<uintptr_t>(buffer.data()) % alignof(uint64_t) == 0)
    return buffer;
  auto *copy = reinterpret_cast<uint8_t *>(
      model.allocate<uint64_t>(buffer.size() / sizeof(uint64_t) + 1).data());
  llvm::copy(buffer, copy);
  return {copy, buffer.size()};
}

Error flat::Budget::exhausted() {
  return malformed("the file reuses its tables and vectors so often that it describes far more "
                   "data than it holds");
}

Expected<const Tensor *> flat::readStringTensor(Model &model, Type type, Bytes data,
                                                Budget &budget) {
  uint64_t words = data.size() / sizeof(uint32_t);
  auto word = [&](uint64_t index) -> uint64_t { return loadAt<uint32_t>(data.data(), index); };
  auto missing = [&](const std::string &reason) { return model.missingTensor(type, reason); };
  if (words == 0 || (word(0) != 0 && word(0) + 2 > words))
    return missing(format("{} cannot hold its string offsets", plural(data.size(), "byte")));
  if (Error error = budget.charge(word(0)))
    return error;

  std::vector<StringRef> strings;
  strings.reserve(word(0));
  for (uint64_t index : llvm::seq(word(0))) {
    uint64_t begin = word(index + 1);
    uint64_t end = word(index + 2);
    if (begin > end || end > data.size())
      return missing(format("string {} spans bytes {} to {} of a buffer of {}", index, begin, end,
                            data.size()));
    strings.push_back(asText(data).slice(begin, end));
  }
  return model.stringTensor(type, strings);
}
