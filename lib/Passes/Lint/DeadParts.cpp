// Rules about nodes, constants, inputs and graphs that nothing needs.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"
#include "modelgraph/IR/Queries.h"
#include "modelgraph/Passes/Liveness.h"

#include "llvm/ADT/SetVector.h"

using namespace mg;
using namespace mg::lint;

static bool isOrphan(const Value *value, LintContext &lint) {
  return value && lint.analysis<Orphans>().values.contains(value);
}

/// The graphs of an ONNX training_info read values of the main graph by name.
static bool hasHiddenReaders(const Graph &graph) {
  return graph.kind == Graph::Kind::Entry && graph.model().meta.get("training_info");
}

/// Counts the dead nodes that lead to \p last and are not yet in \p counted.
static size_t countDeadChain(const Node &last, const Liveness &liveness,
                             llvm::DenseSet<const Node *> &counted) {
  size_t count = 0;
  for (SmallVector<const Node *> pending{&last}; !pending.empty();) {
    for (const Value *operand : pending.pop_back_val()->allOperands()) {
      const Node *definer = operand ? operand->definingNode() : nullptr;
      if (definer && !liveness.isLive(*definer) && counted.insert(definer).second) {
        pending.push_back(definer);
        ++count;
      }
    }
  }
  return count;
}

static void checkDeadValues(const Model &, LintContext &lint) {
  llvm::DenseSet<const Node *> counted;
  // A dead chain is one mistake, so only its last node is reported.
  for (const Node *last : lint.analysis<Survey>().unread) {
    const Node &node = *last;
    const Graph &graph = node.graph();
    const Liveness &liveness = lint.analysis<Liveness>();
    if (liveness.isLive(node) || !liveness.isReachable(graph) || hasHiddenReaders(graph) ||
        (graph.outputs().empty() && graph.kind == Graph::Kind::Entry) ||
        llvm::any_of(node.results(), [&](const Value *result) { return isOrphan(result, lint); }))
      continue;
    Diagnostic &finding = lint.report(node, "no graph output depends on {}",
                                      node.result() ? describe(*node.result()) : displayName(node));
    if (size_t count = countDeadChain(node, liveness, counted))
      finding.note("it is the end of a dead branch of {}", plural(count + 1, "node"));
  }
}

/// Removes the graphs that \p isRoot picks, and the bodies inside them.
static void removeGraphs(Model &model, function_ref<bool(const Graph &)> isRoot) {
  llvm::SetVector<const Graph *> removed;
  for (const Graph *graph : model.graphs())
    if (isRoot(*graph))
      removed.insert(graph);
  for (size_t next = 0; next < removed.size(); ++next)
    for (const Node &node : removed[next]->nodes())
      node.forEachGraph([&](const Graph &body) {
        if (body.owner == &node)
          removed.insert(&body);
      });
  std::vector<Graph *> kept(model.graphs().begin(), model.graphs().end());
  std::erase_if(kept, [&](const Graph *graph) { return removed.contains(graph); });
  model.setGraphs(std::move(kept));
}

/// The constants that ONNX's quantisation annotations name, which need no other reader.
static llvm::DenseSet<StringRef> annotatedNames(const Graph &graph) {
  llvm::DenseSet<StringRef> names;
  for (const NamedAttr &tensor : graph.meta.get("quantization").dict())
    for (const NamedAttr &entry : tensor.value.dict())
      if (!entry.value.text().empty())
        names.insert(entry.value.text());
  return names;
}

static void removeConstants(const llvm::DenseSet<const Value *> &values) {
  llvm::DenseSet<Graph *> graphs;
  for (const Value *value : values)
    graphs.insert(&value->graph());
  for (Graph *graph : graphs) {
    llvm::DenseSet<StringRef> annotated = annotatedNames(*graph);
    auto isRemoved = [&](const Value &value) {
      return values.contains(&value) && (value.name.empty() || !annotated.contains(value.name));
    };
    graph->removeDeclarations(isRemoved);
    graph->removeInputs(isRemoved);
  }
}

