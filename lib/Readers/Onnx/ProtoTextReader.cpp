// Protobuf's text format.

#include "Onnx/Tokens.h"
#include "Onnx/Transcoding.h"

#include "modelgraph/Support/Limits.h"
#include "modelgraph/Support/Text.h"

#include <google/protobuf/text_format.h>

using namespace mg;
using google::protobuf::FieldDescriptor;
using google::protobuf::TextFormat;

/// TensorFlow, Caffe and Triton have files in this format too, and some of the same field names.
static std::optional<OnnxRoot> identify(const MappedFile &file) {
  std::string prefix = textPrefix(file.bytes(), 1 << 16);
  Tokens tokens(prefix);
  if (!tokens.isWord())
    return std::nullopt;
  std::string first = tokens.take();
  if (!llvm::is_contained({":", "{", "<"}, tokens.peek()))
    return std::nullopt;
  bool hasGraph = first == "graph";
  bool hasVersion = first == "ir_version" || first == "opset_import";
  bool hasContents = false;
  bool hasDataType = first == "data_type";
  while (!tokens.atEnd()) {
    std::string word = tokens.take();
    tokens.consume(":");
    hasGraph |= word == "graph" && (tokens.peek() == "{" || tokens.peek() == "<");
    hasVersion |= word == "ir_version" || word == "opset_import";
    hasContents |= (word == "op_type" && tokens.isString()) || word == "tensor_type";
    hasDataType |= word == "data_type";
  }
  if (onnx::ModelProto::descriptor()->FindFieldByName(first) &&
      (hasGraph || first == "functions") && (hasVersion || hasContents))
    return OnnxRoot::Model;
  if (onnx::GraphProto::descriptor()->FindFieldByName(first) && hasContents &&
      StringRef(prefix).contains("output"))
    return OnnxRoot::Graph;
  if (hasDataType && (first == "dims" || first == "data_type"))
    return OnnxRoot::Tensor;
  return std::nullopt;
}

static void markPositions(ProtoMessage &message, const TextFormat::ParseInfoTree &tree) {
  const google::protobuf::Reflection &reflection = *message.GetReflection();
  std::vector<const FieldDescriptor *> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor *field : fields) {
    auto visit = [&](ProtoMessage &child, int index) {
      TextFormat::ParseLocation where = tree.GetLocation(field, index);
      if (const TextFormat::ParseInfoTree *nested = tree.GetTreeForNested(field, index))
        markPositions(child, *nested);
      markPosition(child, {uint32_t(where.line + 1), uint32_t(where.column + 1)});
    };
    if (!field->message_type())
      continue;
    if (!field->is_repeated())
      visit(*reflection.MutableMessage(&message, field), -1);
    else
      for (int index = 0; index < reflection.FieldSize(message, field); ++index)
        visit(*reflection.MutableRepeatedMessage(&message, field, index), index);
  }
}

static Error parse(const MappedFile &file, ProtoMessage &message) {
  std::string storage;
  Expected<StringRef> text = decodeProtoText(file.bytes(), storage);
  if (!text)
    return text.takeError();
  FirstError errors;
  TextFormat::ParseInfoTree tree;
  TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.WriteLocationsTo(&tree);
  // A graph holds a node, which holds an attribute, which holds a graph.
  parser.SetRecursionLimit(4 * limits::nesting);
  google::protobuf::io::ArrayInputStream stream(text->data(), int(text->size()));
  if (!parser.Parse(&stream, &message))
    errors.failAt({}, "this is not ONNX in protobuf's text format");
  if (!errors.failed())
    markPositions(message, tree);
  return errors.takeError();
}

static bool matches(const MappedFile &file) { return identify(file).has_value(); }

static Error readProtoText(const MappedFile &file, const ReadOptions &options, Model &model) {
  std::unique_ptr<ProtoMessage> message = createRoot(identify(file).value_or(OnnxRoot::Model));
  if (Error error = parse(file, *message))
    return error;
  return readTranscoded(std::move(message), "pbtxt", file, options, model);
}

namespace mg::formats {
extern const FileFormat onnxProtoText = {matches, readProtoText};
} // namespace mg::formats
