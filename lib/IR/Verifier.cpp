#include "modelgraph/IR/Verifier.h"

#include "modelgraph/Support/Suggest.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

using namespace mg;

/// "Resize at opset 10", or just the name in a format without versions.
static std::string versionedName(const Node &node) {
  std::optional<int64_t> version = node.op().version;
  return displayName(node) + (version ? format(" at opset {}", *version) : "");
}

static void verifyPorts(const Node &node, std::span<const PortSchema> ports,
                        ArrayRef<Value *> values, StringRef noun, FaultSink &sink) {
  if (values.size() > ports.size() && !OpSchema::portAt(ports, values.size() - 1))
    sink.fail(Fault::Arity, "{} has {}, but takes at most {}", versionedName(node),
              plural(values.size(), noun), ports.size());
  for (size_t index = 0; index < ports.size(); ++index) {
    const PortSchema &port = ports[index];
    if (port.isRequired() && (index >= values.size() || (!values[index] && !port.isVariadic())))
      sink.fail(Fault::Arity, "{} lacks its required {} '{}'", versionedName(node), noun,
                port.name);
  }
}

/// An empty list has no kind of its own.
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

static void rejectUnknownAttribute(const Node &node, const OpSchema &schema, StringRef name,
                                   FaultSink &sink) {
  // ONNX leaves names that start with two underscores to runtimes.
  if (schema.has(OpSchema::OpenAttributes) || name.starts_with("__") || sink.failed())
    return;
  SmallVector<StringRef> names;
  for (const AttrSchema &known : schema.attributes)
    names.push_back(known.name);
  sink.fail(Fault::Attribute, "{} has no attribute '{}'{}", versionedName(node), name,
            schema.findOperand(name) >= 0 ? ", but an operand of that name"
                                          : didYouMean(name, names));
}

static void verifyAttribute(const NamedAttr &attr, const AttrSchema &known, FaultSink &sink) {
  using Kind = Attribute::Kind;
  Kind kind = attr.value.kind();
  // Runtimes take an empty text for the default.
  StringRef choice = kind == Kind::Ref ? "" : attr.value.text();
  if (kind == Kind::None && known.kind != Kind::None)
    sink.fail(Fault::Attribute, "attribute '{}' holds no value of the kind that it states",
              attr.name);
  else if (!fits(attr.value, known))
    sink.fail(Fault::Attribute, "attribute '{}' is {}, but must be {}{}", attr.name, kind,
              known.kind,
              kind == known.kind ? format(" whose items are each {}", known.itemKind) : "");
  else if (!choice.empty() && !known.choices.empty() && !llvm::is_contained(known.choices, choice))
    sink.fail(Fault::Attribute, "attribute '{}' is '{}', but must be one of {}", attr.name, choice,
              llvm::join(known.choices, ", "));
}

static void verifyAttributes(const Node &node, const OpSchema &schema, FaultSink &sink) {
  SmallVector<const AttrSchema *, 16> seen;
  for (const NamedAttr &attr : node.attrs()) {
    const AttrSchema *known = schema.findAttribute(attr.name);
    if (!known) {
      rejectUnknownAttribute(node, schema, attr.name, sink);
    } else if (llvm::is_contained(seen, known)) {
      sink.fail(Fault::Attribute, "attribute '{}' is given twice", attr.name);
    } else {
      seen.push_back(known);
      verifyAttribute(attr, *known, sink);
    }
  }
  for (const AttrSchema &known : schema.attributes)
    if (known.required && !llvm::is_contained(seen, &known))
      sink.fail(Fault::Attribute, "{} lacks its required attribute '{}'", versionedName(node),
                known.name);
}

void mg::verifySchema(const Node &node, const OpSchema &schema, FaultSink &sink) {
  auto fillsPorts = [](ArrayRef<Value *> values, std::span<const PortSchema> ports) {
    return values.size() == ports.size() && std::ranges::all_of(values, std::identity());
  };
  if (!fillsPorts(node.operands(), schema.operands))
    verifyPorts(node, schema.operands, node.operands(), "operand", sink);
  if (!fillsPorts(node.results(), schema.results))
    verifyPorts(node, schema.results, node.results(), "result", sink);
  if (!node.attrs().empty() || !schema.attributes.empty())
    verifyAttributes(node, schema, sink);
}

