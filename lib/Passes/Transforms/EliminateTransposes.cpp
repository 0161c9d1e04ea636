// Each Transpose proposes its permutation to the region of permutable nodes before it, and to the
// one after it. A minimum cut then picks the nodes that adopt it, such that the fewest transposes
// are left, and of those the smallest. That also puts a transpose on the integer side of
// QuantizeLinear and DequantizeLinear, outside the groups that runtimes fuse. Nothing changes
// unless the cost falls, so nothing oscillates.

#include "Transforms/BinaryChoice.h"
#include "Transforms/Operators.h"
#include "Transforms/Permutable.h"
#include "Transforms/Transforms.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mg;

static constexpr int64_t costPerTranspose = int64_t(1) << 36;

static Type transposedType(Model &model, Type type, ArrayRef<int64_t> permutation) {
  return model.tensorType(type.element(), permute(type.dims(), permutation));
}

static bool isMereReshape(ArrayRef<Dim> dims, ArrayRef<int64_t> permutation) {
  return keepsOrder(dims, permutation) && reshapeTarget(dims, permute(dims, permutation));
}

static double likelyExtent(Dim dim) { return dim.isStatic() ? double(dim.valueOr(0)) : 16; }

static int64_t transposeCost(ElementType element, ArrayRef<Dim> dims,
                             ArrayRef<int64_t> permutation) {
  if (isIdentity(permutation))
    return 0;
  int64_t width = std::max(bitWidth(element) / 8, 1U);
  if (isMereReshape(dims, permutation))
    return width;
  double count = 1;
  for (Dim dim : dims)
    count *= likelyExtent(dim);
  return costPerTranspose + width * int64_t(std::clamp(count, 1.0, 0x1p26));
}

/// The permutation of the Transpose that defines \p value, if one does and the ranks are known.
static std::optional<Ints> incomingPermutation(const Value *value) {
  const Node *node = definedBy(value, "Transpose");
  bool isRanked =
      node && node->operand(0)->rank() >= 0 && node->operand(0)->rank() == value->rank();
  return isRanked ? permutationOf(*node) : std::nullopt;
}

/// Merges the Transpose that defines \p value with one before it, and drops it if it does nothing.
static void cancel(Rewriter &r, Value *value) {
  std::optional<Ints> permutation = incomingPermutation(value);
  if (!permutation)
    return;
  Node &node = *value->definingNode();
  Value *middle = node.operand(0);
  if (std::optional<Ints> first = incomingPermutation(middle)) {
    Value *source = middle->definingNode()->operand(0);
    if (middle->hasOneUse())
      inheritNames(*source, *middle);
    permutation = permute<int64_t>(*first, *permutation);
    node.setAttr("perm", *permutation);
    r.setOperand(node, 0, source);
  }
  if (isIdentity(*permutation))
    r.replace(node, node.operand(0));
}

namespace {

/// What the regions of one round have tried. Limiting it keeps the round linear.
struct Attempts {
  static constexpr size_t mostPerValue = 4;
  static constexpr size_t mostPerNode = 16;

  /// The hashes of the permutations that each value was offered.
  llvm::DenseMap<const Value *, SmallVector<size_t, 2>> values;
  llvm::DenseMap<const Node *, size_t> nodes;
};

/// Connected nodes that could all adopt one permutation, and the values between and around them.
class Region {
public:
  Region(Rewriter &r, Attempts &attempts) : r(r), attempts(attempts) {}

  /// Whether anything changed.
  bool optimize(Value *seed, ArrayRef<int64_t> permutation);

private:
  struct Member {
    Ints permutation;
    std::optional<unsigned> producer;
    SmallVector<unsigned, 2> consumers;
  };

  bool admits(const Value *value, ArrayRef<int64_t> permutation) const;
  Member *add(Value *value, ArrayRef<int64_t> permutation);
  void tryToJoin(Node &node, const Value &port, bool isResult, ArrayRef<int64_t> permutation);
  void priceValue(BinaryChoice &choice, const Value &value, const Member &member) const;
  void priceNode(BinaryChoice &choice, unsigned index) const;
  void flip(const Permutable &plan);

