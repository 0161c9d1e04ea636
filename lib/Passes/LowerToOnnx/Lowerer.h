#pragma once

#include "LowerToOnnx/ModelState.h"
#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/Passes/LowerToOnnx.h"

#include "llvm/ADT/DenseSet.h"

namespace mg {

/// Runs the decoder of each node of a native graph, and does what all decoders would otherwise
/// repeat: quantising results, checking declared types, and passing on names.
class Lowerer final : public LoweringScope {
public:
  Lowerer(Model &model, const LoweringOptions &options, ExpansionObserver observer = nullptr);

  /// Builds an ONNX graph with the interface of \p native.
  Graph &lowerEntry(Graph &native);
  bool hasVisited(const Graph &native) const { return visited.contains(&native); }
  Problems takeProblems() { return std::move(problems); }

  Value *lookup(const Value &native) override;
  void assign(const Value &native, Value *stored) override;
  Values inlineGraph(Graph &graph, ArrayRef<Value *> arguments) override;
  Variables &variables() override { return state->variables; }
  Value *readVariable(StringRef name, Type expected) override {
    return state->read(name, expected);
  }
  void writeVariable(StringRef name, Value *stored) override { state->write(name, stored); }
  void initialize(Graph &graph) override;
  Value *&shared(StringRef key) override { return sharedValues[key]; }

private:
  bool canInline(const Graph &graph, ArrayRef<Value *> arguments);
  void lowerNode(Node &node);
  Values decode(const Node &node);
  void bindResult(Node &node, Value &native, Value *lowered);
  void reportObstacle(Node &node, StringRef reason);
  void checkEntry(const Graph &native, size_t earlierProblems);
  void report(Fault fault, Site site, std::string message);

  Model &model;
  const LoweringOptions &options;
  ExpansionObserver observer;
  std::optional<OnnxBuilder> builder;
  Graph *root = nullptr;
  /// By the id of a native value.
  std::vector<Value *> mapping;
  /// By the id of an operator.
  std::vector<std::optional<Decoder>> decoders;
  // These last for one entry.
  std::optional<ModelState> state;
  llvm::StringMap<Value *> sharedValues;
  std::vector<const Value *> mappedConstants;
  llvm::DenseSet<const Graph *> initializers;
  /// Nodes that stop the conversion only if an output depends on one of their placeholders.
  struct Gap {
    Problem problem;
    Values placeholders;
  };
  std::vector<Gap> gaps;
  const Node *firstComplexNode = nullptr;

  SmallVector<const Graph *> callStack;
  llvm::DenseSet<const Graph *> visited;
  /// Bounds inlining, which a few graphs that call each other twice would make exponential.
  uint64_t nodeBudget;
  uint32_t countedValues = 0;
  Problems problems;
  llvm::DenseSet<std::pair<const Node *, Fault>> reported;
};

/// Copies an operator that has no lowering into \p domain, and returns its results as reals.
Values passThrough(const Node &node, StringRef domain, LoweringScope &scope, OnnxBuilder &b);

/// Replaces the complex values of an ONNX graph by their parts. False if some remain.
bool removeComplexValues(Graph &graph);

/// Erases the nodes of an ONNX graph, but not those of its bodies, that no output depends on.
void eraseUnusedNodes(Graph &graph);

} // namespace mg
