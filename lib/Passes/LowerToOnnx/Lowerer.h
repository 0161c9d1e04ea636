#pragma once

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

private:
  Value *addInput(const Value &native);
  Value *initialState(const Value &native);
  void lowerNode(Node &node);
  Values decode(const Node &node);
  Values passThrough(const Node &node);
  void bindResult(Node &node, Value &native, Value *lowered);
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
  std::vector<const Value *> exposedStates;
  SmallVector<const Graph *> callStack;
  llvm::DenseSet<const Graph *> visited;
  /// Bounds inlining, which a few graphs that call each other twice would make exponential.
  uint64_t nodeBudget;
  Problems problems;
  llvm::DenseSet<std::pair<const Node *, Fault>> reported;
};

} // namespace mg
