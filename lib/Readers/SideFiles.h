// The files that a model refers to by name. A model is untrusted, so it cannot reach out of its
// folder.
#pragma once

#include "modelgraph/Readers/Reader.h"

#include "llvm/ADT/StringMap.h"

namespace mg {

/// The real path of the file \p name in the model's folder.
Expected<std::string> locateBeside(StringRef modelPath, StringRef name);

/// Maps each file once, however its name is spelt, and has the model keep it.
class SideFiles {
public:
  SideFiles(Model &model, const ReadOptions &options) : model(model), options(options) {}

  /// The one of ReadOptions::dataFiles that is called \p name, or else the file beside the model.
  Expected<Bytes> open(StringRef name);
  Expected<Bytes> slice(StringRef name, uint64_t offset, uint64_t size);

private:
  Expected<std::string> locate(StringRef name);
  Expected<Bytes> map(StringRef path);

  Model &model;
  const ReadOptions &options;
  llvm::StringMap<Bytes> byName;
  llvm::StringMap<Bytes> byPath;
  /// The name that each of ReadOptions::dataFiles has been taken for.
  llvm::StringMap<std::string> takenFor;
};

/// A tensor whose data the side file \p name failed to give. The name is
/// empty if it is not known.
const Tensor *missingExternal(Model &model, Type type, StringRef name, Error cause);

} // namespace mg
