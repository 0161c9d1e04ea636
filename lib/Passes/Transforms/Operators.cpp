#include "Transforms/Operators.h"

#include "modelgraph/IR/Queries.h"

#include "llvm/ADT/Sequence.h"

using namespace mg;

bool mg::usesOperator(const Model &model, StringRef opName) {
  return llvm::any_of(model.operators(),
                      [&](const Operator *op) { return op->isOnnx && op->name == opName; });
}

bool mg::isReshaping(const Node &node) {
  static const OpTable<bool> table = {{reshapingOps, true}};
  return table.lookup(node);
}

Node *mg::definedBy(const Value *value, StringRef opName) {
  Node *node = value ? value->definingNode() : nullptr;
  return node && node->isOnnx(opName) ? node : nullptr;
}

SmallVector<size_t, 2> mg::movedOperands(const Node &node) {
  enum class Moves : uint8_t { None, First, All, FirstAndThird, Choices };
  static const OpTable<Moves> table = {
      {reshapingOps, Moves::First},
      {"Compress DepthToSpace Expand Gather GatherElements GatherND Identity ReverseSequence "
       "Resize Slice SpaceToDepth Split Tile Transpose",
       Moves::First},
      {"Concat", Moves::All},
      {"Pad ScatterElements ScatterND", Moves::FirstAndThird},
      {"Where", Moves::Choices}};
  Moves moves = table.lookup(node);
  StringRef reduction = moves == Moves::FirstAndThird ? node.attr("reduction").text() : "";
  if (!reduction.empty() && reduction != "none")
    return {};
  if (node.isOnnx("Resize") &&
      (node.attr("mode").text() != "nearest" ||
       node.attr("coordinate_transformation_mode").text() == "tf_crop_and_resize"))
    return {};
  switch (moves) {
  case Moves::None:
    break;
  case Moves::First:
    return {0};
  case Moves::All:
    return llvm::to_vector<2>(llvm::seq(node.operands().size()));
  case Moves::FirstAndThird:
    return {0, 2};
  case Moves::Choices:
    return {1, 2};
  }
  return {};
}

SmallVector<size_t, 2> mg::pickedOperands(const Node &node) {
  SmallVector<size_t, 2> positions =
      node.isOnnx("Clip") ? SmallVector<size_t, 2>{0, 1, 2} : movedOperands(node);
  // A bound that is left out is none, but a fill value that is left out is 0.
  if (node.isOnnx("Clip"))
    llvm::erase_if(positions, [&](size_t position) { return !node.operand(position); });
  return positions;
}

const Tensor *mg::storedConstant(const Value *value) {
  value = resolveCapture(value);
  return value && value->kind() == Value::Kind::Constant ? value->constant() : nullptr;
}

bool mg::isWeight(const Value *value) {
  static const OpTable<bool> keepsWeight = {{"Cast DequantizeLinear Transpose Unsqueeze", true}};
  constexpr int longestChain = 6;
  for (int step = 0; step < longestChain && value && !storedConstant(value); ++step) {
    if (value->kind() == Value::Kind::Capture)
      return false;
    const Node *node = value->definingNode();
    value = node && keepsWeight.lookup(*node) ? node->operand(0) : nullptr;
  }
  return storedConstant(value) != nullptr;
}

bool mg::isUsedOnce(const Value *value) {
  for (; value->hasOneUse(); value = value->outer()) {
    if (!value->outer())
      return true;
    // The branches of a node share its captures.
    size_t position = value->outer()->uses().begin()->index();
    const Node &owner = *value->graph().owner;
    if (!value->outer()->hasOneUse() || position < owner.operands().size())
      return false;
    position -= owner.operands().size();
    size_t readers = 0;
    owner.forEachGraph([&](const Graph &body) {
      readers += position < body.captures().size() && body.captures()[position]->hasUses();
    });
    if (readers > 1)
      return false;
  }
  return false;
}

std::optional<Ints> mg::normalizedAxes(std::optional<Ints> axes, int64_t rank) {
  if (!axes || rank < 0)
    return std::nullopt;
  SmallVector<bool> isTaken(rank);
  for (int64_t &axis : *axes) {
    axis += axis < 0 ? rank : 0;
    if (axis < 0 || axis >= rank || std::exchange(isTaken[axis], true))
      return std::nullopt;
  }
  return axes;
}

