// Rules about how nodes, values and graphs are wired together.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"
#include "modelgraph/IR/Verifier.h"

using namespace mg;
using namespace mg::lint;

static void checkUndefinedValues(const Model &, LintContext &lint) {
  for (const Problem &problem : lint.problems()) {
    if (problem.fault != Fault::UndefinedValue)
      continue;
    const Value *meant = lint.analysis<Orphans>().meant.lookup(problem.site.value);
    Diagnostic &finding = lint.report(problem);
    if (meant)
      finding.note("nothing reads {}, which may be what was meant", describe(*meant));
  }
}

const Rule rules::undefinedValue = {
    .name = "undefined-value",
    .severity = Severity::Error,
    .check = checkUndefinedValues,
    .summary = "A node or an output reads a value that nothing defines.",
    .why = "Runtimes refuse the model. It usually follows an edit that removed or renamed the "
           "producer.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Add(%x, %bias) : f32[4]
  }
})",
    .hint = "connect the reader to an existing value, or restore what produced this one",
};

const Rule rules::cycle = {
    .name = "cycle",
    .severity = Severity::Error,
    .check = Fault::Cycle,
    .summary = "Nodes or functions depend on each other in a circle.",
    .why = "No order of execution exists, so runtimes refuse the model.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %a = onnx.Add(%x, %y)
    %y = onnx.Relu(%a) : f32[4]
  }
})",
    .hint = "break the circle; a recurrence needs a loop operator",
};

static std::string describeDefinition(const Value &value) {
  if (const Node *node = value.definingNode())
    return format("a result of node {} ({})", node->index, displayName(*node));
  return value.kind() == Value::Kind::Input ? "an input" : "an initializer";
}

static void checkDuplicateNames(const Model &model, LintContext &lint) {
  const Survey &survey = lint.analysis<Survey>();
  for (auto [first, second] : survey.repeatedValues) {
    if (&first->graph() != &second->graph())
      lint.report(*second, "{} is already defined in the enclosing graph '{}'", describe(*second),
                  first->graph().name)
          .note("there it is {}", describeDefinition(*first));
    else if (second->kind() == Value::Kind::Constant && first->tensor())
      lint.report(*second, "two initializers are named {}, and a runtime keeps only one",
                  describe(*second))
          .help("remove one of them, or rename it")
          .severity = Severity::Warning;
    else
      lint.report(*second, "{} is defined twice", describe(*second))
          .note("it is already {}", describeDefinition(*first));
  }
  // A runtime renames the nodes of a function as it inlines them.
  for (auto [first, second] : survey.repeatedNodes)
    if (isOnnxModel(model) && !isInFunction(second->graph()))
      lint.report(*second, "nodes {} and {} are both named '{}'", first->index, second->index,
                  second->name)
          .help("rename one of the nodes, or leave it without a name");
}

const Rule rules::duplicateName = {
    .name = "duplicate-name",
    .severity = Severity::Error,
    .check = checkDuplicateNames,
    .summary = "An ONNX graph gives one name to two values or two nodes.",
    .why = "ONNX Runtime refuses the model, also when a branch or loop body redefines a name of an "
           "enclosing graph. Of two initializers it silently keeps one, which is a warning. Other "
           "formats go by index, and their names may repeat.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %a = onnx.Neg(%x)
    %a#1 = onnx.Abs(%a)
    %y = onnx.Relu(%a#1) : f32[4]
  }
})",
    .hint = "give each value a name of its own",
};

static void checkOrder(const Model &model, LintContext &lint) {
  bool runsAsListed = model.format == "tflite";
  if (!isOnnxModel(model) && !runsAsListed && model.format != "circle" && model.format != "tengine")
    return;
  for (const Graph *graph : model.graphs()) {
    std::optional<Site> site = findEarlyUse(*graph);
    if (!site || topologicalOrder(*graph).size() != graph->numNodes()) // A cycle has no order.
      continue;
    const Node &producer = *site->value->definingNode();
    lint.report(*site, "{} is read by node {}, before node {} ({}) computes it",
                describe(*site->value), site->node->index, producer.index, displayName(producer))
        .severity = runsAsListed ? Severity::Error : Severity::Warning;
  }
}

static void sortNodes(Model &, ArrayRef<Site> sites) {
  for (const Site &site : sites) {
    Graph &graph = site.node->graph();
    sortTopologically(graph);
    for (auto [index, node] : llvm::enumerate(graph.nodes()))
      node.index = index;
  }
}

const Rule rules::unsortedNodes = {
    .name = "unsorted-nodes",
    .severity = Severity::Warning,
    .check = checkOrder,
    .summary = "A node is listed before the node that computes its operand.",
    .why = "ONNX Runtime sorts the nodes, but the ONNX checker and many other tools refuse the "
           "model. TFLite runs nodes as they are listed, so there it is an error. In .ort and "
           "MindSpore Lite files the order is free.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Relu(%a) : f32[4]
    %a = onnx.Neg(%x)
  }
})",
    .hint = "sort the nodes so that each follows those that it reads from",
    .repair = sortNodes,
};

