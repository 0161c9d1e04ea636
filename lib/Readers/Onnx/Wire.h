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

/// The fields of a message, as a range that ends early at damage.
class Fields {
public:
  Fields(Bytes message, Damage &damage)
      : next(message.begin()), limit(message.end()), damage(&damage) {}

  Fields begin() const { return ++Fields(*this); }
  std::default_sentinel_t end() const { return {}; }
  bool operator==(std::default_sentinel_t) const { return field.start == nullptr; }
  const Field &operator*() const { return field; }

  [[gnu::always_inline]] Fields &operator++() {
    field.start = next == limit ? nullptr : next;
    if (!field.start)
      return *this;
    if (!readVarint(next, limit, field.tag) || field.number() == 0 || field.tag > UINT32_MAX)
      return stop(next == limit && next[-1] >= 0x80, {});
    const uint8_t *payload = next;
    if (field.type() == WireType::Delimited || field.type() == WireType::Varint) {
      if (!readVarint(next, limit, field.value))
        return stop(next == limit, {});
      if (field.type() == WireType::Varint) {
        field.bytes = {payload, next};
        return *this;
      }
    } else if (field.type() == WireType::Fixed32 || field.type() == WireType::Fixed64) {
      field.value = field.type() == WireType::Fixed32 ? 4 : 8;
    } else {
      return stop(false, {});
    }
    if (field.value > uint64_t(limit - next))
      return stop(true, {next, limit});
    field.bytes = {next, size_t(field.value)};
    next += field.value;
    return *this;
  }

private:
  Fields &stop(bool isCutShort, Bytes rest) {
    field.bytes = rest;
    if (!*damage)
      *damage = {field, isCutShort};
    field.start = nullptr;
    return *this;
  }

  const uint8_t *next;
  const uint8_t *limit;
  Damage *damage;
  Field field;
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
