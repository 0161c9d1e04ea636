#include "Inference.h"

#include "TypeChecks.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"
#include "modelgraph/IR/Verifier.h"
#include "modelgraph/Support/Limits.h"

using namespace mg;

/// Nested calls and loops can multiply the work, so it is held to a multiple of the model's size.
static int64_t budgetFor(const Model &model) {
  return (int64_t(1) << 21) + 64 * (int64_t(model.numNodeIds()) + model.numValueIds());
}

Inference::Inference(Model &model, Depth depth)
    : model(model), depth(depth), budget(depth == Depth::Full ? budgetFor(model) : INT64_MAX),
      isMisdeclared(model.numValueIds()) {}

std::optional<Problems> Inference::run() {
  for (Graph *graph : model.graphs())
    if (graph->kind == Graph::Kind::Entry)
      inferEntry(*graph);
  for (Graph *graph : model.graphs())
    if (graph->kind == Graph::Kind::Function)
      settle(*graph);
  if (budget < 0)
    return std::nullopt;
  // A node in a function or a loop is visited many times, but is one mistake.
  Problems problems;
  llvm::DenseSet<std::pair<const Node *, const Value *>> sites;
  for (Finding &finding : findings)
    if (sites.insert({finding.problem.site.node, finding.problem.site.value}).second)
      problems.push_back(std::move(finding.problem));
  return problems;
}

void Inference::inferEntry(Graph &graph) {
  // Up to IR version 3 every initializer is also an input, and cannot be overridden.
  int64_t irVersion = model.meta.get("ir_version").integer();
  bool defaultsAreFixed = irVersion > 0 && irVersion < 4;
  for (Value *input : graph.inputs()) {
    const Tensor *initial = input->initialValue();
    Type declared = input->declaredType();
    if (initial)
      checkDeclaredType(*input, initial->type(), [] { return "its initializer is"; });
    bool isFixed = initial && (defaultsAreFixed || declared.isUnknown());
    input->setType(nameExtents(*input, isFixed ? initial->type() : declared));
    if (initial && defaultsAreFixed && isInteger(initial->element()))
      if (std::optional<Ints> elements = initial->toInts(limits::propagatedElements))
        input->setContents(toShape(*elements));
  }
  inferNodes(graph);
}

bool Inference::canEnter(const Graph &graph) const {
  return budget >= 0 && active.size() <= limits::nesting && !llvm::is_contained(active, &graph);
}

/// The steps that a wide node counts for beyond its own, by what was read and stored for it.
static int64_t bulkOf(const Node &node) {
  size_t items = node.operands().size();
  for (const Value *result : node.results())
    if (result)
      items += 1 + result->dims().size() + result->contents().value_or(Shape()).size();
  return int64_t(items / 4);
}

void Inference::inferNodes(Graph &graph) {
  budget -= 1 + graph.inputs().size() + graph.captures().size() + graph.declarations().size() +
            graph.outputs().size() + graph.numNodes();
  for (Value *value : graph.declarations()) {
    if (const Tensor *tensor = value->constant())
      checkDeclaredType(*value, tensor->type(), [] { return "its initializer is"; });
    value->setType(nameExtents(*value, value->type()));
  }
  active.push_back(&graph);
  forEachInOrder(graph, [&](Node &node) {
    if (budget < 0)
      return;
    inferNode(node);
    if (active.size() > 1)
      budget -= bulkOf(node);
  });
  active.pop_back();
}

static void clearResults(Node &node) {
  for (Value *result : node.results())
    if (result)
      result->clearFacts();
}

/// False if the node is at fault, whether or not that is ours to report.
bool Inference::inferKnownNode(Node &node, Attrs attrs, FaultSink &sink) {
  // The verifier reports these.
  if (FaultSink broken; verifySchema(node, broken), broken.failed())
    return false;
  checkOperandTypes(node, sink);
  if (!sink.failed())
    inferOnnxNode(node, attrs, sink);
  if (!sink.failed())
    checkResultTypes(node, sink);
  return !sink.failed();
}

void Inference::inferNode(Node &node) {
  FaultSink sink;
  AttrVector resolved;
  bool isResolved = !call || resolveAttributes(node, resolved, sink);
  if (call)
    checkOmittedOperands(node, sink);
  Attrs attrs = call ? Attrs(resolved) : node.attrs();
  bool knowsBodies = inferBodies(node, attrs);

  bool isSound = true;
  if (node.schema() && isResolved && knowsBodies) {
    isSound = inferKnownNode(node, attrs, sink);
  } else {
    clearResults(node);
    if (Graph *function = node.meta.get("callee").graph(); function && isResolved)
      inferCall(node, attrs, *function, sink);
  }
  if (isSound && !sink.failed()) {
    reconcile(node);
  } else {
    clearResults(node);
    report(node, sink);
  }
  budget -= node.allOperands().size() + attrs.size();
  for (const Value *result : node.results())
    budget -= 1 + (result ? result->dims().size() : 0);
}

void Inference::reconcile(Node &node) {
  // What a function declares was true of one call at best.
  if (call)
    return;
  bool followsMistake =
      !findings.empty() && llvm::any_of(node.allOperands(), [&](const Value *operand) {
        return operand && isMisdeclared[operand->id()];
      });
  for (Value *result : node.results()) {
    if (!result)
      continue;
    if (result->declaredType().isUnknown()) {
      isMisdeclared[result->id()] = followsMistake;
      continue;
    }
    // One stale shape makes those after it stale too.
    FaultSink sink;
    checkDeclared(
        *result, result->type(), [&] { return format("{} gives", displayName(node)); }, sink);
    isMisdeclared[result->id()] = sink.failed();
    if (!followsMistake)
      report(*result, sink);
    fillFromDeclared(*result);
  }
}

void Inference::checkDeclaredType(const Value &value, Type actual,
                                  function_ref<std::string()> source) {
  if (call || value.declaredType().isUnknown())
    return;
  FaultSink sink;
  checkDeclared(value, actual, source, sink);
  isMisdeclared[value.id()] = sink.failed();
  report(value, sink);
}

/// Runtimes check types when they load a model, and the rest only in code that they run.
static bool failsOnLoad(Fault fault) {
  return fault == Fault::Type || fault == Fault::DeclaredType || fault == Fault::Arity;
}

void Inference::report(Site site, FaultSink &sink) {
  if (!sink.failed())
    return;
  FaultSink::Failure failure = *sink.takeFailure();
  if ((call && !call->node) || (isGuarded && !failsOnLoad(failure.fault)))
    return;
  if (call) {
    const Node &caller = *call->node;
    StringRef name = caller.name.empty() && caller.result() ? caller.result()->name : caller.name;
    failure.message += format(", when '{}' calls {}", name, displayName(caller));
  }
  budget -= failure.message.size() / 8;
  findings.push_back({{failure.fault, site, std::move(failure.message)}, branchDepth});
}
