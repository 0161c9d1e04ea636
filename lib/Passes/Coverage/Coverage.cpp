#include "modelgraph/Passes/Coverage.h"

#include "modelgraph/IR/Problem.h"
#include "modelgraph/IR/Queries.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/MathExtras.h"

using namespace mg;

static void add(Work &sum, const Work &part) {
  sum.operators += part.operators;
  sum.compute += part.compute;
}

static uint64_t byteSize(const Value &value) {
  ArrayRef<int64_t> bound = value.meta.get("upper_bound").ints();
  uint64_t count = 1;
  for (Dim dim : bound.empty() ? Shape(value.dims()) : toShape(bound))
    count = llvm::SaturatingMultiply(count, uint64_t(std::max<int64_t>(dim.valueOr(1), 0)));
  return storageSize(value.element(), count).value_or(0);
}

static bool hasKnownMeaning(const Node &node) {
  const OpSchema *schema = node.schema();
  return schema && (node.op().isOnnx || !schema->decoder.empty() || !schema->sameAs.empty());
}

/// Readers add nodes of the `structure` kind for what the file does not run as an operator.
static bool isOperator(const Node &node) { return !node.meta.get("structure"); }

static bool isCall(const Node &node) { return runsGraphs(node) || !hasKnownMeaning(node); }

namespace {

/// The work in the graphs that delegate calls run, which many calls may share.
class Bodies {
public:
  explicit Bodies(const Costs &costs) : costs(costs) {}

  Work of(const Node &call) {
    Work work;
    call.forEachGraph([&](Graph &graph) {
      auto [entry, isNew] = known.try_emplace(&graph);
      if (isNew)
        for (const Node &node : graph.nodes())
          add(entry->second, {isOperator(node), costs.of(node)});
      add(work, entry->second);
    });
    return runsGraphs(call) ? work : Work{1, 0};
  }

private:
  const Costs &costs;
  llvm::DenseMap<const Graph *, Work> known;
};

class MethodCounter {
public:
  MethodCounter(const Costs &costs, Bodies &bodies) : costs(costs), bodies(bodies) {}
  MethodCoverage count(const Graph &method);

private:
  void countGraph(const Graph &graph);
  void countFallback(const Node &node);
  void countPartition(ArrayRef<const Node *> nodes);

  const Costs &costs;
  Bodies &bodies;
  MethodCoverage coverage;
  std::vector<const Graph *> pending;
  llvm::DenseSet<const Graph *> seen;
  llvm::DenseMap<const Operator *, size_t> fallbackIndex;
  llvm::DenseMap<StringRef, size_t> backendIndex;
};

} // namespace

static StringRef backendOf(const Node &node) { return node.meta.get("delegate").text(); }

void MethodCounter::countFallback(const Node &node) {
  node.forEachGraph([&](Graph &graph) {
    if (seen.insert(&graph).second)
      pending.push_back(&graph);
  });
  if (!isOperator(node))
    return;
  auto [entry, isNew] = fallbackIndex.try_emplace(&node.op(), coverage.fallbacks.size());
  if (isNew)
    coverage.fallbacks.push_back({displayName(node), {}, &node});
  Fallback &fallback = coverage.fallbacks[entry->second];
  if (costs.of(node) > costs.of(*fallback.heaviest))
    fallback.heaviest = &node;
  add(fallback.work, {1, costs.of(node)});
  add(coverage.total, {1, costs.of(node)});
}

void MethodCounter::countPartition(ArrayRef<const Node *> nodes) {
  if (nodes.empty())
    return;
  const Node &first = *nodes.front();
  auto [entry, isNew] = backendIndex.try_emplace(backendOf(first), coverage.backends.size());
  if (isNew) {
    coverage.backends.emplace_back().backend = backendOf(first);
    coverage.backends.back().first = &first;
  }
  BackendCoverage &backend = coverage.backends[entry->second];
  ++backend.partitions;
  backend.opaquePartitions += !hasKnownMeaning(first);

  llvm::SmallDenseSet<const Node *, 4> inside(nodes.begin(), nodes.end());
  llvm::SmallDenseSet<const Value *, 8> received;
  for (const Node *node : nodes) {
    Work work = isCall(*node) ? bodies.of(*node) : Work{1, costs.of(*node)};
    for (Work *sum : {&backend.work, &coverage.delegated, &coverage.total})
      add(*sum, work);
    for (const Value *operand : node->allOperands())
      if (operand && operand->kind() != Value::Kind::Constant &&
          !inside.contains(operand->definingNode()) && received.insert(operand).second)
        backend.bytesIn = llvm::SaturatingAdd(backend.bytesIn, byteSize(*operand));
    for (const Value *result : node->results())
      if (result && llvm::any_of(result->uses(),
                                 [&](const Use &use) { return !inside.contains(&use.user()); }))
        backend.bytesOut = llvm::SaturatingAdd(backend.bytesOut, byteSize(*result));
  }
}

void MethodCounter::countGraph(const Graph &graph) {
  SmallVector<const Node *> run;
  for (const Node &node : graph.nodes()) {
    if (!run.empty() &&
        (backendOf(node) != backendOf(*run.back()) || isCall(node) || isCall(*run.back())))
      countPartition(std::exchange(run, {}));
    if (backendOf(node).empty())
      countFallback(node);
    else
      run.push_back(&node);
  }
  countPartition(run);
}

MethodCoverage MethodCounter::count(const Graph &method) {
  coverage.method = &method;
  seen.insert(&method);
  pending = {&method};
  for (size_t next = 0; next < pending.size(); ++next) // NOLINT(modernize-loop-convert): it grows.
    countGraph(*pending[next]);
  llvm::sort(coverage.fallbacks, [](const Fallback &a, const Fallback &b) {
    return std::tie(a.work.compute, a.work.operators, b.name) >
           std::tie(b.work.compute, b.work.operators, a.name);
  });
  return std::move(coverage);
}

double MethodCoverage::operatorShare(const Work &part) const {
  return total.operators == 0 ? 0 : double(part.operators) / double(total.operators);
}

std::optional<double> MethodCoverage::computeShare(const Work &part) const {
  if (llvm::any_of(backends, [](const BackendCoverage &used) { return used.opaquePartitions; }))
    return std::nullopt;
  return total.compute > 0 ? part.compute / total.compute : operatorShare(part);
}

std::vector<MethodCoverage> mg::computeCoverage(const Model &model, const Costs &costs) {
  std::vector<MethodCoverage> methods;
  Bodies bodies(costs);
  for (const Graph *graph : model.graphs())
    if (graph->kind == Graph::Kind::Entry && graph->numNodes() != 0)
      methods.push_back(MethodCounter(costs, bodies).count(*graph));
  return methods;
}
