#include "modelgraph/IR/Verifier.h"

using namespace mg;

static void verifyPorts(const Node &node, std::span<const PortSchema> ports,
                        ArrayRef<Value *> values, StringRef noun, FaultSink &sink) {
  if (!values.empty() && !OpSchema::portAt(ports, values.size() - 1))
    sink.fail(Fault::Arity, "{} has {}, but takes at most {}", displayName(node),
              plural(values.size(), noun), ports.size());
  for (auto [index, port] : llvm::enumerate(ports))
    if (port.isRequired() && (index >= values.size() || (!values[index] && !port.isVariadic())))
      sink.fail(Fault::Arity, "{} lacks its required {} '{}'", displayName(node), noun, port.name);
}

/// Textual IR may spell a float as an integer, and an empty list has no kind of its own.
static bool fits(const Attribute &value, const AttrSchema &schema) {
  using Kind = Attribute::Kind;
  if (schema.kind == Kind::None || value.kind() == Kind::Ref)
    return true;
  if (value.kind() == Kind::Ints && value.ints().empty())
    return schema.kind == Kind::Ints || schema.kind == Kind::Floats || schema.kind == Kind::List;
  return value.kind() == schema.kind && llvm::all_of(value.list(), [&](const Attribute &item) {
           return schema.itemKind == Kind::None || item.kind() == schema.itemKind;
         });
}

void mg::verifySchema(const Node &node, FaultSink &sink) {
  const OpSchema &schema = *node.schema();
  verifyPorts(node, schema.operands, node.operands(), "operand", sink);
  verifyPorts(node, schema.results, node.results(), "result", sink);
  for (const NamedAttr &attr : node.attrs()) {
    const AttrSchema *known = schema.findAttribute(attr.name);
    if (!known && !schema.has(OpSchema::OpenAttributes))
      sink.fail(Fault::Attribute, "{} has no attribute '{}'", displayName(node), attr.name);
    else if (known && !fits(attr.value, *known))
      sink.fail(Fault::Attribute, "attribute '{}' is {}, but must be {}", attr.name,
                attr.value.kind(), known->kind);
  }
  for (const AttrSchema &known : schema.attributes)
    if (known.required && !node.attrs().get(known.name))
      sink.fail(Fault::Attribute, "{} lacks its required attribute '{}'", displayName(node),
                known.name);
}

static void verifyPayload(const Value &value, Problems &problems) {
  const Tensor *tensor = value.tensor();
  if (tensor && tensor->storage() == Tensor::Storage::View && tensor->byteSize())
    if (Expected<TensorData> data = tensor->load(); !data)
      problems.push_back(
          {Fault::Payload, value, format("{}: {}", describe(value), toString(data.takeError()))});
}

static void verifyGraph(const Graph &graph, Problems &problems) {
  auto verifyOperands = [&](const Node &node) {
    for (const Value *operand : node.allOperands())
      if (operand && operand->kind() == Value::Kind::Undefined)
        problems.push_back({Fault::UndefinedValue, Site(node, operand),
                            format("nothing defines {}", describe(*operand))});
  };
  for (const Value *value : graph.declarations())
    verifyPayload(*value, problems);
  for (const Node &node : graph.nodes()) {
    verifyOperands(node);
    FaultSink sink;
    if (node.schema())
      verifySchema(node, sink);
    else if (!node.meta.get("callee"))
      sink.fail(Fault::UnknownOperator, "unknown operator '{}'", displayName(node));
    if (std::optional<FaultSink::Failure> failure = sink.takeFailure())
      problems.push_back({failure->fault, node, std::move(failure->message)});
  }
  verifyOperands(graph.sink());
  if (topologicalOrder(graph).size() != graph.numNodes())
    problems.push_back({Fault::Cycle, graph, "the graph has a cycle"});
}

Problems mg::verify(const Model &model) {
  Problems problems;
  for (const Graph *graph : model.graphs())
    verifyGraph(*graph, problems);
  return problems;
}
