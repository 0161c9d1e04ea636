#pragma once

#include "modelgraph/Support/Bytes.h"
#include "modelgraph/Support/OutputFile.h"

#include "llvm/Support/LEB128.h"

#include <vector>

namespace mg {

/// Streams protobuf's wire format. A message's length comes before it, so the same calls are made
/// twice: first to measure, then to write.
class WireWriter {
public:
  bool isMeasuring() const { return out == nullptr; }
  uint64_t size() const { return total; }
  void startWriting(OutputFile &file) { out = &file; }

  void integer(int number, int64_t value) {
    tag(number, 0);
    varint(value);
  }
  void real(int number, float value) {
    tag(number, 5);
    raw(bytesOf<float>(value));
  }
  void text(int number, StringRef value) {
    header(number, value.size());
    raw(asBytes(value));
  }
  /// For a field whose absence means the same as an empty text.
  void textIfAny(int number, StringRef value) {
    if (!value.empty())
      text(number, value);
  }
  void message(int number, function_ref<void()> writeFields) {
    if (out) {
      header(number, lengths[nextLength++]);
      return writeFields();
    }
    size_t slot = lengths.size();
    lengths.emplace_back();
    uint64_t start = total;
    writeFields();
    lengths[slot] = uint32_t(total - start);
    header(number, total - start);
  }

  /// Begins a field of \p length bytes, which raw() or skip() then gives.
  void header(int number, uint64_t length) {
    tag(number, 2);
    varint(length);
  }
  void raw(Bytes bytes) { out ? out->writeBytes(bytes) : skip(bytes.size()); }
  void skip(uint64_t length) { total = llvm::SaturatingAdd(total, length); }

private:
  void tag(int number, unsigned wireType) { varint(uint64_t(number) << 3 | wireType); }
  void varint(uint64_t value) {
    if (out)
      llvm::encodeULEB128(value, *out);
    else
      skip(value < 0x80 ? 1 : llvm::getULEB128Size(value));
  }

  OutputFile *out = nullptr;
  uint64_t total = 0;
  /// Of each message, in the order in which they begin. Nothing past 2 GiB is ever written.
  std::vector<uint32_t> lengths;
  size_t nextLength = 0;
};

} // namespace mg
