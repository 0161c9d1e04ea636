// What the verifier, shape inference and lowering find wrong with a model. Lint rules turn
// problems into findings, and a conversion lists them as its obstacles.
#pragma once

#include "modelgraph/IR/Graph.h"
#include "modelgraph/Support/Diagnostic.h"

namespace mg {

enum class Fault : uint8_t {
  UndefinedValue,
  Cycle,
  UnknownOperator,
  Arity,         ///< Too many or too few operands or results.
  Attribute,     ///< Missing, unknown, of the wrong kind or out of range.
  Payload,       ///< Constant data that does not fit its type.
  Quantization,  ///< Parameters that do not fit their tensor.
  Type,          ///< Operands whose element types the operator does not take.
  Shape,         ///< Operands whose shapes do not fit together.
  Operand,       ///< A constant operand with an impossible value, such as an index out of range.
  DeclaredType,  ///< The stored element type is not the one that the operator gives.
  DeclaredShape, ///< The stored shape is not the one that the operator gives.
  Unsupported,   ///< A gap in modelgraph or in ONNX, and so never a lint error.
};

/// The place in a model that something is said about. Any part may be null.
struct Site {
  Site() = default;
  Site(const Graph &graph) : graph(&graph) {}
  Site(const Node &node, const Value *value = nullptr)
      : graph(&node.graph()), node(&node), value(value) {}
  Site(const Value &value) : graph(&value.graph()), node(value.definingNode()), value(&value) {}

  const Graph *graph = nullptr;
  const Node *node = nullptr;
  const Value *value = nullptr;
};

/// A node's site also names its first result, which is how most formats know it.
Location locate(const Site &site);

/// The operator as its format spells it: "Conv", "com.microsoft.Gelu", "aten.add.out".
std::string displayName(const Node &node);

struct Problem {
  Fault fault;
  Site site;
  /// Starts in lower case, and gives both sides of a mismatch.
  std::string message;
};

using Problems = std::vector<Problem>;

/// Runtimes recompute shapes, so a stale one is the only problem that a conversion goes on from.
inline bool stopsConversion(const Problem &problem) {
  return problem.fault != Fault::DeclaredShape;
}

/// Remembers the first thing that went wrong with one node.
///
/// Code that reports to it may carry on with whatever placeholders it was given, so that decoders
/// and shape functions read as straight lines. What they then compute is discarded.
class FaultSink {
public:
  struct Failure {
    Fault fault;
    std::string message;
  };

  template <typename... Args>
  void fail(Fault fault, Pattern<const Args &...> pattern, const Args &...args) {
    if (!failure)
      failure = Failure{fault, mg::format(pattern, args...)};
  }

  bool failed() const { return failure.has_value(); }
  std::optional<Failure> takeFailure() { return std::exchange(failure, std::nullopt); }

private:
  std::optional<Failure> failure;
};

} // namespace mg
