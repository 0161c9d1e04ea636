// Tensors are mutable slots that operators name by index. Each write makes a new value.

#include "Circle/Operators.h"
#include "Circle/Tensors.h"
#include "circle/circle_generated.h"

using namespace mg;
using namespace mg::circle;

namespace {

class SubgraphReader {
public:
  SubgraphReader(Source &source, OperatorReader &operators, const lite::tflite::SubGraph &subgraph,
                 Graph &graph)
      : source(source), model(source.model), operators(operators), tensors(source, subgraph),
        subgraph(subgraph), graph(graph), slots(flat::size(subgraph.tensors())) {}

  Error read();

private:
  /// How a tensor is first met.
  enum class Role : uint8_t { Input, Operand, Scratch, Result, Unused };
  struct Slot {
    Value *value = nullptr;
    bool isWritten = false;
    bool isParameter = false;
  };

  bool exists(int32_t index) const { return uint32_t(index) < slots.size(); }
  Error noSuchTensor(int32_t index) const {
    return malformed("there is no tensor {} among the subgraph's {}", index, slots.size());
  }
  Expected<Value *> describe(int32_t index, Role role);
  Expected<Value *> create(int32_t index, Role role);
  Expected<Value *> use(int32_t index, Role role = Role::Operand);
  Expected<Value *> define(int32_t index, Role role);
  Error markWrittenTensors();
  Error readIntermediates(const lite::Operator &stored, AttrVector &attrs);
  Error readOperator(const lite::Operator &stored);
  Error readOutputs();
  Error declareTheRest();

  Source &source;
  Model &model;
  OperatorReader &operators;
  TensorReader tensors;
  const lite::tflite::SubGraph &subgraph;
  Graph &graph;
  std::vector<Slot> slots;
};

} // namespace

Expected<Value *> SubgraphReader::describe(int32_t index, Role role) {
  const TensorReader::Entry &tensor = *flat::at(subgraph.tensors(), index);
  Expected<const Tensor *> stored = role == Role::Result ? nullptr : tensors.dataOf(tensor);
  if (!stored)
    return stored.takeError();
  const Tensor *data = *stored;
  if (role == Role::Unused && !data)
    return nullptr;

  bool hasRank = tensor.is_variable() || (role == Role::Input && graph.kind == Graph::Kind::Entry);
  Expected<Type> type = data ? data->type() : tensors.typeOf(tensor, hasRank);
  if (!type)
    return type.takeError();
  Expected<Attrs> meta = tensors.metaOf(tensor);
  if (!meta)
    return meta.takeError();
  StringRef name = flat::text(tensor.name());
  if (Error error = source.budget.charge(name.size() + type->dims().size()))
    return error;
  bool isTypedByData = data && role != Role::Input && !tensor.is_variable();
  Value *value = graph.createValue(name, isTypedByData ? Type() : *type);
  value->meta = *meta;

  if (role == Role::Input)
    return graph.addInput(value, data);
  if (role == Role::Result)
    return value;
  if (tensor.is_variable())
    return graph.addState(value, data);
  if (data)
    return graph.addConstant(value, data);
  if (slots[index].isWritten) // By an operator that comes later.
    return value;
  // A constant without elements has no bytes to be told by.
  if (type->isStatic() && type->numElements().is(0))
    return graph.addConstant(value, type->element() == ElementType::String
                                        ? model.stringTensor(*type, {})
                                        : model.viewTensor(*type, {}));
  return role == Role::Scratch ? graph.addState(value) : graph.addUndefined(value);
}

Expected<Value *> SubgraphReader::create(int32_t index, Role role) {
  Expected<Value *> value = describe(index, role);
  if (!value)
    return addContext(value.takeError(), "tensor {} '{}'", index,
                      flat::text(flat::at(subgraph.tensors(), index)->name()));
  return slots[index].value = *value;
}

Expected<Value *> SubgraphReader::use(int32_t index, Role role) {
  if (!exists(index))
    return graph.addUndefined(graph.createValue(model.save(format("tensor {}", index))));
  Value *known = slots[index].value;
  if (!known)
    return create(index, role);
  if (Error error = source.budget.charge(flat::costOfUse(known->name)))
    return error;
  return known;
}

