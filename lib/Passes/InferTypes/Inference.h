// Walks the graphs of an ONNX model, giving each node to its shape function.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/IR/Problem.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace mg {

class Inference {
public:
  enum class Depth : uint8_t {
    Full,    ///< Follows each call, and repeats a loop's body until its types are stable.
    Shallow, ///< Visits each graph once.
  };

  Inference(Model &model, Depth depth);

  /// Empty if a Full walk ran out of its budget, and so left types that must not be used.
  std::optional<Problems> run();

private:
  struct Finding {
    Problem problem;
    /// The number of branches around it that may or may not run.
    unsigned branchDepth;
  };
  struct Function {
    unsigned numCalls = 0;
    /// What is true of the arguments of every call.
    SmallVector<Type, 4> arguments;
  };
  /// The call whose function is being inferred. Without a node, it stands for every call.
  struct Call {
    const Graph *function;
    const Node *node = nullptr;
    Attrs attrs;
    /// The inputs that it gives nothing for.
    llvm::DenseSet<const Value *> omitted;
  };

  // Inference.cpp
  void inferEntry(Graph &graph);
  void inferNodes(Graph &graph);
  void inferNode(Node &node);
  bool inferKnownNode(Node &node, Attrs attrs, FaultSink &sink);
  void reconcile(Node &node);
  void checkDeclaredType(const Value &value, Type actual, function_ref<std::string()> source);
  void report(Site site, FaultSink &sink);
  bool canEnter(const Graph &graph) const;

  // Bodies.cpp
  /// False if a body was left out, so that its outputs mean nothing.
  bool inferBodies(Node &node, Attrs attrs);
  void inferBody(Node &node, Graph &body, ArrayRef<Type> inputs = {});
  void inferBranch(Node &node, Graph &branch, bool isThen);
  void inferLoopBody(Node &node, Graph &body);

  // Calls.cpp
  bool resolveAttributes(const Node &node, AttrVector &resolved, FaultSink &sink) const;
  void checkOmittedOperands(const Node &node, FaultSink &sink) const;
  void inferCall(Node &node, Attrs attrs, Graph &function, FaultSink &sink);
  void settle(Graph &function);

  Model &model;
  Depth depth;
  /// Work left, in operands, results and dimensions.
  int64_t budget;
  std::vector<Finding> findings;
  SmallVector<const Graph *, 8> active;
  llvm::DenseSet<const Graph *> visited;
  llvm::DenseMap<const Graph *, Function> functions;
  const Call *call = nullptr;
  /// By value id: it, or a value that it is computed from, contradicts its declared type.
  llvm::BitVector isMisdeclared;
  unsigned branchDepth = 0;
  /// Inside code that never runs, or that runs only if shapes allow.
  bool isGuarded = false;
};

} // namespace mg