int64_t mg::newestKnownOpset(StringRef dialect) {
  int64_t newest = 0;
  if (const Dialect *schemas = findDialect(dialect))
    for (const OpSchema &schema : schemas->operators)
      newest = std::max<int64_t>(newest, schema.since);
  return newest;
}

std::optional<Site> mg::findEarlyUse(const Graph &graph) {
  if (graph.isKnownSorted())
    return std::nullopt;
  llvm::DenseSet<const Node *> placed(graph.numNodes());
  for (const Node &node : graph.nodes()) {
    for (const Value *operand : node.allOperands())
      if (const Node *definer = operand ? operand->definingNode() : nullptr)
        if (&definer->graph() == &graph && !placed.contains(definer))
          return Site(node, operand);
    placed.insert(&node);
  }
  return std::nullopt;
}

static std::string findSparseFault(const Tensor &tensor);

/// For a type with no size in bytes.
static std::string findTypeFault(Type type) {
  return bitWidth(type.element()) == 0 ? "" : format("no data can have the type {}", type);
}

/// What is wrong with the stored data, or empty. Nothing is unpacked to find out.
static std::string findPayloadFault(const Tensor &tensor) {
  Type type = tensor.type();
  switch (tensor.storage()) {
  case Tensor::Storage::Missing:
    return tensor.missingReason().str();
  case Tensor::Storage::Computed:
  case Tensor::Storage::Elided:
    return tensor.byteSize() ? "" : findTypeFault(type);
  case Tensor::Storage::Sparse:
    return findSparseFault(tensor);
  case Tensor::Storage::Strings:
    if (tensor.strings().size() == tensor.numElements())
      return {};
    return format("{} takes {}, but the data has {}", type, plural(tensor.numElements(), "string"),
                  tensor.strings().size());
  case Tensor::Storage::View:
    break;
  }
  std::optional<uint64_t> size = tensor.byteSize();
  if (size == tensor.view().size())
    return {};
  if (size && tensor.view().empty())
    return format("{} takes {}, but the file has no data for it", type, plural(*size, "byte"));
  if (size)
    return format("{} takes {}, but the data has {}", type, plural(*size, "byte"),
                  tensor.view().size());
  return findTypeFault(type);
}

static std::string findSparseFault(const Tensor &tensor) {
  const Tensor &values = *tensor.sparseValues();
  const Tensor &indices = *tensor.sparseIndices();
  for (const Tensor *part : {&values, &indices}) {
    if (part->storage() == Tensor::Storage::Sparse)
      return "its sparse encoding is itself sparse";
    if (std::string fault = findPayloadFault(*part); !fault.empty())
      return fault;
  }
  Shape extents = indices.type().rank() == 2 ? Shape(tensor.type().dims())
                                             : Shape{Dim(int64_t(tensor.numElements()))};
  if (!isInteger(indices.element()) ||
      indices.numElements() != values.numElements() * extents.size())
    return format("sparse values {} and indices {} do not make a {}", values.type(), indices.type(),
                  tensor.type());
  Expected<TensorData> data = indices.load();
  if (!data) {
    llvm::consumeError(data.takeError()); // Elided.
    return {};
  }
  for (uint64_t entry = 0, count = indices.numElements(); entry < count; ++entry) {
    Dim extent = extents[entry % extents.size()];
    if (int64_t index = data->integer(entry); index < 0 || index >= extent.valueOr(0))
      return format("sparse index {} is outside the range 0 to {}", index, extent - 1);
  }
  return {};
}

namespace {

class Verifier {
public:
  explicit Verifier(const Model &model);
  Problems run() &&;

private:
  void verifyGraph(const Graph &graph);
  void verifyPayload(const Tensor &tensor, const Site &site, function_ref<std::string()> name);
  void verifyOperands(const Node &node);
  void verifyNode(const Node &node);
  bool isNewerThanSchemas(const Operator &op);
  std::string explainUnknown(const Node &node);
  void findNodeCycles(const Graph &graph);
  void findRecursion();