Expected<Value *> SubgraphReader::define(int32_t index, Role role) {
  return exists(index) ? create(index, role) : noSuchTensor(index);
}

Error SubgraphReader::markWrittenTensors() {
  for (const lite::Operator *stored : flat::items(subgraph.operators())) {
    if (Error error = source.budget.charge(
            1 + uint64_t(flat::size(stored->inputs())) + flat::size(stored->outputs()) +
            flat::size(stored->intermediates()) + flat::size(stored->mutating_variable_inputs())))
      return error;
    for (int32_t index : flat::items(stored->outputs()))
      if (exists(index))
        slots[index].isWritten = true;
  }
  return Error::success();
}

/// Quantised recurrent kernels take the scales of their inner values from these tensors.
Error SubgraphReader::readIntermediates(const lite::Operator &stored, AttrVector &attrs) {
  SmallVector<Attribute> list;
  for (int32_t index : flat::items(stored.intermediates())) {
    const TensorReader::Entry *tensor = flat::at(subgraph.tensors(), index);
    Expected<Type> type = tensor ? tensors.typeOf(*tensor, false) : noSuchTensor(index);
    if (!type)
      return type.takeError();
    list.push_back(model.clone(Attribute::ofType(&*type)));
  }
  if (!list.empty())
    attrs.push_back({"intermediates", Attribute::ofList(model.saveArray(ArrayRef(list)))});
  return Error::success();
}

Error SubgraphReader::readOperator(const lite::Operator &stored) {
  const OperatorCode *code = operators.code(stored.opcode_index());
  if (!code)
    return malformed("there is no operator code {} among the model's {}", stored.opcode_index(),
                     flat::size(source.root.operator_codes()));
  AttrVector attrs;
  if (Error error = operators.readOptions(stored, *code, attrs))
    return error;
  const OpSchema *schema = code->op->schema;
  if (!schema || schema->findAttribute("intermediates"))
    if (Error error = readIntermediates(stored, attrs))
      return error;

  // A compiled program is handed its working memory as tensors that nothing fills.
  Role role = code->meta.get("delegate") ? Role::Scratch : Role::Operand;
  Values operands;
  for (int32_t index : flat::items(stored.inputs()))
    if (Error error = (index == -1 ? nullptr : use(index, role)).moveInto(operands.emplace_back()))
      return error;
  Values results;
  for (int32_t index : flat::items(stored.outputs())) {
    Value *&result = results.emplace_back();
    if (exists(index) && slots[index].isWritten)
      result = slots[index].value;
    if (index != -1 && (!result || result->kind() != Value::Kind::Undefined))
      if (Error error = define(index, Role::Result).moveInto(result))
        return error;
    if (result)
      slots[index].isWritten = false;
  }

  Node &node = graph.createNode(*code->op, operands, results, attrs);
  node.meta = code->meta;
  if (llvm::is_contained(flat::bytes(stored.mutating_variable_inputs()), 1))
    node.meta = model.with(node.meta, "mutating_variable_inputs",
                           flat::toInts(stored.mutating_variable_inputs()));
  // An operator that gives nothing can only be there for what it does.
  node.effects = !schema && results.empty();
  return Error::success();
}

Error SubgraphReader::readOutputs() {
  Values outputs;
  for (int32_t index : flat::items(subgraph.outputs()))
    if (Error error = use(index).moveInto(outputs.emplace_back()))
      return error;
  graph.setOutputs(outputs);
  return Error::success();
}

/// Constants that nothing reads still take room in the file.
Error SubgraphReader::declareTheRest() {
  for (int32_t index : tensors.parameterTensors())
    slots[index].isParameter = true;
  for (auto [index, slot] : llvm::enumerate(slots))
    if (!slot.value && !slot.isParameter)
      if (Error error = create(int32_t(index), Role::Unused).takeError())
        return error;
  return Error::success();
}

