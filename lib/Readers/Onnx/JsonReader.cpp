// JSON as protobuf writes it, and as JavaScript does. Protobuf's own parser takes only the first,
// and reports no positions.

#include "Onnx/Tokens.h"
#include "Onnx/Transcoding.h"

#include "modelgraph/Support/Limits.h"
#include "modelgraph/Support/Text.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/JSON.h"

using namespace mg;
using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Reflection;

static const FieldDescriptor *findField(const Descriptor &type, const std::string &key) {
  const FieldDescriptor *field = type.FindFieldByName(key);
  return field ? field : type.FindFieldByCamelcaseName(key);
}

namespace {

class JsonParser : public Tokens {
public:
  using Tokens::Tokens;

  void parseMessage(ProtoMessage &message);
  std::string parseString();

private:
  void parseObject(function_ref<void(const std::string &key, TextPosition)> parseValue);
  void parseValue(ProtoMessage &message, const FieldDescriptor &field);
  template <typename T> T parseNumber() {
    TextPosition where = position();
    return toNumber<T>(isString() ? parseString() : takeNumber(), where);
  }
  template <typename T> T parseLong();
  int parseEnum(const FieldDescriptor &field);
  std::string parseBytes();
  std::string parseByteArray();
};

} // namespace

std::string JsonParser::parseString() {
  if (!peek().starts_with('"'))
    failExpecting("a string");
  if (failed())
    return {};
  TextPosition where = position();
  std::string token = take();
  if (!StringRef(token).contains('\\'))
    return token.substr(1, token.size() - 2);
  std::optional<llvm::json::Value> value = llvm::expectedToOptional(llvm::json::parse(token));
  if (!value)
    failAt(where, "this string is not valid JSON");
  return value ? value->getAsString().value_or("").str() : "";
}

void JsonParser::parseObject(function_ref<void(const std::string &, TextPosition)> parseValue) {
  expect("{");
  list("}", [&] {
    TextPosition where = position();
    std::string key = parseString();
    expect(":");
    parseValue(key, where);
  });
}

/// JavaScript's Long is an object of two halves.
template <typename T> T JsonParser::parseLong() {
  if (peek() != "{")
    return parseNumber<T>();
  uint64_t bits = 0;
  parseObject([&](const std::string &key, TextPosition where) {
    if (key == "low" || key == "high")
      bits |= uint64_t(uint32_t(number<int64_t>())) << (key == "high" ? 32 : 0);
    else if (key != "unsigned" || !(consume("true") || consume("false")))
      failAt(where, "expected an integer, or its halves 'low' and 'high'");
  });
  return T(bits);
}

int JsonParser::parseEnum(const FieldDescriptor &field) {
  TextPosition where = position();
  std::string spelling = isString() ? parseString() : takeNumber();
  if (const auto *value = field.enum_type()->FindValueByName(spelling))
    return value->number();
  if (spelling.find_first_of("-0123456789") != 0)
    failAt(where, format("'{}' is no {}", spelling, field.enum_type()->name()));
  return toNumber<int32_t>(spelling, where);
}

std::string JsonParser::parseByteArray() {
  std::string bytes;
  expect("[");
  list("]", [&] { bytes += char(number<uint8_t>()); });
  return bytes;
}

std::string JsonParser::parseBytes() {
  if (peek() == "[")
    return parseByteArray();
  std::string bytes;
  if (peek() == "{") {
    parseObject([&](const std::string &key, TextPosition where) {
      if (key == "data")
        bytes = parseByteArray();
      else if (key != "type" || parseString() != "Buffer")
        failAt(where, R"(expected base64, or {"type": "Buffer", "data": [...]})");
    });
    return bytes;
  }

  // Protobuf allows the alphabet for URLs, and no padding.
  TextPosition where = position();
  std::string base64 = parseString();
  std::ranges::replace(base64, '-', '+');
  std::ranges::replace(base64, '_', '/');
  base64.resize(llvm::alignTo(base64.size(), 4), '=');
  std::vector<char> decoded;
  if (llvm::errorToBool(llvm::decodeBase64(base64, decoded)))
    failAt(where, "this string is not base64");
  return {decoded.begin(), decoded.end()};
}

