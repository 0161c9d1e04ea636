// What several passes need to know about ONNX operators and their operands.
#pragma once

#include "Transforms/Rewriter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace mg {

/// Something for each of some operators of the default domain.
template <typename T> class OpTable {
public:
  /// Names are separated by spaces.
  OpTable(std::initializer_list<std::pair<StringRef, T>> rows) {
    for (const auto &[names, entry] : rows)
      for (StringRef name : llvm::split(names, ' '))
        entries[name] = entry;
  }
  /// T() for any other node.
  T lookup(const Node &node) const {
    return node.op().isOnnx && node.schema() ? entries.lookup(node.op().name) : T();
  }

private:
  llvm::StringMap<T> entries;
};

inline constexpr StringLiteral reshapingOps = "Reshape Squeeze Unsqueeze Flatten";
inline constexpr StringLiteral reducingOps =
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSum ReduceSumSquare";

/// False only if no node of \p model is the named ONNX operator. It takes no walk over the nodes.
bool usesOperator(const Model &model, StringRef opName);
bool isReshaping(const Node &node);
/// The node that defines \p value, if it is the named ONNX operator.
Node *definedBy(const Value *value, StringRef opName);

/// The positions of the operands whose elements \p node only copies or picks from, if that is all
/// that it does.
SmallVector<size_t, 2> movedOperands(const Node &node);
/// The same, and also those of Clip, which picks by order and so commutes with dequantising.
SmallVector<size_t, 2> pickedOperands(const Node &node);

// Constants.

/// Small constants are folded, copied and compared freely. Larger ones are weights.
inline constexpr uint64_t smallConstantBytes = 4096;

/// The data of a Constant value or of a capture of one.
const Tensor *storedConstant(const Value *value);
/// Whether \p value is a stored constant, perhaps behind a few nodes that widen or turn it.
bool isWeight(const Value *value);
/// Whether one use alone reads \p value, counting those of the outer value that it captures.
bool isUsedOnce(const Value *value);

// Axes.

/// The axes, counted from the start, of a node that has them as an attribute or as operand 1.
/// Empty if they are not constant or do not fit \p rank. An absent list has no elements.
std::optional<Ints> axesOf(const Node &node, int64_t rank);
std::optional<Ints> normalizedAxes(std::optional<Ints> axes, int64_t rank);
/// The attribute "axis", counted from the start.
std::optional<int64_t> axisOf(const Node &node, int64_t rank);

/// The permutation of a Transpose. Empty if it is not valid or depends on an unknown rank.
std::optional<Ints> permutationOf(const Node &node);
Ints identityPermutation(int64_t rank);
bool isIdentity(ArrayRef<int64_t> permutation);
Ints inverse(ArrayRef<int64_t> permutation);
/// Also composes permutations: permute(first, second) does one and then the other.
template <typename T> SmallVector<T, 6> permute(ArrayRef<T> items, ArrayRef<int64_t> permutation) {
  SmallVector<T, 6> permuted;
  for (int64_t axis : permutation)
    permuted.push_back(items[axis]);
  return permuted;
}
/// Whether it leaves the elements in their order, because it moves only axes of size 1.
bool keepsOrder(ArrayRef<Dim> dims, ArrayRef<int64_t> permutation);

/// The constant operand with which Reshape turns \p from into \p to, if there is one.
std::optional<Ints> reshapeTarget(ArrayRef<Dim> from, ArrayRef<Dim> to);
/// \p value in the shape of \p type. Null if that needs a computed operand.
Value *reshapeAs(Rewriter &r, Value *value, Type type);

// Quantisation.

/// The constant parameters of QuantizeLinear or DequantizeLinear on a whole tensor of integers.
struct Affine {
  ElementType element;
  float scale;
  int64_t zeroPoint;

  bool operator==(const Affine &) const = default;
};

/// Empty unless the reals are f32, and the scale is positive and far from overflow.
std::optional<Affine> affineOf(const Node &node);
bool isPerTensor(const Node &quantizer);

} // namespace mg
