#pragma once

#include "modelgraph/Support/Error.h"

#include <memory>

namespace llvm {
class MemoryBuffer;
} // namespace llvm

namespace mg {

/// A file's bytes, mapped read-only so that weights cost no private memory.
class MappedFile {
public:
  /// Opens \p path, where "-" is standard input.
  static Expected<std::unique_ptr<MappedFile>> open(StringRef path);
  /// Wraps a copy of \p contents, which messages will attribute to \p path.
  static std::unique_ptr<MappedFile> fromMemory(StringRef path, StringRef contents);

  MappedFile(const MappedFile &) = delete;
  MappedFile &operator=(const MappedFile &) = delete;
  ~MappedFile();

  StringRef path() const { return filePath; }
  Bytes bytes() const { return contents; }
  StringRef text() const;

private:
  MappedFile(StringRef path, std::unique_ptr<llvm::MemoryBuffer> buffer);

  std::string filePath;
  std::unique_ptr<llvm::MemoryBuffer> buffer;
  Bytes contents;
};

} // namespace mg