/// Also removes the nodes and constants that only they read.
static void removeDeadNodes(Model &model, ArrayRef<Site> sites) {
  Liveness liveness(model);
  llvm::SetVector<Node *> erased;
  llvm::DenseSet<const Value *> constants;
  llvm::SetVector<Node *> owners;
  for (const Site &site : sites)
    erased.insert(const_cast<Node *>(site.node)); // The model is ours to edit.
  for (size_t next = 0; next < erased.size(); ++next) {
    Node &node = *erased[next];
    Values operands(node.allOperands());
    if (node.graph().owner)
      owners.insert(node.graph().owner);
    node.graph().erase(node);
    for (const Value *operand : operands) {
      if (!operand || operand->hasUses())
        continue;
      Node *definer = operand->definingNode();
      if (operand->kind() == Value::Kind::Constant)
        constants.insert(operand);
      else if (definer && !liveness.isLive(*definer) && !isRead(*definer))
        erased.insert(definer);
    }
  }
  removeConstants(constants);
  removeGraphs(model, [&](const Graph &graph) { return erased.contains(graph.owner); });
  // Dropping a capture may leave the same one unused a level further out.
  for (Node *owner : owners) {
    for (; owner && !erased.contains(owner); owner = owner->graph().owner) {
      size_t before = owner->captures().size();
      bindCaptures(*owner);
      if (owner->captures().size() == before)
        break;
    }
  }
}

const Rule rules::deadValue = {
    .name = "dead-value",
    .severity = Severity::Warning,
    .check = checkDeadValues,
    .summary = "A result reaches no graph output.",
    .why = "It wastes time and space, and often means that the exporter lost an output. A dead "
           "branch is reported once, at its end. Nodes that change state, operators without a "
           "schema and unread extra results of a live node are spared.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %probe = onnx.Sigmoid(%x)
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "remove the node, or make its result a graph output",
    .repair = removeDeadNodes,
};

static void checkOutputs(const Graph &graph, LintContext &lint) {
  if (graph.kind == Graph::Kind::Entry && graph.outputs().empty() &&
      llvm::none_of(graph.nodes(),
                    [&](const Node &node) { return lint.analysis<Liveness>().isLive(node); }) &&
      (lint.model().isOnnx() || graph.numNodes() != 0))
    lint.report(graph, "the graph has no outputs");
}

const Rule rules::noOutputs = {
    .name = "no-outputs",
    .severity = Severity::Warning,
    .check = checkOutputs,
    .summary = "A model or method gives nothing and changes nothing.",
    .why = "Every node of it is dead. It usually follows an edit that cleared the list of outputs.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> () {
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "list the results that the application needs as graph outputs",
};

static void checkUnusedConstants(const Graph &graph, LintContext &lint) {
  if (hasHiddenReaders(graph))
    return;
  llvm::DenseSet<StringRef> annotated = annotatedNames(graph);
  auto check = [&](const Value *value) {
    if (value->hasUses() || !value->tensor() || value->kind() == Value::Kind::State ||
        (!value->name.empty() && annotated.contains(value->name)) || isOrphan(value, lint) ||
        !lint.analysis<Liveness>().isReachable(graph))
      return;
    Diagnostic &finding = lint.report(*value, "nothing reads the constant {}", describe(*value));
    uint64_t size = value->tensor()->byteSize().value_or(0);
    finding.note("it is {}, of {}", value->tensor()->type(), describeSize(size));
    if (!lint.model().isOnnx() && size < 1024)
      finding.severity = Severity::Note;
    // From IR version 4 on, callers may feed it.
    if (value->kind() == Value::Kind::Input && lint.model().meta.get("ir_version").integer() >= 4)
      finding.fixable = false;
  };
  llvm::for_each(graph.declarations(), check);
  if (graph.kind == Graph::Kind::Entry)
    llvm::for_each(graph.inputs(), check);
}

static void removeUnusedConstants(Model &, ArrayRef<Site> sites) {
  llvm::DenseSet<const Value *> values;
  for (const Site &site : sites)
    values.insert(site.value);
  removeConstants(values);
}

const Rule rules::unusedConstant = {
    .name = "unused-constant",
    .severity = Severity::Warning,
    .check = checkUnusedConstants,
    .summary = "An initializer or other constant is stored and never read.",
    .why =
        "It makes the file larger, and ONNX Runtime logs a warning for each one at every load. The "
        "converters of other formats leave small ones behind, so there one under 1 KiB is a note.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %batches_seen = const i64[] [18200]
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "remove the constant",
    .repair = removeUnusedConstants,
};

static void checkUnusedInputs(const Graph &graph, LintContext &lint) {
  if (graph.kind != Graph::Kind::Entry || hasHiddenReaders(graph))
    return;
  for (const Value *input : graph.inputs())
    if (!input->hasUses() && !input->tensor() && !input->meta.get("fixed_value") &&
        !isOrphan(input, lint))
      lint.report(*input, "nothing reads the input {}", describe(*input));
}

