// Data files (.ptd), and the look-up of constants by key.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/Support/MappedFile.h"

#include "llvm/ADT/StringMap.h"

namespace mg::executorch {

/// An entry of a program's named data or of a .ptd file.
struct Blob {
  StringRef key;
  Bytes bytes;
  /// Unknown unless the file says what tensor the bytes are.
  Type type;
  Ints dimOrder;
};

Expected<std::vector<Blob>> readDataFile(Bytes file, Model &model);

/// The data files do not give what a key stands for. The program itself may be sound.
class NamedDataError : public llvm::ErrorInfo<NamedDataError, llvm::StringError> {
public:
  explicit NamedDataError(const std::string &message)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}

  static char ID; // NOLINT(readability-identifier-naming): LLVM looks this name up.
};

/// One key space over a program's own named data, the files that the user named, and the .ptd
/// files beside the program, in that order. Files are opened only when a key is not found before.
class NamedData {
public:
  NamedData(Model &model, StringRef programPath) : model(model), programPath(programPath) {}

  void addOwn(StringRef key, Bytes bytes) { named.try_emplace(key, Blob{key, bytes, {}, {}}); }
  Error addFile(StringRef path);
  /// Fails with a NamedDataError. A \p wanted type rules out tensors of other types.
  Expected<Bytes> find(StringRef key, Type wanted = {});

private:
  struct Holder {
    StringRef fileName;
    Blob blob;
  };

  void openNeighbours();
  Error addNeighbour(StringRef name);
  /// Makes the holder's file one of the model's.
  Bytes use(const Holder &holder);

  Model &model;
  StringRef programPath;
  llvm::StringMap<Blob> named;
  /// Other programs' files may lie there too, so a key can have several candidates.
  std::optional<llvm::StringMap<SmallVector<Holder, 1>>> neighbours;
  llvm::StringMap<std::unique_ptr<MappedFile>> unusedFiles;
  std::string unreadable;
};

} // namespace mg::executorch
