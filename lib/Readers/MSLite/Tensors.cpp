#include "MSLite/Tensors.h"

#include "MSLite/Compression.h"
#include "SideFiles.h"
#include "modelgraph/IR/MSLiteTypeId.h"
#include "modelgraph/Support/Limits.h"

#include <cmath>

using namespace mg;
using namespace mg::mslite;
using Compression = fb::WeightQuantCompressType;

static constexpr int32_t tensorListTypeId = 17;
static constexpr int32_t computedNodeType = 2;
/// Compressed weights are charged one unit of the budget for this many elements.
static constexpr uint64_t elementsPerCharge = 256;

Release mslite::parseRelease(StringRef version) {
  Release release;
  bool parses = version.consume_front("MindSpore Lite ") &&
                !version.consumeInteger(10, release.first) && version.consume_front(".") &&
                !version.consumeInteger(10, release.second);
  return parses ? release : Release();
}

namespace {

/// How the nodes use a tensor. The runtime dequantises a weight for the first node that reads it.
struct Role {
  const fb::CNode *firstReader = nullptr;
  uint32_t operandIndex = 0;
  bool isModelInput = false;
};

class TensorReader {
public:
  TensorReader(const fb::MetaGraph &root, Model &model, const ReadOptions &options,
               flat::Budget &budget)
      : root(root), model(model), sideFiles(model, options), budget(budget),
        release(parseRelease(flat::text(root.version()))), infos(flat::size(root.allTensors())),
        roles(infos.size()) {}

  Expected<std::vector<TensorInfo>> read();

private:
  Error findRoles();
  Error readTensor(const fb::Tensor &tensor, const Role &role, TensorInfo &info);
  ElementType elementOf(const fb::Tensor &tensor, const TensorInfo &info) const;
  Type shapeOf(const fb::Tensor &tensor, ElementType element, bool mayBeUnknown) const;
  const fb::Tensor *boundParameter(const Role &role) const;
  int64_t gatherAxis(const fb::CNode &gather);
  int64_t channelAxis(const Role &role, int64_t rank);
  Type quantize(Type type, const fb::Tensor &tensor, const Role &role);
  Expected<Bytes> payloadOf(const fb::Tensor &tensor);
  Expected<const Tensor *> readConstant(const fb::Tensor &tensor, const Role &role, Type type);
  const Tensor *decode(const fb::Tensor &tensor, Type type, Bytes data);
  const Tensor *lookUpClusters(const fb::Tensor &tensor, const Tensor &indices);

  const fb::MetaGraph &root;
  Model &model;
  SideFiles sideFiles;
  flat::Budget &budget;
  Release release;
  std::vector<TensorInfo> infos;
  std::vector<Role> roles;
};

} // namespace

static fb::PrimitiveType primitiveOf(const fb::CNode *node) {
  return node && node->primitive() ? node->primitive()->value_type() : fb::PrimitiveType::NONE;
}

/// Whether the arithmetic is in floats, on a weight that the runtime dequantises as it loads.
static bool isWeightOnly(const Role &role) {
  return role.firstReader && role.firstReader->quantType() == fb::QuantType::QUANT_WEIGHT &&
         primitiveOf(role.firstReader) != fb::PrimitiveType::QuantDTypeCast;
}

static int32_t bitsOf(const fb::Tensor &tensor) {
  const fb::QuantParam *first = flat::at(tensor.quantParams(), 0);
  return first ? first->numBits() : 0;
}

/// No flag says so: any width that is not that of the element type means packing.
static bool isBitPacked(const fb::Tensor &tensor) {
  ElementType element = fromTypeId(tensor.dataType());
  int32_t bits = bitsOf(tensor);
  return (element == ElementType::I8 && bits > 0 && bits < 8) ||
         (element == ElementType::I16 && bits > 8 && bits < 16);
}

static bool hasPayload(const fb::Tensor &tensor) {
  return flat::size(tensor.data()) > 0 || flat::size(tensor.externalData()) > 0;
}

