// The rule about demands of the ONNX specification that have no bearing on what a graph computes.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"

using namespace mg;
using namespace mg::lint;

static void checkHeader(const Model &model, LintContext &lint) {
  llvm::DenseMap<StringRef, int64_t> versions;
  for (const Opset &opset : model.opsets) {
    auto [first, isNew] = versions.try_emplace(dialectOfDomain(opset.domain), opset.version);
    if (first->second != opset.version)
      lint.report({}, "the model imports {} at both opset {} and opset {}", first->first,
                  first->second, opset.version)
          .help("keep the import that the nodes were written for");
  }
  llvm::DenseSet<StringRef> keys;
  for (const NamedAttr &entry : model.meta.get("metadata").dict())
    if (!keys.insert(entry.name).second)
      lint.report({}, "metadata_props has the key '{}' twice", entry.name)
          .help("remove one of the entries");
}

static void checkOldInitializers(const Graph &graph, int64_t irVersion, LintContext &lint) {
  // It is one choice of the exporter, so the first stands for all.
  const auto *first = llvm::find_if(graph.declarations(), std::mem_fn(&Value::constant));
  if (irVersion > 0 && irVersion < 4 && first != graph.declarations().end())
    lint.report(**first, "initializer {} is not a graph input, which IR version {} requires",
                describe(**first), irVersion)
        .help("set ir_version to 4 or later");
}

/// The fields that mgconvert fills in, which a runtime needs only of a file that it could load.
static void checkRequiredFields(const Model &model, Attribute irVersion, LintContext &lint) {
  if (irVersion && irVersion.integer() == 0)
    lint.report({}, "the model has no ir_version").severity = Severity::Error;
  if (model.mainGraph()->name.empty())
    lint.report({}, "the graph has no name");
  // The first IR version had no type field.
  if (irVersion.integer() < 2)
    return;
  for (const Node *node : lint.analysis<Survey>().annotated)
    for (const NamedAttr &attr : node->meta.get("attribute_meta").dict())
      if (attr.value.dict().get("untyped"))
        lint.report(*node, "attribute '{}' does not state its type", attr.name).severity =
            Severity::Error;
}

static void checkConformance(const Model &model, LintContext &lint) {
  if (!isOnnxModel(model) || !model.mainGraph())
    return;
  Attribute irVersion = model.meta.get("ir_version");
  checkHeader(model, lint);
  checkOldInitializers(*model.mainGraph(), irVersion.integer(), lint);
  if (!model.meta.get("encoding"))
    checkRequiredFields(model, irVersion, lint);
}

const Rule rules::nonconforming = {
    .name = "nonconforming",
    .severity = Severity::Warning,
    .check = checkConformance,
    .summary = "An ONNX file lacks a required field, or gives one twice.",
    .why = "It usually follows building the messages by hand. ONNX Runtime refuses a model with no "
           "IR version or an attribute with no type, which are errors. Other tools refuse an "
           "unnamed graph, a repeated metadata key and, before IR version 4, an initializer that "
           "is not an input, and disagree on which of two imports of a domain holds.",
    .example = R"(
model onnx opset("" = 17) meta {ir_version = 0} {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "pass the model through mgconvert, which fills in the field",
};
