#include "Onnx/Transcoding.h"

using namespace mg;
using google::protobuf::DynamicCastToGenerated;

std::unique_ptr<ProtoMessage> mg::createRoot(OnnxRoot root) {
  if (root == OnnxRoot::Model)
    return std::make_unique<onnx::ModelProto>();
  if (root == OnnxRoot::Graph)
    return std::make_unique<onnx::GraphProto>();
  return std::make_unique<onnx::TensorProto>();
}

template <typename... Protos> static bool isOneOf(const ProtoMessage &message) {
  return ((message.GetDescriptor() == Protos::descriptor()) || ...);
}

void mg::markPosition(ProtoMessage &message, TextPosition position) {
  if (isOneOf<onnx::NodeProto, onnx::ValueInfoProto, onnx::TensorProto, onnx::GraphProto,
              onnx::FunctionProto>(message))
    message.GetReflection()->MutableUnknownFields(&message)->AddVarint(
        positionField, uint64_t(position.line) << 32 | position.column);
}

Error mg::readTranscoded(std::unique_ptr<ProtoMessage> message, StringRef encoding,
                         const MappedFile &file, const ReadOptions &options, Model &model) {
  OnnxRoot root = isOneOf<onnx::GraphProto>(*message) ? OnnxRoot::Graph : OnnxRoot::Tensor;
  if (auto *whole = DynamicCastToGenerated<onnx::ModelProto>(message.get())) {
    root = OnnxRoot::Model;
    // It is kept as bytes, which must not have our marks.
    for (onnx::TrainingInfoProto &training : *whole->mutable_training_info())
      training.DiscardUnknownFields();
  }
  size_t size = message->ByteSizeLong();
  if (size > INT32_MAX)
    return unsupported("this model is past protobuf's limit of 2 GiB");
  MutableBytes bytes = model.allocate<uint8_t>(size);
  google::protobuf::LogSilencer silencer; // Of names that are not UTF-8.
  if (size != 0)
    message->SerializeWithCachedSizesToArray(bytes.data());
  message.reset();
  return readOnnxMessage({root, bytes, encoding, file.bytes()}, options, model);
}