  Rewriter &r;
  Attempts &attempts;
  std::vector<Permutable> plans;
  llvm::DenseSet<const Node *> visited;
  llvm::MapVector<Value *, Member> members;
  /// The results of the Transpose nodes that may cancel.
  Values transposes;
};

} // namespace

static size_t hashOf(ArrayRef<int64_t> permutation) { return llvm::hash_value(permutation); }

bool Region::admits(const Value *value, ArrayRef<int64_t> permutation) const {
  if (isIdentity(permutation))
    return true;
  if (auto member = members.find(const_cast<Value *>(value)); member != members.end())
    return ArrayRef(member->second.permutation) == permutation;
  auto earlier = attempts.values.find(value);
  return earlier == attempts.values.end() ||
         (earlier->second.size() < Attempts::mostPerValue &&
          !llvm::is_contained(earlier->second, hashOf(permutation)));
}

Region::Member *Region::add(Value *value, ArrayRef<int64_t> permutation) {
  if (isIdentity(permutation))
    return nullptr;
  auto [entry, isNew] = members.insert({value, Member{Ints(permutation)}});
  if (isNew)
    attempts.values[value].push_back(hashOf(permutation));
  return &entry->second;
}

void Region::tryToJoin(Node &node, const Value &port, bool isResult,
                       ArrayRef<int64_t> permutation) {
  if (!visited.insert(&node).second || ++attempts.nodes[&node] > Attempts::mostPerNode)
    return;
  std::optional<Permutable> plan = Permutable::plan(node, port, isResult, permutation);
  if (!plan ||
      !llvm::all_of(
          plan->dataOperands,
          [&](size_t at) { return admits(node.operand(at), plan->operandPermutation); }) ||
      !llvm::all_of(node.results(), [&](Value *v) { return admits(v, plan->resultPermutation); }))
    return;
  unsigned index = plans.size();
  for (size_t position : plan->dataOperands)
    if (Member *member = add(node.operand(position), plan->operandPermutation))
      member->consumers.push_back(index);
  for (Value *result : node.results())
    if (Member *member = add(result, plan->resultPermutation))
      member->producer = index;
  plans.push_back(std::move(*plan));
}

/// A value has a plain and a permuted form. Its producer gives one of them, and a Transpose gives
/// the other if anything needs that.
void Region::priceValue(BinaryChoice &choice, const Value &value, const Member &member) const {
  ArrayRef<int64_t> permutation = member.permutation;
  auto costFromPlain = [&](ArrayRef<int64_t> order) {
    return transposeCost(value.element(), value.dims(), order);
  };
  size_t plainUses = 0;
  bool needsPermuted = false;
  for (const Use &use : value.uses()) {
    Node &user = use.user();
    std::optional<Ints> order = user.isOnnx("Transpose") ? permutationOf(user) : std::nullopt;
    if (order && ArrayRef(*order) == permutation) {
      needsPermuted = true;
    } else if (order && member.producer) {
      choice.addCost(costFromPlain(*order), false, *member.producer);
      choice.addCost(transposeCost(value.element(), permute(value.dims(), permutation),
                                   permute<int64_t>(inverse(permutation), *order)),
                     true, *member.producer);
    } else {
      plainUses += !user.isOnnx("Shape");
    }
  }
  bool needsPlain = plainUses > member.consumers.size();

  int64_t cost = costFromPlain(permutation);
  if (member.producer) {
    for (auto [form, isNeeded] : {std::pair(false, needsPlain), {true, needsPermuted}})
      if (isNeeded)
        choice.addCost(cost, !form, *member.producer);
      else
        choice.addCost(cost, form, member.consumers, member.producer);
    return;
  }
  if (std::optional<Ints> incoming = incomingPermutation(&value)) {
    Value *source = value.definingNode()->operand(0);
    // A Transpose with both ends in the region would be counted twice.
    if (members.contains(source))
      return choice.addCost(16 * costPerTranspose, true, member.consumers);
    if (!needsPlain)
      choice.addCost(transposeCost(value.element(), source->dims(), *incoming), false,
                     member.consumers);
    cost = transposeCost(value.element(), source->dims(), permute<int64_t>(*incoming, permutation));
  }
  choice.addCost(needsPermuted ? 0 : cost, true, member.consumers);
}

