#include "OptionTables.h"

#include "modelgraph/Support/MappedFile.h"

#include <flatbuffers/idl.h>

using namespace mg;
namespace fb = flatbuffers;
using Kind = Attribute::Kind;

OptionTables::OptionTables(std::string schemaFolder) : schemaFolder(std::move(schemaFolder)) {}
OptionTables::~OptionTables() = default;

static AttrSchema describeField(const fb::FieldDef &field) {
  const fb::Type &type = field.value.type;
  const std::string &initial = field.value.constant;
  AttrSchema attribute;
  attribute.name = field.name;
  if (fb::IsEnum(type)) {
    attribute.kind = Kind::Enum;
    if (const fb::EnumVal *value = type.enum_def->FindByValue(initial))
      attribute.defaultValue = Attribute::ofEnum(value->name);
  } else if (fb::IsBool(type.base_type)) {
    attribute.defaultValue = initial != "0" && initial != "false";
  } else if (fb::IsInteger(type.base_type)) {
    attribute.defaultValue = fb::StringToInt(initial.c_str());
  } else if (fb::IsFloat(type.base_type)) {
    double value = std::strtod(initial.c_str(), nullptr);
    attribute.defaultValue =
        type.base_type == fb::BASE_TYPE_FLOAT ? Attribute(float(value)) : Attribute(value);
  } else if (fb::IsString(type)) {
    attribute.kind = Kind::String;
  } else if (fb::IsVector(type) && fb::IsFloat(type.element)) {
    attribute.kind = Kind::Floats;
  } else if (fb::IsVector(type) && fb::IsInteger(type.element) && !type.enum_def) {
    attribute.kind = type.element == fb::BASE_TYPE_UCHAR ? Kind::String : Kind::Ints;
  }
  if (attribute.defaultValue)
    attribute.kind = attribute.defaultValue.kind();
  return attribute;
}

Expected<std::vector<AttrSchema>> OptionTables::attributesOf(StringRef schemaFile,
                                                             StringRef table) {
  std::unique_ptr<fb::Parser> &parser = parsers[schemaFile.str()];
  if (!parser) {
    std::string path = format("{}/{}", schemaFolder, schemaFile);
    Expected<std::unique_ptr<MappedFile>> file = MappedFile::open(path);
    if (!file)
      return addContext(file.takeError(), "{}", path);
    parser = std::make_unique<fb::Parser>();
    if (!parser->Parse((*file)->text().str().c_str(), nullptr, path.c_str()))
      return malformed("{}", parser->error_);
  }

  auto definition = llvm::find_if(parser->structs_.vec,
                                  [&](const fb::StructDef *found) { return found->name == table; });
  if (definition == parser->structs_.vec.end())
    return invalid("{} has no table '{}'", schemaFile, table);
  std::vector<AttrSchema> attributes;
  for (const fb::FieldDef *field : (*definition)->fields.vec) {
    if (field->deprecated || field->value.type.base_type == fb::BASE_TYPE_UTYPE)
      continue;
    AttrSchema &attribute = attributes.emplace_back(describeField(*field));
    if (attribute.kind != Kind::Enum)
      continue;
    std::vector<StringRef> &names = enumNames[field->value.type.enum_def];
    if (names.empty())
      for (const fb::EnumVal *value : field->value.type.enum_def->Vals())
        names.emplace_back(value->name);
    attribute.choices = names;
  }
  return attributes;
}
