#include "modelgraph/Passes/Liveness.h"

#include "llvm/ADT/DenseMap.h"

using namespace mg;

/// Nothing is known of an operator without a schema, and one without results has no other purpose.
static bool mayHaveEffects(const Node &node) {
  return node.hasEffects() || node.results().empty() ||
         (!node.schema() && !node.meta.get("callee"));
}

Liveness::Liveness(const Model &model)
    : liveNodes(model.numNodeIds()), liveValues(model.numValueIds()) {
  std::vector<const Node *> pending;
  auto markLive = [&](const Node &node) {
    if (liveNodes[node.id()])
      return;
    liveNodes[node.id()] = true;
    pending.push_back(&node);
  };

  llvm::DenseMap<const Graph *, SmallVector<const Node *, 1>> callers;
  llvm::DenseMap<const Graph *, SmallVector<const Graph *, 2>> callees;
  SmallVector<const Graph *> entries;
  for (const Graph *graph : model.graphs()) {
    if (graph->kind == Graph::Kind::Entry)
      entries.push_back(graph);
    for (const Node &node : graph->nodes()) {
      if (mayHaveEffects(node))
        markLive(node);
      if (model.graphs().size() > 1)
        node.forEachGraph([&](const Graph &callee) {
          callers[&callee].push_back(&node);
          callees[graph].push_back(&callee);
        });
    }
  }

  // So far only nodes with effects are pending. Whatever runs their graphs has effects too.
  for (size_t next = 0; next < pending.size(); ++next)
    if (auto found = callers.find(&pending[next]->graph()); found != callers.end())
      for (const Node *caller : std::exchange(found->second, {}))
        markLive(*caller);

  for (const Graph *graph : model.graphs())
    markLive(graph->sink());
  while (!pending.empty()) {
    const Node *node = pending.back();
    pending.pop_back();
    for (const Value *operand : node->allOperands()) {
      if (!operand)
        continue;
      liveValues[operand->id()] = true;
      if (const Node *definer = operand->definingNode())
        markLive(*definer);
    }
  }

  while (!entries.empty())
    if (const Graph *graph = entries.pop_back_val(); reachable.insert(graph).second)
      llvm::append_range(entries, callees[graph]);
}