  const Model &model;
  Problems problems;
  llvm::DenseSet<const Value *> reportedUndefined;
  /// The names of the local functions in each dialect.
  llvm::DenseMap<StringRef, SmallVector<StringRef>> functions;
  llvm::DenseMap<StringRef, int64_t> newestOpsets;
  /// Why an operator is unknown. Empty if it need not be known.
  llvm::DenseMap<const Operator *, std::string> explanations;
};

} // namespace

Verifier::Verifier(const Model &model) : model(model) {
  for (const Graph *graph : model.graphs())
    if (graph->kind == Graph::Kind::Function && !graph->name.empty())
      functions[dialectOfDomain(graph->meta.get("domain").text())].push_back(graph->name);
}

void Verifier::verifyPayload(const Tensor &tensor, const Site &site,
                             function_ref<std::string()> name) {
  bool isTypeless =
      tensor.element() == ElementType::Unknown && model.isOnnx() && !tensor.meta.get("data_type");
  if (std::string fault = isTypeless ? "it has no element type" : findPayloadFault(tensor);
      !fault.empty())
    problems.push_back({Fault::Payload, site, format("{}: {}", name(), fault)});
}

void Verifier::verifyOperands(const Node &node) {
  // Only a node's own operands can be optional.
  if (llvm::is_contained(node.isSink() ? node.operands() : node.captures(), nullptr) &&
      model.isOnnx() && node.graph().kind != Graph::Kind::Function)
    problems.push_back(
        {Fault::UndefinedValue, node,
         format("{} names no value", node.isSink() ? "a graph output" : "a capture")});
  for (const Value *operand : node.allOperands()) {
    if (!operand || operand->kind() != Value::Kind::Undefined ||
        !reportedUndefined.insert(operand).second)
      continue;
    problems.push_back(
        {Fault::UndefinedValue, Site(node, operand),
         format("nothing defines {}, which {}", describe(*operand),
                node.isSink() ? "is a graph output" : displayName(node) + " reads")});
  }
}

/// A later operator set may add operators and change any other.
bool Verifier::isNewerThanSchemas(const Operator &op) {
  auto [newest, isNew] = newestOpsets.try_emplace(op.dialect);
  if (isNew)
    newest->second = newestKnownOpset(op.dialect);
  return op.version && newest->second != 0 && *op.version > newest->second;
}

/// Empty for an operator that the application may define.
std::string Verifier::explainUnknown(const Node &node) {
  const Operator &op = node.op();
  const Dialect *dialect = findDialect(op.dialect);
  auto siblings = functions.find(op.dialect);
  bool isClosed =
      model.isOnnx() ? dialect || siblings != functions.end() : op.dialect == model.format;
  if (!isClosed || isNewerThanSchemas(op))
    return {};

  std::string name = displayName(node);
  if (auto versions = dialect ? dialect->versionsOf(op.name) : std::span<const OpSchema>();
      !versions.empty() && op.version) {
    auto next = std::ranges::find_if(versions, [&](auto &s) { return s.since > *op.version; });
    if (next == versions.end())
      return format("{} is withdrawn from opset {} on, and the model imports opset {}", name,
                    versions.back().until, *op.version);
    return format("{} needs opset {} or later, but the model imports opset {}", name, next->since,
                  *op.version);
  }

  constexpr size_t mostSuggestions = 100; // Each compares every known name.
  SmallVector<StringRef> names;
  if (explanations.size() <= mostSuggestions) {
    if (siblings != functions.end())
      names = siblings->second;
    for (; dialect; dialect = findDialect(dialect->extends))
      for (const OpSchema &schema : dialect->operators)
        names.push_back(schema.name);
  }
  return format("{} '{}'{}",
                siblings == functions.end() || op.isOnnx ? "unknown operator"
                                                         : "the model has no function",
                name, didYouMean(op.name, names));
}

