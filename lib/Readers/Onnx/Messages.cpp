// The three messages that a file may hold.

#include "Notes.h"
#include "Onnx/GraphDecoder.h"

using namespace mg;
using namespace mg::wire;
using onnx::ModelProto;

static void readModelProto(Bytes bytes, GraphDecoder &decoder) {
  Model &model = decoder.model;
  Pieces graph;
  SmallVector<Opset> opsets;
  std::vector<Bytes> functions;
  SmallVector<Attribute> training;
  Annotations annotations;
  annotations.entries.push_back({"ir_version", 0});
  for (const Field &field : decoder.fields(bytes)) {
    switch (field.tag) {
    case varint(ModelProto::kIrVersionFieldNumber):
      annotations.entries.front().value = field.value;
      break;
    case delimited(ModelProto::kProducerNameFieldNumber):
      annotations.addText("producer", field.text());
      break;
    case delimited(ModelProto::kProducerVersionFieldNumber):
      annotations.addText("producer_version", field.text());
      break;
    case delimited(ModelProto::kDomainFieldNumber):
      annotations.addText("domain", field.text());
      break;
    case varint(ModelProto::kModelVersionFieldNumber):
      if (field.value != 0)
        annotations.entries.push_back({"model_version", field.value});
      break;
    case delimited(ModelProto::kGraphFieldNumber):
      graph.push_back(field.bytes);
      break;
    case delimited(ModelProto::kOpsetImportFieldNumber):
      decoder.readOpset(field.bytes, opsets);
      break;
    case delimited(ModelProto::kTrainingInfoFieldNumber):
      training.push_back(decoder.byteTensor(field.bytes));
      break;
    case delimited(ModelProto::kFunctionsFieldNumber):
      functions.push_back(field.bytes);
      break;
    default:
      decoder.annotate(annotations, field, ModelProto::kDocStringFieldNumber,
                       ModelProto::kMetadataPropsFieldNumber);
    }
  }
  if (!training.empty())
    annotations.entries.push_back(
        {"training_info", Attribute::ofList(model.saveArray<Attribute>(training))});
  model.meta = decoder.finish(annotations);
  model.opsets = model.saveArray<Opset>(opsets);
  if (graph.empty())
    decoder.fail("this ONNX model has no graph; the file may be truncated");
  else
    decoder.readProgram(decoder.join(graph), functions);
}

static void readLoneTensor(Bytes bytes, ProtoDecoder &decoder) {
  auto [name, tensor, position] = decoder.readTensor(bytes, /*keepName=*/false);
  Graph &graph = decoder.model.createGraph("main", Graph::Kind::Entry);
  Value *value = graph.createValue(name.empty() ? "tensor" : name, tensor->type());
  value->position = position;
  graph
      .createNode(graph.getOperator(onnxDialect, "Constant"), {}, value, NamedAttr{"value", tensor})
      .position = position;
  graph.setOutputs(value);
}

/// Protobuf cannot tell a truncated message from a damaged one, but at the top level we can.
static Error checkComplete(Bytes bytes) {
  Damage damage;
  for ([[maybe_unused]] const Field &field : Fields(bytes, damage)) {
  }
  if (!damage || !damage.isCutShort)
    return Error::success();
  const Field &last = damage.field;
  if (last.bytes.data() == nullptr)
    return malformed("this ONNX file is truncated: it ends in the middle of a field");
  return malformed("this ONNX file is truncated: its last field has {} of {}", last.bytes.size(),
                   plural(last.value, "byte"));
}

Error mg::readOnnxMessage(const OnnxMessage &message, const ReadOptions &options, Model &model) {
  if (Error error = checkComplete(message.bytes))
    return error;
  model.format = onnxDialect;
  StringRef encoding = message.encoding;
  GraphDecoder decoder(message, options, model);
  switch (message.root) {
  case OnnxRoot::Model:
    readModelProto(message.bytes, decoder);
    break;
  case OnnxRoot::Graph:
    encoding = "graph";
    decoder.readProgram(message.bytes, {});
    break;
  case OnnxRoot::Tensor:
    encoding = "tensor";
    readLoneTensor(message.bytes, decoder);
    break;
  }
  if (Error error = decoder.takeError())
    return error;
  if (!encoding.empty())
    model.meta = model.with(model.meta, "encoding", encoding);
  if (message.root != OnnxRoot::Model || (model.opsets.empty() && options.assumedOpset))
    assumeOpsets(model, options.assumedOpset);
  if (message.root == OnnxRoot::Graph && !options.assumedOpset)
    addNote(model,
            format("a bare graph states no opset, so opset {} is assumed; --opset overrides that",
                   model.opsets.front().version));
  return Error::success();
}
