#include "Transforms/FoldConstants.h"

#include "Transforms/Evaluate.h"
#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

using namespace mg;

/// Loading a recipe loads its sources, so this bounds recursion and repeated work.
static constexpr unsigned deepestRecipe = 4;
/// What a fold may add to the model. It leaves room for shapes, but not for widening weights.
static constexpr uint64_t freeGrowthBytes = 512;

/// Empty unless \p type is static and its elements have a size.
static std::optional<uint64_t> bytesOf(Type type) {
  if (type.kind() != Type::Kind::Tensor || !type.isStatic() || bitWidth(type.element()) == 0 ||
      llvm::any_of(type.dims(), [](Dim dim) { return dim.valueOr(-1) < 0; }))
    return std::nullopt;
  return type.byteSize();
}

static const Tensor *foldable(const Value *value) {
  const Tensor *tensor = storedConstant(value);
  return tensor && tensor->hasData() && bytesOf(tensor->type()) ? tensor : nullptr;
}

static bool isSmall(Type type) { return bytesOf(type).value_or(UINT64_MAX) <= smallConstantBytes; }

static bool isSlicing(const Node &node) { return node.isOnnx("Slice") || node.isOnnx("Split"); }

static bool isView(const Node &node) {
  return isReshaping(node) || isSlicing(node) || node.isOnnx("Transpose") || node.isOnnx("Expand");
}

unsigned Folder::depthOf(const Tensor *tensor) const {
  auto recipe = recipes.find(tensor);
  return recipe == recipes.end() ? 0 : recipe->second.depth;
}

/// Computes a small tensor now, and remembers the recipe of a large one. Null if neither can be.
const Tensor *Folder::settle(Model &model, const Tensor *tensor, Recipe recipe) {
  if (!tensor || tensor->storage() == Tensor::Storage::View)
    return tensor;
  if (!isSmall(tensor->type())) {
    if (recipe.depth > deepestRecipe)
      return nullptr;
    recipes[tensor] = std::move(recipe);
    return tensor;
  }
  Expected<TensorData> data = tensor->load();
  if (data)
    return model.viewTensor(tensor->type(), model.saveArray(data->bytes()));
  llvm::consumeError(data.takeError());
  return nullptr;
}

/// Values that inference has already worked out.
bool Folder::foldKnown(Rewriter &r, Node &node) {
  Value *result = node.result();
  if (node.results().size() != 1 || !result || !result->type().isStatic())
    return false;
  const Tensor *tensor = node.isOnnx("Constant") ? result->constant() : nullptr;
  if (tensor && tensor->storage() == Tensor::Storage::Sparse)
    return false;
  if (!tensor && !result->constant() && bytesOf(result->type()))
    if (std::optional<Ints> elements = result->constantInts();
        elements && result->type().numElements().is(int64_t(elements->size())) &&
        // The numbers say nothing of the sign of a zero, and a cast may keep a weight small.
        !(isFloat(result->element()) && foldable(node.operand(0))))
      tensor = r.model().intTensor(result->type(), *elements);
  if (tensor)
    r.replace(node, r.constant(tensor));
  return tensor != nullptr;
}

static bool applySlice(const Node &node, StridedView &view) {
  auto operand = [&](size_t position, Ints fallback) {
    return node.operand(position) ? node.operand(position)->constantInts() : fallback;
  };
  std::optional<Ints> starts = operand(1, {});
  if (!starts)
    return false;
  auto count = int64_t(starts->size());
  auto axes = normalizedAxes(operand(3, identityPermutation(count)), node.operand(0)->rank());
  std::optional<Ints> steps = operand(4, Ints(count, 1));
  if (!axes || !steps || axes->size() != starts->size() || steps->size() != starts->size())
    return false;
  for (auto [start, axis, step] : llvm::zip(*starts, *axes, *steps)) {
    int64_t extent = view.extents[axis];
    int64_t kept = node.result()->dim(axis).valueOr(0);
    int64_t first = std::max<int64_t>(std::min(start < 0 ? start + extent : start, extent - 1), 0);
    int64_t last = (Dim(kept - 1) * step + first).valueOr(-1);
    if (kept != 0 && (last < 0 || last >= extent))
      return false;
    view.slice(axis, first, kept, step);
  }
  return true;
}

/// Turns the view of the operand of \p node into that of one result.
static bool applyView(const Node &node, const Value &result, int64_t &splitStart,
                      StridedView &view) {
  Ints shape = *toInts(result.dims());
  if (isReshaping(node))
    return view.reshape(shape);
  if (node.isOnnx("Slice"))
    return applySlice(node, view);
  if (node.isOnnx("Expand")) {
    view.broadcast(shape);
    return true;
  }
  if (node.isOnnx("Transpose")) {
    std::optional<Ints> permutation = permutationOf(node);
    if (permutation)
      view.transpose(*permutation);
    return permutation.has_value();
  }
  std::optional<int64_t> axis = axisOf(node, result.rank());
  if (axis)
    view.slice(*axis, std::exchange(splitStart, splitStart + shape[*axis]), shape[*axis], 1);
  return axis.has_value();
}

