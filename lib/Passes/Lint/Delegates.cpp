// Rules about how much of a model its delegates take, for any format.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"
#include "modelgraph/Passes/Coverage.h"

using namespace mg;

namespace {

/// Coverage without costs, which take a second inference and are worked out only for a finding.
struct Counts {
  explicit Counts(LintContext &lint) {
    if (!lint.model().isOnnx() && lint.analysis<lint::Survey>().hasDelegates)
      methods = computeCoverage(lint.model(), Costs());
    llvm::erase_if(methods, [](const MethodCoverage &method) { return method.backends.empty(); });
  }

  /// Those that use a delegate.
  std::vector<MethodCoverage> methods;
};

} // namespace

static void checkCoverage(const Model &model, LintContext &lint) {
  std::optional<double> least = lint.settings().minDelegateCoverage;
  // Other formats choose their delegates when they are loaded, so the file does not tell.
  if (!least || (model.format != "executorch" && lint.analysis<Counts>().methods.empty()))
    return;
  for (const MethodCoverage &method : computeCoverage(model, lint.analysis<Costs>())) {
    std::optional<double> compute = method.computeShare(method.delegated);
    const Costs &costs = lint.analysis<Costs>();
    // An opaque delegate may do any amount of work, so only a heavy fallback gives a reason.
    bool isDoubtful = !compute && llvm::none_of(method.fallbacks, [&](const Fallback &fallback) {
      return costs.isHeavy(*fallback.heaviest);
    });
    double share = compute.value_or(method.operatorShare(method.delegated));
    if (share >= *least || isDoubtful || method.fallbacks.empty())
      continue;
    Diagnostic &finding =
        lint.report(*method.method, "delegates take {:.1f}% of the {} of '{}', but must take {:g}%",
                    100 * share, compute ? "estimated compute" : "operators", method.method->name,
                    100 * *least);
    for (const Fallback &fallback : ArrayRef(method.fallbacks).take_front(3))
      finding.note("{} runs on the CPU {}", fallback.name, plural(fallback.work.operators, "time"));
  }
}

const Rule rules::lowCoverage = {
    .name = "low-coverage",
    .severity = Severity::Warning,
    .check = checkCoverage,
    .summary = "Delegates take less of a method than the configured minimum.",
    .why =
        "An export succeeds however little of the model a backend accepts. The share is of the "
        "estimated compute. Where a delegate is opaque it is of the operators, and counts only if "
        "a convolution or matrix product stays on the CPU.",
    .example = "budgets:\n  delegate-coverage: 95%",
    .hint = "run mginfo to see what fell back",
};

static void checkFallbacks(const Model &model, LintContext &lint) {
  if (llvm::all_of(lint.analysis<Counts>().methods,
                   [](const MethodCoverage &method) { return method.fallbacks.empty(); }))
    return;
  const Costs &costs = lint.analysis<Costs>();
  for (const MethodCoverage &method : computeCoverage(model, costs)) {
    for (const Fallback &fallback : method.fallbacks) {
      if (method.backends.empty() || !costs.isHeavy(*fallback.heaviest))
        continue;
      Diagnostic &finding = lint.report(
          *fallback.heaviest, "'{}' uses {}, but leaves {} {} on the CPU", method.method->name,
          method.backends.front().backend, fallback.work.operators, fallback.name);
      if (std::optional<double> share = method.computeShare(fallback.work))
        finding.note("that is {:.1f}% of the method's estimated compute", 100 * *share);
    }
  }
}

const Rule rules::cpuFallback = {
    .name = "cpu-fallback",
    .severity = Severity::Warning,
    .check = checkFallbacks,
    .summary = "A convolution or matrix product stays on the CPU beside a delegate.",
    .why =
        "Reference kernels are many times slower than a backend's, so one such operator can take "
        "most of a run.",
    .example = R"(model executorch {
  graph @forward(%x: f32[4,4]) -> (%y) {
    %a = executorch.opaque_delegate(%x) meta {delegate = "QnnBackend"} : f32[4,4]
    %y = aten.mm.out(%a, %x) : f32[4,4]
  }
})",
    .hint = "turn on the partitioner's debug log to learn why it refused the operator",
};

static void checkFragments(const Model &, LintContext &lint) {
  for (const MethodCoverage &method : lint.analysis<Counts>().methods) {
    uint64_t partitions = 0;
    for (const BackendCoverage &backend : method.backends)
      partitions += backend.partitions;
    if (partitions > lint.settings().maxPartitions)
      lint.report(*method.method, "'{}' is split into {} delegate calls, with {} around them",
                  method.method->name, partitions,
                  plural(method.total.operators - method.delegated.operators, "CPU operator"));
  }
}

const Rule rules::fragmented = {
    .name = "fragmented",
    .severity = Severity::Warning,
    .check = checkFragments,
    .summary = "A method makes more delegate calls than its budget, 7 by default.",
    .why =
        "Tensors are copied, and often transposed or requantised, at each border, and nothing is "
        "fused across one.",
    .example = "'forward' is split into 89 delegate calls, with 286 CPU operators around them",
    .hint = "replace the operators between the calls, which mginfo lists",
};

static void checkBackends(const Model &, LintContext &lint) {
  const auto &linked = lint.settings().backends;
  if (!linked)
    return;
  std::set<StringRef> reported;
  for (const MethodCoverage &method : lint.analysis<Counts>().methods)
    for (const BackendCoverage &used : method.backends)
      if (!matchesAny(*linked, used.backend) && reported.insert(used.backend).second)
        lint.report(*used.first, "the model needs {}, which is not among the configured backends",
                    used.backend);
}

const Rule rules::missingBackend = {
    .name = "missing-backend",
    .severity = Severity::Error,
    .check = checkBackends,
    .summary = "The model needs a backend that the configured runtime lacks.",
    .why =
        "The application builds and starts, and fails when it loads the model. The rule is silent "
        "unless the configuration lists backends.",
    .example = "runtime:\n  backends: [XnnpackBackend]",
    .hint = "link the backend and list it, or export for one that is linked",
};
