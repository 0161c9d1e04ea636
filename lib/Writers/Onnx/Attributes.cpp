#include "Onnx/ModelEncoder.h"

#include "onnx/onnx.pb.h"

using namespace mg;
using Kind = Attribute::Kind;
using Proto = onnx::AttributeProto;

static Proto::AttributeType typeOfKind(Kind kind, Kind itemKind, bool isSparse) {
  switch (kind) {
  case Kind::Bool:
  case Kind::Int:
    return Proto::INT;
  case Kind::Float:
    return Proto::FLOAT;
  case Kind::String:
  case Kind::Enum:
    return Proto::STRING;
  case Kind::Ints:
    return Proto::INTS;
  case Kind::Floats:
    return Proto::FLOATS;
  case Kind::Tensor:
    return isSparse ? Proto::SPARSE_TENSOR : Proto::TENSOR;
  case Kind::Type:
    return Proto::TYPE_PROTO;
  case Kind::Graph:
    return Proto::GRAPH;
  case Kind::List:
    break;
  default:
    return Proto::UNDEFINED;
  }
  static constexpr std::pair<Proto::AttributeType, Proto::AttributeType> lists[] = {
      {Proto::INT, Proto::INTS},
      {Proto::FLOAT, Proto::FLOATS},
      {Proto::STRING, Proto::STRINGS},
      {Proto::TENSOR, Proto::TENSORS},
      {Proto::SPARSE_TENSOR, Proto::SPARSE_TENSORS},
      {Proto::TYPE_PROTO, Proto::TYPE_PROTOS},
      {Proto::GRAPH, Proto::GRAPHS}};
  for (auto [item, list] : lists)
    if (item == typeOfKind(itemKind, Kind::None, isSparse))
      return list;
  return Proto::UNDEFINED;
}

/// UNDEFINED if ONNX has no type for \p value.
int ModelEncoder::attributeType(const Attribute &value, const AttrSchema *schema,
                                Attrs meta) const {
  bool isEmptyList = (value.kind() == Kind::List && value.list().empty()) ||
                     (value.kind() == Kind::Ints && value.ints().empty());
  if (value.kind() == Kind::Ref || isEmptyList) {
    Proto::AttributeType recorded = Proto::UNDEFINED;
    if (meta.get("type") && Proto::AttributeType_Parse(meta.get("type").text().str(), &recorded))
      return recorded;
    if (schema && (!isEmptyList || schema->kind == Kind::Floats || schema->kind == Kind::List))
      return typeOfKind(schema->kind, schema->itemKind, false);
    return typeOfKind(value.kind(), Kind::String, false);
  }
  auto typeWith = [&](const Attribute &item) {
    return typeOfKind(value.kind(), item.kind(), item.tensor() && isSparse(*item.tensor()));
  };
  int type = typeWith(value.list().empty() ? value : value.list().front());
  bool isUniform =
      llvm::all_of(value.list(), [&](const Attribute &item) { return typeWith(item) == type; });
  return isUniform ? type : Proto::UNDEFINED;
}

void ModelEncoder::writeItem(int type, const Attribute &value, Attrs meta) {
  switch (type) {
  case Proto::FLOAT:
    return wire.real(Proto::kFFieldNumber, float(value.real()));
  case Proto::FLOATS:
    return wire.real(Proto::kFloatsFieldNumber, float(value.real()));
  case Proto::INT:
    return wire.integer(Proto::kIFieldNumber, value.integer());
  case Proto::INTS:
    return wire.integer(Proto::kIntsFieldNumber, value.integer());
  case Proto::STRING:
    return wire.text(Proto::kSFieldNumber, value.text());
  case Proto::STRINGS:
    return wire.text(Proto::kStringsFieldNumber, value.text());
  case Proto::TENSOR:
    return writeTensor(Proto::kTFieldNumber, *value.tensor());
  case Proto::TENSORS:
    return writeTensor(Proto::kTensorsFieldNumber, *value.tensor());
  case Proto::SPARSE_TENSOR:
    return writeTensor(Proto::kSparseTensorFieldNumber, *value.tensor());
  case Proto::SPARSE_TENSORS:
    return writeTensor(Proto::kSparseTensorsFieldNumber, *value.tensor());
  case Proto::TYPE_PROTO:
    return writeType(Proto::kTpFieldNumber, value.type(), meta);
  case Proto::TYPE_PROTOS:
    return writeType(Proto::kTypeProtosFieldNumber, value.type(), {});
  case Proto::GRAPH:
    return writeGraph(Proto::kGFieldNumber, *value.graph());
  default:
    return writeGraph(Proto::kGraphsFieldNumber, *value.graph());
  }
}

void ModelEncoder::writeAttribute(int number, const NamedAttr &attr, const AttrSchema *schema,
                                  Attrs ownerMeta) {
  const Attribute &value = attr.value;
  Attrs meta = ownerMeta.get("attribute_meta").dict().get(attr.name).dict();
  int type = attributeType(value, schema, meta);
  if (type == Proto::UNDEFINED && value.kind() != Kind::Ref)
    return fail(invalid("attribute '{}' has no value of a type that ONNX can hold", attr.name));
  wire.message(number, [&] {
    wire.text(Proto::kNameFieldNumber, attr.name);
    if (value.kind() == Kind::Ints || value.kind() == Kind::Floats || value.kind() == Kind::List) {
      for (int64_t item : value.ints())
        writeItem(type, item, {});
      for (double item : value.floats())
        writeItem(type, item, {});
      for (const Attribute &item : value.list())
        writeItem(type, item, {});
    } else if (value.kind() != Kind::Ref) {
      writeItem(type, value, meta);
    }
    writeAnnotations(meta, Proto::kDocStringFieldNumber, 0);
    wire.integer(Proto::kTypeFieldNumber, type);
    if (value.kind() == Kind::Ref)
      wire.text(Proto::kRefAttrNameFieldNumber, value.text());
  });
}
