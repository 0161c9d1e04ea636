#include "modelgraph/IR/Checkpoint.h"

#include <gtest/gtest.h>

#include <random>

using namespace mg;

static bool isSorted(const Graph &graph) {
  std::vector<const Node *> earlier;
  for (const Node &node : graph.nodes()) {
    for (const Value *operand : node.allOperands())
      if (operand->definingNode() && !llvm::is_contained(earlier, operand->definingNode()))
        return false;
    earlier.push_back(&node);
  }
  return true;
}

TEST(Graph, ClaimsOnlyAnOrderThatItHas) {
  std::mt19937 random(0);
  int numKnown = 0;
  for (int round = 0; round < 2000; ++round) {
    Model model("onnx");
    Graph &graph = model.createGraph("main", Graph::Kind::Entry);
    const Operator &op = model.getOperator("onnx", "Neg");
    Values values = {graph.addInput(graph.createValue())};
    std::vector<Node *> nodes;
    auto pick = [&](const auto &items) { return items[random() % items.size()]; };
    for (int step = 0; step < 5; ++step) {
      Value *result = values.emplace_back(graph.createValue());
      Node *before = !nodes.empty() && random() % 4 == 0 ? pick(nodes) : nullptr;
      nodes.push_back(&graph.createNode(op, pick(values), result, {}, before));
      if (random() % 4 == 0)
        pick(nodes)->setOperand(0, pick(values));
      if (random() % 8 == 0)
        graph.move(*pick(nodes));
      if (random() % 4 == 0)
        sortTopologically(graph);
      ASSERT_TRUE(!graph.isKnownSorted() || isSorted(graph));
      numKnown += graph.isKnownSorted();
    }
  }
  EXPECT_GT(numKnown, 1000);
}

TEST(Checkpoint, LeavesOlderValuesAndNewTypes) {
  Model model("onnx");
  Graph &graph = model.createGraph("main", Graph::Kind::Entry);
  Value *input = graph.addInput(graph.createValue());

  Checkpoint checkpoint(graph);
  Type type = model.staticType(ElementType::I64, {2});
  const Operator &op = model.getOperator("onnx", std::string("Add"));
  graph.createNode(op, {input, graph.createConstant(model.intTensor(type, {1, 2}))},
                   graph.createValue());
  checkpoint.rollBack();
  model.save(std::string(512, 'x'));

  EXPECT_FALSE(input->hasUses());
  EXPECT_EQ(graph.numNodes(), 0U);
  EXPECT_TRUE(graph.declarations().empty());
  EXPECT_EQ(toString(type), "i64[2]");
  EXPECT_EQ(op.name, "Add");
}
