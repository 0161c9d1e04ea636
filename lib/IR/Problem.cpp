#include "modelgraph/IR/Problem.h"

#include "modelgraph/IR/Model.h"

using namespace mg;

std::string mg::displayName(const Node &node) {
  const Operator &op = node.op();
  bool isImplied = op.isOnnx || op.dialect == node.graph().model().format || op.dialect == "custom";
  return isImplied ? op.name.str() : format("{}.{}", op.dialect, op.name);
}

Location mg::locate(const Site &site) {
  Location location;
  if (const Graph *graph = site.graph) {
    ArrayRef<Graph *> graphs = graph->model().graphs();
    location.graph = graph->name;
    if (graph->name.empty() && graphs.size() > 1)
      location.graph = format("#{}", llvm::find(graphs, graph) - graphs.begin());
    location.position = graph->position;
  }
  const Node *node = site.node && !site.node->isSink() ? site.node : nullptr;
  if (const Value *value = site.value ? site.value : node ? node->result() : nullptr) {
    location.value = value->name;
    location.position = value->position;
  }
  if (node) {
    location.nodeIndex = node->index;
    location.op = displayName(*node);
    location.nodeName = node->name;
    location.position = node->position;
  }
  return location;
}
