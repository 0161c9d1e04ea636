// Rules that hold an ONNX model against the runtime that --target names.

#include "InferTypes/TypeChecks.h"
#include "Lint/Analyses.h"
#include "Lint/Rules.h"
#include "modelgraph/IR/Target.h"
#include "modelgraph/Passes/Liveness.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;
using namespace mg::lint;

static const Target *targetOf(const LintContext &lint) {
  const std::string &name = lint.settings().target;
  return lint.model().isOnnx() && !name.empty() ? Target::find(name) : nullptr;
}

static void checkVersions(const Model &model, LintContext &lint) {
  const Target *target = targetOf(lint);
  if (!target)
    return;
  if (int64_t version = model.meta.get("ir_version").integer();
      version > target->highestIrVersion())
    lint.report({}, "the model has IR version {}, but ONNX Runtime {} reads at most {}", version,
                target->version(), target->highestIrVersion());
  for (const Opset &opset : model.opsets) {
    StringRef dialect = dialectOfDomain(opset.domain);
    if (std::optional<int64_t> highest = target->highestOpset(dialect);
        highest && opset.version > highest)
      lint.report({}, "the model imports {} at opset {}, but ONNX Runtime {} runs at most {}",
                  dialect, opset.version, target->version(), *highest);
  }
}

const Rule rules::unsupportedVersion = {
    .name = "unsupported-version",
    .severity = Severity::Error,
    .check = checkVersions,
    .summary = "The IR version or an opset is newer than the target runtime.",
    .why = "The runtime refuses the model. It usually follows an export with the defaults of a "
           "newer onnx package. The rule runs only with a target.",
    .example = R"(
$ mglint --target onnxruntime-1.26 opset27.onnx)",
    .hint = "export at a lower version, or target a newer runtime",
};

static void explainTypes(const Node &node, const Target &target, ArrayRef<Type> binding,
                         LintContext &lint) {
  SmallVector<std::string, 2> given, taken;
  for (auto [variable, type] : llvm::zip(node.schema()->types, binding)) {
    SmallVector<ElementType> allowed = target.elementTypes(node.op(), variable.name);
    if (type.isUnknown() || allowed.empty())
      continue;
    std::string spelling = spellKind(type);
    if (!llvm::is_contained(given, spelling))
      given.push_back(spelling);
    auto names = llvm::map_range(allowed, [](ElementType element) { return toString(element); });
    taken.push_back(format("for {} its kernels take {}", variable.name, llvm::join(names, ", ")));
  }
  lint.report(node, "ONNX Runtime {} has no CPU kernel for {} on {}", target.version(),
              displayName(node), llvm::join(given, " with "))
      .notes.assign(taken.begin(), taken.end());
}

static void checkKernels(const Model &model, LintContext &lint) {
  const Target *target = targetOf(lint);
  if (!target)
    return;
  const Liveness &liveness = lint.analysis<Liveness>();
  for (const Operator *op : model.operators()) {
    // A runtime makes an initializer of a Constant.
    if (op->version > target->highestOpset(op->dialect).value_or(INT64_MAX) ||
        (op->isOnnx && op->name == "Constant"))
      continue;
    // Each combination of types is looked up, and reported, once.
    llvm::DenseSet<uint64_t> seen;
    for (const Node *node : lint.nodesOf(*op)) {
      if (lint.isFaulty(*node) || node->meta.get("callee") || !liveness.isReachable(node->graph()))
        continue;
      TypeBinding binding = bindTypeVariables(*node);
      uint64_t key = 0;
      for (Type type : binding)
        key = key * 4099 + unsigned(type.kind()) * 64 +
              unsigned((type.isTensor() ? type : type.contained()).element());
      if (!seen.insert(key & INT64_MAX).second || isSupplied(*node, lint.settings()))
        continue;
      Target::Support support = target->support(*op, binding);
      if (support == Target::Support::WrongTypes)
        explainTypes(*node, *target, binding, lint);
      else if (support == Target::Support::Missing)
        lint.report(*node, "ONNX Runtime {} has no CPU kernel for {}{}", target->version(),
                    displayName(*node), op->version ? format(" at opset {}", *op->version) : "")
            .help("use another operator or opset, or list it under 'runtime: kernels' in "
                  ".mglint.yaml if the application supplies it");
    }
  }
}

const Rule rules::noKernel = {
    .name = "no-kernel",
    .severity = Severity::Error,
    .check = checkKernels,
    .summary = "The target runtime has no kernel for an operator, or none for its types.",
    .why = "The standard allows more than any runtime implements, and the runtime refuses the "
           "model. The rule runs only with a target, and reports each operator once for each "
           "combination of types.",
    .example = R"(
$ mglint --target onnxruntime conv-f64.onnx)",
    .hint = "cast the operands to a type that has a kernel",
};
