// Binary ONNX has no identifier, so it is told from other protobuf messages by its fields.

#include "Onnx/Messages.h"
#include "Onnx/Wire.h"

#include "onnx/onnx.pb.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;
using namespace mg::wire;
using onnx::GraphProto;
using onnx::ModelProto;
using onnx::TensorProto;

namespace {

/// The first occurrence of each low-numbered field of a message that may be cut short.
class Outline {
public:
  explicit Outline(Bytes message) {
    for (const Field &field : Fields(message, damage))
      add(field);
    if (damage && damage.isCutShort)
      add(damage.field);
  }

  const Field *find(uint64_t tag) const {
    const Field &field = first[tag >> 3];
    return field.tag == tag ? &field : nullptr;
  }
  /// Whether there is such a field, though not with this wire type.
  bool contradicts(uint64_t tag) const { return first[tag >> 3].tag != 0 && !find(tag); }
  bool isProtobuf() const { return !damage || damage.isCutShort; }

private:
  void add(const Field &field) {
    if (field.number() < first.size() && first[field.number()].tag == 0)
      first[field.number()] = field;
  }

  std::array<Field, 32> first;
  Damage damage;
};

} // namespace

static bool hasOperator(const Outline &graph) {
  const Field *node = graph.find(delimited(GraphProto::kNodeFieldNumber));
  if (!node)
    return false;
  // In TensorFlow's GraphDef this field is a device, such as "/cpu:0".
  Outline fields(node->bytes);
  const Field *opType = fields.find(delimited(onnx::NodeProto::kOpTypeFieldNumber));
  return fields.isProtobuf() && fields.find(delimited(onnx::NodeProto::kOutputFieldNumber)) &&
         opType && !opType->bytes.empty() && llvm::isAlpha(opType->text()[0]) &&
         llvm::all_of(opType->text(), [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

static bool hasTypedOutput(const Outline &graph) {
  const Field *output = graph.find(delimited(GraphProto::kOutputFieldNumber));
  return output && Outline(output->bytes).find(delimited(onnx::ValueInfoProto::kTypeFieldNumber));
}

static bool isModel(const Outline &model, bool isNamedOnnx) {
  if (model.contradicts(varint(ModelProto::kIrVersionFieldNumber)) ||
      model.contradicts(delimited(ModelProto::kProducerNameFieldNumber)))
    return false;
  const Field *version = model.find(varint(ModelProto::kIrVersionFieldNumber));
  const Field *graph = model.find(delimited(ModelProto::kGraphFieldNumber));
  bool hasVersion = version && version->value >= 1 && version->value < 100;
  bool hasOpset = model.find(delimited(ModelProto::kOpsetImportFieldNumber));
  if (isNamedOnnx && (hasVersion || (graph && hasOpset)))
    return true;
  if (!graph)
    return false;
  Outline contents(graph->bytes);
  // A truncated file may end within its first node.
  bool startsWithNode = contents.find(delimited(GraphProto::kNodeFieldNumber));
  return hasOperator(contents) || hasTypedOutput(contents) ||
         (hasVersion && startsWithNode && (hasOpset || graph->value > graph->bytes.size()));
}

static bool isTensor(Bytes bytes, const Outline &tensor) {
  const Field *type = tensor.find(varint(TensorProto::kDataTypeFieldNumber));
  if (!type || fromOnnxDataType(int64_t(type->value)) == ElementType::Unknown ||
      !tensor.isProtobuf())
    return false;
  bool hasData = false;
  Damage damage;
  auto fits = [&](const Field &field) {
    switch (field.tag) {
    case varint(TensorProto::kDimsFieldNumber):
      hasData |= field.value == 0;
      return true;
    case delimited(TensorProto::kDimsFieldNumber):
    case varint(TensorProto::kDataTypeFieldNumber):
    case delimited(TensorProto::kNameFieldNumber):
    case delimited(TensorProto::kDocStringFieldNumber):
    case varint(TensorProto::kDataLocationFieldNumber):
    case delimited(TensorProto::kMetadataPropsFieldNumber):
      return true;
    default:
      hasData = true;
      return field.number() >= TensorProto::kFloatDataFieldNumber &&
             field.number() <= TensorProto::kExternalDataFieldNumber;
    }
  };
  for (const Field &field : Fields(bytes, damage))
    if (!fits(field))
      return false;
  if (damage && damage.field.tag != delimited(TensorProto::kRawDataFieldNumber))
    return false;
  return hasData || damage;
}

static std::optional<OnnxMessage> identify(Bytes bytes, bool isNamedOnnx) {
  Outline outline(bytes);
  if (isModel(outline, isNamedOnnx))
    return OnnxMessage{OnnxRoot::Model, bytes};
  if (outline.isProtobuf() && !outline.contradicts(delimited(GraphProto::kNameFieldNumber)) &&
      (hasOperator(outline) || hasTypedOutput(outline)))
    return OnnxMessage{OnnxRoot::Graph, bytes};
  if (isTensor(bytes, outline))
    return OnnxMessage{OnnxRoot::Tensor, bytes};
  return std::nullopt;
}

static std::optional<OnnxMessage> identify(const MappedFile &file) {
  Bytes bytes = file.bytes();
  bool isNamedOnnx = file.path().ends_with_insensitive(".onnx");
  if (bytes.size() > 4 && loadAt<uint32_t>(bytes.data()) == bytes.size() - 4) {
    if (std::optional<OnnxMessage> message = identify(bytes.drop_front(4), isNamedOnnx)) {
      message->encoding = "length-prefixed";
      return message;
    }
  }
  return identify(bytes, isNamedOnnx);
}

static bool matches(const MappedFile &file) { return identify(file).has_value(); }

static Error readBinary(const MappedFile &file, const ReadOptions &options, Model &model) {
  return readOnnxMessage(identify(file).value_or(OnnxMessage()), options, model);
}

StringRef mg::onnxModelOfSideFile(StringRef path) {
  // Large exports go on with .onnx_data_1 and so forth.
  if (StringRef stem = path.rtrim("0123456789"); stem.ends_with_insensitive(".onnx_data_"))
    path = stem.drop_back();
  for (StringRef suffix : {".onnx.data", ".onnx_data", ".onnx.meta"})
    if (path.ends_with_insensitive(suffix))
      return path.drop_back(5);
  return {};
}

static bool isSideFile(const MappedFile &file) { return !onnxModelOfSideFile(file.path()).empty(); }

static Error readOwner(const MappedFile &file, const ReadOptions &options, Model &model) {
  model.path = onnxModelOfSideFile(file.path());
  auto read = [&]() -> Error {
    Expected<std::unique_ptr<MappedFile>> owner = MappedFile::open(model.path);
    if (!owner)
      return owner.takeError();
    if (isLfsPointer(**owner))
      return malformed("it is a Git LFS pointer; run git lfs pull");
    std::optional<OnnxMessage> message = identify(model.keep(std::move(*owner)));
    if (!message)
      return malformed("it is not binary ONNX");
    message->encoding = "side-file";
    return readOnnxMessage(*message, options, model);
  };
  if (Error error = read())
    return addContext(std::move(error), "this file belongs to the model '{}'", model.path);
  return Error::success();
}

namespace mg::formats {
extern const FileFormat onnxBinary = {matches, readBinary};
extern const FileFormat onnxSideFile = {isSideFile, readOwner};
} // namespace mg::formats
