#include "FlatBuffer/FlexBuffer.h"

#include "FlatBuffer/FlatBuffer.h"
#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <flatbuffers/flexbuffers.h>

using namespace mg;
using flexbuffers::Reference;
using Kind = Attribute::Kind;

namespace {

/// Walks a verified FlexBuffer, whose values may still be shared many times over.
class FlexReader {
public:
  FlexReader(Model &model, Bytes buffer)
      : model(model), buffer(buffer), remaining(16 * uint64_t(buffer.size())) {}

  Attribute read(Reference value);
  bool isSound() const { return sound; }

private:
  bool spend(uint64_t count) {
    sound = sound && count <= remaining;
    remaining -= sound ? count : 0;
    return sound;
  }
  StringRef readText(const void *start, size_t size) {
    return spend(size) ? StringRef(static_cast<const char *>(start), size) : StringRef();
  }
  StringRef readKey(Reference key);
  Attribute readMap(const flexbuffers::Map &map);
  template <typename Vector> Attribute readVector(const Vector &vector, size_t size);

  Model &model;
  Bytes buffer;
  uint64_t remaining;
  unsigned depth = 0;
  bool sound = true;
};

} // namespace

StringRef FlexReader::readKey(Reference key) {
  if (!key.IsKey())
    return {};
  // The library's verifier does not look for the terminator.
  const char *start = key.AsKey();
  return readText(start, strnlen(start, asText(buffer).end() - start));
}

Attribute FlexReader::readMap(const flexbuffers::Map &map) {
  AttrVector entries;
  for (size_t index = 0; index < map.size() && spend(1); ++index)
    if (Attribute value = read(map.Values()[index]))
      entries.push_back({readKey(map.Keys()[index]), value});
  return Attribute::ofDict(model.saveArray(Attrs(entries)));
}

template <typename Vector> Attribute FlexReader::readVector(const Vector &vector, size_t size) {
  SmallVector<Attribute> items;
  for (size_t index = 0; index < size && spend(1); ++index) {
    Attribute item = read(vector[index]);
    items.push_back(item ? item : Attribute::ofEnum("null"));
  }
  auto holdsOnly = [&](Kind kind) {
    return llvm::all_of(items, [&](const Attribute &item) { return item.kind() == kind; });
  };
  if (holdsOnly(Kind::Int))
    return model.clone(Attribute(llvm::map_to_vector(items, std::mem_fn(&Attribute::integer))));
  if (holdsOnly(Kind::Float))
    return model.clone(
        Attribute::ofFloats(llvm::map_to_vector(items, std::mem_fn(&Attribute::real)),
                            llvm::all_of(items, std::mem_fn(&Attribute::isSinglePrecision))));
  return Attribute::ofList(model.saveArray(ArrayRef(items)));
}

Attribute FlexReader::read(Reference value) {
  // A vector may hold itself.
  llvm::SaveAndRestore nest(depth, depth + 1);
  sound &= depth < limits::nesting / 2;
  if (value.IsBool())
    return value.AsBool();
  if (value.IsIntOrUint())
    return value.AsInt64();
  if (value.IsFloat()) // The width is that of the widest neighbour, so it says nothing.
    return value.AsFloat() == value.AsDouble() ? Attribute(value.AsFloat()) : value.AsDouble();
  if (value.IsKey())
    return readKey(value);
  if (value.IsString())
    return readText(value.AsString().c_str(), value.AsString().size());
  if (value.IsBlob())
    return readText(value.AsBlob().data(), value.AsBlob().size());
  if (value.IsMap())
    return readMap(value.AsMap());
  if (value.IsVector())
    return readVector(value.AsVector(), value.AsVector().size());
  if (value.IsTypedVector())
    return readVector(value.AsTypedVector(), value.AsTypedVector().size());
  if (value.IsFixedTypedVector())
    return readVector(value.AsFixedTypedVector(), value.AsFixedTypedVector().size());
  return {};
}

Attribute flat::readFlexBuffer(Model &model, Bytes buffer) {
  if (buffer.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    return {};
  buffer = aligned(model, buffer);
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(buffer.data(), buffer.size(), &visited))
    return {};
  FlexReader reader(model, buffer);
  Attribute root = reader.read(flexbuffers::GetRoot(buffer.data(), buffer.size()));
  return reader.isSound() ? root : Attribute();
}
