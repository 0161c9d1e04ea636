#include "Onnx/ProtoDecoder.h"

using namespace mg;
using namespace mg::wire;
using onnx::TensorProto;

namespace {

/// Where a tensor without raw_data keeps its elements.
struct TypedField {
  explicit TypedField(ElementType element);

  bool holds(const Field &field) const {
    return field.tag == delimited(number) || field.tag == tag(number, type);
  }

  int number = TensorProto::kInt32DataFieldNumber;
  WireType type = WireType::Varint;
  /// What one entry stands for.
  ElementType unit;
};

} // namespace

TypedField::TypedField(ElementType element) : unit(element) {
  switch (element) {
  case ElementType::F32:
  case ElementType::Complex64:
    number = TensorProto::kFloatDataFieldNumber;
    type = WireType::Fixed32;
    unit = ElementType::F32;
    break;
  case ElementType::F64:
  case ElementType::Complex128:
    number = TensorProto::kDoubleDataFieldNumber;
    type = WireType::Fixed64;
    unit = ElementType::F64;
    break;
  case ElementType::String:
    number = TensorProto::kStringDataFieldNumber;
    type = WireType::Delimited;
    break;
  case ElementType::I64:
    number = TensorProto::kInt64DataFieldNumber;
    break;
  case ElementType::U32:
  case ElementType::U64:
    number = TensorProto::kUint64DataFieldNumber;
    break;
  default:
    // Elements that divide a byte come packed, a byte to an entry.
    if (bitWidth(element) == 2 || bitWidth(element) == 4)
      unit = ElementType::U8;
  }
}

/// \p dense has room for every entry of \p tensor, whose fields have been checked.
static Error unpack(Bytes tensor, TypedField typed, MutableBytes dense) {
  Damage none;
  uint64_t next = 0;
  for (const Field &field : Fields(tensor, none)) {
    if (!typed.holds(field))
      continue;
    if (typed.type != WireType::Varint) {
      std::ranges::copy(field.bytes, dense.begin() + next);
      next += field.bytes.size();
    } else if (!forEachVarint(field.bytes, [&](uint64_t bits) {
                 storeBits(typed.unit, dense.data(), next++,
                           typed.unit == ElementType::Bool ? bits != 0 : bits);
               })) {
      return malformed("a number in the tensor's data cannot be decoded");
    }
  }
  return Error::success();
}

Tensor *ProtoDecoder::readTypedData(Bytes bytes, Type type) {
  TypedField typed(type.element());
  std::vector<StringRef> strings;
  Bytes lastRun;
  uint64_t count = 0;
  for (const Field &field : fields(bytes)) {
    if (!typed.holds(field))
      continue;
    lastRun = field.bytes;
    if (typed.type == WireType::Delimited)
      strings.push_back(field.text());
    else if (typed.type == WireType::Varint)
      count += llvm::count_if(lastRun, [](uint8_t byte) { return byte < 0x80; });
    else if (size_t width = bitWidth(typed.unit) / 8; checkRun(field, width))
      count += lastRun.size() / width;
  }
  if (typed.type == WireType::Delimited)
    return model.stringTensor(type, strings);

  uint64_t size = storageSize(typed.unit, count).value_or(0);
  if (size == 0 || failed())
    return model.viewTensor(type, {});
  if (typed.type != WireType::Varint && size == lastRun.size())
    return model.viewTensor(type, lastRun);
  if (size > 4096 && size == type.byteSize())
    return model.computedTensor(type,
                                [=](MutableBytes dense) { return unpack(bytes, typed, dense); });
  MutableBytes dense = model.allocate<uint8_t>(size);
  std::ranges::fill(dense, 0);
  status.check(unpack(bytes, typed, dense));
  return model.viewTensor(type, dense);
}

/// The bytes that a tensor's \p entries point at. \p size is what its type calls for.
static Expected<Bytes> findExternalData(SideFiles &files, Attrs entries,
                                        std::optional<uint64_t> size) {
  StringRef location;
  uint64_t offset = 0;
  uint64_t length = 0;
  for (const auto &[key, value] : entries) {
    if (key == "location")
      location = value.text();
    else if ((key == "offset" || key == "length") &&
             value.text().getAsInteger(10, key == "offset" ? offset : length))
      return invalid("the external data's {} '{}' is not a number of bytes", key, value.text());
  }
  if (location.empty())
    return invalid("the data is marked as external, but has no location");
  Expected<Bytes> file = files.open(location);
  if (!file)
    return file;
  if (length == 0)
    length = size.value_or(file->size() - std::min<uint64_t>(offset, file->size()));
  return files.slice(location, offset, length);
}

struct ProtoDecoder::TensorFields {
  std::optional<Bytes> raw;
  /// A bit for the number of each typed field that holds something.
  uint32_t typed = 0;
  bool isExternal = false;
  SmallVector<NamedAttr, 4> external;
};

