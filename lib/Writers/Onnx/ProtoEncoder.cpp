// Annotations, types and tensors.

#include "Onnx/ProtoEncoder.h"

#include "modelgraph/Support/Text.h"

#include "onnx/onnx.pb.h"

using namespace mg;
using onnx::TensorProto;
using onnx::TypeProto;

/// Smaller tensors stay in the model, where shape inference can read them.
static constexpr uint64_t leastExternalSize = 1024;
static constexpr uint64_t pageSize = 4096;

void ProtoEncoder::startWriting(OutputFile &modelFile, OutputFile *dataFile) {
  wire.startWriting(modelFile);
  file = &modelFile;
  data = dataFile;
  dataOffset = 0;
}

void ProtoEncoder::writeText(int number, StringRef text) {
  if (lowered)
    wire.textIfAny(number, toUtf8(text));
  else
    wire.textIfAny(number, text);
}

void ProtoEncoder::writeEntry(int number, StringRef key, StringRef value) {
  wire.message(number, [&] {
    wire.text(onnx::StringStringEntryProto::kKeyFieldNumber, key);
    wire.text(onnx::StringStringEntryProto::kValueFieldNumber, value);
  });
}

void ProtoEncoder::writeEntries(int number, Attrs entries) {
  for (const auto &[key, value] : entries) {
    std::string text =
        value.kind() == Attribute::Kind::String ? value.text().str() : toString(value);
    writeEntry(number, lowered ? toUtf8(key) : key.str(), lowered ? toUtf8(text) : text);
  }
}

void ProtoEncoder::writeAnnotations(Attrs meta, int doc, int metadata) {
  if (meta.empty())
    return;
  writeText(doc, meta.get("doc").text());
  if (Attrs entries = meta.get("metadata").dict(); metadata != 0 && !entries.empty()) {
    needIrVersion(10);
    writeEntries(metadata, entries);
  }
  if (const Tensor *others = meta.get("other_fields").tensor())
    writeStoredBytes(*others, "other_fields");
}

void ProtoEncoder::writeOpsets(int number, ArrayRef<Opset> opsets) {
  for (const Opset &opset : opsets)
    wire.message(number, [&] {
      wire.text(onnx::OperatorSetIdProto::kDomainFieldNumber, opset.domain);
      wire.integer(onnx::OperatorSetIdProto::kVersionFieldNumber, opset.version);
    });
}

int32_t ProtoEncoder::dataTypeOf(ElementType element, Attrs meta) {
  if (element == ElementType::Unknown)
    return int32_t(meta.get("data_type").integer());
  int32_t dataType = toOnnxDataType(element);
  if (dataType == 0)
    fail(unsupported("ONNX has no element type {}", element));
  // Each IR version added the next few numbers.
  static constexpr std::pair<int32_t, int64_t> firstOfVersion[] = {
      {TensorProto::BFLOAT16, 4},    {TensorProto::FLOAT8E4M3FN, 9}, {TensorProto::UINT4, 10},
      {TensorProto::FLOAT4E2M1, 11}, {TensorProto::FLOAT8E8M0, 12},  {TensorProto::UINT2, 13},
      {TensorProto::FLOAT6E2M3, 14}};
  for (auto [first, version] : firstOfVersion)
    if (dataType >= first)
      needIrVersion(version);
  return dataType;
}

static StringRef takeNext(ArrayRef<Attribute> &texts) {
  StringRef text = texts.empty() ? "" : texts.front().text();
  texts = texts.drop_front(!texts.empty());
  return text;
}

void ProtoEncoder::writeTypeFields(Type type, ArrayRef<Attribute> &denotations, Attrs meta) {
  using Dimension = onnx::TensorShapeProto::Dimension;
  auto writeShape = [&] {
    for (Dim dim : type.dims())
      wire.message(onnx::TensorShapeProto::kDimFieldNumber, [&] {
        if (dim.isStatic())
          wire.integer(Dimension::kDimValueFieldNumber, dim.valueOr(0));
        else if (dim.isSymbolic())
          writeText(Dimension::kDimParamFieldNumber, toString(dim));
        wire.textIfAny(Dimension::kDenotationFieldNumber, takeNext(denotations));
      });
  };
  auto writeTensorType = [&] {
    wire.integer(TypeProto::Tensor::kElemTypeFieldNumber, dataTypeOf(type.element(), meta));
    if (type.hasRank())
      wire.message(TypeProto::Tensor::kShapeFieldNumber, writeShape);
  };
  auto writeContained = [&](int number) {
    if (!type.contained().isUnknown())
      wire.message(number, [&] { writeTypeFields(type.contained(), denotations, meta); });
  };
  auto writeItem = [&] { writeContained(TypeProto::Sequence::kElemTypeFieldNumber); };

  StringRef denotation = takeNext(denotations);
  switch (type.kind()) {
  case Type::Kind::Unknown:
    break;
  case Type::Kind::Tensor:
    wire.message(TypeProto::kTensorTypeFieldNumber, writeTensorType);
    break;
  case Type::Kind::SparseTensor:
    needIrVersion(8);
    wire.message(TypeProto::kSparseTensorTypeFieldNumber, writeTensorType);
    break;
  case Type::Kind::Sequence:
    wire.message(TypeProto::kSequenceTypeFieldNumber, writeItem);
    break;
  case Type::Kind::Optional:
    needIrVersion(8);
    wire.message(TypeProto::kOptionalTypeFieldNumber, writeItem);
    break;
  case Type::Kind::Map:
    wire.message(TypeProto::kMapTypeFieldNumber, [&] {
      wire.integer(TypeProto::Map::kKeyTypeFieldNumber, dataTypeOf(type.element(), {}));
      writeContained(TypeProto::Map::kValueTypeFieldNumber);
    });
    break;
  case Type::Kind::Opaque:
    wire.message(TypeProto::kOpaqueTypeFieldNumber, [&] {
      StringRef full = type.opaqueName();
      size_t nameStart = full.rfind('.') + 1;
      wire.textIfAny(TypeProto::Opaque::kDomainFieldNumber,
                     full.take_front(nameStart == 0 ? 0 : nameStart - 1));
      wire.textIfAny(TypeProto::Opaque::kNameFieldNumber, full.drop_front(nameStart));
    });
    break;
  }
  wire.textIfAny(TypeProto::kDenotationFieldNumber, denotation);
}

