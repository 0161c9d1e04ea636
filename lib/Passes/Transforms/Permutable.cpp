#include "Transforms/Permutable.h"

#include "Transforms/Operators.h"

#include "llvm/ADT/Sequence.h"

using namespace mg;

enum class Permutable::Behavior : uint8_t {
  None,
  Unary,     ///< Element-wise on the first operand.
  Broadcast, ///< Element-wise on all of them.
  Quantizer,
  Axis,    ///< It has the attribute "axis".
  Softmax, ///< The same, but it is fast only on the last axis.
  Concat,
  Gather,
  Cumulative,
  Reduce,
  Squeeze,
  Unsqueeze,
  Reshape,
  Pad,
  Slice,
  Tile,
  Resize,
};

using Behavior = Permutable::Behavior;

static Behavior behaviorOf(const Node &node) {
  static const OpTable<Behavior> table = {
      {"Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cast Ceil Celu Clip Cos Cosh Elu Erf Exp "
       "Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Not "
       "Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan "
       "Tanh ThresholdedRelu",
       Behavior::Unary},
      {"Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less "
       "LessOrEqual Max Mean Min Mod Mul Or PRelu Pow Sub Sum Where Xor",
       Behavior::Broadcast},
      {"DequantizeLinear QuantizeLinear", Behavior::Quantizer},
      {"ArgMax ArgMin LpNormalization Split TopK", Behavior::Axis},
      {"Hardmax LogSoftmax Softmax", Behavior::Softmax},
      {"Concat", Behavior::Concat},
      {"Gather", Behavior::Gather},
      {"CumProd CumSum", Behavior::Cumulative},
      {reducingOps, Behavior::Reduce},
      {"Squeeze", Behavior::Squeeze},
      {"Unsqueeze", Behavior::Unsqueeze},
      {"Flatten Reshape", Behavior::Reshape},
      {"Pad", Behavior::Pad},
      {"Slice", Behavior::Slice},
      {"Tile", Behavior::Tile},
      {"Resize", Behavior::Resize}};
  return table.lookup(node);
}

bool Permutable::classifyOperands() {
  bool takesAll = behavior == Behavior::Broadcast || behavior == Behavior::Concat;
  int64_t rank = (takesAll ? node->result() : node->operand(0))->rank();
  for (auto [position, operand] : llvm::enumerate(node->operands().take_front(takesAll ? -1 : 1))) {
    if (!operand || operand->rank() < 0 || operand->rank() > rank)
      return false;
    if (behavior == Behavior::Broadcast && operand->type().numElements().is(1) &&
        (operand->rank() < rank || isWeight(operand)))
      continue;
    (operand->rank() == rank && !isWeight(operand) ? dataOperands : sideOperands)
        .push_back(position);
  }
  return !dataOperands.empty();
}

bool Permutable::findAxes() {
  int64_t rank = node->operand(dataOperands.front())->rank();
  auto operandOr = [&](size_t position, int64_t count) {
    const Value *operand = node->operand(position);
    return normalizedAxes(operand ? operand->constantInts() : identityPermutation(count), rank);
  };
  std::optional<Ints> found = Ints();
  switch (behavior) {
  case Behavior::Quantizer:
    if (node->attr("block_size").integer() != 0)
      return false;
    if (isPerTensor(*node))
      break;
    [[fallthrough]];
  case Behavior::Axis:
  case Behavior::Softmax:
  case Behavior::Concat:
  case Behavior::Gather:
    found = normalizedAxes(Ints{node->attr("axis").integer()}, rank);
    break;
  case Behavior::Cumulative:
  case Behavior::Reduce:
  case Behavior::Squeeze:
  case Behavior::Unsqueeze:
    found = axesOf(*node, behavior == Behavior::Unsqueeze ? node->result()->rank() : rank);
    if (found && found->empty())
      return false;
    break;
  case Behavior::Pad:
    found = operandOr(3, rank);
    break;
  case Behavior::Slice: {
    int64_t count = node->operand(1)->dim(0).valueOr(-1);
    found = count >= 0 && count <= rank ? operandOr(3, count) : std::nullopt;
    break;
  }
  case Behavior::Resize:
    return !node->attr("axes") && !node->operand(1);
  default:
    break;
  }
  axes = found.value_or(Ints());
  return found && (behavior != Behavior::Gather || node->operand(1)->rank() == 0 ||
                   node->operand(1)->rank() == 1);
}

