#pragma once

#include "Transforms/Rewriter.h"

namespace mg {

/// A node that can work on transposed operands, and then gives transposed results.
class Permutable {
public:
  /// Plans for the operand or result \p port to be transposed by \p permutation.
  static std::optional<Permutable> plan(Node &node, const Value &port, bool isResult,
                                        ArrayRef<int64_t> permutation);

  /// Changes the axes that the node names. Transposing its ports is up to the caller.
  void apply(Rewriter &r) const;

  Node *node = nullptr;
  /// The operands that take #operandPermutation.
  SmallVector<size_t, 2> dataOperands;
  /// Weights, and operands of lower rank, which take it once they have the full rank.
  SmallVector<size_t, 2> sideOperands;
  Ints operandPermutation;
  Ints resultPermutation;
  /// 1 if ONNX Runtime would then transpose inside the operator, and -1 if it would stop doing so.
  int hiddenTransposes = 0;

  enum class Behavior : uint8_t;

private:
  /// For each axis, the group that it belongs to, or -1 if the other side has nothing like it.
  struct Groups {
    Ints operand;
    Ints result;
  };

  bool classifyOperands();
  bool findAxes();
  Groups findGroups() const;
  bool isExpressible();
  std::optional<Ints> newReshapeTarget() const;

  Behavior behavior{};
  /// The axes that the node names, counted from the start.
  Ints axes;
};

} // namespace mg