void ProtoEncoder::writeType(int number, Type type, Attrs meta) {
  ArrayRef<Attribute> denotations = meta.get("denotations").list();
  wire.message(number, [&] { writeTypeFields(type, denotations, meta); });
}

void ProtoEncoder::writeValueInfo(int number, StringRef name, Type type, Attrs meta) {
  using Proto = onnx::ValueInfoProto;
  wire.message(number, [&] {
    wire.text(Proto::kNameFieldNumber, name);
    if (!type.isUnknown() || meta.get("empty_type"))
      writeType(Proto::kTypeFieldNumber, type, meta);
    writeAnnotations(meta, Proto::kDocStringFieldNumber, Proto::kMetadataPropsFieldNumber);
  });
}

/// A tensor that has to be computed is loaded only when it is written.
void ProtoEncoder::load(const Tensor &tensor, StringRef name, function_ref<void(Bytes)> use) {
  bool isComputed =
      tensor.storage() == Tensor::Storage::Computed || tensor.storage() == Tensor::Storage::Sparse;
  if (failed() || (wire.isMeasuring() && isComputed && tensor.byteSize()))
    return;
  Expected<TensorData> loaded = tensor.load();
  if (!loaded)
    fail(name.empty() ? loaded.takeError() : addContext(loaded.takeError(), "tensor '{}'", name));
  else if (!wire.isMeasuring())
    use(loaded->bytes());
}

void ProtoEncoder::writeStoredBytes(const Tensor &tensor, StringRef name) {
  load(tensor, name, [&](Bytes bytes) { wire.raw(bytes); });
  wire.skip(tensor.byteSize().value_or(0));
}

void ProtoEncoder::writeExternalData(const Tensor &tensor, StringRef name, uint64_t size) {
  // Runtimes map a tensor that begins on a page. A small one is not worth the padding.
  uint64_t offset = llvm::alignTo(dataOffset, size >= 16 * pageSize ? pageSize : 64);
  if (data || wire.isMeasuring())
    load(tensor, name, [&](Bytes bytes) {
      data->write_zeros(offset - dataOffset);
      data->writeBytes(bytes);
    });
  dataOffset = offset + size;
  writeEntry(TensorProto::kExternalDataFieldNumber, "location", dataLocation);
  writeEntry(TensorProto::kExternalDataFieldNumber, "offset", std::to_string(offset));
  writeEntry(TensorProto::kExternalDataFieldNumber, "length", std::to_string(size));
  wire.integer(TensorProto::kDataLocationFieldNumber, TensorProto::EXTERNAL);
}

void ProtoEncoder::writeDenseFields(const Tensor &tensor, StringRef name) {
  if (name.empty() && !lowered)
    name = tensor.meta.get("name").text();
  for (Dim dim : tensor.type().dims())
    wire.integer(TensorProto::kDimsFieldNumber, dim.valueOr(-1));
  wire.integer(TensorProto::kDataTypeFieldNumber, dataTypeOf(tensor.element(), tensor.meta));
  for (StringRef text : tensor.strings())
    wire.text(TensorProto::kStringDataFieldNumber, text);
  wire.textIfAny(TensorProto::kNameFieldNumber, name);
  uint64_t size = tensor.byteSize().value_or(0);
  if (Attribute reference = tensor.meta.get("external"); reference && keepReferences) {
    writeEntries(TensorProto::kExternalDataFieldNumber, reference.dict());
    wire.integer(TensorProto::kDataLocationFieldNumber, TensorProto::EXTERNAL);
  } else if (!dataLocation.empty() && size >= leastExternalSize) {
    writeExternalData(tensor, name, size);
  } else if (tensor.storage() != Tensor::Storage::Strings) {
    wire.header(TensorProto::kRawDataFieldNumber, size);
    writeStoredBytes(tensor, name);
  }
  writeAnnotations(tensor.meta, TensorProto::kDocStringFieldNumber,
                   TensorProto::kMetadataPropsFieldNumber);
}

void ProtoEncoder::writeTensor(int number, const Tensor &tensor, StringRef name) {
  using Sparse = onnx::SparseTensorProto;
  wire.message(number, [&] {
    if (!isSparse(tensor))
      return writeDenseFields(tensor, name);
    needIrVersion(6);
    // The onnx package loads no external data for a sparse tensor.
    StringRef location = std::exchange(dataLocation, {});
    wire.message(Sparse::kValuesFieldNumber,
                 [&] { writeDenseFields(*tensor.sparseValues(), name); });
    wire.message(Sparse::kIndicesFieldNumber,
                 [&] { writeDenseFields(*tensor.sparseIndices(), {}); });
    dataLocation = location;
    for (Dim dim : tensor.type().dims())
      wire.integer(Sparse::kDimsFieldNumber, dim.valueOr(-1));
  });
}
