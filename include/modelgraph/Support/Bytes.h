// Bounds-checked access to untrusted bytes.
#pragma once

#include "modelgraph/Support/Error.h"

#include <bit>
#include <cstring>

namespace mg {

static_assert(std::endian::native == std::endian::little,
              "every model format is little-endian, and weights are used in place");

Error outOfFile(uint64_t offset, uint64_t size);

inline Expected<Bytes> slice(Bytes file, uint64_t offset, uint64_t size) {
  if (offset > file.size() || size > file.size() - offset)
    return outOfFile(offset, size);
  return file.slice(offset, size);
}

inline StringRef asText(Bytes bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

inline Bytes asBytes(StringRef text) { return {text.bytes_begin(), text.size()}; }

template <typename T> Bytes bytesOf(ArrayRef<T> values) {
  return {reinterpret_cast<const uint8_t *>(values.data()), values.size() * sizeof(T)};
}

/// Reads element \p index of an unaligned array. The caller has checked the bounds.
template <typename T> T loadAt(const uint8_t *array, uint64_t index = 0) {
  T value;
  std::memcpy(&value, array + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T> void storeAt(uint8_t *array, uint64_t index, T value) {
  std::memcpy(array + index * sizeof(T), &value, sizeof(T));
}

} // namespace mg
