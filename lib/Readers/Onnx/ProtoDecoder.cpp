// Annotations, errors and types.

#include "Onnx/ProtoDecoder.h"

#include "modelgraph/Support/Limits.h"

using namespace mg;
using namespace mg::wire;
using onnx::TypeProto;

void ProtoDecoder::fail(std::string reason) {
  if (!failed())
    status.failAt({}, std::move(reason));
}

bool ProtoDecoder::checkDepth(unsigned depth, StringRef what) {
  if (depth > limits::nesting)
    fail(format("{} are nested more than {} deep", what, limits::nesting));
  return !failed();
}

Error ProtoDecoder::takeError() {
  if (status.failed() || !damage)
    return status.takeError();
  const uint8_t *start = damage.field.start;
  if (start < message.bytes.begin() || start >= message.bytes.end())
    return malformed("this ONNX file is damaged: one of its fields cannot be decoded");
  return malformed("this ONNX file is damaged: the field at byte {} {}",
                   start - message.bytes.begin(),
                   damage.isCutShort ? "runs past the end of its message" : "cannot be decoded");
}

Bytes ProtoDecoder::join(const Pieces &pieces) {
  if (pieces.size() == 1)
    return pieces[0];
  SmallVector<uint8_t, 0> joined;
  for (Bytes piece : pieces)
    llvm::append_range(joined, piece);
  return model.saveArray<uint8_t>(joined);
}

void ProtoDecoder::readInts(const Field &field, SmallVectorImpl<int64_t> &values) {
  if (!forEachVarint(field.bytes, [&](uint64_t value) { values.push_back(int64_t(value)); }) &&
      !damage)
    damage = {field};
}

bool ProtoDecoder::checkRun(const Field &field, size_t width) {
  if (field.bytes.size() % width != 0 && !damage)
    damage = {field};
  return !damage;
}

void ProtoDecoder::annotate(Annotations &annotations, const Field &field, int doc, int metadata) {
  if (field.tag == delimited(doc))
    annotations.addText("doc", field.text());
  else if (field.tag == delimited(metadata))
    annotations.metadata.push_back(readEntry(field.bytes));
  else if (field.tag == varint(positionField) && !message.source.empty())
    annotations.position = {uint32_t(field.value >> 32), uint32_t(field.value)};
  else
    llvm::append_range(annotations.otherFields, field.whole());
}

const Tensor *ProtoDecoder::byteTensor(Bytes bytes) {
  return model.viewTensor(model.staticType(ElementType::U8, int64_t(bytes.size())), bytes);
}

Attrs ProtoDecoder::finish(Annotations &annotations) {
  if (!annotations.metadata.empty())
    annotations.entries.push_back(
        {"metadata", Attribute::ofDict(model.saveArray<NamedAttr>(annotations.metadata))});
  if (!annotations.otherFields.empty())
    annotations.entries.push_back(
        {"other_fields", byteTensor(model.saveArray<uint8_t>(annotations.otherFields))});
  return model.saveArray<NamedAttr>(annotations.entries);
}

NamedAttr ProtoDecoder::readEntry(Bytes bytes) {
  NamedAttr entry{"", ""};
  for (const Field &field : fields(bytes)) {
    if (field.tag == delimited(onnx::StringStringEntryProto::kKeyFieldNumber))
      entry.name = field.text();
    else if (field.tag == delimited(onnx::StringStringEntryProto::kValueFieldNumber))
      entry.value = field.text();
  }
  return entry;
}

void ProtoDecoder::readOpset(Bytes bytes, SmallVectorImpl<Opset> &opsets) {
  if (opsets.size() == limits::opsets)
    return fail(format("more than {} operator sets are imported", limits::opsets));
  Opset &opset = opsets.emplace_back();
  for (const Field &field : fields(bytes)) {
    if (field.tag == delimited(onnx::OperatorSetIdProto::kDomainFieldNumber))
      opset.domain = field.text();
    else if (field.tag == varint(onnx::OperatorSetIdProto::kVersionFieldNumber))
      opset.version = int64_t(field.value);
  }
}

/// What a TypeProto says that a Type cannot.
struct ProtoDecoder::TypeExtras {
  /// One for each type, outermost first, and then for each dimension.
  SmallVector<StringRef, 8> denotations;
  /// A number that no ElementType has.
  int32_t dataType = 0;
};

Type ProtoDecoder::shaped(ElementType element, ArrayRef<Dim> dims) {
  if (dims.size() > limits::rank)
    fail(format("a shape has {} dimensions, past the limit of {}", dims.size(), limits::rank));
  return model.tensorType(element, dims.take_front(limits::rank));
}

