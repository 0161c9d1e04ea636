#include "Tengine/Records.h"

#include "llvm/Support/MathExtras.h"

#include <map>

using namespace mg;
using namespace mg::tengine;

Bytes Records::refuse(Error error, StringRef what) {
  fail("the Tengine model is cut short or damaged: {}: {}", what, llvm::toString(std::move(error)));
  return {};
}

bool Records::holdsList(Offset offset) const {
  return uint64_t(offset) + 4 <= file.size() &&
         loadAt<uint32_t>(&file[offset]) <= (file.size() - offset - 4) / 4;
}

StringRef Records::string(Offset offset, StringRef what) {
  if (offset == 0)
    return {};
  auto record = read<BytesRecord>(offset, what);
  return asText(charge(bytes(record.data, record.size, what))).split('\0').first;
}

/// Calls \p visit with the offset and width of each field, and returns the size of the block.
static uint64_t layOut(const OpSchema &schema,
                       function_ref<void(const AttrSchema &, uint64_t, uint64_t)> visit = nullptr) {
  uint64_t offset = 0;
  for (const AttrSchema &field : schema.attributes) {
    uint64_t width = field.wire == "byte" ? 1 : 4;
    offset = llvm::alignTo(offset, width);
    if (visit)
      visit(field, offset, width);
    offset += width;
  }
  return llvm::alignTo(offset, 4);
}

const OpSchema *tengine::findSchema(uint32_t code, uint64_t blockSize) {
  static const auto byCode = [] {
    std::multimap<uint32_t, const OpSchema *> rows;
    for (const OpSchema &schema : findDialect("tengine")->operators)
      rows.emplace(schema.code, &schema);
    return rows;
  }();
  const OpSchema *current = nullptr;
  for (const OpSchema *schema :
       llvm::make_second_range(llvm::make_range(byCode.equal_range(code)))) {
    if (!schema->name.starts_with("legacy."))
      current = schema;
    else if (layOut(*schema) == blockSize)
      return schema;
  }
  return current;
}

static Attribute readField(Records &records, const AttrSchema &field, uint64_t at, Model &model) {
  switch (field.kind) {
  case Attribute::Kind::Bool:
    return records.read<uint8_t>(at, field.name) != 0;
  case Attribute::Kind::Int:
    return records.read<int32_t>(at, field.name);
  case Attribute::Kind::Float:
    return records.read<float>(at, field.name);
  default:
    break;
  }
  auto target = records.read<Offset>(at, field.name);
  // Writers leave such a field uninitialised where the operator's mode does not use it.
  if (target == 0 || (field.wire == "unreliable" && !records.holdsList(target)))
    return {};
  if (field.kind == Attribute::Kind::String)
    return records.string(target, field.name);
  if (field.kind == Attribute::Kind::Ints) {
    SmallVector<int32_t> items = records.list<int32_t>(target, field.name);
    return items.empty() ? Attribute() : model.clone(Ints(items.begin(), items.end()));
  }
  SmallVector<float> items = records.list<float>(target, field.name, field.wire == "boxes" ? 4 : 1);
  SmallVector<double> wide(items.begin(), items.end());
  return wide.empty() ? Attribute() : model.clone(Attribute::ofFloats(wide, /*single=*/true));
}

AttrVector tengine::readParameters(Records &records, const OpSchema &schema, Offset block,
                                   uint64_t blockSize, Model &model) {
  AttrVector attrs;
  layOut(schema, [&](const AttrSchema &field, uint64_t offset, uint64_t width) {
    if (offset + width > blockSize)
      return;
    if (Attribute value = readField(records, field, block + offset, model);
        value && value != field.defaultValue)
      attrs.push_back({field.name, value});
  });
  return attrs;
}
