// Walks protobuf's wire format in place. The generated classes would copy every name and weight.
#pragma once

#include "modelgraph/Support/Bytes.h"

namespace mg::wire {

enum class WireType : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

// Tags. A known number with another wire type is an unknown field, as it is to protobuf.
constexpr uint64_t tag(int number, WireType type) { return uint64_t(number) << 3 | uint8_t(type); }
constexpr uint64_t varint(int number) { return tag(number, WireType::Varint); }
constexpr uint64_t fixed32(int number) { return tag(number, WireType::Fixed32); }
constexpr uint64_t fixed64(int number) { return tag(number, WireType::Fixed64); }
constexpr uint64_t delimited(int number) { return tag(number, WireType::Delimited); }

inline bool readVarint(const uint8_t *&next, const uint8_t *end, uint64_t &value) {
  if (next != end && *next < 0x80) [[likely]] {
    value = *next++;
    return true;
  }
  value = 0;
  for (unsigned shift = 0; next != end && shift < 64; shift += 7) {
    value |= uint64_t(*next & 0x7f) << shift;
    if (*next++ < 0x80)
      return true;
  }
  return false;
}

struct Field {
  uint64_t number() const { return tag >> 3; }
  WireType type() const { return WireType(tag & 7); }
  StringRef text() const { return asText(bytes); }
  /// With its tag.
  Bytes whole() const { return {start, bytes.end()}; }

  uint64_t tag = 0;
  /// A varint's value, or the length that the field claims.
  uint64_t value = 0;
  /// Without tag and length, so one element of a repeated field looks like a packed run of them.
  Bytes bytes;
  const uint8_t *start = nullptr;
};

/// The first field that could not be read.
struct Damage {
  explicit operator bool() const { return field.start != nullptr; }

  /// As much of it as there is.
  Field field;
  /// Whether it runs past the end of its message, rather than being no field at all.
  bool isCutShort = false;
};

/// Reads the field that \p rest starts with, or else notes the damage.
bool readField(Bytes rest, Field &field, Damage &damage);

/// The fields of a message, as a range that ends early at damage.
class Fields {
public:
  class Iterator {
  public:
    Iterator(Bytes message, Damage &damage)
        : next(message.begin()), limit(message.end()), damage(&damage) {}

    bool operator==(std::default_sentinel_t) const { return next == nullptr; }
    const Field &operator*() const { return field; }

    [[gnu::always_inline]] Iterator &operator++() {
      if (next == limit) {
        next = nullptr;
        return *this;
      }
      // Most fields are short texts and messages, with a byte each for the tag and the length.
      if (limit - next >= 2 && (next[0] & 0x87) == 2 && next[0] != 2 && next[1] < 0x80 &&
          next[1] <= limit - next - 2) [[likely]] {
        field = {next[0], next[1], {next + 2, next[1]}, next};
        next = field.bytes.end();
      } else {
        next = readField({next, limit}, field, *damage) ? field.bytes.end() : nullptr;
      }
      return *this;
    }

  private:
    const uint8_t *next;
    const uint8_t *limit;
    Damage *damage;
    Field field;
  };

  Fields(Bytes message, Damage &damage) : message(message), damage(damage) {}

  [[gnu::always_inline]] Iterator begin() const {
    Iterator first(message, damage);
    ++first;
    return first;
  }
  std::default_sentinel_t end() const { return {}; }

private:
  Bytes message;
  Damage &damage;
};

/// Visits a packed run of varints. False if the last one is incomplete.
template <typename Visit> bool forEachVarint(Bytes run, Visit visit) {
  uint64_t value = 0;
  for (const uint8_t *next = run.begin(); next != run.end(); visit(value))
    if (!readVarint(next, run.end(), value))
      return false;
  return true;
}

} // namespace mg::wire