/// The words are the type number, the rank, the extents and the count.
static TensorInfo::List parseList(const fb::Tensor &tensor) {
  Bytes data = flat::bytes(tensor.data());
  size_t next = 0;
  auto word = [&] { return next < data.size() / 4 ? loadAt<int32_t>(data.data(), next++) : 0; };
  TensorInfo::List list;
  list.typeId = word();
  list.itemShape.resize(std::clamp<int32_t>(word(), 0, limits::rank));
  for (int64_t &extent : list.itemShape)
    extent = word();
  list.count = word();
  return list;
}

Error TensorReader::findRoles() {
  for (const fb::CNode *node : flat::items(root.nodes())) {
    if (Error error = budget.charge(uint64_t(flat::size(node->inputIndex())) +
                                    flat::size(node->outputIndex())))
      return error;
    bool assigns = primitiveOf(node) == fb::PrimitiveType::Assign ||
                   primitiveOf(node) == fb::PrimitiveType::AssignAdd;
    for (auto [position, index] : llvm::enumerate(flat::toInts(node->inputIndex()))) {
      if (size_t(index) >= infos.size())
        continue;
      infos[index].isAssigned |= assigns && position == 0;
      if (!roles[index].firstReader)
        roles[index] = {node, uint32_t(position)};
    }
    for (uint32_t index : flat::items(node->outputIndex()))
      if (index < infos.size())
        infos[index].isProduced = true;
  }
  for (uint32_t index : flat::items(root.inputIndex()))
    if (index < infos.size())
      roles[index].isModelInput = true;
  return Error::success();
}

ElementType TensorReader::elementOf(const fb::Tensor &tensor, const TensorInfo &info) const {
  int32_t id = tensor.dataType();
  if (id == 45 && release >= Release(2, 2))
    return ElementType::BF16;
  int32_t complexId = release >= Release(2, 7)   ? 51
                      : release >= Release(2, 2) ? 48
                      : release >= Release(1, 8) ? 46
                                                 : 45;
  // Rfft calls its result complex, but gives the two parts an axis of their own.
  return id == complexId && !info.isProduced ? ElementType::Complex64 : fromTypeId(id);
}

Type TensorReader::shapeOf(const fb::Tensor &tensor, ElementType element, bool mayBeUnknown) const {
  Shape dims;
  for (int32_t extent : flat::items(tensor.dims()))
    dims.push_back(extent < 0 ? Dim() : Dim(extent));
  // The converter writes no extents, or a lone -1, where it could not infer them. Those of a string
  // tensor count its bytes.
  bool isBlank = dims.empty() || (dims.size() == 1 && dims[0].isUnknown());
  if ((isBlank && mayBeUnknown) || element == ElementType::String)
    return Type::unranked(element);
  return model.tensorType(element, dims);
}

/// The input of a subgraph that a tensor is passed to, or null. The list that collects the scan
/// outputs of an ONNX Loop has no element type of its own.
const fb::Tensor *TensorReader::boundParameter(const Role &role) const {
  const fb::PartialFusion *partial =
      primitiveOf(role.firstReader) == fb::PrimitiveType::PartialFusion
          ? role.firstReader->primitive()->value_as_PartialFusion()
          : nullptr;
  const fb::SubGraph *callee =
      partial ? flat::at(root.subGraph(), partial->sub_graph_index()) : nullptr;
  if (!callee || role.operandIndex >= flat::size(callee->inputIndices()))
    return nullptr;
  return flat::at(root.allTensors(), callee->inputIndices()->Get(role.operandIndex));
}

int64_t TensorReader::gatherAxis(const fb::CNode &gather) {
  const fb::Tensor *axis = flat::size(gather.inputIndex()) == 3
                               ? flat::at(root.allTensors(), gather.inputIndex()->Get(2))
                               : nullptr;
  if (!axis)
    return 0;
  Expected<Bytes> data = payloadOf(*axis);
  llvm::consumeError(data.takeError()); // It is reported with the axis itself.
  return data && data->size() >= sizeof(int32_t) ? loadAt<int32_t>(data->data()) : 0;
}