Tensor *ProtoDecoder::readPayload(Bytes bytes, Type type, const TensorFields &found) {
  bool hasRaw = found.raw && !found.raw->empty();
  if (type.element() == ElementType::String && (hasRaw || found.isExternal))
    return model.missingTensor(type, "strings can be stored only in string_data");
  if (found.isExternal) {
    Expected<Bytes> data = findExternalData(sideFiles, found.external, type.byteSize());
    return data ? model.viewTensor(type, *data)
                : model.missingTensor(type, llvm::toString(data.takeError()));
  }
  if (hasRaw)
    return model.viewTensor(type, *found.raw);
  if (found.typed != 0 && type.element() == ElementType::Unknown)
    return model.missingTensor(type, "the element type is unknown");
  if (found.typed != 0 && (found.typed >> TypedField(type.element()).number & 1) == 0)
    return model.missingTensor(
        type, format("the data is in a field that is not for {} elements", type.element()));
  return readTypedData(bytes, type);
}

NamedTensor ProtoDecoder::readTensor(Bytes bytes, bool keepName) {
  StringRef name;
  Ints extents;
  int32_t dataType = 0;
  TensorFields found;
  Annotations annotations;
  for (const Field &field : fields(bytes)) {
    switch (field.tag) {
    case varint(TensorProto::kDimsFieldNumber):
    case delimited(TensorProto::kDimsFieldNumber):
      readInts(field, extents);
      break;
    case varint(TensorProto::kDataTypeFieldNumber):
      dataType = int32_t(field.value);
      break;
    case delimited(TensorProto::kNameFieldNumber):
      name = field.text();
      break;
    case delimited(TensorProto::kRawDataFieldNumber):
      found.raw = field.bytes;
      break;
    case delimited(TensorProto::kExternalDataFieldNumber):
      found.external.push_back(readEntry(field.bytes));
      break;
    case varint(TensorProto::kDataLocationFieldNumber):
      found.isExternal = field.value == TensorProto::EXTERNAL;
      break;
    case fixed32(TensorProto::kFloatDataFieldNumber):
    case delimited(TensorProto::kFloatDataFieldNumber):
    case fixed64(TensorProto::kDoubleDataFieldNumber):
    case delimited(TensorProto::kDoubleDataFieldNumber):
    case varint(TensorProto::kInt32DataFieldNumber):
    case delimited(TensorProto::kInt32DataFieldNumber):
    case varint(TensorProto::kInt64DataFieldNumber):
    case delimited(TensorProto::kInt64DataFieldNumber):
    case varint(TensorProto::kUint64DataFieldNumber):
    case delimited(TensorProto::kUint64DataFieldNumber):
      found.typed |= uint32_t(!field.bytes.empty()) << field.number();
      break;
    case delimited(TensorProto::kStringDataFieldNumber):
      found.typed |= 1U << field.number();
      break;
    default:
      if (field.tag == varint(viewField) && !message.source.empty())
        found.raw = message.source.slice(field.value >> 32, uint32_t(field.value));
      else
        annotate(annotations, field, TensorProto::kDocStringFieldNumber,
                 TensorProto::kMetadataPropsFieldNumber);
    }
  }

  Tensor *tensor = readPayload(bytes, shaped(fromOnnxDataType(dataType), toShape(extents)), found);
  if (keepName)
    annotations.addText("name", name);
  if (tensor->element() == ElementType::Unknown && dataType != 0)
    annotations.entries.push_back({"data_type", dataType});
  if (found.isExternal)
    annotations.entries.push_back(
        {"external", Attribute::ofDict(model.saveArray<NamedAttr>(found.external))});
  tensor->meta = finish(annotations);
  return {name, tensor, annotations.position};
}

NamedTensor ProtoDecoder::readSparseTensor(Bytes bytes, bool keepName) {
  using Proto = onnx::SparseTensorProto;
  Pieces valuePieces;
  Pieces indexPieces;
  Ints extents;
  for (const Field &field : fields(bytes)) {
    if (field.tag == delimited(Proto::kValuesFieldNumber))
      valuePieces.push_back(field.bytes);
    else if (field.tag == delimited(Proto::kIndicesFieldNumber))
      indexPieces.push_back(field.bytes);
    else if (field.tag == varint(Proto::kDimsFieldNumber) ||
             field.tag == delimited(Proto::kDimsFieldNumber))
      readInts(field, extents);
  }
  NamedTensor values = readTensor(join(valuePieces), keepName);
  // A tensor of zeros needs no indices.
  const Tensor *indices = indexPieces.empty()
                              ? model.viewTensor(model.staticType(ElementType::I64, {0}), {})
                              : readTensor(join(indexPieces), /*keepName=*/true).tensor;
  Type type = shaped(values.tensor->element(), toShape(extents));
  return {values.name, model.sparseTensor(type, values.tensor, indices), values.position};
}
