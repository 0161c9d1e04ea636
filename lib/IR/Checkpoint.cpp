#include "modelgraph/IR/Checkpoint.h"

using namespace mg;

Checkpoint::Checkpoint(Graph &graph)
    : graph(graph), numNodes(graph.numNodes()), numDeclarations(graph.declarations().size()),
      numProducers(graph.model().producers.size()), general(graph.model().arena.mark()),
      nodes(graph.model().nodeArena.mark()), values(graph.model().valueArena.mark()),
      operands(graph.model().operandArena.mark()) {}

void Checkpoint::rollBack() {
  while (graph.numNodes() > numNodes)
    graph.erase(graph.nodes().back());
  graph.declaredValues.resize(numDeclarations);
  Model &model = graph.model();
  model.producers.resize(numProducers);
  model.arena.rewind(general);
  model.nodeArena.rewind(nodes);
  model.valueArena.rewind(values);
  model.operandArena.rewind(operands);
}
