#include "Summary.h"

#include "modelgraph/IR/Problem.h"
#include "modelgraph/IR/Queries.h"
#include "modelgraph/Support/MappedFile.h"

#include <map>

using namespace mg;

tool::Summary::Summary(Model &model) : model(model) {
  for (const std::unique_ptr<MappedFile> &file : model.files())
    fileBytes += file->bytes().size();
  WeightTotals weights = countWeights(model);
  parameters = weights.parameters;
  weightBytes = weights.bytes;

  Costs costs(model);
  std::vector<OperatorCount> byId(model.operators().size());
  for (const Graph *graph : model.graphs()) {
    for (const Node &node : graph->nodes()) {
      OperatorCount &count = byId[node.op().id];
      if (count.work.operators++ == 0)
        count.name = displayName(node);
      count.work.compute += costs.of(node);
    }
  }
  // Functions may import other versions of the same operator.
  std::map<std::string, Work> byName;
  for (const OperatorCount &count : byId) {
    if (count.work.operators == 0)
      continue;
    for (Work *sum : {&byName[count.name], &total}) {
      sum->operators += count.work.operators;
      sum->compute += count.work.compute;
    }
  }
  for (auto &[name, work] : byName)
    operators.push_back({name, work});
  std::ranges::stable_sort(operators, std::greater(),
                           [](const OperatorCount &count) { return count.work.operators; });

  coverage = computeCoverage(model, costs);
  auto isCustom = [](const Fallback &fallback) {
    return fallback.heaviest->op().dialect == "custom";
  };
  if (llvm::all_of(coverage, [&](const MethodCoverage &method) {
        return method.backends.empty() && llvm::none_of(method.fallbacks, isCustom);
      }))
    coverage.clear();
}
