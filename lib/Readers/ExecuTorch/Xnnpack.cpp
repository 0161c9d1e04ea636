#include "ExecuTorch/Delegates.h"
#include "FlatBuffer/Reflection.h"

#include "executorch/xnnpack_bfbs_generated.h"
#include "executorch/xnnpack_generated.h"

using namespace mg;
using namespace mg::executorch;
using xnn::Datatype;

namespace {

class XnnpackReader {
public:
  explicit XnnpackReader(const Payload &payload)
      : payload(payload), model(payload.model), status(payload.status), parts(payload, "XH00"),
        schema(xnn::XNNGraphBinarySchema::data()),
        attributes(model, schema, parts.graph, status.budget) {}
  DelegateBody read();

private:
  struct Entry {
    Value *value = nullptr;
    /// For a dynamically quantised value, the trailing axes that share their parameters.
    std::optional<int64_t> nonBatchDims;
  };

  void readValue(const xnn::XValue &stored);
  Expected<Bytes> constant(uint32_t index) const;
  Type quantize(Type type, const xnn::QuantizedTensorValue &stored, ArrayRef<int64_t> sizes);
  template <typename Parameters>
  const Tensor *scales(const Parameters &parameters, ElementType buffered, ArrayRef<int64_t> shape);
  void readNode(const xnn::XNode &stored);
  Entry *find(int64_t id);

  const Payload &payload;
  Model &model;
  Status &status;
  GraphAndConstants parts;
  flat::Schema schema;
  flat::AttributeReader attributes;
  const reflection::Enum &nodeKinds = *schema.findEnum("NodeUnion");
  const xnn::XNNGraph *root = nullptr;
  Graph *graph = nullptr;
  llvm::DenseMap<int64_t, Entry> entries;
  /// Value ids by their position among the call's arguments.
  std::map<uint32_t, int64_t> inputs;
  std::map<uint32_t, int64_t> outputs;
};

} // namespace

/// Dynamically quantised values stand for reals, so their element type is left open.
static std::optional<ElementType> elementOf(Datatype datatype) {
  using enum ElementType;
  static constexpr ElementType types[] = {F32, F16,     I8, U8,      I32, I8,  I32,
                                          U4,  Unknown, U4, Unknown, I32, F32, BF16};
  size_t index = size_t(datatype) - 1;
  return index < std::size(types) ? std::optional(types[index]) : std::nullopt;
}

Expected<Bytes> XnnpackReader::constant(uint32_t index) const {
  if (const xnn::Buffer *buffer = flat::at(root->constant_buffer(), index))
    return flat::bytes(buffer->storage());
  if (const xnn::ConstantDataOffset *entry = flat::at(root->constant_data(), index))
    return parts.find(entry->offset(), entry->named_key());
  return malformed("the XNNPACK graph has no constant {}", index);
}

/// Rows of 4-bit weights are padded to whole bytes.
static const Tensor *readOddRows(Model &model, Type type, Bytes bytes) {
  uint64_t columns = type.dim(-1).valueOr(0);
  uint64_t count = type.numElements().valueOr(0);
  if (count / columns > bytes.size() / ((columns + 1) / 2))
    return model.missingTensor(type, "its data is cut off");
  return model.computedTensor(type, [=](MutableBytes out) {
    for (uint64_t index = 0; index < count; ++index)
      storeBits(ElementType::U4, out.data(), index,
                loadBits(ElementType::U4, bytes.data(), index + index / columns));
    return Error::success();
  });
}

template <typename Parameters>
const Tensor *XnnpackReader::scales(const Parameters &parameters, ElementType buffered,
                                    ArrayRef<int64_t> shape) {
  if (parameters.scale_buffer_idx() != 0)
    return makeTensor(model, model.staticType(buffered, shape),
                      constant(parameters.scale_buffer_idx()));
  int64_t count = flat::size(parameters.scale());
  Type type = model.staticType(ElementType::F32, product(toShape(shape)).is(count) ? shape : count);
  return model.viewTensor(type, flat::bytes(parameters.scale()));
}

Type XnnpackReader::quantize(Type type, const xnn::QuantizedTensorValue &stored,
                             ArrayRef<int64_t> sizes) {
  Quantization quantization;
  int64_t zeroPoint = type.element() == ElementType::U4 ? 8 : 0;
  if (const auto *whole = stored.quant_params_as_PerTensorQuant()) {
    quantization.scale = model.realTensor(Type::scalar(ElementType::F32), double(whole->scale()));
    zeroPoint = whole->zero_point();
  } else if (const auto *channels = stored.quant_params_as_PerChannelQuant()) {
    quantization.axis = channels->channel_dim();
    int64_t count = uint64_t(quantization.axis) < sizes.size() ? sizes[quantization.axis] : 0;
    quantization.scale = scales(*channels, ElementType::F32, count);
  } else if (const auto *groups = stored.quant_params_as_PerChannelGroupQuant()) {
    if (sizes.size() != 2 || groups->group_size() <= 0) {
      status.fail("{} cannot have groups of {}", type, groups->group_size());
      return type;
    }
    quantization.axis = groups->channel_dim() == 0 ? 1 : 0;
    quantization.blockSize = groups->group_size();
    Ints shape(sizes);
    shape[quantization.axis] = ceilDiv(shape[quantization.axis], groups->group_size()).valueOr(0);
    quantization.scale = scales(*groups, ElementType::BF16, shape);
  } else {
    return type;
  }
  if (zeroPoint != 0)
    quantization.zeroPoint = model.intTensor(Type::scalar(ElementType::I64), zeroPoint);
  return model.quantizedType(type, quantization);
}

