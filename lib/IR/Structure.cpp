// Edits that restore the structure of a graph: explicit captures and the order of nodes.

#include "modelgraph/IR/Model.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/MapVector.h"

using namespace mg;

static void forEachOperand(Graph &graph, function_ref<void(Node &, size_t, Value &)> visit) {
  auto visitNode = [&](Node &node) {
    for (auto [position, operand] : llvm::enumerate(node.allOperands()))
      if (operand)
        visit(node, position, *operand);
  };
  for (Node &node : graph.nodes())
    visitNode(node);
  visitNode(graph.sink());
}

void mg::bindCaptures(Node &node) {
  SmallVector<Graph *, 2> bodies;
  node.forEachGraph([&](Graph &graph) {
    if (graph.kind == Graph::Kind::Body && !llvm::is_contained(bodies, &graph))
      bodies.push_back(&graph);
  });

  // Earlier captures dissolve into direct uses, so that all are numbered afresh.
  llvm::MapVector<Value *, size_t> positions;
  for (Graph *body : bodies) {
    for (Value *capture : body->captures())
      if (Value *outer = capture->outer())
        capture->replaceAllUsesWith(outer);
    body->clearCaptures();
    forEachOperand(*body, [&](Node &, size_t, Value &operand) {
      if (&operand.graph() != body)
        positions.try_emplace(&operand, positions.size());
    });
  }
  Values captured(llvm::make_first_range(positions));
  node.setCaptures(captured);

  for (Graph *body : bodies) {
    body->owner = &node;
    for (const Value *outer : captured)
      body->addCapture(body->createValue(outer->name))->copyFactsFrom(*outer);
    forEachOperand(*body, [&](Node &user, size_t position, Value &operand) {
      if (&operand.graph() != body)
        user.setOperand(position, body->captures()[positions.lookup(&operand)]);
    });
  }
}

std::vector<Node *> mg::topologicalOrder(const Graph &graph) {
  std::vector<Node *> order;
  order.reserve(graph.numNodes());
  if (graph.isKnownSorted()) {
    forEachInOrder(graph, [&](Node &node) { order.push_back(&node); });
    return order;
  }

  uint32_t lowestId = UINT32_MAX;
  uint32_t highestId = 0;
  for (const Node &node : graph.nodes()) {
    lowestId = std::min(lowestId, node.id());
    highestId = std::max(highestId, node.id());
  }
  std::vector<bool> placed(graph.nodes().empty() ? 0 : highestId - lowestId + 1);

  // A node that comes too early waits for the operands that it lacks.
  llvm::DenseMap<const Node *, size_t> missing;
  for (Node &node : const_cast<Graph &>(graph).nodes()) {
    size_t count = llvm::count_if(node.allOperands(), [&](const Value *operand) {
      const Node *definer = operand ? operand->definingNode() : nullptr;
      return definer && &definer->graph() == &graph && !placed[definer->id() - lowestId];
    });
    if (count != 0) {
      missing[&node] = count;
      continue;
    }
    order.push_back(&node);
    for (size_t next = order.size() - 1; next < order.size(); ++next) {
      Node &ready = *order[next];
      placed[ready.id() - lowestId] = true;
      if (missing.empty())
        continue;
      for (const Value *result : ready.results()) {
        if (!result)
          continue;
        for (const Use &use : result->uses()) {
          auto waiting = missing.find(&use.user());
          if (waiting != missing.end() && --waiting->second == 0) {
            missing.erase(waiting);
            order.push_back(&use.user());
          }
        }
      }
    }
  }
  return order;
}

void mg::forEachInOrder(const Graph &graph, function_ref<void(Node &)> visit) {
  if (graph.isKnownSorted())
    llvm::for_each(const_cast<Graph &>(graph).nodes(), visit);
  else
    llvm::for_each(llvm::make_pointee_range(topologicalOrder(graph)), visit);
}

bool mg::sortTopologically(Graph &graph) {
  if (graph.knownSorted)
    return true;
  std::vector<Node *> order = topologicalOrder(graph);
  if (order.size() != graph.numNodes())
    return false;
  for (Node *node : order)
    graph.move(*node);
  return graph.knownSorted = true;
}
