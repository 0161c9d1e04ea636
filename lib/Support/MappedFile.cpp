#include "modelgraph/Support/MappedFile.h"

#include "modelgraph/Support/Bytes.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mg;
namespace fs = llvm::sys::fs;

MappedFile::MappedFile(StringRef path, std::unique_ptr<llvm::MemoryBuffer> buffer)
    : filePath(path), buffer(std::move(buffer)), contents(asBytes(this->buffer->getBuffer())) {}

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
  return std::unique_ptr<MappedFile>(new MappedFile(path, std::move(*buffer)));
}

std::unique_ptr<MappedFile> MappedFile::fromMemory(StringRef path, StringRef contents) {
  return std::unique_ptr<MappedFile>(
      new MappedFile(path, llvm::MemoryBuffer::getMemBufferCopy(contents)));
}