/// The file does not store the axis of per-channel parameters, and the rule has changed twice.
int64_t TensorReader::channelAxis(const Role &role, int64_t rank) {
  // Only the Python converter of release 2 leaves the version out.
  Release release = this->release == Release() ? Release(2, 0) : this->release;
  const fb::Primitive *primitive = role.firstReader ? role.firstReader->primitive() : nullptr;
  if (!primitive)
    return 0;
  if (const auto *cast = primitive->value_as_QuantDTypeCast())
    return cast->axis();
  if (const auto *product = primitive->value_as_MatMulFusion(); product && role.operandIndex < 2) {
    bool isRow = role.operandIndex == 0 ? !product->transpose_a() : product->transpose_b();
    return (release >= Release(1, 6) ? rank - 2 : 0) + (isRow ? 0 : 1);
  }
  if (const auto *deconv = primitive->value_as_Conv2dTransposeFusion()) {
    bool isDepthwise =
        deconv->in_channel() == deconv->group() && deconv->out_channel() == deconv->group();
    return release >= Release(1, 8) && !isDepthwise ? rank - 1 : 0;
  }
  if (primitive->value_type() == fb::PrimitiveType::Gather && release >= Release(1, 6))
    return gatherAxis(*role.firstReader);
  return 0;
}

Type TensorReader::quantize(Type type, const fb::Tensor &tensor, const Role &role) {
  int64_t count = flat::size(tensor.quantParams());
  if (count == 0 || !isInteger(type.element()))
    return type;
  // Releases up to 1.8 put one entry of defaults on every tensor, shapes and indices included.
  const fb::QuantParam &first = *tensor.quantParams()->Get(0);
  if (count == 1 && first.scale() == 1 && first.zeroPoint() == 0 && !first.inited() &&
      !(hasPayload(tensor) && isWeightOnly(role) && bitWidth(type.element()) <= 16))
    return type;

  SmallVector<double> scales;
  SmallVector<double> zeroPoints;
  bool isShifted = false;
  for (const fb::QuantParam *channel : flat::items(tensor.quantParams())) {
    double &scale = scales.emplace_back(channel->scale());
    double &zeroPoint = zeroPoints.emplace_back(channel->zeroPoint());
    if (count == 1 || !isWeightOnly(role))
      continue;
    // (q - zeroPoint) * scale * varCorr + meanCorr has the usual form with a fractional zero point.
    if (channel->varCorr() >= 0 && channel->varCorr() <= 10)
      scale *= channel->varCorr();
    if (channel->meanCorr() == 0)
      continue;
    if (scale == 0) // The mean is all that is left, and this scale loses q in rounding.
      scale = std::ldexp(std::abs(channel->meanCorr()), -48);
    zeroPoint -= channel->meanCorr() / scale;
    isShifted = true;
  }

  auto parameters = [&](ElementType element, ArrayRef<double> values) {
    return model.realTensor(count == 1 ? Type::scalar(element) : model.staticType(element, count),
                            values);
  };
  Quantization quantization{parameters(ElementType::F32, scales)};
  if (llvm::any_of(zeroPoints, [](double point) { return point != 0; }))
    quantization.zeroPoint =
        parameters(isShifted ? ElementType::F32 : ElementType::I32, zeroPoints);
  if (count > 1 && type.rank() > 1) {
    int64_t axis = std::clamp<int64_t>(channelAxis(role, type.rank()), INT32_MIN, INT32_MAX);
    quantization.axis = int32_t(axis < 0 ? axis + type.rank() : axis);
  }
  return model.quantizedType(type, quantization);
}

Expected<Bytes> TensorReader::payloadOf(const fb::Tensor &tensor) {
  const fb::ExternalData *external = flat::at(tensor.externalData(), 0);
  if (!external || flat::size(tensor.data()) > 0)
    return flat::bytes(tensor.data());
  if (tensor.externalData()->size() > 1)
    return unsupported("its data is split over {} places", tensor.externalData()->size());
  StringRef location = flat::text(external->location());
  if (Error error = budget.charge(location.size()))
    return error;
  return sideFiles.slice(location, external->offset(), external->length());
}

