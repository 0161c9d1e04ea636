// ONNX's own text syntax, as onnx.printer writes it and onnx.parser reads it.

#include "Onnx/Tokens.h"
#include "Onnx/Transcoding.h"

#include "modelgraph/Support/Limits.h"
#include "modelgraph/Support/Text.h"

using namespace mg;
using google::protobuf::RepeatedPtrField;
using onnx::AttributeProto;
using onnx::GraphProto;
using onnx::TensorProto;
using onnx::TypeProto;
using onnx::ValueInfoProto;

/// The syntax spells enumerators in lower case.
template <typename Enum> static std::optional<Enum> findEnumerator(StringRef word) {
  const auto *value = google::protobuf::GetEnumDescriptor<Enum>()->FindValueByName(word.upper());
  return value && word == word.lower() ? std::optional(Enum(value->number())) : std::nullopt;
}

static bool startsType(StringRef word) {
  return llvm::is_contained({"seq", "map", "optional", "sparse_tensor", "opaque"}, word) ||
         findEnumerator<TensorProto::DataType>(word);
}

namespace {

class SyntaxParser : public Tokens {
public:
  using Tokens::Tokens;

  void parseModel(onnx::ModelProto &model);
  /// Whether the text begins as a header, or as a graph with typed inputs or outputs.
  bool looksLikeModel();

private:
  std::string parseString();
  std::string parseName();
  std::string parseDottedName();
  void parseNames(RepeatedPtrField<std::string> &names);
  void parseEntries(RepeatedPtrField<onnx::StringStringEntryProto> &entries);
  template <typename Proto> void parseHeader(Proto &proto, function_ref<bool(StringRef)> parseOwn);

  TensorProto::DataType toElement(StringRef word);
  void parseTensorType(StringRef element, TypeProto::Tensor &type);
  void parseType(StringRef word, TypeProto &type);
  void parseValueInfo(ValueInfoProto &info);
  void parseData(const TypeProto &type, TensorProto &tensor);
  void parseElement(TensorProto &tensor);
  bool parseInitializer(const ValueInfoProto &info, GraphProto &graph);

  AttributeProto::AttributeType parseItem(AttributeProto &attribute, bool inList);
  void parseAttribute(const std::string &name, AttributeProto &attribute);
  void parseAttributes(onnx::NodeProto &node);
  void parseNode(onnx::NodeProto &node);
  void parseNodes(RepeatedPtrField<onnx::NodeProto> &nodes);
  void parseGraph(const std::string &name, TextPosition start, GraphProto &graph);
  void parseFunction(onnx::FunctionProto &function);
};

} // namespace

std::string SyntaxParser::parseString() {
  if (!isString())
    failExpecting("a string");
  std::string token = take();
  std::string text;
  // A backslash only protects the character after it.
  for (size_t index = 1; index + 1 < token.size(); ++index)
    text += token[token[index] == '\\' ? ++index : index];
  return text;
}

std::string SyntaxParser::parseName() {
  if (!isWord() && !isString())
    failExpecting("a name");
  return isString() ? parseString() : take();
}

std::string SyntaxParser::parseDottedName() {
  std::string name = parseName();
  while (consume("."))
    name += "." + parseName();
  return name;
}

/// Nothing before a comma is an omitted name.
void SyntaxParser::parseNames(RepeatedPtrField<std::string> &names) {
  while (isWord() || isString() || peek() == ",") {
    names.Add(peek() == "," ? "" : parseName());
    if (!consume(","))
      return;
  }
}

void SyntaxParser::parseEntries(RepeatedPtrField<onnx::StringStringEntryProto> &entries) {
  expect("[");
  list("]", [&] {
    onnx::StringStringEntryProto &entry = *entries.Add();
    entry.set_key(parseString());
    expect(":");
    entry.set_value(parseString());
  });
}

template <typename Proto>
void SyntaxParser::parseHeader(Proto &proto, function_ref<bool(StringRef)> parseOwn) {
  if (!consume("<"))
    return;
  list(">", [&] {
    TextPosition where = position();
    std::string key = parseName();
    expect(":");
    if (key == "opset_import") {
      expect("[");
      list("]", [&] {
        onnx::OperatorSetIdProto &opset = *proto.add_opset_import();
        opset.set_domain(parseString());
        expect(":");
        opset.set_version(number<int64_t>());
      });
    } else if (key == "domain") {
      proto.set_domain(parseString());
    } else if (key == "doc_string") {
      proto.set_doc_string(parseString());
    } else if (key == "metadata_props") {
      parseEntries(*proto.mutable_metadata_props());
    } else if (!parseOwn(key)) {
      failAt(where, format("this header has no key '{}'", key));
    }
  });
}