static void checkOuterOutputs(const Graph &graph, LintContext &lint) {
  if (!isOnnxModel(lint.model()))
    return;
  for (const Value *output : graph.outputs())
    if (output && output->outer() && output->outer()->kind() != Value::Kind::Undefined)
      lint.report(Site(*graph.owner, output),
                  "graph '{}' returns {}, a value of the enclosing graph, directly", graph.name,
                  describe(*output));
}

const Rule rules::outerValueReturned = {
    .name = "outer-value-returned",
    .severity = Severity::Error,
    .check = checkOuterOutputs,
    .summary = "An ONNX branch or loop body returns a value of the enclosing graph directly.",
    .why =
        "ONNX Runtime refuses the model. It usually follows an optimiser that removed an Identity.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%c: bool[], %x: f32[4]) -> (%y) {
    %y = onnx.If(%c) captures(%x) {then_branch = @pass, else_branch = @pass} : f32[4]
  }
  body @pass() captures(%x) -> (%x) {
  }
})",
    .hint = "pass the value through an Identity node inside the body",
};

static bool lacksType(Type type) {
  return type.isUnknown() || (type.isTensor() && type.element() == ElementType::Unknown);
}

static void checkInterfaceTypes(const Model &model, LintContext &lint) {
  const Graph *graph = model.mainGraph();
  if (!graph || !isOnnxModel(model))
    return;
  for (const Value *input : graph->inputs()) {
    Type type = input->declaredType();
    if (input->initialValue())
      continue;
    if (lacksType(type))
      lint.report(*input, "input {} has no type", describe(*input)).severity = Severity::Error;
    else if (type.isTensor() && !type.hasRank())
      lint.report(*input, "input {} has no shape", describe(*input));
  }
  for (const Value *output : graph->outputs()) {
    const Node *node = output ? output->definingNode() : nullptr;
    if (!node || lint.isFaulty(*node))
      continue;
    Type type = output->declaredType();
    if (!lacksType(type) && (type.hasRank() || !type.isTensor()))
      continue;
    Diagnostic &finding = lint.report(*output, "output {} has no {}", describe(*output),
                                      lacksType(type) ? "type" : "shape");
    if (type.isTensor() && lacksType(type))
      finding.severity = Severity::Error;
    if (output->type().hasRank())
      finding.help("declare it as {}", output->type());
  }
}

const Rule rules::untypedInterface = {
    .name = "untyped-interface",
    .severity = Severity::Warning,
    .check = checkInterfaceTypes,
    .summary = "An input or output of an ONNX model lacks its type or its shape.",
    .why = "The specification requires both, and its checker refuses the model. ONNX Runtime "
           "refuses only an input without a type and a tensor without an element type, which are "
           "errors.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Relu(%x) : f32[*]
  }
})",
    .hint = "declare the element type and the rank; a dimension that varies can have a name",
};

static void checkInitializerInputs(const Model &model, LintContext &lint) {
  const Graph *graph = model.mainGraph();
  if (!graph || !isOnnxModel(model) || model.meta.get("ir_version").integer() < 4 ||
      model.meta.get("training_info"))
    return;
  // It is one choice of the exporter, so the largest stands for all.
  SmallVector<const Value *> defaults;
  for (const Value *input : graph->inputs())
    if (input->initialValue() && input->hasUses())
      defaults.push_back(input);
  auto size = [](const Value *input) { return input->initialValue()->numElements(); };
  llvm::stable_sort(defaults, [&](auto *a, auto *b) { return size(a) > size(b); });
  if (defaults.empty())
    return;
  constexpr size_t mostNamed = 4;
  std::string names;
  for (const Value *input : ArrayRef(defaults).take_front(mostNamed))
    names += format("{}{}", names.empty() ? "" : ", ", describe(*input));
  if (defaults.size() > mostNamed)
    names += format(" and {} more", defaults.size() - mostNamed);
  bool isOne = defaults.size() == 1;
  lint.report(*defaults.front(), "{} {} {}, and so not constant to a runtime",
              isOne ? "initializer" : "initializers", names,
              isOne ? "is also a graph input" : "are also graph inputs");
}

const Rule rules::initializerAsInput = {
    .name = "initializer-as-input",
    .severity = Severity::Warning,
    .check = checkInitializerInputs,
    .summary = "An ONNX initializer is also listed as a graph input.",
    .why = "From IR version 4 on that makes it a default that callers may replace, so runtimes "
           "neither fold nor pre-pack it. Earlier versions require the listing.",
    .example = R"(
model onnx opset("" = 17) meta {ir_version = 8} {
  graph @main(%x: f32[4], %w: f32[4] = f32[4] splat(0.5)) -> (%y) {
    %y = onnx.Mul(%x, %w) : f32[4]
  }
})",
    .hint = "remove it from the inputs, unless callers are meant to override it",
};