const Tensor *TensorReader::decode(const fb::Tensor &tensor, Type type, Bytes data) {
  Compression compression = tensor.weightQuantCompressType();
  int32_t bits = bitsOf(tensor);
  bool holdsIntegers = isSignedInteger(type.element()) && bitWidth(type.element()) <= 16;
  bool bitsFit = holdsIntegers && bits > 0 && unsigned(bits) <= bitWidth(type.element());
  auto computed = [&](bool fits, Tensor::Producer producer) {
    if (fits)
      return model.computedTensor(type, std::move(producer));
    return model.missingTensor(type, format("{} compression cannot hold {} in {}",
                                            EnumNameWeightQuantCompressType(compression),
                                            type.element(), plural(bits, "bit")));
  };
  switch (compression) {
  case Compression::INDEXING:
    return computed(bitsFit,
                    [=](MutableBytes out) { return decodeIndexed(data, bits, type, out); });
  case Compression::SPARSE:
    return computed(bitsFit, [=, &tensor](MutableBytes out) {
      Ints zeroPoints;
      for (const fb::QuantParam *channel : flat::items(tensor.quantParams()))
        zeroPoints.push_back(channel->zeroPoint());
      return decodeSparse(data, bits, zeroPoints, type, out);
    });
  case Compression::FSE:
  case Compression::FSE_INFER:
  case Compression::FSE_INT:
    return computed(holdsIntegers == (compression == Compression::FSE_INT),
                    [=](MutableBytes out) { return decodeEntropy(data, type, out); });
  case Compression::NONE:
  case Compression::BITPACKING:
    if (tensor.enableHuffmanCode())
      return model.missingTensor(type, "its data is Huffman-coded, which current runtimes do not "
                                       "decode; quantise the model again");
    if (!isBitPacked(tensor))
      return model.viewTensor(type, data);
    return computed(true, [=](MutableBytes out) { return unpackBits(data, bits, type, out); });
  }
  return model.missingTensor(type,
                             format("its compression type {} is unknown", int32_t(compression)));
}

const Tensor *TensorReader::lookUpClusters(const fb::Tensor &tensor, const Tensor &indices) {
  Bytes centres = flat::bytes(tensor.quantClusters());
  Type type = indices.type().withElement(ElementType::F32);
  return model.computedTensor(type, [&indices, centres](MutableBytes out) -> Error {
    Expected<TensorData> data = indices.load();
    if (!data)
      return data.takeError();
    size_t count = centres.size() / sizeof(float);
    for (auto [position, stored] : llvm::enumerate(data->bytes())) {
      size_t cluster = stored ^ 0x80U;
      if (cluster >= count)
        return invalid("element {} names cluster {}, but there are {}", position, cluster, count);
      storeAt(out.data(), position, loadAt<float>(centres.data(), cluster));
    }
    return Error::success();
  });
}

/// Whether a weight and its zero points fit ONNX's 4-bit type, which keeps it small.
static bool fitsNibbles(const fb::Tensor &tensor, const Role &role) {
  auto fits = [](const fb::QuantParam *p) { return p->zeroPoint() >= -8 && p->zeroPoint() < 8; };
  return isBitPacked(tensor) && bitsOf(tensor) <= 4 && isWeightOnly(role) &&
         tensor.weightQuantCompressType() != Compression::FSE_INT &&
         llvm::all_of(flat::items(tensor.quantParams()), fits);
}

Expected<const Tensor *> TensorReader::readConstant(const fb::Tensor &tensor, const Role &role,
                                                    Type type) {
  Compression compression = tensor.weightQuantCompressType();
  bool isClustered = flat::size(tensor.quantClusters()) > 0 && type.element() == ElementType::I8;
  bool isEntropyCoded = compression == Compression::FSE || compression == Compression::FSE_INFER;
  if (isEntropyCoded && type.element() != ElementType::String)
    type = type.withElement(ElementType::F32);
  else if (!isClustered)
    type = quantize(fitsNibbles(tensor, role) ? type.withElement(ElementType::I4) : type, tensor,
                    role);

  Expected<Bytes> data = payloadOf(tensor);
  // Only a side file can fail to give data.
  if (!data)
    return missingExternal(model, type, flat::text(tensor.externalData()->Get(0)->location()),
                           data.takeError());
  if (type.element() == ElementType::String) {
    int64_t count = data->size() >= sizeof(int32_t) ? loadAt<int32_t>(data->data()) : 0;
    type = model.staticType(ElementType::String, std::max<int64_t>(count, 0));
    return flat::readStringTensor(model, type, *data, budget);
  }

  const Tensor *decoded = decode(tensor, type, *data);
  if (isClustered && type.element() == ElementType::I8 && decoded->hasData())
    decoded = lookUpClusters(tensor, *decoded);
  if (decoded->storage() == Tensor::Storage::Computed &&
      llvm::errorToBool(budget.charge(decoded->numElements() / elementsPerCharge)))
    return malformed("{} would expand to {}", plural(data->size(), "byte"), decoded->type());
  return decoded;
}