TensorProto::DataType SyntaxParser::toElement(StringRef word) {
  std::optional<TensorProto::DataType> element = findEnumerator<TensorProto::DataType>(word);
  if (!element)
    failAt(position(), format("'{}' is not a type", word));
  return element.value_or(TensorProto::UNDEFINED);
}

/// `float` is a scalar, and `float[]` has no known rank.
void SyntaxParser::parseTensorType(StringRef element, TypeProto::Tensor &type) {
  type.set_elem_type(toElement(element));
  if (!consume("[")) {
    type.mutable_shape();
    return;
  }
  list("]", [&] {
    onnx::TensorShapeProto::Dimension &dim = *type.mutable_shape()->add_dim();
    if (isWord() || isString())
      dim.set_dim_param(parseName());
    else if (!consume("?"))
      dim.set_dim_value(number<int64_t>());
  });
}

void SyntaxParser::parseType(StringRef word, TypeProto &type) {
  if (!startsType(word) || findEnumerator<TensorProto::DataType>(word))
    return parseTensorType(word, *type.mutable_tensor_type());
  auto parseContained = [&](TypeProto &contained) {
    if (peek() != ")")
      nest(limits::nesting, [&] { parseType(parseName(), contained); });
  };
  expect("(");
  if (word == "seq") {
    parseContained(*type.mutable_sequence_type()->mutable_elem_type());
  } else if (word == "optional") {
    parseContained(*type.mutable_optional_type()->mutable_elem_type());
  } else if (word == "sparse_tensor") {
    parseTensorType(parseName(), *type.mutable_sparse_tensor_type());
  } else if (word == "map") {
    type.mutable_map_type()->set_key_type(toElement(parseName()));
    expect(",");
    parseContained(*type.mutable_map_type()->mutable_value_type());
  } else {
    TypeProto::Opaque &opaque = *type.mutable_opaque_type();
    opaque.set_name(peek() == ")" ? "" : parseDottedName());
    if (consume(",")) {
      opaque.set_domain(opaque.name());
      opaque.set_name(peek() == ")" ? "" : parseDottedName());
    }
  }
  expect(")");
}

void SyntaxParser::parseValueInfo(ValueInfoProto &info) {
  markPosition(info, position());
  std::string word = parseName();
  if (!llvm::is_contained({",", ")", ">"}, peek())) {
    parseType(word, *info.mutable_type());
    word = parseName();
  }
  info.set_name(word);
}

void SyntaxParser::parseElement(TensorProto &tensor) {
  switch (tensor.data_type()) {
  case TensorProto::FLOAT:
  case TensorProto::COMPLEX64:
    return tensor.add_float_data(number<float>());
  case TensorProto::DOUBLE:
  case TensorProto::COMPLEX128:
    return tensor.add_double_data(number<double>());
  case TensorProto::INT64:
    return tensor.add_int64_data(number<int64_t>());
  case TensorProto::UINT32:
  case TensorProto::UINT64:
    return tensor.add_uint64_data(number<uint64_t>());
  case TensorProto::STRING:
    return tensor.add_string_data(parseString());
  default:
    // Narrow floats are given as their bits, so even "1.0" would not mean what it seems to.
    TextPosition where = position();
    std::string spelling = takeNumber();
    if (StringRef(spelling).contains('.'))
      failAt(where, format("{} data is written as integers, and floats as their bits",
                           fromOnnxDataType(tensor.data_type())));
    return tensor.add_int32_data(toNumber<int32_t>(spelling, where));
  }
}

void SyntaxParser::parseData(const TypeProto &type, TensorProto &tensor) {
  const TypeProto::Tensor &declared = type.tensor_type();
  if (!declared.has_shape() ||
      !llvm::all_of(declared.shape().dim(), [](const auto &dim) { return dim.has_dim_value(); }))
    return failAt(position(), "a tensor with data needs a shape that is all numbers");
  tensor.set_data_type(declared.elem_type());
  for (const onnx::TensorShapeProto::Dimension &dim : declared.shape().dim())
    tensor.add_dims(dim.dim_value());
  if (peek() == "[") {
    tensor.set_data_location(TensorProto::EXTERNAL);
    parseEntries(*tensor.mutable_external_data());
  } else if (consume(".")) {
    // For a type that it cannot print, onnx.printer writes "..." or nothing.
    expect(".");
    expect(".");
  } else if (consume("{")) {
    list("}", [&] { parseElement(tensor); });
  }
}

