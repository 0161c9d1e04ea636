// What several rules need to know.
#pragma once

#include "modelgraph/Passes/Lint/Rule.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace mg::lint {

/// Whether the model is an ONNX ModelProto, which the specification's rules on order, imports and
/// interfaces are about. A .ort file, a bare graph and a bare tensor are not.
bool isOnnxModel(const Model &model);

/// The operator's name in lower case, without underscores or an overload, which is mostly the same
/// in every format: "conv2d", "add".
std::string plainName(const Operator &op);

/// Whether the user says that the application has a kernel for the operator of \p node.
bool isSupplied(const Node &node, const LintSettings &settings);

/// Whether \p graph is a function, or a body inside one.
bool isInFunction(const Graph &graph);

/// Whether \p node is in a branch, which may run only for the shapes that suit it.
bool mayBeGuarded(const Node &node);

/// The second operand's elements, or those of the attribute that older versions take instead.
Shape listOf(const Node &node, StringRef name);

/// The data that \p value was stored with: a constant's, or the default of an input.
const Tensor *storedData(const Value &value);

/// The stored value that \p value only rearranges or converts, or null.
const Value *constantBehind(const Value *value);

/// The first element of \p tensor that \p isWanted picks.
std::optional<std::pair<uint64_t, double>> findElement(const Tensor &tensor,
                                                       function_ref<bool(double)> isWanted);

/// " at [1,2]", or empty for a tensor of one element.
std::string describePlace(const Tensor &tensor, uint64_t index);
/// "512 bytes", "1.5 MiB".
std::string describeSize(uint64_t bytes);

/// The weights of a model: constants, defaults, first states and the values of Constant nodes.
struct Weights {
  explicit Weights(const Model &model);
  explicit Weights(LintContext &lint);

  struct Weight {
    const Value *value;
    const Tensor *tensor;
  };
  std::vector<Weight> all;
  /// How many bytes a rule may read. A small file can name the same bytes many times over, or
  /// describe data that unpacks to far more.
  uint64_t allowance = 0;
};

/// Where a memory plan puts a value, whose meta then has `memory = [arena, offset, size]`.
struct Allocation {
  static std::optional<Allocation> of(const Value &value);

  int64_t arena;
  uint64_t begin;
  uint64_t end;
  const Value *value;
};

/// The few places that rules about every node have to look at. A large graph does not fit in the
/// cache, so one walk finds them for all.
struct Survey {
  explicit Survey(const Model &model);

  /// By the id of an operator.
  std::vector<std::vector<const Node *>> nodesByOperator;
  /// Nodes none of whose results has a reader. Every dead branch ends in one.
  std::vector<const Node *> unread;
  /// Nodes with meta on themselves or on a tensor among their attributes, or with text on a result.
  std::vector<const Node *> annotated;
  /// Results that are declared with a dimension name which inference did not arrive at.
  std::vector<const Value *> renamed;
  /// Nodes of two operands in which a dynamic extent lines up with a static one above 1.
  std::vector<const Node *> unevenPairs;
  /// Whether any node is or belongs to a delegate.
  bool hasDelegates = false;

  // Values of native formats, graph by graph.
  std::vector<const Value *> quantized;
  /// Those with a dim_order.
  std::vector<const Value *> reordered;
  std::vector<Allocation> allocations;

  // Names that an ONNX model repeats: the first definition, then the second. In a body, the first
  // value may be of an enclosing graph.
  std::vector<std::pair<const Value *, const Value *>> repeatedValues;
  std::vector<std::pair<const Node *, const Node *>> repeatedNodes;
};

/// Whether \p value gives its name a meaning, rather than refer to one.
bool definesName(const Value &value);

/// Values that nothing reads only because of another mistake: their reader has the wrong name, or
/// sees a second definition.
struct Orphans {
  explicit Orphans(LintContext &lint);

  llvm::DenseSet<const Value *> values;
  /// For an undefined value, the orphan that was probably meant.
  llvm::DenseMap<const Value *, const Value *> meant;
};

} // namespace mg::lint
