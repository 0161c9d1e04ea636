// Rules that hold a model against what the configuration expects of it.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"
#include "modelgraph/IR/Queries.h"
#include "modelgraph/Support/MappedFile.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;
using namespace mg::lint;

static void checkBudgets(const Model &model, LintContext &lint) {
  const LintSettings &settings = lint.settings();
  uint64_t size = 0;
  for (const auto &file : model.files())
    size += file->bytes().size();
  if (size > settings.maxFileSize.value_or(UINT64_MAX))
    lint.report({}, "the model takes {}, which is {} over the budget of {}", describeSize(size),
                describeSize(size - *settings.maxFileSize), describeSize(*settings.maxFileSize));

  if (settings.maxParameters)
    if (uint64_t count = countWeights(model).parameters; count > settings.maxParameters)
      lint.report({}, "the model has {}, over the budget of {}", plural(count, "parameter"),
                  *settings.maxParameters);

  for (const Opset &opset : model.opsets) {
    if (dialectOfDomain(opset.domain) != onnxDialect)
      continue;
    bool isTooNew = opset.version > settings.maxOpset.value_or(INT64_MAX);
    if (isTooNew || opset.version < settings.minOpset.value_or(INT64_MIN))
      lint.report({}, "the model imports opset {}, but the {} allowed is {}", opset.version,
                  isTooNew ? "highest" : "lowest",
                  isTooNew ? *settings.maxOpset : *settings.minOpset)
          .help("export at an allowed opset, or change the budget in .mglint.yaml");
  }
}

const Rule rules::overBudget = {
    .name = "over-budget",
    .severity = Severity::Error,
    .check = checkBudgets,
    .summary = "The model is over a budget for its size, parameters or opset.",
    .why = "The `budgets` of the configuration state what the product can ship. Side files count "
           "towards the size, and every element of a stored constant is a parameter.",
    .example = R"(
budgets: {file-size: 10 MiB, parameters: 2.5M, max-opset: 17})",
    .hint = "make the model smaller, or raise the budget in .mglint.yaml",
};

static bool fitsExtent(StringRef expected, Dim dim) {
  int64_t size = 0;
  if (expected == "?")
    return true;
  return expected.getAsInteger(10, size) || size < 0 ? dim.valueOr(-1) < 0 : dim.is(size);
}

static void checkPort(const Value &value, const ExpectedPort &port, StringRef noun,
                      LintContext &lint) {
  // Applications see what the file declares, where it does.
  Type type = value.declaredType().hasRank() ? value.declaredType() : value.type();
  if ((port.element == ElementType::Unknown || port.element == type.element()) &&
      (!port.shape || (type.hasRank() && std::ranges::equal(*port.shape, type.dims(), fitsExtent))))
    return;
  lint.report(value, "{} '{}' is {}, but {}{} is expected", noun, port.name, type,
              port.element == ElementType::Unknown ? "" : toString(port.element),
              port.shape ? format("[{}]", llvm::join(*port.shape, ",")) : "");
}

/// A port goes by its value's name, by its name in the signature, or by its position.
static void checkPorts(const Graph &graph, ArrayRef<Value *> values,
                       ArrayRef<ExpectedPort> expected, StringRef noun, LintContext &lint) {
  ArrayRef<Attribute> aliases = graph.meta.get("signature").dict().get(format("{}s", noun)).list();
  std::vector<bool> isFound(expected.size());
  SmallVector<const Value *> extra;
  for (auto [position, value] : llvm::enumerate(values)) {
    if (!value)
      continue;
    StringRef alias = position < aliases.size() ? aliases[position].text() : value->name;
    const ExpectedPort *port = llvm::find_if(expected, [&](const ExpectedPort &candidate) {
      return candidate.name == value->name || candidate.name == alias ||
             (value->name.empty() && candidate.name == std::to_string(position));
    });
    if (port != expected.end()) {
      isFound[port - expected.begin()] = true;
      checkPort(*value, *port, noun, lint);
    } else if (value->kind() != Value::Kind::Input || !value->initialValue()) {
      extra.push_back(value);
    }
  }

  // A renamed port is one change, not one missing and one extra.
  ArrayRef<const Value *> unexplained = extra;
  for (auto [port, found] : llvm::zip(expected, isFound)) {
    if (found)
      continue;
    Diagnostic &finding = lint.report(graph, "the expected {} '{}' is missing", noun, port.name);
    if (!unexplained.empty()) {
      finding.message += format(", and the model has {} instead", describe(*unexplained.front()));
      unexplained = unexplained.drop_front();
    }
  }
  for (const Value *value : unexplained)
    lint.report(*value, "{} {} is not in the expected interface", noun, describe(*value));
}

static void checkInterface(const Model &model, LintContext &lint) {
  const Graph *graph = model.mainGraph();
  if (graph && lint.settings().inputs)
    checkPorts(*graph, graph->inputs(), *lint.settings().inputs, "input", lint);
  if (graph && lint.settings().outputs)
    checkPorts(*graph, graph->outputs(), *lint.settings().outputs, "output", lint);
}

const Rule rules::interfaceMismatch = {
    .name = "interface-mismatch",
    .severity = Severity::Error,
    .check = checkInterface,
    .summary = "The inputs or outputs differ from those that the configuration expects.",
    .why = "An application that feeds the model by name, type and shape breaks when a new export "
           "changes them.",
    .example = R"(
interface:
  inputs: {image: "f32[batch,3,224,224]"}
  outputs: {logits: "f32[batch,1000]"})",
    .hint = "export with the expected interface, or update the application and .mglint.yaml",
};