bool SyntaxParser::parseInitializer(const ValueInfoProto &info, GraphProto &graph) {
  if (!consume("="))
    return false;
  TensorProto &tensor = *graph.add_initializer();
  tensor.mutable_unknown_fields()->MergeFrom(info.unknown_fields());
  tensor.set_name(info.name());
  parseData(info.type(), tensor);
  return true;
}

/// Stores one value, and returns the attribute type that it calls for.
AttributeProto::AttributeType SyntaxParser::parseItem(AttributeProto &attribute, bool inList) {
  using Proto = AttributeProto;
  TextPosition start = position();
  bool isQuoted = isString();
  std::string word = isQuoted ? parseString() : takeNumber();
  bool wantsGraph = attribute.type() == Proto::GRAPH || attribute.type() == Proto::GRAPHS;
  if (!isQuoted && !wantsGraph && startsType(word)) {
    TypeProto type;
    parseType(word, type);
    // onnx.printer gives only the type of a tensor whose data it cannot print.
    bool wantsTensor = attribute.type() == Proto::TENSOR || attribute.type() == Proto::TENSORS;
    if (!wantsTensor && llvm::is_contained({",", ">", "]"}, peek())) {
      *(inList ? attribute.add_type_protos() : attribute.mutable_tp()) = type;
      return inList ? Proto::TYPE_PROTOS : Proto::TYPE_PROTO;
    }
    TensorProto &tensor = inList ? *attribute.add_tensors() : *attribute.mutable_t();
    if (isWord() || isString())
      tensor.set_name(parseName());
    consume("=");
    parseData(type, tensor);
    return inList ? Proto::TENSORS : Proto::TENSOR;
  }
  if (peek() == "(" || peek() == "=") {
    GraphProto &graph = inList ? *attribute.add_graphs() : *attribute.mutable_g();
    nest(limits::nesting, [&] { parseGraph(word, start, graph); });
    return inList ? Proto::GRAPHS : Proto::GRAPH;
  }
  if (isQuoted) {
    inList ? attribute.add_strings(word) : attribute.set_s(word);
    return inList ? Proto::STRINGS : Proto::STRING;
  }
  bool wantsFloat = attribute.type() == Proto::FLOAT || attribute.type() == Proto::FLOATS;
  if (!wantsFloat && word.find_first_not_of("-0123456789") == std::string::npos) {
    auto value = toNumber<int64_t>(word, start);
    inList ? attribute.add_ints(value) : attribute.set_i(value);
    return inList ? Proto::INTS : Proto::INT;
  }
  auto value = toNumber<float>(word, start);
  inList ? attribute.add_floats(value) : attribute.set_f(value);
  return inList ? Proto::FLOATS : Proto::FLOAT;
}

void SyntaxParser::parseAttribute(const std::string &name, AttributeProto &attribute) {
  attribute.set_name(name);
  if (consume(":")) {
    auto type = findEnumerator<AttributeProto::AttributeType>(peek());
    if (!type)
      return failExpecting("an attribute type, such as ints");
    take();
    attribute.set_type(*type);
  }
  expect("=");
  if (consume("@"))
    return attribute.set_ref_attr_name(parseName());
  // onnx.printer leaves a sparse tensor out.
  if (attribute.type() == AttributeProto::SPARSE_TENSOR)
    return;

  auto parseOne = [&](bool inList) {
    TextPosition where = position();
    AttributeProto::AttributeType type = parseItem(attribute, inList);
    if (attribute.type() != AttributeProto::UNDEFINED && attribute.type() != type)
      failAt(where,
             format("attribute '{}' is of type {}, which this value does not fit", name,
                    StringRef(AttributeProto::AttributeType_Name(attribute.type())).lower()));
    attribute.set_type(type);
  };
  TextPosition where = position();
  if (!consume("["))
    return parseOne(/*inList=*/false);
  list("]", [&] { parseOne(/*inList=*/true); });
  if (!StringRef(AttributeProto::AttributeType_Name(attribute.type())).ends_with('S'))
    failAt(where, format("an empty list needs a list type, as in '{}: ints = []'", name));
}

void SyntaxParser::parseAttributes(onnx::NodeProto &node) {
  if (consume("<"))
    list(">", [&] { parseAttribute(parseName(), *node.add_attribute()); });
}