Error SubgraphReader::read() {
  if (Error error = source.budget.charge(slots.size() + flat::size(subgraph.inputs()) +
                                         flat::size(subgraph.outputs()) + graph.name.size()))
    return error;
  if (Error error = markWrittenTensors())
    return error;
  if (source.isCircle() &&
      reinterpret_cast<const lite::circle::SubGraph &>(subgraph).data_format() ==
          lite::circle::DataFormat::CHANNELS_FIRST)
    graph.meta = model.with(graph.meta, "data_format", Attribute::ofEnum("CHANNELS_FIRST"));

  for (int32_t index : flat::items(subgraph.inputs()))
    if (Error error = define(index, Role::Input).takeError())
      return addContext(std::move(error), "input {}", graph.inputs().size());
  for (const lite::Operator *stored : flat::items(subgraph.operators()))
    if (Error error = readOperator(*stored))
      return addContext(std::move(error), "operator {}", graph.numNodes());
  if (Error error = readOutputs())
    return error;
  return declareTheRest();
}

/// The names that a signature gives to \p tensors, in their order.
static Attribute namesOf(Model &model, const flatbuffers::Vector<int32_t> *tensors,
                         const flatbuffers::Vector<flatbuffers::Offset<lite::TensorMap>> *entries) {
  // A tensor that is given out twice has two names.
  llvm::DenseMap<int64_t, SmallVector<StringRef, 1>> names;
  auto ordered = llvm::to_vector(flat::items(entries));
  for (const lite::TensorMap *entry : llvm::reverse(ordered))
    names[entry->tensor_index()].push_back(flat::text(entry->name()));
  SmallVector<Attribute> list;
  for (int32_t index : flat::items(tensors))
    list.push_back(names[index].empty() ? StringRef() : names[index].pop_back_val());
  return Attribute::ofList(model.saveArray(ArrayRef(list)));
}

static Error readSignature(Source &source, const lite::SignatureDef &signature) {
  Model &model = source.model;
  StringRef key = flat::text(signature.signature_key());
  const auto *subgraph = flat::at(source.root.subgraphs(), signature.subgraph_index());
  if (!subgraph)
    return malformed("signature '{}' names subgraph {}, but the model has {}", key,
                     signature.subgraph_index(), model.graphs().size());
  Graph &graph = *model.graphs()[signature.subgraph_index()];
  if (graph.meta.get("signature"))
    return Error::success();
  for (const auto *entries : {signature.inputs(), signature.outputs()})
    for (const lite::TensorMap *entry : flat::items(entries))
      if (Error error = source.budget.charge(1 + flat::text(entry->name()).size()))
        return error;
  if (Error error = source.budget.charge(key.size() + flat::size(subgraph->inputs()) +
                                         flat::size(subgraph->outputs())))
    return error;

  NamedAttr fields[] = {{"key", key},
                        {"inputs", namesOf(model, subgraph->inputs(), signature.inputs())},
                        {"outputs", namesOf(model, subgraph->outputs(), signature.outputs())}};
  graph.kind = Graph::Kind::Entry;
  graph.meta = model.with(graph.meta, "signature", Attribute::ofDict(fields));
  return Error::success();
}

Error circle::readSubgraphs(Source &source) {
  Model &model = source.model;
  auto subgraphs = flat::items(source.root.subgraphs());
  if (subgraphs.empty())
    return malformed("the model has no subgraph");
  for (const lite::tflite::SubGraph *subgraph : subgraphs)
    model.createGraph(flat::text(subgraph->name()),
                      model.graphs().empty() ? Graph::Kind::Entry : Graph::Kind::Body);
  for (const lite::SignatureDef *signature : flat::items(source.root.signature_defs()))
    if (Error error = readSignature(source, *signature))
      return error;

  OperatorReader operators(source);
  for (auto [index, subgraph] : llvm::enumerate(subgraphs))
    if (Error error = SubgraphReader(source, operators, *subgraph, *model.graphs()[index]).read())
      return addContext(std::move(error), "subgraph {}", index);
  return Error::success();
}
