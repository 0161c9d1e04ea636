#include "Circle/Tensors.h"

#include "circle/circle_generated.h"
#include "modelgraph/Support/Limits.h"

using namespace mg;
using namespace mg::circle;

static ElementType elementOf(lite::TensorType type) {
  using enum ElementType;
  static constexpr ElementType elements[] = {
      MxInt8,   MxFP4,   GgmlQ81, GgmlQ80, GgmlQ41, GgmlQ40,   U4, F32, F16,        I32,
      U8,       I64,     String,  Bool,    I16,     Complex64, I8, F64, Complex128, U64,
      Resource, Variant, U32,     U16,     I4,      BF16,      I2, U4,  F8E4M3FN,   F8E5M2};
  static_assert(std::size(elements) == int(lite::TensorType::MAX) - int(lite::TensorType::MIN) + 1);
  auto index = size_t(int(type) - int(lite::TensorType::MIN));
  return index < std::size(elements) ? elements[index] : Unknown;
}

/// A lone element is a scalar, which is how per-tensor parameters are spelt.
template <typename T>
static const Tensor *viewVector(Model &model, ElementType element,
                                const flatbuffers::Vector<T> *vector) {
  int64_t count = flat::size(vector);
  if (count == 0)
    return nullptr;
  return model.viewTensor(count == 1 ? Type::scalar(element) : model.staticType(element, count),
                          flat::bytes(vector));
}

/// The file may be sound, so this stops only what needs the data.
const Tensor *TensorReader::undecodable(Type type, StringRef what) {
  return model.computedTensor(
      type, [what](MutableBytes) { return unsupported("{} is not supported", what); });
}

Expected<Type> TensorReader::shapedType(const Entry &tensor,
                                        const flatbuffers::Vector<int32_t> *shape) {
  ElementType element = elementOf(tensor.type());
  if (element == ElementType::Unknown)
    return unsupported("element type {} is not in any known schema", int(tensor.type()));
  if (flat::size(shape) > limits::rank)
    return malformed("its rank is {}, past the limit of {}", shape->size(), limits::rank);
  Shape dims;
  for (int32_t extent : flat::items(shape))
    dims.push_back(extent == -1 ? Dim() : Dim(extent));
  return model.tensorType(element, dims);
}

Expected<const Tensor *> TensorReader::parameter(int32_t index) {
  const Entry *tensor = flat::at(subgraph.tensors(), index);
  if (!tensor || (tensor->quantization() && tensor->quantization()->details()))
    return malformed("its quantisation refers to tensor {}, which is not a plain constant", index);
  parameters.push_back(index);
  Expected<const Tensor *> data = dataOf(*tensor);
  if (data && !*data)
    return undecodable(Type::scalar(elementOf(tensor->type())),
                       "quantisation with parameters that are computed at run time");
  return data;
}

Expected<Type> TensorReader::quantizedByTensors(Type type, int32_t scales, int32_t zeroPoints,
                                                int32_t axis, int32_t blockSize) {
  Expected<const Tensor *> scale = parameter(scales);
  if (!scale)
    return scale.takeError();
  Expected<const Tensor *> zeroPoint = zeroPoints == -1 ? nullptr : parameter(zeroPoints);
  if (!zeroPoint)
    return zeroPoint.takeError();
  return model.quantizedType(type, {*scale, *zeroPoint, axis, blockSize});
}

