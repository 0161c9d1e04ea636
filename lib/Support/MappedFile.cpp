#include "modelgraph/Support/MappedFile.h"

#include "modelgraph/Support/Bytes.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mg;
namespace fs = llvm::sys::fs;

struct MappedFile::Storage {
  std::unique_ptr<llvm::MemoryBuffer> buffer;
};

MappedFile::MappedFile(StringRef path, std::unique_ptr<Storage> storage, Bytes contents)
    : filePath(path), storage(std::move(storage)), contents(contents) {}

MappedFile::~MappedFile() = default;

StringRef MappedFile::text() const { return asText(contents); }

Expected<std::unique_ptr<MappedFile>> MappedFile::open(StringRef path) {
  // A device or a pipe could block, or never end.
  if (fs::file_status status; path != "-" && !fs::status(path, status) && !is_regular_file(status))
    return malformed("this is {}, not a file",
                     is_directory(status) ? "a folder" : "a special file");
  auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path, /*IsText=*/false,
                                                   /*RequiresNullTerminator=*/false);
  if (!buffer)
    return malformed("cannot open the file: {}", buffer.getError().message());
  Bytes contents = asBytes((*buffer)->getBuffer());
  auto storage = std::make_unique<Storage>(Storage{std::move(*buffer)});
  return std::unique_ptr<MappedFile>(new MappedFile(path, std::move(storage), contents));
}

std::unique_ptr<MappedFile> MappedFile::fromMemory(StringRef path, StringRef contents) {
  auto storage = std::make_unique<Storage>(Storage{llvm::MemoryBuffer::getMemBufferCopy(contents)});
  Bytes copy = asBytes(storage->buffer->getBuffer());
  return std::unique_ptr<MappedFile>(new MappedFile(path, std::move(storage), copy));
}