/// Splits two shapes of equal size into the shortest runs of axes that have equal sizes.
static void matchRuns(ArrayRef<Dim> from, ArrayRef<Dim> to, Ints &fromGroups, Ints &toGroups) {
  auto runEnds = [&](size_t i, size_t j) -> std::pair<size_t, size_t> {
    for (size_t fromEnd = i + 1; fromEnd <= from.size(); ++fromEnd)
      for (size_t toEnd = j + 1; toEnd <= to.size(); ++toEnd)
        if (!from[fromEnd - 1].is(1) && !to[toEnd - 1].is(1) &&
            provablyEqual(product(from.slice(i, fromEnd - i)), product(to.slice(j, toEnd - j))))
          return {fromEnd, toEnd};
    return {from.size(), to.size()};
  };
  for (size_t i = 0, j = 0; i < from.size() || j < to.size();) {
    auto group = int64_t(i);
    auto [fromEnd, toEnd] = runEnds(i, j);
    for (; i < fromEnd; ++i)
      fromGroups.push_back(from[i].is(1) ? -1 : group);
    for (; j < toEnd; ++j)
      toGroups.push_back(to[j].is(1) ? -1 : group);
  }
}

Permutable::Groups Permutable::findGroups() const {
  ArrayRef<Dim> from = node->operand(0)->dims();
  ArrayRef<Dim> to = node->result()->dims();
  Groups groups;
  if (behavior == Behavior::Reshape) {
    matchRuns(from, to, groups.operand, groups.result);
    return groups;
  }
  // One side has the named axes, and the other lacks them.
  for (int64_t axis : llvm::seq<int64_t>(std::max(from.size(), to.size()))) {
    bool isNamed = llvm::is_contained(axes, axis);
    groups.operand.push_back(isNamed ? -1 : axis);
    if (!isNamed)
      groups.result.push_back(axis);
  }
  if (to.size() > from.size())
    std::swap(groups.operand, groups.result);
  return groups;
}

/// The order of the axes of one side that keeps the groups as \p permutation orders them on the
/// other. Empty if that tears a group apart.
static std::optional<Ints> carryOver(ArrayRef<int64_t> permutation, ArrayRef<int64_t> fromGroups,
                                     Ints toGroups) {
  Ints order;
  int64_t previous = -1;
  for (int64_t axis : permutation) {
    int64_t group = fromGroups[axis];
    if (group < 0)
      continue;
    if (previous >= 0 && fromGroups[previous] == group ? previous > axis
                                                       : llvm::is_contained(order, group))
      return std::nullopt;
    if (order.empty() || order.back() != group)
      order.push_back(group);
    previous = axis;
  }
  // A new axis goes with the one before it, unless that is the batch, which stays in front.
  size_t rank = toGroups.size();
  for (size_t axis = 2; axis < rank; ++axis)
    if (toGroups[axis] < 0 && toGroups[axis - 1] >= 0)
      toGroups[axis] = toGroups[axis - 1];
  for (size_t axis = rank; axis-- > 2;)
    if (toGroups[axis - 1] < 0 && axis + 1 < rank)
      toGroups[axis - 1] = toGroups[axis];

  // The rest keep their distance from the end, as the rows and columns of an image do.
  Ints carried;
  for (int64_t group : order)
    for (auto [axis, own] : llvm::enumerate(toGroups))
      if (own == group)
        carried.push_back(int64_t(axis));
  for (auto [axis, own] : llvm::enumerate(toGroups))
    if (!llvm::is_contained(order, own))
      carried.insert(axis == 0 ? carried.begin() : carried.end(), int64_t(axis));
  return carried;
}

std::optional<Ints> Permutable::newReshapeTarget() const {
  return reshapeTarget(permute(node->operand(0)->dims(), operandPermutation),
                       permute(node->result()->dims(), resultPermutation));
}