const Rule rules::unusedInput = {
    .name = "unused-input",
    .severity = Severity::Warning,
    .check = checkUnusedInputs,
    .summary = "The model asks for an input that no node reads.",
    .why = "Callers must supply it to no effect, and it often means that tracing baked its value "
           "in. The inputs of branches, loop bodies and functions go by position, and are spared.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4], %mask: bool[4]) -> (%y) {
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "remove the input, or export so that the model uses it",
};

static void checkUnusedGraphs(const Model &model, LintContext &lint) {
  if (model.graphs().size() < 2 || model.meta.get("training_info"))
    return;
  // A call that names no function was probably meant for an unused one of its domain.
  llvm::DenseSet<StringRef> misspelt;
  for (const Problem &problem : lint.problems())
    if (problem.fault == Fault::UnknownOperator)
      misspelt.insert(problem.site.node->op().dialect);
  // A graph among a function's defaults may call functions, and no node names it.
  auto isDefault = [](const Graph *g) { return g->kind == Graph::Kind::Body && !g->owner; };
  if (model.isOnnx() && llvm::any_of(model.graphs(), isDefault))
    return;
  const Liveness &liveness = lint.analysis<Liveness>();
  for (const Graph *graph : model.graphs()) {
    if (liveness.isReachable(*graph) || graph->owner)
      continue;
    if (graph->kind != Graph::Kind::Function)
      lint.report(*graph, "no entry point leads to this graph").severity = Severity::Note;
    else if (!misspelt.contains(dialectOfDomain(graph->meta.get("domain").text())))
      lint.report(*graph, "function '{}' is never called", graph->name);
  }
}

static void removeUnusedGraphs(Model &model, ArrayRef<Site> sites) {
  llvm::DenseSet<const Graph *> unused;
  for (const Site &site : sites)
    unused.insert(site.graph);
  removeGraphs(model, [&](const Graph &graph) { return unused.contains(&graph); });
}

const Rule rules::unusedFunction = {
    .name = "unused-function",
    .severity = Severity::Warning,
    .check = checkUnusedGraphs,
    .summary = "A function or subgraph is defined and never called.",
    .why = "It is left over from an edit, or the call was lost. An application can run a TFLite "
           "subgraph by its number, so outside ONNX this is a note.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Relu(%x) : f32[4]
  }
  function @Block(%a) -> (%b) opset("" = 17) {
    %b = onnx.Neg(%a)
  }
})",
    .hint = "remove it, or restore the call",
    .repair = removeUnusedGraphs,
};

static void checkStaleDeclarations(const Graph &graph, LintContext &lint) {
  for (const Value *value : graph.declarations())
    if (value->kind() == Value::Kind::Undefined && !value->hasUses())
      lint.report(*value, "the file describes {}, which nothing defines or reads",
                  describe(*value));
}

const Rule rules::staleDeclaration = {
    .name = "stale-declaration",
    .severity = Severity::Note,
    .check = checkStaleDeclarations,
    .summary = "The file describes a value that does not exist.",
    .why = "Optimisers and quantisers leave such value_info entries and tensors behind. Runtimes "
           "ignore them.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %folded = undefined : f32[4]
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "remove the entry",
};

static void checkUnusedImports(const Model &model, LintContext &lint) {
  if (!isOnnxModel(model))
    return;
  llvm::DenseSet<StringRef> used{onnxDialect};
  for (const Operator *op : model.operators())
    if (!lint.nodesOf(*op).empty())
      used.insert(op->dialect);
  for (const Graph *graph : model.graphs())
    if (graph->kind == Graph::Kind::Function)
      used.insert(dialectOfDomain(graph->meta.get("domain").text()));
  std::string domains;
  for (const Opset &opset : model.opsets)
    if (used.insert(dialectOfDomain(opset.domain)).second)
      domains += format("{}'{}'", domains.empty() ? "" : ", ", opset.domain);
  if (!domains.empty())
    lint.report({}, "the model imports {}, from which no node comes", domains);
}

const Rule rules::unusedOpsetImport = {
    .name = "unused-opset-import",
    .severity = Severity::Note,
    .check = checkUnusedImports,
    .summary = "An ONNX model imports a domain that it does not use.",
    .why = "ONNX Runtime adds such imports to every model that it saves. A few other runtimes "
           "refuse a domain that they do not know.",
    .example = R"(
model onnx opset("" = 17, "com.example" = 1) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "remove the import",
};
