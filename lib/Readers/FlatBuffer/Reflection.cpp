#include "FlatBuffer/Reflection.h"

#include <flatbuffers/reflection.h>

using namespace mg;
using namespace mg::flat;
using flatbuffers::Table;
using reflection::BaseType;

static StringRef unqualified(const flatbuffers::String *name) {
  return text(name).substr(text(name).rfind('.') + 1);
}

template <typename T>
static const T *findNamed(const flatbuffers::Vector<flatbuffers::Offset<T>> *all, StringRef name) {
  for (const T *candidate : items(all))
    if (text(candidate->name()).ends_with(name) && unqualified(candidate->name()) == name)
      return candidate;
  return nullptr;
}

const reflection::Object *Schema::findTable(StringRef name) const {
  return findNamed(schema->objects(), name);
}

const reflection::Enum *Schema::findEnum(StringRef name) const {
  return findNamed(schema->enums(), name);
}

static const reflection::EnumVal *findValue(const reflection::Enum &enumType, int64_t number) {
  // Most enums count from 0.
  const reflection::EnumVal *guess = at(enumType.values(), number);
  return guess && guess->value() == number ? guess : enumType.values()->LookupByKey(number);
}

const reflection::Object *Schema::member(const reflection::Enum &unionType, int64_t tag) const {
  const reflection::EnumVal *value = findValue(unionType, tag);
  if (!value || !value->union_type() || value->union_type()->base_type() != reflection::Obj)
    return nullptr;
  return &tableOf(*value->union_type());
}

const reflection::Object &Schema::tableOf(const reflection::Type &type) const {
  return *at(schema->objects(), type.index());
}

const reflection::Enum *Schema::enumOf(const reflection::Type &type) const {
  bool isObject = type.base_type() == reflection::Obj || type.element() == reflection::Obj;
  return isObject ? nullptr : at(schema->enums(), type.index());
}

StringRef flat::nameOf(const reflection::Object &table) { return unqualified(table.name()); }

StringRef flat::nameOf(const reflection::Enum &enumType, int64_t value) {
  const reflection::EnumVal *found = findValue(enumType, value);
  return found ? text(found->name()) : StringRef();
}

static Error outOfBounds() { return malformed("an offset leads outside the FlatBuffer"); }

static ElementType scalarType(BaseType base) {
  using enum ElementType;
  static constexpr ElementType types[] = {Unknown, U8,  Bool, I8,  U8,  I16, U16,
                                          I32,     U32, I64,  U64, F32, F64};
  return flatbuffers::IsScalar(base) ? types[base] : Unknown;
}

/// The bytes that a value takes in its table, struct or vector.
static size_t inlineSize(const Schema &schema, const reflection::Type &type, BaseType base) {
  if (base == reflection::Obj && schema.tableOf(type).is_struct())
    return schema.tableOf(type).bytesize();
  return flatbuffers::GetTypeSize(base);
}

static bool isDefault(const reflection::Field &field, const uint8_t *place) {
  ElementType scalar = scalarType(field.type()->base_type());
  if (scalar == ElementType::Unknown || field.optional())
    return false;
  if (scalar == ElementType::F32)
    return loadAt<float>(place) == float(field.default_real());
  if (scalar == ElementType::F64)
    return loadAt<double>(place) == field.default_real();
  return loadInteger(scalar, place, 0) == field.default_integer();
}

AttributeReader::Fields AttributeReader::fieldsOf(const reflection::Object &type) {
  auto [entry, isNew] = fieldsBySlot.try_emplace(&type);
  if (isNew) {
    SmallVector<const reflection::Field *, 16> fields;
    for (const reflection::Field *field : items(type.fields()))
      if (!field->deprecated() && field->type()->base_type() != reflection::UType &&
          field->type()->element() != reflection::UType)
        fields.push_back(field);
    std::ranges::sort(fields, std::less(), &reflection::Field::id);
    entry->second = model.saveArray(ArrayRef(fields));
  }
  return entry->second;
}

Expected<const uint8_t *> AttributeReader::follow(const uint8_t *place) const {
  flatbuffers::uoffset_t offset = verifier.VerifyOffset(place - buffer.data());
  if (offset == 0)
    return outOfBounds();
  return place + offset;
}

Error AttributeReader::read(const reflection::Object &type, const void *table, AttrVector &attrs) {
  if (!table)
    return Error::success();
  if (!verifier.VerifyTableStart(static_cast<const uint8_t *>(table)))
    return malformed("a {} table is damaged or nested too deeply", nameOf(type));
  Error error = readFields(type, *static_cast<const Table *>(table), attrs);
  verifier.EndTable();
  return error;
}

Error AttributeReader::readMember(const reflection::Enum &unionType, int64_t tag, const void *table,
                                  AttrVector &attrs) {
  const reflection::Object *type = schema.member(unionType, tag);
  return type ? read(*type, table, attrs) : Error::success();
}

Error AttributeReader::readFields(const reflection::Object &type, const Table &table,
                                  AttrVector &attrs) {
  for (const reflection::Field *field : fieldsOf(type)) {
    Expected<Attribute> value = readField(*field, table);
    if (!value)
      return addContext(value.takeError(), "{}.{}", nameOf(type), text(field->name()));
    if (*value)
      attrs.push_back({text(field->name()), *value});
  }
  return budget.charge(size(type.fields()));
}

