#include "Transforms/Rewriter.h"

#include "Transforms/Transforms.h"

#include "modelgraph/IR/Queries.h"
#include "modelgraph/Support/Limits.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

using namespace mg;

std::optional<int64_t> mg::importedOpset(const Model &model) {
  for (const Opset &opset : model.opsets)
    if (dialectOfDomain(opset.domain) == onnxDialect)
      return opset.version;
  return std::nullopt;
}

int64_t Rewriter::version() const { return importedOpset(model()).value_or(opset); }

bool mg::isOutputPort(const Node &node) {
  const Value *result = node.isOnnx("Identity") ? node.result() : nullptr;
  return result && result->hasUses() && result->uses().begin()->user().isSink();
}

void mg::resetType(Value &value, Type type) {
  value.declare({});
  if (value.kind() == Value::Kind::Result && (value.constant() || value.contents()))
    value.copyFactsFrom(*value.graph().createValue());
  value.setType(type);
}

void mg::inheritNames(Value &to, const Value &from) {
  Node *node = to.definingNode();
  if (to.name.empty() && (node || to.kind() == Value::Kind::Constant))
    to.name = from.name;
  if (node && node->name.empty() && from.definingNode())
    node->name = from.definingNode()->name;
}

void Rewriter::forEachNode(function_ref<void(Node &)> visit) {
  Graph::NodeList &nodes = graph().nodes();
  for (auto next = nodes.begin(); next != nodes.end();) {
    Node &node = *next++;
    if (isOutputPort(node))
      continue;
    uint32_t firstNewId = model().numNodeIds();
    insertBefore(node);
    visit(node);
    bool goesBack = std::exchange(revisits, false);
    if (std::optional<Failure> failure = takeFailure())
      problems.push_back({failure->fault, node, std::move(failure->message)});
    else
      while (goesBack && next != nodes.begin() && std::prev(next)->id() >= firstNewId)
        --next;
  }
  insertBefore(graph().sink());
}

/// Nothing is known of the effects of an operator without a schema.
static bool isDead(const Node &node) {
  return !node.hasEffects() && (node.schema() || node.meta.get("callee")) && !isRead(node);
}

void Rewriter::eraseIfDead(Value *value) {
  for (Values pending = {value}; !pending.empty();) {
    Value *next = pending.pop_back_val();
    Node *node = next && !next->hasUses() ? next->definingNode() : nullptr;
    if (!node || !isDead(*node))
      continue;
    llvm::append_range(pending, node->allOperands());
    graph().erase(*node);
  }
}

void Rewriter::replace(Node &node, ArrayRef<Value *> values) {
  if (failed())
    return;
  for (auto [old, value] : llvm::zip(node.results(), values)) {
    if (!old || !value)
      continue;
    inheritNames(*value, *old);
    if (!value->type().hasRank() && old->type().hasRank() && value->definingNode())
      value->setType(old->type());
    old->replaceAllUsesWith(value);
  }
  Values operands(node.allOperands());
  graph().erase(node);
  for (Value *operand : operands)
    eraseIfDead(operand);
}

void Rewriter::setOperand(Node &node, size_t position, Value *value) {
  Value *old = node.operand(position);
  if (position < node.operands().size() && value) {
    node.setOperand(position, value);
  } else {
    Values operands(node.operands());
    operands.resize(std::max(operands.size(), position + 1));
    operands[position] = value;
    while (!operands.empty() && !operands.back())
      operands.pop_back();
    node.setOperands(operands);
  }
  eraseIfDead(old);
}

Value *Rewriter::retypeResult(Value *value, Type type, function_ref<Value *(Value *)> restore) {
  Node &node = *value->definingNode();
  Value *original = placeholder();
  original->copyFactsFrom(*value);
  value->replaceAllUsesWith(original);
  resetType(*value, type);
  bool isUsed = original->hasUses();
  auto after = std::next(node.getIterator());
  insertBefore(after == graph().nodes().end() ? graph().sink() : *after);
  Value *restored = isUsed ? restore(value) : value;
  insertBefore(node);
  if (restored != value)
    restored->copyFactsFrom(*original);
  original->replaceAllUsesWith(restored);
  return restored;
}

Values Rewriter::clone(const Node &node, ArrayRef<Value *> operands) {
  return ops(node.op().name, operands, node.results().size(), node.attrs());
}

Value *Rewriter::reduceAtVersion(StringRef name, Value *value, ArrayRef<int64_t> axes) {
  const OpSchema *schema = graph().getOperator(onnxDialect, name).schema;
  if (schema && schema->findAttribute("axes"))
    return op(name, {value}, {{"axes", axes}});
  return op(name, {value, ints(axes)});
}

Value *Rewriter::pick(Value *values, ArrayRef<int64_t> positions) {
  return op("Gather", {values, ints(positions)});
}

