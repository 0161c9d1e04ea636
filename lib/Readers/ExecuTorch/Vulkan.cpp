#include "ExecuTorch/Arguments.h"
#include "ExecuTorch/Delegates.h"

#include "executorch/vulkan_generated.h"

#include "llvm/ADT/DenseMap.h"

using namespace mg;
using namespace mg::executorch;
using vk::GraphTypes;

namespace {

class VulkanReader {
public:
  explicit VulkanReader(const Payload &payload)
      : payload(payload), model(payload.model), status(payload.status), parts(payload, "VH00") {}
  DelegateBody read();

private:
  /// Null for None, and after a failure.
  const vk::VkValue *stored(int64_t id);
  Value *createValue(int64_t id);
  Value *createTensor(const vk::VkTensor &tensor);
  Argument single(int64_t id);
  Argument argument(int64_t id);
  Ints flatten(int64_t id);
  void readCall(const vk::OperatorCall &call);

  const Payload &payload;
  Model &model;
  Status &status;
  GraphAndConstants parts;
  const vk::VkGraph *root = nullptr;
  Graph *graph = nullptr;
  llvm::DenseMap<int64_t, Value *> values;
};

} // namespace

static ElementType elementOf(vk::VkDataType datatype) {
  using enum ElementType;
  static constexpr ElementType types[] = {Bool, U8, I8, I32, F16, F32, F64, I64};
  return size_t(datatype) < std::size(types) ? types[size_t(datatype)] : Unknown;
}

const vk::VkValue *VulkanReader::stored(int64_t id) {
  const vk::VkValue *value = flat::at(root->values(), id);
  if (!value)
    status.fail("value {} does not exist", id);
  else if (value->value_type() > GraphTypes::MAX)
    status.check(unsupported("value {} is of a kind that this version does not know", id));
  return value && value->value() && !value->value_as_Null() ? value : nullptr;
}

Value *VulkanReader::createTensor(const vk::VkTensor &tensor) {
  Ints sizes = status.sizes(tensor.dims());
  ElementType element = elementOf(tensor.datatype());
  if (tensor.constant_id() >= 0) {
    const vk::VkBytes *entry = flat::at(root->constants(), tensor.constant_id());
    return graph->createConstant(
        makeTensor(model, model.staticType(element, sizes),
                   entry ? parts.find(entry->offset(), entry->named_key())
                         : malformed("the Vulkan graph has no constant {}", tensor.constant_id())));
  }
  // The staging type is the model's own. The device may be told to compute in a narrower one.
  ElementType staging = elementOf(tensor.staging_datatype());
  bool isNarrowed = staging != ElementType::Unknown && staging != element;
  Value *value =
      graph->createValue({}, payload.activationType(isNarrowed ? staging : element, sizes));
  if (isNarrowed)
    value->meta = model.with({}, "device_type", Attribute::ofEnum(toString(element)));
  return value;
}

Value *VulkanReader::createValue(int64_t id) {
  const vk::VkValue *value = stored(id);
  if (const vk::VkTensor *tensor = value ? value->value_as_VkTensor() : nullptr)
    return createTensor(*tensor);
  return graph->createValue({}, Type::scalar(ElementType::I64));
}

Argument VulkanReader::single(int64_t id) {
  const vk::VkValue *value = stored(id);
  auto literal = [](Attribute attribute) { return Argument{attribute, {}, {}}; };
  auto literalList = [&](const auto *items) { return makeLiteralList(model, items, status); };
  switch (value ? value->value_type() : GraphTypes::Null) {
  case GraphTypes::Int:
    return literal(value->value_as_Int()->int_val());
  case GraphTypes::Double:
    return literal(value->value_as_Double()->double_val());
  case GraphTypes::Bool:
    return literal(value->value_as_Bool()->bool_val());
  case GraphTypes::String:
    return literal(status.text(value->value_as_String()->string_val()));
  case GraphTypes::IntList:
    return literalList(value->value_as_IntList()->items());
  case GraphTypes::DoubleList:
    return literalList(value->value_as_DoubleList()->items());
  case GraphTypes::BoolList:
    return literalList(value->value_as_BoolList()->items());
  case GraphTypes::VkTensor:
  case GraphTypes::SymInt:
    if (!values.contains(id))
      values[id] = createValue(id);
    return {{}, values[id], {}};
  default:
    return {};
  }
}

Ints VulkanReader::flatten(int64_t id) {
  const vk::VkValue *value = stored(id);
  if (const vk::ValueList *list = value ? value->value_as_ValueList() : nullptr)
    return status.ints(list->items());
  return value ? Ints{id} : Ints();
}

Argument VulkanReader::argument(int64_t id) {
  const vk::VkValue *value = stored(id);
  if (!value || !value->value_as_ValueList())
    return single(id);
  SmallVector<Argument> items;
  Values tensors;
  bool hasTensors = false;
  for (int64_t item : flatten(id)) {
    tensors.push_back(items.emplace_back(single(item)).value);
    hasTensors |= stored(item) && stored(item)->value_as_VkTensor();
  }
  return hasTensors ? Argument{{}, {}, tensors} : makeIntList(*graph, items);
}

void VulkanReader::readCall(const vk::OperatorCall &call) {
  Ints ids = status.ints(call.args());
  if (ids.empty())
    return status.fail("a call has no result");
  SmallVector<Argument, 8> arguments;
  for (int64_t id : ArrayRef(ids).drop_back())
    arguments.push_back(argument(id));
  Values results;
  for (int64_t id : flatten(ids.back())) {
    results.push_back(values[id] = createValue(id));
    if (results.back()->kind() == Value::Kind::Constant)
      return status.fail("a call writes to the constant {}", id);
  }
  const Operator &op = model.getOperator("vulkan", status.text(call.name()));
  Node &node = createCall(*graph, op, arguments, results);
  node.effects = !op.schema;
}

DelegateBody VulkanReader::read() {
  root = status.check(flat::verifyRoot<vk::VkGraph>(parts.graph, "Vulkan graph"));
  if (!root)
    return {};
  DelegateBody body;
  body.graph = graph = &payload.createGraph();
  body.isConvertible = true;
  for (int64_t id : status.ints(root->input_ids())) {
    Value *input = values[id] = createValue(id);
    if (input->kind() == Value::Kind::Constant)
      status.fail("input {} is a constant", id);
    else
      graph->addInput(input);
  }
  for (const vk::OperatorCall *call : flat::items(root->chain()))
    if (status.charge(1))
      readCall(*call);
  Values outputs;
  for (int64_t id : status.ints(root->output_ids())) {
    Argument output = single(id);
    outputs.push_back(output.value ? output.value : createScalar(*graph, output.literal));
  }
  graph->setOutputs(outputs);
  body.numOutputs = outputs.size();
  return body;
}

DelegateBody executorch::readVulkan(const Payload &payload) { return VulkanReader(payload).read(); }
