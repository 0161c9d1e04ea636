#pragma once

#include "LowerToOnnx/ModelState.h"
#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/Passes/LowerToOnnx.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DenseSet.h"

namespace mg {

/// Runs the decoder of each node of a native graph, and does what all decoders would otherwise
/// repeat: quantising results, checking declared types, and passing on names.
class Lowerer final : public LoweringScope {
public:
  enum class Goal : uint8_t {
    Graph,
    Types, ///< Of the native values. Most ONNX nodes are dropped as soon as they have given theirs.
  };

  Lowerer(Model &model, const LoweringOptions &options, Goal goal,
          ExpansionObserver observer = nullptr);

  /// Builds an ONNX graph with the interface of \p native.
  Graph &lowerEntry(Graph &native);
  bool hasVisited(const Graph &native) const { return visited.contains(&native); }
  Problems takeProblems() { return std::move(problems); }

  Value *lookup(const Value &native) override;
  void assign(const Value &native, Value *stored) override;
  Values inlineGraph(Graph &graph, ArrayRef<Value *> arguments) override;
  Variables &variables() override { return useState().variables; }
  Value *readVariable(StringRef name, Type expected) override {
    return useState().read(name, expected);
  }
  void writeVariable(StringRef name, Value *stored) override { useState().write(name, stored); }
  void initialize(Graph &graph) override;
  Value *&shared(StringRef key) override {
    ++numEffects;
    return sharedValues[key];
  }

private:
  bool canInline(const Graph &graph, ArrayRef<Value *> arguments);
  ModelState &useState() {
    ++numEffects;
    return *state;
  }
  void lowerForTypes(Node &node);
  bool canForget(const Value *native) const;
  void lowerNode(Node &node);
  Values decode(const Node &node);
  void bindResult(Node &node, Value &native, Value *lowered);
  void reportObstacle(Node &node, StringRef reason);
  void checkEntry(const Graph &native, size_t earlierProblems);
  void report(Fault fault, Site site, std::string message);

  Model &model;
  const LoweringOptions &options;
  Goal goal;
  ExpansionObserver observer;
  std::optional<OnnxBuilder> builder;
  Graph *root = nullptr;
  /// By the id of a native value.
  std::vector<Value *> mapping;
  /// Results that have no entry above, since their native type says all that is known of them.
  llvm::BitVector forgotten;
  /// Counts the times that a decoder may have left an ONNX value anywhere but in its results.
  uint64_t numEffects = 0;
  /// By the id of an operator.
  std::vector<std::optional<Decoder>> decoders;
  // These last for one entry.
  std::optional<ModelState> state;
  llvm::StringMap<Value *> sharedValues;
  /// The native values whose counterpart lookup() made.
  std::vector<const Value *> mappedOnDemand;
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