bool Permutable::isExpressible() {
  const Value *x = node->operand(0);
  if (behavior == Behavior::Reshape)
    return newReshapeTarget().has_value();
  if (behavior == Behavior::Softmax)
    hiddenTransposes =
        int(axes.front() == x->rank() - 1) - int(axes.front() == operandPermutation.back());
  if (behavior != Behavior::Resize)
    return true;
  // Runtimes are at their best, and some only work, with the resized axes last.
  return llvm::all_of(ArrayRef(operandPermutation).take_front(2),
                      [&](int64_t axis) {
                        return provablyEqual(x->dim(axis), node->result()->dim(axis));
                      }) &&
         node->attr("keep_aspect_ratio_policy").text() != "not_larger" &&
         node->attr("keep_aspect_ratio_policy").text() != "not_smaller";
}

std::optional<Permutable> Permutable::plan(Node &node, const Value &port, bool isResult,
                                           ArrayRef<int64_t> permutation) {
  constexpr int64_t highestRank = 8;
  Permutable plan;
  plan.node = &node;
  plan.behavior = behaviorOf(node);
  auto fits = [&](const Value *result) {
    return result && result->rank() >= 0 && result->rank() <= highestRank &&
           result->rank() == node.result()->rank();
  };
  if (plan.behavior == Behavior::None || isOutputPort(node) ||
      !llvm::all_of(node.results(), fits) || !plan.classifyOperands() || !plan.findAxes())
    return std::nullopt;
  if (!isResult &&
      llvm::none_of(plan.dataOperands, [&](size_t at) { return node.operand(at) == &port; }))
    return std::nullopt;

  int64_t operandRank = node.operand(plan.dataOperands.front())->rank();
  std::optional<Ints> other = Ints(permutation);
  if (plan.behavior == Behavior::Reshape || operandRank != node.result()->rank()) {
    if (operandRank > highestRank)
      return std::nullopt;
    Groups groups = plan.findGroups();
    other = isResult ? carryOver(permutation, groups.result, groups.operand)
                     : carryOver(permutation, groups.operand, groups.result);
  }
  if (!other || int64_t(other->size()) != (isResult ? operandRank : node.result()->rank()))
    return std::nullopt;
  plan.operandPermutation = isResult ? *other : Ints(permutation);
  plan.resultPermutation = isResult ? Ints(permutation) : *other;
  return plan.isExpressible() ? std::optional(plan) : std::nullopt;
}

void Permutable::apply(Rewriter &r) const {
  Ints moved = permute<int64_t>(
      inverse(behavior == Behavior::Unsqueeze ? resultPermutation : operandPermutation), axes);
  auto reorder = [&](size_t position, ArrayRef<int64_t> order) {
    if (Value *vector = node->operand(position); vector && !vector->dim(0).is(0))
      r.setOperand(*node, position, r.pick(vector, order));
  };
  switch (behavior) {
  case Behavior::None:
  case Behavior::Unary:
  case Behavior::Broadcast:
    break;
  case Behavior::Quantizer:
  case Behavior::Axis:
  case Behavior::Softmax:
  case Behavior::Concat:
  case Behavior::Gather:
    if (!moved.empty())
      node->setAttr("axis", moved.front());
    break;
  case Behavior::Cumulative:
    r.setOperand(*node, 1, r.integer(moved.front()));
    break;
  case Behavior::Reduce:
  case Behavior::Squeeze:
  case Behavior::Unsqueeze:
    llvm::sort(moved);
    if (node->operand(1))
      r.setOperand(*node, 1, r.ints(moved));
    else
      node->setAttr("axes", moved);
    break;
  case Behavior::Reshape:
    r.setOperand(*node, 1, r.ints(*newReshapeTarget()));
    node->setAttr("allowzero", {});
    node->setAttr("axis", {});
    node->setOp(r.graph().getOperator(onnxDialect, "Reshape"));
    break;
  case Behavior::Pad:
    if (!node->operand(3)) {
      Ints order = operandPermutation;
      for (int64_t axis : operandPermutation)
        order.push_back(axis + int64_t(operandPermutation.size()));
      reorder(1, order);
      break;
    }
    [[fallthrough]];
  case Behavior::Slice:
    r.setOperand(*node, 3, r.cast(r.ints(moved), node->operand(1)->element()));
    break;
  case Behavior::Tile:
    reorder(1, operandPermutation);
    break;
  case Behavior::Resize:
    reorder(2, operandPermutation);
    reorder(3, operandPermutation);
    break;
  }
}