/// Whether transposing \p value can be folded without copying a weight.
static bool isFreeToTranspose(const Value *value) {
  if (!isWeight(value))
    return false;
  bool isExclusive = isUsedOnce(value);
  for (; !storedConstant(value); isExclusive &= isUsedOnce(value))
    value = value->definingNode()->operand(0);
  return isExclusive || storedConstant(value)->byteSize() <= smallConstantBytes;
}

/// Runtimes broadcast one run of trailing axes at a time, which is slow along a few channels. The
/// unit is that of a transpose's size.
static int64_t broadcastCost(ArrayRef<Dim> operand, ArrayRef<Dim> result) {
  constexpr int64_t costPerRun = 16;
  std::optional<bool> isRepeated;
  double runs = 1;
  bool isInRun = true;
  for (auto [own, full] : llvm::zip(llvm::reverse(operand), llvm::reverse(result))) {
    if (full.is(1))
      continue;
    isInRun &= isRepeated.value_or(own.is(1)) == own.is(1);
    isRepeated = own.is(1);
    runs *= isInRun ? 1 : likelyExtent(full);
  }
  return costPerRun * int64_t(std::clamp(runs, 1.0, 0x1p22) - 1);
}

void Region::priceNode(BinaryChoice &choice, unsigned index) const {
  const Permutable &plan = plans[index];
  for (size_t position : plan.sideOperands) {
    const Value *operand = plan.node->operand(position);
    Shape dims(plan.operandPermutation.size() - operand->rank(), 1);
    llvm::append_range(dims, operand->dims());
    if (!isFreeToTranspose(operand))
      choice.addCost(transposeCost(operand->element(), dims, plan.operandPermutation), true, index);
    if (plan.node->isOnnx("Concat"))
      continue;
    ArrayRef<Dim> result = plan.node->result()->dims();
    choice.addCost(broadcastCost(dims, result), false, index);
    choice.addCost(broadcastCost(permute<Dim>(dims, plan.operandPermutation),
                                 permute(result, plan.operandPermutation)),
                   true, index);
  }
  choice.addCost(std::abs(plan.hiddenTransposes) * (costPerTranspose + costPerTranspose / 2),
                 plan.hiddenTransposes > 0, index);
}

void Region::flip(const Permutable &plan) {
  Node &node = *plan.node;
  r.insertBefore(node);
  plan.apply(r);
  auto transpose = [&](Value *value, ArrayRef<int64_t> permutation) {
    return transposes.emplace_back(r.transpose(value, permutation));
  };
  if (!isIdentity(plan.operandPermutation)) {
    for (size_t position : plan.dataOperands)
      node.setOperand(position, transpose(node.operand(position), plan.operandPermutation));
    for (size_t position : plan.sideOperands) {
      Value *operand = node.operand(position);
      Ints leading = identityPermutation(int64_t(plan.operandPermutation.size()) - operand->rank());
      node.setOperand(position,
                      r.transpose(r.unsqueeze(operand, leading), plan.operandPermutation));
    }
  }
}

/// Keeps one of the Transpose nodes that read \p value in the same way.
static void mergeSiblings(Rewriter &r, Value *value, uint32_t firstNewId) {
  // New uses come first, and a value may have very many old ones.
  constexpr int mostOthers = 32;
  SmallVector<Node *> siblings;
  int others = 0;
  for (const Use &use : value->uses()) {
    if (use.user().isOnnx("Transpose"))
      siblings.push_back(&use.user());
    if (use.user().id() < firstNewId && ++others == mostOthers)
      break;
  }
  llvm::SmallDenseMap<ArrayRef<int64_t>, Node *> firsts;
  for (Node *node : siblings)
    if (Attribute permutation = node->attr("perm"); !permutation.ints().empty())
      if (auto [first, isNew] = firsts.try_emplace(permutation.ints(), node); !isNew)
        r.replace(*node, first->second->result());
}