Expected<Type> TensorReader::quantized(Type type, const Entry &tensor) {
  const lite::tflite::QuantizationParameters *table = tensor.quantization();
  if (!table || !isInteger(type.element()))
    return type;

  // The flavours number the members of this union differently.
  const void *details = table->details();
  StringRef scheme = details ? flat::nameOf(*source.schema.findEnum("QuantizationDetails"),
                                            int64_t(table->details_type()))
                             : "NONE";
  if (scheme == "BlockwiseQuantization") {
    const auto &blocks = *static_cast<const lite::BlockwiseQuantization *>(details);
    return quantizedByTensors(type, blocks.scales(), blocks.zero_points(), int32_t(type.rank() - 1),
                              blocks.block_size());
  }
  if (scheme == "MultiAxisQuantization") {
    const auto &axes = *static_cast<const lite::tflite::MultiAxisQuantization *>(details);
    if (flat::size(axes.quantized_dimensions()) == 1 && axes.block_size() == 0)
      return quantizedByTensors(type, axes.scales(), axes.zero_points(),
                                axes.quantized_dimensions()->Get(0), 0);
  }
  if (scheme != "NONE")
    return model.quantizedType(type,
                               {undecodable(Type::scalar(ElementType::F32),
                                            scheme.empty() ? "its kind of quantisation" : scheme)});

  uint32_t count = flat::size(table->scale());
  if (count == 0)
    return type;
  if (Error error = source.budget.charge(count + flat::size(table->zero_point())))
    return error;
  // A bias may name the axis of its filter.
  int32_t axis = count == 1 || type.rank() == 1 ? 0 : table->quantized_dimension();
  return model.quantizedType(type,
                             {viewVector(model, ElementType::F32, table->scale()),
                              viewVector(model, ElementType::I64, table->zero_point()), axis});
}

Expected<Type> TensorReader::typeOf(const Entry &tensor, bool hasRank) {
  // Where the signature has -1, the shape has a placeholder.
  bool hasSignature = flat::size(tensor.shape_signature()) != 0;
  Expected<Type> type =
      shapedType(tensor, hasSignature ? tensor.shape_signature() : tensor.shape());
  if (!type)
    return type;
  bool isUnranked = type->rank() == 0 && !hasRank && !tensor.has_rank();
  return quantized(isUnranked ? Type::unranked(type->element()) : *type, tensor);
}

Expected<const Tensor *> TensorReader::dataOf(const Entry &tensor) {
  bool isExternal = !source.isCircle() && tensor.external_buffer() != 0;
  Expected<Bytes> bytes =
      isExternal ? source.externalBuffer(tensor.external_buffer()) : source.buffer(tensor.buffer());
  if (!bytes && !isExternal)
    return bytes.takeError();
  if (bytes && bytes->empty() && !tensor.sparsity())
    return nullptr;

  Expected<Type> type = shapedType(tensor, tensor.shape());
  if (type)
    type = quantized(*type, tensor);
  if (!type)
    return type.takeError();
  if (!bytes)
    return missingExternal(model, *type, source.externalFile(tensor.external_buffer()),
                           bytes.takeError());
  if (source.isCircle() &&
      reinterpret_cast<const lite::circle::Tensor &>(tensor).compression_type() !=
          lite::circle::CompressionType::NONE)
    return undecodable(*type, "Huffman compression");
  if (tensor.sparsity())
    return readSparseTensor(source, *type, *bytes, *tensor.sparsity());
  if (type->element() == ElementType::String)
    return flat::readStringTensor(model, *type, *bytes, source.budget);
  return model.viewTensor(*type, *bytes);
}

Expected<Attrs> TensorReader::metaOf(const Entry &tensor) {
  AttrVector meta;
  auto addTable = [&](StringRef key, StringRef tableName, const void *table) {
    AttrVector fields;
    Error error = source.attributes.read(*source.schema.findTable(tableName), table, fields);
    if (!fields.empty())
      meta.push_back({key, Attribute::ofDict(model.saveArray(Attrs(fields)))});
    return error;
  };
  // Ranges from calibration, and the axis of an MX type.
  const auto *table = tensor.quantization();
  if (table && !isInteger(elementOf(tensor.type())) &&
      (flat::size(table->min()) != 0 || table->details()))
    if (Error error = addTable("quantization", "QuantizationParameters", table))
      return error;
  if (const lite::VariantSubType *content = flat::at(tensor.variant_tensors(), 0))
    if (Error error = addTable("variant", "VariantSubType", content))
      return error;
  return Attrs(model.saveArray(Attrs(meta)));
}
