#include "Onnx/GraphDecoder.h"

using namespace mg;
using namespace mg::wire;
using Proto = onnx::AttributeProto;

/// Every graph of a node gets every capture of the node, so their product needs a bound.
static constexpr size_t graphsPerNode = 64;

struct GraphDecoder::AttributeFields {
  StringRef name;
  StringRef reference;
  int type = Proto::UNDEFINED;
  /// A bit for each type whose field is present.
  uint32_t present = 0;
  Attribute scalar;
  SmallVector<int64_t, 8> ints;
  SmallVector<double, 4> floats;
  /// The items of a list, or the pieces of one message.
  Pieces items;
  Annotations annotations;
};

/// The type whose value \p field holds, or UNDEFINED.
static Proto::AttributeType typeOfField(const Field &field) {
  switch (field.tag) {
  case fixed32(Proto::kFFieldNumber):
    return Proto::FLOAT;
  case varint(Proto::kIFieldNumber):
    return Proto::INT;
  case delimited(Proto::kSFieldNumber):
    return Proto::STRING;
  case delimited(Proto::kTFieldNumber):
    return Proto::TENSOR;
  case delimited(Proto::kGFieldNumber):
    return Proto::GRAPH;
  case fixed32(Proto::kFloatsFieldNumber):
  case delimited(Proto::kFloatsFieldNumber):
    return Proto::FLOATS;
  case varint(Proto::kIntsFieldNumber):
  case delimited(Proto::kIntsFieldNumber):
    return Proto::INTS;
  case delimited(Proto::kStringsFieldNumber):
    return Proto::STRINGS;
  case delimited(Proto::kTensorsFieldNumber):
    return Proto::TENSORS;
  case delimited(Proto::kGraphsFieldNumber):
    return Proto::GRAPHS;
  case delimited(Proto::kTpFieldNumber):
    return Proto::TYPE_PROTO;
  case delimited(Proto::kTypeProtosFieldNumber):
    return Proto::TYPE_PROTOS;
  case delimited(Proto::kSparseTensorFieldNumber):
    return Proto::SPARSE_TENSOR;
  case delimited(Proto::kSparseTensorsFieldNumber):
    return Proto::SPARSE_TENSORS;
  default:
    return Proto::UNDEFINED;
  }
}

GraphDecoder::AttributeFields GraphDecoder::scanAttribute(Bytes bytes) {
  AttributeFields found;
  int lastType = Proto::UNDEFINED;
  for (const Field &field : fields(bytes)) {
    Proto::AttributeType type = typeOfField(field);
    // Some writers spell out every field, with zeros in those that they do not mean.
    bool isMeant = true;
    if (type == Proto::FLOAT || type == Proto::INT || type == Proto::STRING) {
      isMeant =
          type == Proto::STRING ? !field.bytes.empty() : llvm::any_of(field.bytes, std::identity());
      if (isMeant)
        found.scalar = type == Proto::FLOAT ? Attribute(loadAt<float>(field.bytes.data()))
                       : type == Proto::INT ? Attribute(field.value)
                                            : Attribute(field.text());
    } else if (type == Proto::INTS) {
      isMeant = !field.bytes.empty();
      readInts(field, found.ints);
    } else if (type == Proto::FLOATS) {
      isMeant = checkRun(field, sizeof(float)) && !field.bytes.empty();
      for (size_t index = 0; index < field.bytes.size() / sizeof(float); ++index)
        found.floats.push_back(loadAt<float>(field.bytes.data(), index));
    } else if (type != Proto::UNDEFINED) {
      found.items.push_back(field.bytes);
    } else if (field.tag == delimited(Proto::kNameFieldNumber)) {
      found.name = field.text();
    } else if (field.tag == varint(Proto::kTypeFieldNumber)) {
      found.type = field.value <= Proto::AttributeType_MAX ? int(field.value) : Proto::UNDEFINED;
    } else if (field.tag == delimited(Proto::kRefAttrNameFieldNumber)) {
      found.reference = field.text();
    } else {
      annotate(found.annotations, field, Proto::kDocStringFieldNumber, 0);
    }
    if (type != Proto::UNDEFINED && (isMeant || lastType == Proto::UNDEFINED))
      lastType = type;
    if (type != Proto::UNDEFINED && isMeant)
      found.present |= 1U << type;
  }
  // The first IR version had no type field.
  if (found.type == Proto::UNDEFINED && lastType != Proto::UNDEFINED) {
    found.type = lastType;
    found.annotations.entries.push_back({"untyped", true});
  }
  return found;
}

