#include "Onnx/Wire.h"

using namespace mg;
using namespace mg::wire;

bool wire::readField(Bytes rest, Field &field, Damage &damage) {
  const uint8_t *next = rest.begin();
  const uint8_t *limit = rest.end();
  auto stop = [&](bool isCutShort, Bytes payload = {}) {
    field.bytes = payload;
    if (!damage)
      damage = {field, isCutShort};
    return false;
  };

  field.start = next;
  if (!readVarint(next, limit, field.tag) || field.number() == 0 || field.tag > UINT32_MAX)
    return stop(next == limit && next[-1] >= 0x80);
  const uint8_t *payload = next;
  switch (field.type()) {
  case WireType::Varint:
  case WireType::Delimited:
    if (!readVarint(next, limit, field.value))
      return stop(next == limit);
    break;
  case WireType::Fixed32:
  case WireType::Fixed64:
    field.value = field.type() == WireType::Fixed32 ? 4 : 8;
    break;
  default:
    return stop(false);
  }
  if (field.type() == WireType::Varint)
    field.bytes = {payload, next};
  else if (field.value <= uint64_t(limit - next))
    field.bytes = {next, size_t(field.value)};
  else
    return stop(true, {next, limit});
  return true;
}