void XnnpackReader::readValue(const xnn::XValue &stored) {
  constexpr uint32_t inputFlag = 1;
  constexpr uint32_t outputFlag = 2;
  const xnn::QuantizedTensorValue *quantized = stored.xvalue_union_as_QuantizedTensorValue();
  const xnn::TensorValue *tensor =
      quantized ? quantized->tensor_value() : stored.xvalue_union_as_TensorValue();
  std::optional<ElementType> element = tensor ? elementOf(tensor->datatype()) : std::nullopt;
  if (!element || (quantized && quantized->quant_params_type() > xnn::QuantParams::MAX))
    return status.check(unsupported("a value has a type that this version does not know"));

  Ints sizes = status.sizes(tensor->dims());
  bool isConstant = tensor->constant_buffer_idx() != 0;
  Type type =
      isConstant ? model.staticType(*element, sizes) : payload.activationType(*element, sizes);
  if (quantized)
    type = quantize(type, *quantized, sizes);
  Entry entry{graph->createValue({}, type), {}};
  if (const auto *dynamic = quantized ? quantized->quant_params_as_PerTokenDynamicQuant() : nullptr)
    entry.nonBatchDims = dynamic->num_nonbatch_dims();

  if (isConstant) {
    Expected<Bytes> bytes = constant(tensor->constant_buffer_idx());
    bool hasOddRows = *element == ElementType::U4 && type.dim(-1).valueOr(0) % 2 != 0;
    graph->addConstant(entry.value, bytes && hasOddRows
                                        ? readOddRows(model, type, *bytes)
                                        : makeTensor(model, type, std::move(bytes)));
  } else if (tensor->flags() & inputFlag) {
    inputs.emplace(tensor->external_id(), tensor->id_out());
    if (payload.isDynamic)
      entry.value->meta = model.with({}, "upper_bound", model.saveArray<int64_t>(sizes));
    if (tensor->dq_datatype() != Datatype::invalid)
      status.check(unsupported("it quantises its input in the way of ExecuTorch 0.1"));
  }
  if (tensor->flags() & outputFlag)
    outputs.emplace(tensor->external_id(), tensor->id_out());
  if (!entries.try_emplace(tensor->id_out(), entry).second)
    status.fail("two values have the id {}", tensor->id_out());
}

XnnpackReader::Entry *XnnpackReader::find(int64_t id) {
  auto entry = entries.find(id);
  if (entry != entries.end())
    return &entry->second;
  if (id != UINT32_MAX)
    status.fail("no value has the id {}", id);
  return nullptr;
}

void XnnpackReader::readNode(const xnn::XNode &stored) {
  auto tag = int64_t(stored.xnode_union_type());
  const Operator &op = model.getOperator("xnnpack", flat::nameOf(nodeKinds, tag));
  if (!op.schema)
    return status.check(unsupported("node kind {} is newer than this version", tag));
  AttrVector fields;
  status.check(attributes.readMember(nodeKinds, tag, stored.xnode_union(), fields));
  auto port = [&](const PortSchema &wanted) {
    auto *field = llvm::find_if(
        fields, [&](const NamedAttr &attr) { return attr.name.drop_back(3) == wanted.name; });
    return find(field == fields.end() ? 0 : field->value.integer());
  };

  Values operands;
  for (const PortSchema &operand : op.schema->operands) {
    const Entry *entry = port(operand);
    operands.push_back(entry ? entry->value : nullptr);
  }
  Values results;
  std::optional<int64_t> nonBatchDims;
  for (const PortSchema &result : op.schema->results) {
    Entry *entry = port(result);
    if (!entry || entry->value->kind() != Value::Kind::Undefined ||
        llvm::is_contained(results, entry->value))
      return status.fail("{} has no result, or one that already has a value", op.name);
    results.push_back(entry->value);
    nonBatchDims = entry->nonBatchDims;
  }

  llvm::erase_if(fields, [](const NamedAttr &attr) { return attr.name.ends_with("_id"); });
  if (nonBatchDims && op.name == "XNNConvert")
    fields.push_back({"num_nonbatch_dims", *nonBatchDims});
  if (const xnn::OutputMinMax *range = stored.output_min_max())
    fields.append({{"output_min", range->output_min()}, {"output_max", range->output_max()}});
  graph->createNode(op, operands, results, fields);
}

DelegateBody XnnpackReader::read() {
  root = status.check(flat::verifyRoot<xnn::XNNGraph>(parts.graph, "XNNPACK graph"));
  if (!root)
    return {};
  DelegateBody body;
  body.graph = graph = &payload.createGraph();
  body.isConvertible = true;
  for (const xnn::XValue *value : flat::items(root->xvalues()))
    if (status.charge(1))
      readValue(*value);
  if (status.failed())
    return {};
  for (auto [position, id] : inputs) {
    graph->addInput(find(id)->value);
    body.inputPositions.push_back(position);
  }
  for (const xnn::XNode *node : flat::items(root->xnodes()))
    if (status.charge(1))
      readNode(*node);
  Values returned;
  for (auto [position, id] : outputs) {
    returned.push_back(find(id)->value);
    body.outputPositions.push_back(position);
  }
  graph->setOutputs(returned);
  body.numOutputs = returned.size();
  return body;
}

DelegateBody executorch::readXnnpack(const Payload &payload) {
  return XnnpackReader(payload).read();
}
