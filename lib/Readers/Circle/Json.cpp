// flatc's JSON is compiled to a FlatBuffer, so that one reader serves both encodings.

#include "Circle/Source.h"
#include "modelgraph/Support/Text.h"

#include "llvm/Support/Path.h"

#include <flatbuffers/idl.h>

using namespace mg;
using namespace mg::circle;

/// Two characters can make eight bytes, and a FlatBuffer ends at 2 GiB.
static constexpr size_t largestJson = 500 << 20;

/// The first key of a top-level object, and the text that follows its colon.
static std::pair<StringRef, StringRef> firstEntry(StringRef json) {
  json = json.ltrim();
  if (!json.consume_front("{"))
    return {};
  auto [key, rest] = json.split(':');
  return {key.trim().trim('"'), rest.ltrim()};
}

bool circle::looksLikeJsonModel(const MappedFile &file) {
  std::string prefix = textPrefix(file.bytes());
  StringRef key = firstEntry(prefix).first;
  if (key == "operator_codes" || key == "subgraphs")
    return true;
  // Other formats have these keys too, and megabytes may come before the one that tells.
  if (key != "version" && key != "buffers" && key != "description" && !key.starts_with("metadata"))
    return false;
  std::string storage;
  std::optional<StringRef> text = llvm::expectedToOptional(decodeText(file.bytes(), storage));
  return text && text->contains("operator_codes");
}

/// Lets the parser take the spellings of Circle and of older schemas.
static void addAliases(flatbuffers::Parser &parser) {
  static constexpr const char *fields[][3] = {
      {"lite.BatchMatMulOptions", "adjoint_lhs", "adj_x"},
      {"lite.BatchMatMulOptions", "adjoint_rhs", "adj_y"},
      {"lite.SignatureDef", "method_name", "signature_key"},
      {"lite.SignatureDef", "key", "deprecated_tag"},
      {"lite.circle.SubGraph", "deprecated_data_format", "data_format"},
  };
  for (auto [tableName, alias, name] : fields)
    if (flatbuffers::StructDef *table = parser.structs_.Lookup(tableName))
      table->fields.dict[alias] = table->fields.Lookup(name);
}

/// The parser words its errors as "line: column: error: message", after any warnings.
static Error toError(StringRef report) {
  auto [place, message] = report.split(": error: ");
  auto [line, column] = place.substr(place.rfind('\n') + 1).split(':');
  TextPosition position;
  if (line.trim().getAsInteger(10, position.line) ||
      column.trim().getAsInteger(10, position.column))
    position = {};
  position.column = std::max(position.column, 1U);
  return makeError(ModelError::Kind::Malformed,
                   format("this is not a TFLite or Circle model in JSON: {}", message.trim()),
                   position);
}

static Expected<Bytes> compile(const std::string &json, Flavor flavor, Model &model) {
  flatbuffers::IDLOptions options;
  options.allow_non_utf8 = true;
  flatbuffers::Parser parser(options);
  Bytes schema = binarySchema(flavor);
  if (!parser.Deserialize(reflection::GetSchema(schema.data())))
    return unsupported("the built-in schema does not load");
  addAliases(parser);
  if (!parser.ParseJson(json.c_str()))
    return toError(parser.error_);
  Bytes compiled(parser.builder_.GetBufferPointer(), parser.builder_.GetSize());
  return flat::aligned(model, model.saveArray(compiled));
}

/// JSON has no identifier. ONE writes version 0, and TensorFlow 3.
static Flavor likelyFlavor(StringRef path, StringRef json) {
  StringRef name = llvm::sys::path::filename(path);
  if (name.contains(".circle") != name.contains(".tflite"))
    return name.contains(".circle") ? Flavor::Circle : Flavor::TFLite;
  auto [key, value] = firstEntry(json);
  return key == "version" && value.starts_with("3") ? Flavor::TFLite : Flavor::Circle;
}

Expected<std::pair<Bytes, Flavor>> circle::compileJson(const MappedFile &file, Model &model) {
  std::string storage;
  Expected<StringRef> text = decodeText(file.bytes(), storage);
  if (!text)
    return text.takeError();
  if (text->size() > largestJson)
    return unsupported("JSON models of more than {} MiB are not read; compile it with flatc",
                       largestJson >> 20);
  std::string json = text->str();
  Flavor likely = likelyFlavor(file.path(), json);
  Expected<Bytes> compiled = compile(json, likely, model);
  if (compiled)
    return std::pair(*compiled, likely);

  // It may use a field that only the other schema has.
  Flavor other = likely == Flavor::Circle ? Flavor::TFLite : Flavor::Circle;
  std::optional<Bytes> second = llvm::expectedToOptional(compile(json, other, model));
  if (!second)
    return compiled.takeError();
  llvm::consumeError(compiled.takeError());
  return std::pair(*second, other);
}