void JsonParser::parseValue(ProtoMessage &message, const FieldDescriptor &field) {
  const Reflection &reflection = *message.GetReflection();
  auto store = [&](auto set, auto add, auto value) {
    (reflection.*(field.is_repeated() ? add : set))(&message, &field, std::move(value));
  };
  switch (field.cpp_type()) {
  case FieldDescriptor::CPPTYPE_INT32:
    return store(&Reflection::SetInt32, &Reflection::AddInt32, parseNumber<int32_t>());
  case FieldDescriptor::CPPTYPE_INT64:
    return store(&Reflection::SetInt64, &Reflection::AddInt64, parseLong<int64_t>());
  case FieldDescriptor::CPPTYPE_UINT64:
    return store(&Reflection::SetUInt64, &Reflection::AddUInt64, parseLong<uint64_t>());
  case FieldDescriptor::CPPTYPE_FLOAT:
    return store(&Reflection::SetFloat, &Reflection::AddFloat, parseNumber<float>());
  case FieldDescriptor::CPPTYPE_DOUBLE:
    return store(&Reflection::SetDouble, &Reflection::AddDouble, parseNumber<double>());
  case FieldDescriptor::CPPTYPE_ENUM:
    return store(&Reflection::SetEnumValue, &Reflection::AddEnumValue, parseEnum(field));
  case FieldDescriptor::CPPTYPE_STRING:
    return store(&Reflection::SetString, &Reflection::AddString,
                 field.type() == FieldDescriptor::TYPE_BYTES ? parseBytes() : parseString());
  default:
    // A graph holds a node, which holds an attribute, which holds a graph.
    nest(4 * limits::nesting, [&] {
      parseMessage(field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                       : *reflection.MutableMessage(&message, &field));
    });
  }
}

void JsonParser::parseMessage(ProtoMessage &message) {
  markPosition(message, position());
  const Descriptor &type = *message.GetDescriptor();
  parseObject([&](const std::string &key, TextPosition where) {
    const FieldDescriptor *field = findField(type, key);
    if (!field)
      return failAt(where, format("{} has no field '{}'", type.name(), key));
    if (consume("null"))
      return;
    if (!field->is_repeated())
      return parseValue(message, *field);
    expect("[");
    list("]", [&] { parseValue(message, *field); });
  });
}

static std::optional<OnnxRoot> identify(const MappedFile &file) {
  std::string prefix = textPrefix(file.bytes());
  JsonParser parser(prefix);
  if (!parser.consume("{"))
    return std::nullopt;
  std::string first = parser.parseString();
  auto startsAs = [&](const Descriptor *type) { return findField(*type, first) != nullptr; };

  // Keys may be sorted, so that weights come before the ones that tell.
  std::string storage;
  std::optional<StringRef> text;
  auto has = [&](StringRef snake, StringRef camel) {
    if (!text)
      text = llvm::expectedToOptional(decodeText(file.bytes(), storage)).value_or("");
    return text->contains(format("\"{}\"", snake)) || text->contains(format("\"{}\"", camel));
  };
  auto hasTypes = [&] { return has("elem_type", "elemType"); };
  if (startsAs(onnx::ModelProto::descriptor()) && has("graph", "graph") &&
      (has("ir_version", "irVersion") || (has("op_type", "opType") && hasTypes())))
    return OnnxRoot::Model;
  if (startsAs(onnx::GraphProto::descriptor()) && has("node", "node") && has("op_type", "opType") &&
      hasTypes())
    return OnnxRoot::Graph;
  if ((first == "dims" || first == "data_type" || first == "dataType") &&
      has("data_type", "dataType") &&
      (has("raw_data", "rawData") || has("float_data", "floatData") ||
       has("int32_data", "int32Data") || has("int64_data", "int64Data")))
    return OnnxRoot::Tensor;
  return std::nullopt;
}

static bool matches(const MappedFile &file) { return identify(file).has_value(); }

static Error readJson(const MappedFile &file, const ReadOptions &options, Model &model) {
  std::string storage;
  Expected<StringRef> text = decodeProtoText(file.bytes(), storage);
  if (!text)
    return text.takeError();
  std::unique_ptr<ProtoMessage> message = createRoot(identify(file).value_or(OnnxRoot::Model));
  JsonParser parser(*text);
  parser.parseMessage(*message);
  if (!parser.atEnd())
    parser.failExpecting("the end of the text");
  if (Error error = parser.takeError())
    return error;
  return readTranscoded(std::move(message), "json", file, options, model);
}

namespace mg::formats {
extern const FileFormat onnxJson = {matches, readJson};
} // namespace mg::formats
