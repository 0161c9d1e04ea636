#pragma once

#include "modelgraph/Readers/Reader.h"

#include "llvm/ADT/StringMap.h"

namespace mg {

/// The files that hold a model's external tensors. Each is mapped once, and none is opened unless
/// it lies in the model's folder or the user named it.
class ExternalData {
public:
  ExternalData(Model &model, const ReadOptions &options) : model(model), options(options) {}

  /// The bytes that a tensor's \p entries point at. \p size is what its type calls for.
  Expected<Bytes> find(Attrs entries, std::optional<uint64_t> size);

private:
  Expected<Bytes> open(StringRef location);

  Model &model;
  const ReadOptions &options;
  llvm::StringMap<Bytes> byLocation;
  llvm::StringMap<Bytes> byPath;
};

} // namespace mg