void SyntaxParser::parseNode(onnx::NodeProto &node) {
  markPosition(node, position());
  if (consume("[")) {
    node.set_name(peek() == "]" ? "" : parseName());
    expect("]");
  }
  parseNames(*node.mutable_output());
  expect("=");
  node.set_op_type(parseName());
  while (consume(".")) {
    node.mutable_domain()->append(node.domain().empty() ? "" : ".").append(node.op_type());
    node.set_op_type(parseName());
  }
  if (consume(":"))
    node.set_overload(parseName());
  parseAttributes(node);
  expect("(");
  parseNames(*node.mutable_input());
  expect(")");
  parseAttributes(node);
}

void SyntaxParser::parseNodes(RepeatedPtrField<onnx::NodeProto> &nodes) {
  expect("{");
  while (!atEnd() && peek() != "}")
    parseNode(*nodes.Add());
  expect("}");
}

void SyntaxParser::parseGraph(const std::string &name, TextPosition start, GraphProto &graph) {
  markPosition(graph, start);
  graph.set_name(name);
  if (consume("("))
    list(")", [&] {
      ValueInfoProto &input = *graph.add_input();
      parseValueInfo(input);
      parseInitializer(input, graph);
    });
  for (StringRef token : {"=", ">", "("})
    expect(token);
  list(")", [&] { parseValueInfo(*graph.add_output()); });
  if (consume("<"))
    list(">", [&] {
      ValueInfoProto info;
      parseValueInfo(info);
      if (!parseInitializer(info, graph))
        *graph.add_value_info() = std::move(info);
    });
  parseNodes(*graph.mutable_node());
}

void SyntaxParser::parseFunction(onnx::FunctionProto &function) {
  parseHeader(function, [&](StringRef key) {
    if (key == "overload")
      function.set_overload(parseString());
    return key == "overload";
  });
  markPosition(function, position());
  function.set_name(parseName());
  if (consume("<"))
    list(">", [&] {
      std::string name = parseName();
      if (peek() == ":" || peek() == "=")
        parseAttribute(name, *function.add_attribute_proto());
      else
        function.add_attribute(name);
    });
  auto parseParameters = [&](RepeatedPtrField<std::string> &names) {
    expect("(");
    list(")", [&] {
      ValueInfoProto info;
      parseValueInfo(info);
      *names.Add() = info.name();
      if (info.has_type())
        *function.add_value_info() = std::move(info);
    });
  };
  parseParameters(*function.mutable_input());
  expect("=");
  expect(">");
  parseParameters(*function.mutable_output());
  if (consume("<"))
    list(">", [&] { parseValueInfo(*function.add_value_info()); });
  parseNodes(*function.mutable_node());
}

void SyntaxParser::parseModel(onnx::ModelProto &model) {
  parseHeader(model, [&](StringRef key) {
    if (key == "ir_version")
      model.set_ir_version(number<int64_t>());
    else if (key == "model_version")
      model.set_model_version(number<int64_t>());
    else if (key == "producer_name")
      model.set_producer_name(parseString());
    else if (key == "producer_version")
      model.set_producer_version(parseString());
    else
      return false;
    return true;
  });
  TextPosition start = position();
  parseGraph(parseName(), start, *model.mutable_graph());
  while (!atEnd())
    parseFunction(*model.add_functions());
}

bool SyntaxParser::looksLikeModel() {
  if (consume("<"))
    return onnx::ModelProto::descriptor()->FindFieldByName(take()) && consume(":");
  parseName();
  if (!consume("("))
    return false;
  bool isTyped = startsType(peek());
  for (size_t open = 1; open != 0 && !atEnd(); take())
    open = open + size_t(peek() == "(") - size_t(peek() == ")");
  return consume("=") && consume(">") && consume("(") && (isTyped || startsType(peek()));
}

static bool matches(const MappedFile &file) {
  std::string prefix = textPrefix(file.bytes(), 1 << 16);
  return SyntaxParser(prefix).looksLikeModel();
}

static Error readSyntax(const MappedFile &file, const ReadOptions &options, Model &model) {
  std::string storage;
  Expected<StringRef> text = decodeProtoText(file.bytes(), storage);
  if (!text)
    return text.takeError();
  SyntaxParser parser(*text);
  bool hasHeader = parser.peek() == "<";
  auto whole = std::make_unique<onnx::ModelProto>();
  parser.parseModel(*whole);
  if (Error error = parser.takeError())
    return error;
  if (hasHeader || !whole->functions().empty())
    return readTranscoded(std::move(whole), "text", file, options, model);
  return readTranscoded(std::unique_ptr<GraphProto>(whole->release_graph()), "text", file, options,
                        model);
}

namespace mg::formats {
extern const FileFormat onnxSyntax = {matches, readSyntax};
} // namespace mg::formats