std::optional<Ints> mg::axesOf(const Node &node, int64_t rank) {
  const Value *operand = node.operand(1);
  return normalizedAxes(operand ? operand->constantInts() : Ints(node.attr("axes").ints()), rank);
}

std::optional<int64_t> mg::axisOf(const Node &node, int64_t rank) {
  std::optional<Ints> axes = normalizedAxes(Ints{node.attr("axis").integer()}, rank);
  return axes ? std::optional(axes->front()) : std::nullopt;
}

Ints mg::identityPermutation(int64_t rank) { return llvm::to_vector<6>(llvm::seq(rank)); }

std::optional<Ints> mg::permutationOf(const Node &node) {
  int64_t rank = node.operand(0)->rank();
  Attribute stored = node.attr("perm");
  if (!stored && rank >= 0)
    return Ints(llvm::reverse(identityPermutation(rank)));
  auto size = int64_t(stored.ints().size());
  if (!stored || (rank >= 0 && rank != size))
    return std::nullopt;
  return normalizedAxes(Ints(stored.ints()), size);
}

bool mg::isIdentity(ArrayRef<int64_t> permutation) { return llvm::is_sorted(permutation); }

Ints mg::inverse(ArrayRef<int64_t> permutation) {
  Ints undo(permutation.size());
  for (auto [position, axis] : llvm::enumerate(permutation))
    undo[axis] = int64_t(position);
  return undo;
}

bool mg::keepsOrder(ArrayRef<Dim> dims, ArrayRef<int64_t> permutation) {
  Ints moved(permutation);
  llvm::erase_if(moved, [&](size_t axis) { return axis < dims.size() && dims[axis].is(1); });
  return llvm::is_sorted(moved);
}

std::optional<Ints> mg::reshapeTarget(ArrayRef<Dim> from, ArrayRef<Dim> to) {
  // -1 cannot be worked out beside a copied extent that is 0, so a lone dynamic one is not copied.
  bool copies = llvm::count_if(to, [](Dim dim) { return dim.valueOr(-1) < 0; }) > 1;
  Ints target;
  for (auto [axis, dim] : llvm::enumerate(to)) {
    if (dim.is(0))
      return std::nullopt;
    bool isCopy = copies && !dim.isStatic() && axis < from.size() && provablyEqual(dim, from[axis]);
    target.push_back(isCopy ? 0 : dim.valueOr(-1));
  }
  return llvm::count(target, -1) <= 1 ? std::optional(target) : std::nullopt;
}

Value *mg::reshapeAs(Rewriter &r, Value *value, Type type) {
  if (!type.hasRank())
    return nullptr;
  if (value->type().hasRank() && std::ranges::equal(value->dims(), type.dims(), provablyEqual))
    return value;
  std::optional<Ints> target = reshapeTarget(value->dims(), type.dims());
  if (!target)
    return nullptr;
  Value *reshaped = r.op("Reshape", {value, r.ints(*target)});
  reshaped->setType(type.withElement(value->element()));
  return reshaped;
}

bool mg::isPerTensor(const Node &quantizer) {
  const Value *scale = quantizer.operand(1);
  return scale->type().numElements().is(1) && scale->rank() <= 1;
}

std::optional<Affine> mg::affineOf(const Node &node) {
  const Value *stored = node.isOnnx("QuantizeLinear") ? node.result() : node.operand(0);
  const Value *real = node.isOnnx("QuantizeLinear") ? node.operand(0) : node.result();
  const Value *zeroPoint = node.operand(2);
  if (!isPerTensor(node) || !isInteger(stored->element()) || real->element() != ElementType::F32 ||
      node.operand(1)->element() != ElementType::F32 || node.attr("precision").integer() != 0)
    return std::nullopt;
  double scale = node.operand(1)->constantReal().value_or(0);
  std::optional<int64_t> point = zeroPoint ? zeroPoint->constantInt() : 0;
  if (!point || !(scale > 1e-30 && scale < 1e30))
    return std::nullopt;
  return Affine{stored->element(), float(scale), *point};
}
