// Label lists and vocabularies travel in a ZIP archive after the model.

#include "Circle/Source.h"

#include "llvm/ADT/ScopeExit.h"

#include <minizip/unzip.h>

using namespace mg;
using namespace mg::circle;

/// Over all files. It admits any vocabulary, and no decompression bomb.
static constexpr uint64_t mostUnpackedBytes = 4 << 20;
static constexpr size_t mostFiles = 1024;

namespace {

/// Lets minizip read from memory.
struct MemoryStream {
  Bytes bytes;
  uint64_t position = 0;

  static MemoryStream &from(void *stream) { return *static_cast<MemoryStream *>(stream); }
  zlib_filefunc64_def functions();
};

} // namespace

zlib_filefunc64_def MemoryStream::functions() {
  zlib_filefunc64_def table{};
  table.opaque = this;
  table.zopen64_file = [](void *self, const void *, int) { return self; };
  table.zclose_file = table.zerror_file = [](void *, void *) { return 0; };
  table.ztell64_file = [](void *, void *stream) -> ZPOS64_T { return from(stream).position; };
  table.zread_file = [](void *, void *stream, void *out, uLong size) -> uLong {
    MemoryStream &self = from(stream);
    StringRef part = asText(self.bytes).substr(self.position, size);
    llvm::copy(part, static_cast<char *>(out));
    self.position += part.size();
    return part.size();
  };
  table.zseek64_file = [](void *, void *stream, ZPOS64_T offset, int origin) -> long {
    MemoryStream &self = from(stream);
    self.position = offset + (origin == ZLIB_FILEFUNC_SEEK_CUR   ? self.position
                              : origin == ZLIB_FILEFUNC_SEEK_END ? self.bytes.size()
                                                                 : 0);
    return 0;
  };
  return table;
}

static StringRef unpackCurrentFile(Model &model, unzFile archive, uint64_t size) {
  if (unzOpenCurrentFile(archive) != UNZ_OK)
    return {};
  MutableArrayRef<char> contents = model.allocate<char>(size);
  bool isWhole = unzReadCurrentFile(archive, contents.data(), size) == int(size);
  bool matchesChecksum = unzCloseCurrentFile(archive) == UNZ_OK;
  return isWhole && matchesChecksum ? StringRef(contents.data(), size) : StringRef();
}

std::vector<Attachment> circle::readAttachments(Model &model, Bytes file) {
  // Most models have no archive, and minizip would search 64 KiB for its last record.
  if (!asText(file).take_back(1024).contains("PK\5\6"))
    return {};
  MemoryStream stream{file};
  zlib_filefunc64_def functions = stream.functions();
  unzFile archive = unzOpen2_64("", &functions);
  if (!archive)
    return {};
  auto close = llvm::make_scope_exit([&] { unzClose(archive); });

  std::vector<Attachment> attachments;
  uint64_t allowance = mostUnpackedBytes;
  for (int status = unzGoToFirstFile(archive); status == UNZ_OK && attachments.size() < mostFiles;
       status = unzGoToNextFile(archive)) {
    unz_file_info64 info;
    std::array<char, 1024> name{};
    if (unzGetCurrentFileInfo64(archive, &info, name.data(), name.size() - 1, nullptr, 0, nullptr,
                                0) != UNZ_OK)
      break;
    Attachment &attachment = attachments.emplace_back(model.save(name.data()));
    attachment.size = info.uncompressed_size;
    if (uint64_t cost = std::max(info.uncompressed_size, info.compressed_size); cost <= allowance) {
      allowance -= cost;
      attachment.contents = unpackCurrentFile(model, archive, attachment.size);
    }
  }
  return attachments;
}