void Verifier::verifyNode(const Node &node) {
  verifyOperands(node);
  for (const NamedAttr &attr : node.attrs())
    if (const Tensor *tensor = attr.value.tensor())
      verifyPayload(*tensor, node, [&] { return format("attribute '{}'", attr.name); });
  if (node.schema()) {
    FaultSink sink;
    verifySchema(node, sink);
    if (sink.failed() && !isNewerThanSchemas(node.op())) {
      FaultSink::Failure failure = *sink.takeFailure();
      problems.push_back({failure.fault, node, std::move(failure.message)});
    }
  } else if (!node.meta.get("callee")) {
    auto [explanation, isNew] = explanations.try_emplace(&node.op());
    if (isNew)
      explanation->second = explainUnknown(node);
    if (!explanation->second.empty())
      problems.push_back({Fault::UnknownOperator, node, explanation->second});
  }
}

void Verifier::findNodeCycles(const Graph &graph) {
  std::vector<Node *> order = topologicalOrder(graph);
  if (order.size() == graph.numNodes())
    return;
  // Every node that is left out reads another such, so walking back from one must come round.
  constexpr size_t placed = SIZE_MAX;
  llvm::DenseMap<const Node *, size_t> walkOf;
  for (const Node *node : order)
    walkOf[node] = placed;
  auto blocker = [&](const Node &node) {
    return *llvm::find_if(node.allOperands(), [&](const Value *operand) {
      const Node *definer = operand ? operand->definingNode() : nullptr;
      return definer && &definer->graph() == &graph && walkOf.lookup(definer) != placed;
    });
  };
  size_t walk = 0;
  for (const Node &start : graph.nodes()) {
    const Node *node = &start;
    for (++walk; walkOf.try_emplace(node, walk).second;)
      node = blocker(*node)->definingNode();
    if (walkOf[node] != walk)
      continue;
    SmallVector<const Value *> circle{blocker(*node)};
    while (circle.back()->definingNode() != node)
      circle.push_back(blocker(*circle.back()->definingNode()));
    constexpr size_t mostShown = 6;
    std::string way;
    for (const Value *value : ArrayRef(circle).drop_back().take_front(mostShown))
      way += format("{}{}", way.empty() ? ", by way of " : ", ", describe(*value));
    if (circle.size() > mostShown + 1)
      way += format(" and {} more", circle.size() - mostShown - 1);
    problems.push_back({Fault::Cycle, Site(*node, circle.back()),
                        format("{} depends on itself{}", describe(*circle.back()), way)});
  }
}

/// A depth-first search over graphs, with a stack of its own.
void Verifier::findRecursion() {
  enum class State : uint8_t { New, Running, Done };
  struct Step {
    const Node *caller;
    const Graph *graph;
    bool isReturn = false;
  };
  llvm::DenseMap<const Graph *, State> states;
  std::vector<Step> steps;
  for (const Graph *graph : llvm::reverse(model.graphs()))
    steps.push_back({nullptr, graph});
  while (!steps.empty()) {
    Step step = steps.back();
    steps.pop_back();
    State &state = states[step.graph];
    if (step.isReturn) {
      state = State::Done;
    } else if (state == State::Running) {
      problems.push_back({Fault::Cycle, *step.caller,
                          format("'{}' calls itself{}", step.graph->name,
                                 &step.caller->graph() == step.graph
                                     ? ""
                                     : format(", by way of '{}'", step.caller->graph().name))});
    } else if (state == State::New) {
      state = State::Running;
      steps.push_back({nullptr, step.graph, /*isReturn=*/true});
      for (const Node &node : step.graph->nodes())
        node.forEachGraph([&](const Graph &callee) { steps.push_back({&node, &callee}); });
    }
  }
}

void Verifier::verifyGraph(const Graph &graph) {
  for (ArrayRef<Value *> values : {graph.inputs(), graph.declarations()})
    for (const Value *value : values)
      if (const Tensor *tensor = value->tensor())
        verifyPayload(*tensor, *value, [&] { return describe(*value); });
  for (const Node &node : graph.nodes())
    verifyNode(node);
  verifyOperands(graph.sink());
  if (!graph.isKnownSorted())
    findNodeCycles(graph);
}

Problems Verifier::run() && {
  for (const Graph *graph : model.graphs())
    verifyGraph(*graph);
  // Other formats may loop by recursion.
  if (model.isOnnx() && model.graphs().size() > 1)
    findRecursion();
  return std::move(problems);
}

Problems mg::verify(const Model &model) { return Verifier(model).run(); }