/// Whether \p weight is read only by slices that together are no larger than it.
bool Folder::isPartitioned(const Value &weight) {
  auto [entry, isNew] = partitioned.try_emplace(&weight, false);
  if (!isNew || weight.kind() != Value::Kind::Constant)
    return entry->second;
  uint64_t room = *bytesOf(weight.type());
  for (const Use &use : weight.uses()) {
    if (!isSlicing(use.user()))
      return false;
    for (const Value *part : use.user().results()) {
      uint64_t size = (part ? bytesOf(part->type()) : std::nullopt).value_or(UINT64_MAX);
      if (size > room)
        return false;
      room -= size;
    }
  }
  return entry->second = true;
}

void Folder::foldView(Rewriter &r, Node &node) {
  Value *operand = node.operand(0);
  const Tensor *source = foldable(operand);
  uint64_t sourceBytes = *bytesOf(source->type());
  uint64_t resultBytes = 0;
  for (const Value *result : node.results())
    resultBytes += *bytesOf(result->type());
  if (resultBytes > sourceBytes + freeGrowthBytes)
    return;
  if (sourceBytes > smallConstantBytes) {
    // Each part of a computed tensor computes all of it again.
    constexpr size_t mostParts = 16;
    bool isMapped = source->storage() == Tensor::Storage::View;
    bool fitsInPlace = isUsedOnce(operand) || isPartitioned(*operand);
    if (isMapped ? !fitsInPlace && resultBytes > freeGrowthBytes
                 : !fitsInPlace || node.results().size() > mostParts ||
                       llvm::hasNItemsOrMore(operand->uses(), mostParts + 1))
      return;
  }

  Recipe whole{StridedView(*source), depthOf(source) + 1};
  auto earlier = recipes.find(source);
  Recipe composed = earlier != recipes.end() && earlier->second.view ? earlier->second : whole;
  Values constants;
  int64_t splitStart = 0;
  for (const Value *result : node.results()) {
    Recipe recipe = composed;
    if (!applyView(node, *result, splitStart, *recipe.view)) {
      recipe = whole;
      if (!isReshaping(node) || !recipe.view->reshape(*toInts(result->dims())))
        return;
    }
    if (recipe.view->extents != toInts(result->dims()))
      return;
    const Tensor *tensor = settle(r.model(), recipe.view->toTensor(r.model()), recipe);
    if (!tensor)
      return;
    constants.push_back(r.constant(tensor));
  }
  if (!isSlicing(node) && isUsedOnce(operand))
    inheritNames(*constants.front(), *operand);
  r.replace(node, constants);
}

void Folder::foldComputation(Rewriter &r, Node &node) {
  Type type = node.result()->type();
  bool isCast = node.isOnnx("Cast");
  bool isDequantize = node.isOnnx("DequantizeLinear");
  bool mayGrow = widensWeights && (isDequantize || (isCast && isFloat(type.element())));
  if (isDequantize && !mayGrow)
    return;

  Tensors operands;
  uint64_t freedBytes = 0;
  unsigned depth = 0;
  for (const Value *operand : node.operands()) {
    const Tensor *tensor = operands.emplace_back(foldable(operand));
    if (!tensor)
      return;
    bool isFreed = isSmall(tensor->type()) || isUsedOnce(operand);
    if (!isFreed && !mayGrow && tensor->storage() != Tensor::Storage::View)
      return;
    freedBytes += isFreed ? *bytesOf(tensor->type()) : 0;
    depth = std::max(depth, depthOf(tensor));
  }
  if (*bytesOf(type) > freedBytes + freeGrowthBytes && !mayGrow)
    return;
  if (!isSmall(type) && !mayGrow) {
    // What is left for later must not fail then, and must be quick.
    bool isTotal = isFloat(type.element()) && !node.isOnnx("Gather");
    bool isCopy = node.isOnnx("Concat") ||
                  (isCast && (isFloat(type.element()) || !isFloat(operands.front()->element())));
    if (!isCopy && !(isTotal && uint64_t(type.numElements().valueOr(0)) <= Tensor::smallSize))
      return;
  }
  const Tensor *tensor = settle(r.model(), evaluate(node, operands), {std::nullopt, depth + 1});
  if (!tensor)
    return;
  Value *constant = r.constant(tensor);
  if ((isCast || isDequantize) && isUsedOnce(node.operand(0)))
    inheritNames(*constant, *node.operand(0));
  r.replace(node, constant);
}

