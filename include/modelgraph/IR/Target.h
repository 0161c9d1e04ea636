// What a release of a runtime can run, compiled from the profiles in metadata/onnxruntime.
#pragma once

#include "modelgraph/IR/Graph.h"

namespace mg {

/// The type that each of OpSchema::types stands for in one node. Unknown fits anything.
using TypeBinding = SmallVector<Type, 4>;

/// Empty if the node has no schema. A heterogeneous variable stays unknown.
TypeBinding bindTypeVariables(const Node &node);

/// ONNX Runtime's CPU provider, at one version.
class Target {
public:
  enum class Support : uint8_t {
    Kernel,
    Expanded,   ///< The runtime replaces the node by the operator's function body.
    ViaF32,     ///< The runtime casts f16 operands to f32, and the results back.
    WrongTypes, ///< It runs the operator, but not on these types.
    Missing,    ///< It does not run this version of the operator at all.
  };

  /// Oldest first.
  static ArrayRef<Target> all();
  /// What converted models are made to run on.
  static const Target &oldest() { return all().front(); }
  static const Target &newest() { return all().back(); }
  /// By name(), or "onnxruntime" for the newest. Null if there is none.
  static const Target *find(StringRef name);

  /// "onnxruntime-1.26".
  StringRef name() const { return limits->name; }
  /// "1.26".
  StringRef version() const { return name().rsplit('-').second; }

  int64_t highestIrVersion() const;
  /// Empty for a dialect that the runtime does not know.
  std::optional<int64_t> highestOpset(StringRef dialect) const;

  Support support(const Node &node) const { return support(node.op(), bindTypeVariables(node)); }
  Support support(const Operator &op, ArrayRef<Type> binding) const;
  static bool runs(Support support) { return support <= Support::ViaF32; }

  /// The tensor element types that some kernel takes for a type variable of \p op, for messages.
  SmallVector<ElementType> elementTypes(const Operator &op, StringRef variable) const;

private:
  explicit Target(const Dialect &limits);
  const Dialect *kernelsOf(StringRef dialect) const;
  const OpSchema *rowOf(const Operator &op) const;

  const Dialect *limits;
  SmallVector<const Dialect *, 4> kernelTables;
};

} // namespace mg
