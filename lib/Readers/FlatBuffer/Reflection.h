#pragma once

#include "FlatBuffer/FlatBuffer.h"

#include "llvm/ADT/DenseMap.h"

#include <flatbuffers/reflection_generated.h>

namespace mg::flat {

/// A view of the binary schema in a *_bfbs_generated.h header. Names are without a namespace.
class Schema {
public:
  explicit Schema(const uint8_t *bfbs) : schema(reflection::GetSchema(bfbs)) {}

  /// Null if there is none.
  const reflection::Object *findTable(StringRef name) const;
  /// An enum or a union. Null if there is none.
  const reflection::Enum *findEnum(StringRef name) const;
  /// The table that \p tag selects. Null for NONE and for a tag that the schema lacks.
  const reflection::Object *member(const reflection::Enum &unionType, int64_t tag) const;

  const reflection::Object &tableOf(const reflection::Type &type) const;
  /// Null unless \p type is an enum or a union, or a vector of them.
  const reflection::Enum *enumOf(const reflection::Type &type) const;

private:
  const reflection::Schema *schema;
};

StringRef nameOf(const reflection::Object &table);
/// Empty if the enum has no such value.
StringRef nameOf(const reflection::Enum &enumType, int64_t value);

/// Turns tables into attributes, of the kinds that mg-tblgen gives to the same fields:
///
///   bool, integer, float   Bool, Int, Float; left out if equal to the default
///   enum                   Enum, or Int for a value that the schema lacks
///   string, [ubyte]        String, pointing into the buffer
///   [integer], [float]     Ints, Floats
///   any other vector       List
///   table, struct          Dict
///   union                  Dict of one entry, named after the member; left out if that is unknown
///
/// It checks every access itself, so a table need not have been verified as the type it is read as.
class AttributeReader {
public:
  /// \p buffer is the whole FlatBuffer. It must live as long as \p model.
  AttributeReader(Model &model, Schema schema, Bytes buffer, Budget &budget)
      : model(model), schema(schema), buffer(buffer), verifier(makeVerifier(buffer)),
        budget(budget) {}

  /// Appends the fields of \p table, which may be null, in the order of their slots. What the
  /// attributes point to lives as long as the model.
  Error read(const reflection::Object &type, const void *table, AttrVector &attrs);
  /// The same for a member of a union. An unknown \p tag gives nothing.
  Error readMember(const reflection::Enum &unionType, int64_t tag, const void *table,
                   AttrVector &attrs);

private:
  using Fields = ArrayRef<const reflection::Field *>;

  Fields fieldsOf(const reflection::Object &type);
  Error readFields(const reflection::Object &type, const flatbuffers::Table &table,
                   AttrVector &attrs);
  Expected<Attribute> readField(const reflection::Field &field, const flatbuffers::Table &table);
  Expected<Attribute> readValue(const reflection::Type &type, reflection::BaseType base,
                                const uint8_t *place);
  Expected<Attribute> readObject(const reflection::Object &type, const uint8_t *start);
  Expected<Attribute> readVector(const reflection::Type &type, const uint8_t *vector);
  Expected<const uint8_t *> follow(const uint8_t *place) const;
  Attribute saveDict(Attrs entries) { return Attribute::ofDict(model.saveArray(entries)); }

  Model &model;
  Schema schema;
  Bytes buffer;
  flatbuffers::Verifier verifier;
  Budget &budget;
  llvm::DenseMap<const reflection::Object *, Fields> fieldsBySlot;
};

} // namespace mg::flat