/// Where axis \p axis of the operand of \p node is in its result, if it stays whole and apart.
static std::optional<int64_t> followAxis(const Node &node, int64_t axis) {
  if (node.isOnnx("Transpose")) {
    std::optional<Ints> permutation = permutationOf(node);
    return permutation ? std::optional(inverse(*permutation)[axis]) : std::nullopt;
  }
  ArrayRef<Dim> from = node.operand(0)->dims();
  ArrayRef<Dim> to = node.result()->dims();
  for (size_t place = 0; place < to.size(); ++place)
    if (to[place] == from[axis] &&
        (isSlicing(node) ? int64_t(place) == axis
                         : product(to.take_front(place)) == product(from.take_front(axis))))
      return place;
  return std::nullopt;
}

/// Rearranges a weight as it is stored, so that it stays small and runtimes still find its
/// DequantizeLinear directly before the node that uses it.
void Folder::hoistAboveWidening(Rewriter &r, Node &node, Node &widening) {
  Values widened(widening.operands());
  std::optional<int64_t> axis;
  bool isBlocked = widening.attr("block_size").integer() != 0;
  if (widening.isOnnx("DequantizeLinear") && (isBlocked || !isPerTensor(widening))) {
    axis = axisOf(widening, node.operand(0)->rank());
    axis = axis ? followAxis(node, *axis) : axis;
    if (!axis || (isBlocked && !node.isOnnx("Transpose")))
      return;
  }
  // Runtimes can only transpose the narrowest types, so anything else must be sure to fold.
  ElementType element = widened.front()->element();
  if (bitWidth(element) < (isFloat(element) ? 16 : 8) && !node.isOnnx("Transpose") &&
      !(node.operand(0)->hasOneUse() && isUsedOnce(widened.front())))
    return;

  for (Value *&stored : MutableArrayRef(widened).take_front(isBlocked ? widened.size() : 1)) {
    if (!stored)
      continue;
    Values operands(node.operands());
    operands.front() = stored;
    stored = r.clone(node, operands).front();
  }
  AttrVector attrs(widening.attrs().begin(), widening.attrs().end());
  if (axis) {
    llvm::erase_if(attrs, [](const NamedAttr &attr) { return attr.name == "axis"; });
    attrs.push_back({"axis", *axis});
  }
  r.replace(node, r.op(widening.op().name, widened, attrs));
  r.visitNewNodes();
}

/// Replaces \p node by a copy of the nodes of \p branch.
static void inlineBranch(Rewriter &r, Node &node, Graph &branch) {
  Graph &graph = r.graph();
  llvm::DenseMap<const Value *, Value *> copies;
  for (const Value *capture : branch.captures())
    copies[capture] = capture->outer();
  // Names are dropped, since another branch may have the same ones.
  for (const Value *value : branch.declarations())
    if (value->constant())
      copies[value] = r.constant(value->constant());
  auto copiesOf = [&](ArrayRef<Value *> values) {
    return Values(llvm::map_range(values, [&](Value *value) { return copies.lookup(value); }));
  };
  for (const Node &inner : branch.nodes()) {
    for (const Value *result : inner.results())
      if (result)
        (copies[result] = graph.createValue())->copyFactsFrom(*result);
    Node &copy = graph.createNode(inner.op(), copiesOf(inner.operands()), copiesOf(inner.results()),
                                  inner.attrs(), &node);
    copy.setCaptures(copiesOf(inner.captures()));
    copy.meta = inner.meta;
    copy.effects = inner.effects;
    inner.forEachGraph(
        [&](Graph &body) { body.owner = body.owner == &inner ? &copy : body.owner; });
  }
  r.replace(node, copiesOf(branch.outputs()));
  r.visitNewNodes();
}

static void foldIf(Rewriter &r, Node &node) {
  std::optional<int64_t> condition = node.operand(0)->constantInt();
  Graph *branch = node.attr(condition != 0 ? "then_branch" : "else_branch").graph();
  if (condition && branch && branch->owner == &node && branch->inputs().empty() &&
      branch->outputs().size() == node.results().size())
    inlineBranch(r, node, *branch);
}

void Folder::fold(Rewriter &r, Node &node) {
  if (node.isOnnx("If"))
    return foldIf(r, node);
  if (foldKnown(r, node) || node.operands().empty() || !isWeight(node.operand(0)) ||
      llvm::any_of(node.results(),
                   [](Value *result) { return !result || !bytesOf(result->type()); }))
    return;
  if (node.isOnnx("Identity"))
    return r.replace(node, node.operand(0));
  if (foldable(node.operand(0)) && isView(node))
    return foldView(r, node);
  if (node.results().size() != 1)
    return;
  Node *widening = node.operand(0)->definingNode();
  if (!widening)
    foldComputation(r, node);
  else if (!isView(*widening) && isView(node) && !node.isOnnx("Expand") &&
           node.operand(0)->type().isStatic())
    hoistAboveWidening(r, node, *widening);
}

Problems mg::foldConstants(Model &model) {
  Folder folder;
  return rewriteNodes(model, [&](Rewriter &r, Node &node) { folder.fold(r, node); });
}