Expected<Attribute> AttributeReader::readField(const reflection::Field &field, const Table &table) {
  const reflection::Type &type = *field.type();
  const uint8_t *place = table.GetAddressOf(field.offset());
  if (!place)
    return Attribute();
  if (!verifier.VerifyFromPointer(place, inlineSize(schema, type, type.base_type())))
    return outOfBounds();
  if (type.base_type() != reflection::Union)
    return isDefault(field, place) ? Attribute() : readValue(type, type.base_type(), place);

  // The tag is in the slot before.
  auto tagSlot = flatbuffers::voffset_t(field.offset() - sizeof(flatbuffers::voffset_t));
  if (!table.VerifyField<uint8_t>(verifier, tagSlot, 1))
    return outOfBounds();
  const reflection::Object *member =
      schema.member(*schema.enumOf(type), table.GetField<uint8_t>(tagSlot, 0));
  if (!member)
    return Attribute();
  Expected<const uint8_t *> start = follow(place);
  if (!start)
    return start.takeError();
  Expected<Attribute> fields = readObject(*member, *start);
  if (!fields)
    return fields;
  return saveDict({NamedAttr{nameOf(*member), *fields}});
}

Expected<Attribute> AttributeReader::readValue(const reflection::Type &type, BaseType base,
                                               const uint8_t *place) {
  if (base == reflection::Bool)
    return Attribute(*place != 0);
  if (base == reflection::Float)
    return Attribute(loadAt<float>(place));
  if (base == reflection::Double)
    return Attribute(loadAt<double>(place));
  if (flatbuffers::IsInteger(base)) {
    int64_t number = loadInteger(scalarType(base), place, 0);
    const reflection::Enum *enumType = schema.enumOf(type);
    StringRef name = enumType ? nameOf(*enumType, number) : StringRef();
    return name.empty() ? Attribute(number) : Attribute::ofEnum(name);
  }
  if (base == reflection::Obj && schema.tableOf(type).is_struct())
    return readObject(schema.tableOf(type), place);
  if (base != reflection::Obj && base != reflection::String && base != reflection::Vector)
    return unsupported("fixed arrays and vectors of unions are not read");

  Expected<const uint8_t *> start = follow(place);
  if (!start)
    return start.takeError();
  if (base == reflection::Obj)
    return readObject(schema.tableOf(type), *start);
  if (base == reflection::Vector)
    return readVector(type, *start);
  const auto *string = reinterpret_cast<const flatbuffers::String *>(*start);
  if (!verifier.VerifyString(string))
    return outOfBounds();
  if (Error error = budget.charge(string->size()))
    return error;
  return Attribute(text(string));
}

Expected<Attribute> AttributeReader::readObject(const reflection::Object &type,
                                                const uint8_t *start) {
  AttrVector entries;
  if (!type.is_struct()) {
    if (Error error = read(type, start, entries))
      return error;
    return saveDict(entries);
  }
  if (!verifier.VerifyFromPointer(start, type.bytesize()))
    return outOfBounds();
  for (const reflection::Field *field : fieldsOf(type)) {
    Expected<Attribute> value =
        readValue(*field->type(), field->type()->base_type(), start + field->offset());
    if (!value)
      return value;
    entries.push_back({text(field->name()), *value});
  }
  return saveDict(entries);
}

Expected<Attribute> AttributeReader::readVector(const reflection::Type &type,
                                                const uint8_t *vector) {
  BaseType base = type.element();
  size_t stride = inlineSize(schema, type, base);
  if (!verifier.VerifyVectorOrString(vector, stride))
    return outOfBounds();
  size_t count = loadAt<flatbuffers::uoffset_t>(vector);
  const uint8_t *first = vector + sizeof(flatbuffers::uoffset_t);
  bool isEnum = schema.enumOf(type) != nullptr;
  if (Error error = budget.charge(count))
    return error;

  if (base == reflection::UByte && !isEnum)
    return Attribute(asText({first, count}));
  if (flatbuffers::IsFloat(base)) {
    MutableArrayRef<double> reals = model.allocate<double>(count);
    for (auto [index, real] : llvm::enumerate(reals))
      real = loadReal(scalarType(base), first, index);
    return Attribute::ofFloats(reals, base == reflection::Float);
  }
  if (flatbuffers::IsInteger(base) && !isEnum) {
    MutableArrayRef<int64_t> integers = model.allocate<int64_t>(count);
    for (auto [index, integer] : llvm::enumerate(integers))
      integer = loadInteger(scalarType(base), first, index);
    return Attribute(ArrayRef<int64_t>(integers));
  }
  MutableArrayRef<Attribute> list = model.allocate<Attribute>(count);
  for (auto [index, item] : llvm::enumerate(list)) {
    Expected<Attribute> value = readValue(type, base, first + index * stride);
    if (!value)
      return value;
    std::construct_at(&item, *value);
  }
  return Attribute::ofList(list);
}