/// The facts that the type and the decoded data no longer show.
static AttrVector describeStorage(const fb::Tensor &tensor, const TensorInfo &info) {
  AttrVector meta;
  auto addEnum = [&](StringRef key, StringRef name) {
    if (!name.empty())
      meta.push_back({key, Attribute::ofEnum(name)});
  };
  if (!info.data && tensor.format() != fb::Format::NHWC && info.type.rank() >= 4)
    addEnum("format", EnumNameFormat(tensor.format()));
  if (fromTypeId(tensor.dataType()) == ElementType::Unknown && !info.list && tensor.dataType() != 0)
    meta.push_back({"data_type", tensor.dataType()});
  if (tensor.weightQuantCompressType() != Compression::NONE)
    addEnum("compression", EnumNameWeightQuantCompressType(tensor.weightQuantCompressType()));
  if (isBitPacked(tensor))
    meta.push_back({"num_bits", bitsOf(tensor)});
  if (uint32_t clusters = flat::size(tensor.quantClusters()))
    meta.push_back({"clusters", clusters});
  if (const fb::ExternalData *external = flat::at(tensor.externalData(), 0))
    meta.push_back({"location", flat::text(external->location())});
  const fb::QuantParam *range = flat::at(tensor.quantParams(), 0);
  if (flat::size(tensor.quantParams()) == 1 && range->min() < range->max())
    meta.append({{"min", range->min()}, {"max", range->max()}});
  return meta;
}

Error TensorReader::readTensor(const fb::Tensor &tensor, const Role &role, TensorInfo &info) {
  uint32_t rank = flat::size(tensor.dims());
  if (rank > limits::rank)
    return malformed("its rank of {} is past the limit of {}", rank, limits::rank);
  if (Error error = budget.charge(info.name.size() + rank + flat::size(tensor.data()) +
                                  flat::size(tensor.quantParams())))
    return error;

  bool isGiven = info.isProduced || role.isModelInput;
  ElementType element = elementOf(tensor, info);
  Type stated = shapeOf(tensor, element, /*mayBeUnknown=*/false);
  if (tensor.dataType() == tensorListTypeId) {
    info.list = parseList(tensor);
    if (const fb::Tensor *parameter = boundParameter(role); parameter && info.list->typeId == 0)
      info.list->typeId = parseList(*parameter).typeId;
    info.type = model.sequenceType(Type::unranked(fromTypeId(info.list->typeId)));
  } else if (!isGiven && hasPayload(tensor)) {
    Expected<const Tensor *> data = readConstant(tensor, role, stated);
    if (!data)
      return data.takeError();
    info.data = *data;
  } else if (!isGiven && tensor.nodeType() != computedNodeType &&
             (rank == 0 || stated.numElements().is(0))) {
    // An empty list of axes or extents, or an operand that the source model left out.
    info.data = model.viewTensor(rank == 0 ? model.staticType(element, 0) : stated, {});
  } else {
    // The runtime takes a model input without extents for a scalar.
    info.type = quantize(shapeOf(tensor, element, !role.isModelInput), tensor, role);
  }
  info.meta = model.saveArray<NamedAttr>(describeStorage(tensor, info));
  return Error::success();
}

Expected<std::vector<TensorInfo>> TensorReader::read() {
  if (Error error = findRoles())
    return error;
  for (auto [index, info] : llvm::enumerate(infos)) {
    const fb::Tensor &tensor = *root.allTensors()->Get(index);
    info.name = flat::text(tensor.name());
    if (Error error = readTensor(tensor, roles[index], info))
      return addContext(std::move(error), "tensor {} ('{}')", index, info.name);
  }
  return std::move(infos);
}

Expected<std::vector<TensorInfo>> mslite::readTensors(const fb::MetaGraph &root, Model &model,
                                                      const ReadOptions &options,
                                                      flat::Budget &budget) {
  return TensorReader(root, model, options, budget).read();
}