Type ProtoDecoder::readTensorType(Bytes bytes, TypeExtras &extras) {
  using Dimension = onnx::TensorShapeProto::Dimension;
  int32_t dataType = 0;
  Pieces shape;
  for (const Field &field : fields(bytes)) {
    if (field.tag == varint(TypeProto::Tensor::kElemTypeFieldNumber))
      dataType = int32_t(field.value);
    else if (field.tag == delimited(TypeProto::Tensor::kShapeFieldNumber))
      shape.push_back(field.bytes);
  }
  ElementType element = fromOnnxDataType(dataType);
  if (element == ElementType::Unknown)
    extras.dataType = dataType;
  if (shape.empty())
    return Type::unranked(element);

  Shape dims;
  for (const Field &entry : fields(join(shape))) {
    if (entry.tag != delimited(onnx::TensorShapeProto::kDimFieldNumber))
      continue;
    Dim &dim = dims.emplace_back();
    StringRef &denotation = extras.denotations.emplace_back();
    for (const Field &field : fields(entry.bytes)) {
      if (field.tag == varint(Dimension::kDimValueFieldNumber))
        dim = int64_t(field.value);
      else if (field.tag == delimited(Dimension::kDimParamFieldNumber))
        dim = field.bytes.empty() ? Dim() : model.symbol(field.text());
      else if (field.tag == delimited(Dimension::kDenotationFieldNumber))
        denotation = field.text();
    }
  }
  return shaped(element, dims);
}

Type ProtoDecoder::readContainerType(uint64_t number, Bytes bytes, TypeExtras &extras,
                                     unsigned depth) {
  bool isMap = number == TypeProto::kMapTypeFieldNumber;
  ElementType key = ElementType::Unknown;
  Pieces item;
  for (const Field &field : fields(bytes)) {
    if (field.tag == varint(TypeProto::Map::kKeyTypeFieldNumber))
      key = fromOnnxDataType(int32_t(field.value));
    else if (field.tag == (isMap ? delimited(TypeProto::Map::kValueTypeFieldNumber)
                                 : delimited(TypeProto::Sequence::kElemTypeFieldNumber)))
      item.push_back(field.bytes);
  }
  Type contained = readType(join(item), extras, depth + 1);
  if (isMap)
    return model.mapType(key, contained);
  return number == TypeProto::kSequenceTypeFieldNumber ? model.sequenceType(contained)
                                                       : model.optionalType(contained);
}

Type ProtoDecoder::readOpaqueType(Bytes bytes) {
  // It has the fields of a key and its value.
  auto [domain, name] = readEntry(bytes);
  bool isBare = domain.empty() && !name.text().contains('.');
  return model.opaqueType(isBare ? name.text().str() : format("{}.{}", domain, name.text()));
}

Type ProtoDecoder::readType(Bytes bytes, TypeExtras &extras, unsigned depth) {
  if (!checkDepth(depth, "types"))
    return {};
  extras.denotations.emplace_back();
  uint64_t choice = 0;
  Pieces pieces;
  for (const Field &field : fields(bytes)) {
    if (field.tag == delimited(TypeProto::kDenotationFieldNumber)) {
      extras.denotations.back() = field.text();
    } else if (field.type() == WireType::Delimited &&
               field.number() <= TypeProto::kOptionalTypeFieldNumber) {
      if (std::exchange(choice, field.number()) != field.number())
        pieces.clear();
      pieces.push_back(field.bytes);
    }
  }
  switch (choice) {
  case TypeProto::kTensorTypeFieldNumber:
    return readTensorType(join(pieces), extras);
  case TypeProto::kSparseTensorTypeFieldNumber:
    return readTensorType(join(pieces), extras).asSparse();
  case TypeProto::kSequenceTypeFieldNumber:
  case TypeProto::kMapTypeFieldNumber:
  case TypeProto::kOptionalTypeFieldNumber:
    return readContainerType(choice, join(pieces), extras, depth);
  case TypeProto::kOpaqueTypeFieldNumber:
    return readOpaqueType(join(pieces));
  default:
    return {};
  }
}

Type ProtoDecoder::readType(Bytes bytes, Annotations &annotations) {
  TypeExtras extras;
  Type type = readType(bytes, extras, 1);
  if (llvm::any_of(extras.denotations, [](StringRef text) { return !text.empty(); })) {
    SmallVector<Attribute> items(extras.denotations.begin(), extras.denotations.end());
    annotations.entries.push_back(
        {"denotations", Attribute::ofList(model.saveArray<Attribute>(items))});
  }
  if (extras.dataType != 0)
    annotations.entries.push_back({"data_type", extras.dataType});
  return type;
}

ValueInfo ProtoDecoder::readValueInfo(Bytes bytes) {
  using Proto = onnx::ValueInfoProto;
  StringRef name;
  Pieces pieces;
  Annotations annotations;
  for (const Field &field : fields(bytes)) {
    if (field.tag == delimited(Proto::kNameFieldNumber))
      name = field.text();
    else if (field.tag == delimited(Proto::kTypeFieldNumber))
      pieces.push_back(field.bytes);
    else
      annotate(annotations, field, Proto::kDocStringFieldNumber, Proto::kMetadataPropsFieldNumber);
  }
  Type type = readType(join(pieces), annotations);
  if (type.isUnknown() && !pieces.empty())
    annotations.entries.push_back({"empty_type", true});
  return {name, type, finish(annotations), annotations.position};
}