Attribute GraphDecoder::readItem(int type, Bytes bytes, Annotations &annotations, NameScope &scope,
                                 Bodies &bodies) {
  switch (type) {
  case Proto::STRINGS:
    return asText(bytes);
  case Proto::TENSOR:
  case Proto::TENSORS:
    return readTensor(bytes, /*keepName=*/true).tensor;
  case Proto::SPARSE_TENSOR:
  case Proto::SPARSE_TENSORS:
    return readSparseTensor(bytes, /*keepName=*/true).tensor;
  case Proto::TYPE_PROTO:
  case Proto::TYPE_PROTOS: {
    Annotations unkept;
    Type item = readType(bytes, type == Proto::TYPE_PROTO ? annotations : unkept);
    return model.clone(Attribute::ofType(&item));
  }
  default:
    break;
  }
  if (bodies.size() == graphsPerNode)
    fail(format("a node has more than {} graphs", graphsPerNode));
  if (!checkDepth(scope.depth + 1, "graphs"))
    return {};
  Graph &body = model.createGraph("", Graph::Kind::Body);
  body.opsets = scope.graph.opsets;
  readGraph(bytes, *bodies.emplace_back(std::make_unique<NameScope>(body, &scope)));
  return &body;
}

Attribute GraphDecoder::readAttributeValue(AttributeFields &found, NameScope &scope,
                                           Bodies &bodies) {
  if (!found.reference.empty())
    return Attribute::ofRef(found.reference);
  if ((found.present & ~(1U << found.type)) != 0)
    return {};
  switch (found.type) {
  case Proto::UNDEFINED:
    return {};
  case Proto::FLOAT:
    return found.scalar ? found.scalar : Attribute(0.0F);
  case Proto::INT:
    return found.scalar.integer();
  case Proto::STRING:
    return found.scalar.text();
  case Proto::INTS:
    return model.saveArray<int64_t>(found.ints);
  case Proto::FLOATS:
    return Attribute::ofFloats(model.saveArray<double>(found.floats), /*single=*/true);
  case Proto::TENSOR:
  case Proto::GRAPH:
  case Proto::SPARSE_TENSOR:
  case Proto::TYPE_PROTO:
    if (found.items.empty())
      return {};
    return readItem(found.type, join(found.items), found.annotations, scope, bodies);
  default:
    MutableArrayRef<Attribute> items = model.allocate<Attribute>(found.items.size());
    for (auto [item, bytes] : llvm::zip(items, found.items))
      item = readItem(found.type, bytes, found.annotations, scope, bodies);
    return Attribute::ofList(items);
  }
}

void GraphDecoder::readAttribute(Bytes bytes, NameScope &scope, AttributeList &list) {
  AttributeFields found = scanAttribute(bytes);
  Attribute value = readAttributeValue(found, scope, list.bodies);
  list.attrs.push_back({found.name, value});
  // These are the values that do not show their type.
  if (value.kind() == Attribute::Kind::Ref ||
      (value.kind() == Attribute::Kind::List && value.list().empty()))
    found.annotations.entries.push_back(
        {"type", Attribute::ofEnum(Proto::AttributeType_Name(found.type))});
  if (Attrs meta = finish(found.annotations); !meta.empty())
    list.meta.push_back({found.name, Attribute::ofDict(meta)});
}

void GraphDecoder::finishAttributes(AttributeList &list, Annotations &annotations) {
  for (const std::unique_ptr<NameScope> &body : list.bodies)
    body->declareTypes(*this);
  if (!list.meta.empty())
    annotations.entries.push_back(
        {"attribute_meta", Attribute::ofDict(model.saveArray<NamedAttr>(list.meta))});
}