static void addOutputPorts(Graph &graph) {
  const Operator &identity = graph.getOperator(onnxDialect, "Identity");
  llvm::SmallDenseMap<Value *, Value *> ports;
  Values outputs(graph.outputs());
  for (Value *&output : outputs) {
    Value *&port = ports[output];
    if (!port) {
      port = graph.createValue(output->name, output->declaredType());
      port->setType(output->type());
      port->meta = output->meta;
      graph.createNode(identity, output, port);
      if (output->definingNode() || output->kind() == Value::Kind::Constant)
        output->name = {};
    }
    output = port;
  }
  graph.setOutputs(outputs);
}

/// The declared or inferred type of an output, with the gaps filled from the value behind it.
static Type refine(Model &model, Type port, Type source) {
  if (!port.hasRank() || port.rank() != source.rank() || port.element() == ElementType::Unknown)
    return source.hasRank() || port.isUnknown() ? source : port;
  Shape dims(port.dims());
  for (auto [dim, other] : llvm::zip(dims, source.dims()))
    dim = dim.isUnknown() || other.isStatic() ? other : dim;
  return ArrayRef(dims) == port.dims() ? port : model.tensorType(port.element(), dims);
}

/// Lets each output's source take its place, unless the source needs a name of its own.
static void removeOutputPorts(Graph &graph) {
  llvm::SmallDenseSet<Value *> taken;
  for (size_t position = 0; position < graph.outputs().size(); ++position) {
    Value *port = graph.outputs()[position];
    if (taken.contains(port))
      continue;
    Node &identity = *port->definingNode();
    Value *source = identity.operand(0);
    bool isFree = source->definingNode() && !taken.contains(source);
    // Only a main graph may return an input, or one value twice.
    bool isSame =
        graph.kind == Graph::Kind::Entry && !port->name.empty() && port->name == source->name;
    Type type = refine(graph.model(), port->type(), source->type());
    if (!isFree && !isSame) {
      port->setType(type);
      taken.insert(port);
      continue;
    }
    if (isFree) {
      source->name = port->name;
      source->meta = port->meta;
      source->declare(port->declaredType());
      source->setType(type);
    }
    taken.insert(source);
    port->replaceAllUsesWith(source);
    graph.erase(identity);
  }
}

static void removeDeadNodes(Graph &graph) {
  if (graph.isPruned)
    return;
  for (auto next = graph.nodes().rbegin(); next != graph.nodes().rend();)
    if (Node &node = *next++; isDead(node))
      graph.erase(node);
}

static void rewriteGraph(Graph &graph, function_ref<void(Rewriter &)> rewrite, Problems &problems,
                         unsigned depth) {
  if (depth > limits::nesting) {
    problems.push_back({Fault::Unsupported, graph,
                        format("graphs are nested more than {} deep", limits::nesting)});
    return;
  }
  for (Value *capture : graph.captures())
    if (const Value *outer = capture->outer())
      capture->copyFactsFrom(*outer);
  bool wasPruned = graph.isPruned;
  removeDeadNodes(graph);
  addOutputPorts(graph);
  graph.isPruned = wasPruned;
  Rewriter rewriter(graph, problems);
  rewrite(rewriter);

  if (graph.model().graphs().size() > 1) {
    for (Node &node : graph.nodes()) {
      llvm::SmallDenseSet<Graph *> bodies;
      node.forEachGraph([&](Graph &body) {
        if (body.kind == Graph::Kind::Body && body.owner == &node && bodies.insert(&body).second)
          rewriteGraph(body, rewrite, problems, depth + 1);
      });
      if (!bodies.empty())
        bindCaptures(node);
    }
  }
  removeDeadNodes(graph);
  if (!graph.isPruned)
    graph.removeDeclarations([](const Value &value) { return !value.hasUses(); });
  removeOutputPorts(graph);
  graph.isPruned = true;
}

void mg::dropOrphanedBodies(Model &model) {
  std::vector<Graph *> graphs = model.graphs();
  if (graphs.size() == 1)
    return;
  llvm::DenseSet<const Graph *> reached;
  std::vector<const Graph *> pending;
  auto reach = [&](const Graph &graph) {
    if (reached.insert(&graph).second)
      pending.push_back(&graph);
  };
  for (const Graph *graph : graphs)
    if (graph->kind != Graph::Kind::Body || !graph->owner)
      reach(*graph);
  for (size_t next = 0; next < pending.size(); ++next)
    for (const Node &node : pending[next]->nodes())
      node.forEachGraph(reach);
  std::erase_if(graphs, [&](const Graph *graph) { return !reached.contains(graph); });
  model.setGraphs(std::move(graphs));
}

Problems mg::rewriteGraphs(Model &model, function_ref<void(Rewriter &)> rewrite) {
  Problems problems;
  for (Graph *graph : std::vector<Graph *>(model.graphs()))
    if (graph->kind == Graph::Kind::Entry)
      rewriteGraph(*graph, rewrite, problems, 0);
  dropOrphanedBodies(model);
  return problems;
}

Problems mg::rewriteNodes(Model &model, function_ref<void(Rewriter &, Node &)> rewrite) {
  return rewriteGraphs(model, [&](Rewriter &r) {
    r.forEachNode([&](Node &node) {
      if (node.op().isOnnx && node.schema())
        rewrite(r, node);
    });
  });
}