bool Region::optimize(Value *seed, ArrayRef<int64_t> permutation) {
  if (isWeight(seed) || !admits(seed, permutation) || !add(seed, permutation))
    return false;
  for (size_t next = 0; next < members.size(); ++next) {
    Value *value = members.begin()[next].first;
    Ints order = members.begin()[next].second.permutation;
    if (Node *producer = value->definingNode())
      tryToJoin(*producer, *value, /*isResult=*/true, order);
    for (const Use &use : value->uses())
      tryToJoin(use.user(), *value, /*isResult=*/false, order);
  }
  if (plans.empty())
    return false;

  BinaryChoice choice(plans.size());
  for (auto &[value, member] : members)
    priceValue(choice, *value, member);
  for (unsigned index = 0; index < plans.size(); ++index)
    priceNode(choice, index);
  std::vector<bool> flips = choice.solve();
  if (!llvm::is_contained(flips, true))
    return false;

  // Each node is wrapped in transposes, and then those between two such nodes cancel.
  uint32_t firstNewId = r.model().numNodeIds();
  for (auto [index, plan] : llvm::enumerate(plans))
    if (flips[index])
      flip(plan);
  llvm::SmallSetVector<Value *, 8> sources;
  for (auto &[value, member] : members) {
    if (!member.producer || !flips[*member.producer]) {
      sources.insert(incomingPermutation(value) ? value->definingNode()->operand(0) : value);
      continue;
    }
    for (const Use &use : value->uses())
      if (use.user().isOnnx("Transpose"))
        transposes.push_back(use.user().result());
    r.retypeResult(value, transposedType(r.model(), value->type(), member.permutation),
                   [&, &order = member.permutation](Value *flipped) {
                     return r.transpose(flipped, inverse(order));
                   });
    sources.insert(value);
  }
  for (Value *transposed : transposes)
    cancel(r, transposed);
  for (Value *source : sources)
    mergeSiblings(r, source, firstNewId);
  return true;
}

/// The shape of a transposed value needs no transposed data.
static void bypassForShape(Rewriter &r, Node &node) {
  std::optional<Ints> permutation = incomingPermutation(node.operand(0));
  if (!permutation)
    return;
  auto rank = int64_t(permutation->size());
  auto bound = [&](StringRef name, int64_t absent) {
    int64_t axis = node.attr(name) ? node.attr(name).integer() : absent;
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  Value *shape = r.op("Shape", {node.operand(0)->definingNode()->operand(0)});
  r.replace(node, r.pick(shape, ArrayRef(*permutation)
                                    .take_front(bound("end", rank))
                                    .drop_front(std::min(bound("start", 0), bound("end", rank)))));
}

static bool optimizeRegions(Rewriter &r) {
  Values seeds;
  for (Node &node : r.graph().nodes())
    if (node.isOnnx("Transpose"))
      seeds.push_back(node.result());
  Attempts attempts;
  bool changed = false;
  for (Value *seed : seeds) {
    if (std::optional<Ints> permutation = incomingPermutation(seed))
      changed |= Region(r, attempts).optimize(seed->definingNode()->operand(0), *permutation);
    if (std::optional<Ints> permutation = incomingPermutation(seed);
        permutation && !isWeight(seed->definingNode()->operand(0)))
      changed |= Region(r, attempts).optimize(seed, inverse(*permutation));
  }
  // A merged Transpose may come after its new users.
  if (changed)
    sortTopologically(r.graph());
  return changed;
}

static void eliminate(Rewriter &r) {
  constexpr int mostRounds = 6;
  auto tidy = [&](Node &node) {
    if (node.isOnnx("Shape"))
      bypassForShape(r, node);
    else if (node.isOnnx("Transpose"))
      cancel(r, node.result());
  };
  r.forEachNode(tidy);
  for (int round = 0; round < mostRounds && optimizeRegions(r); ++round)
    r.forEachNode(tidy);

  r.forEachNode([&](Node &node) {
    std::optional<Ints> permutation = incomingPermutation(node.result());
    // A weight's Transpose folds even where a Reshape would lose track of its quantised axis.
    if (permutation && isMereReshape(node.operand(0)->dims(), *permutation) &&
        !isWeight(node.operand(0)))
      if (Value *reshaped = reshapeAs(
              r, node.operand(0), transposedType(r.model(), node.operand(0)->type(), *permutation)))
        r.replace(node, reshaped);
  });
}

Problems mg::eliminateTransposes(Model &model) { return rewriteGraphs(model, eliminate); }
