#include "Lint/Analyses.h"

#include "modelgraph/IR/Verifier.h"
#include "modelgraph/Support/Limits.h"

#include "llvm/Support/xxhash.h"

using namespace mg;
using namespace mg::lint;

namespace {

/// Finds the items that repeat a name. Nearly all names are unique, so two small bitmaps sift them
/// and only the few that collide enter a hash table.
template <typename T> class RepeatFinder {
public:
  explicit RepeatFinder(size_t expected)
      : mask(llvm::NextPowerOf2(16 * expected) - 1), once(mask + 1), twice(mask + 1) {
    items.reserve(expected);
    slots.reserve(expected);
  }

  void add(const T &item) {
    if (item.name.empty())
      return;
    uint32_t slot = llvm::xxh3_64bits(item.name) & mask;
    (once[slot] ? twice : once)[slot] = true;
    items.push_back(&item);
    slots.push_back(slot);
  }

  void finish(std::vector<std::pair<const T *, const T *>> &repeats) const {
    llvm::DenseMap<StringRef, const T *> firsts;
    for (size_t index = 0; index < items.size(); ++index)
      if (twice[slots[index]])
        if (auto [first, isNew] = firsts.try_emplace(items[index]->name, items[index]); !isNew)
          repeats.emplace_back(first->second, items[index]);
  }

private:
  uint32_t mask;
  std::vector<bool> once, twice;
  std::vector<const T *> items;
  std::vector<uint32_t> slots;
};

} // namespace

bool lint::definesName(const Value &value) {
  return value.kind() != Value::Kind::Undefined && value.kind() != Value::Kind::Capture;
}

/// A body's inputs and constants may hide an outer name, and so may its results if the outer value
/// comes only later.
static void findShadows(const Model &model, Survey &survey) {
  llvm::DenseMap<std::pair<const Graph *, StringRef>, const Value *> names;
  // Null where a name has several bearers. Most have one, and need no walk through the scopes.
  llvm::DenseMap<StringRef, const Value *> onlyBearer;
  llvm::DenseSet<const Graph *> indexed;
  for (const Graph *graph : model.graphs()) {
    if (!graph->owner)
      continue;
    if (const Graph &outer = graph->owner->graph(); indexed.insert(&outer).second)
      outer.forEachValue([&](const Value &value) {
        if (!definesName(value) || value.name.empty())
          return;
        names.try_emplace({&outer, value.name}, &value);
        if (auto [bearer, isNew] = onlyBearer.try_emplace(value.name, &value); !isNew)
          bearer->second = nullptr;
      });
  }
  auto findVisible = [&](const Value &inner) -> const Value * {
    if (auto bearer = onlyBearer.find(inner.name);
        bearer == onlyBearer.end() || bearer->second == &inner)
      return nullptr;
    const Node *owner = inner.graph().owner;
    for (unsigned depth = 0; owner && depth < limits::nesting; ++depth) {
      const Value *outer = names.lookup({&owner->graph(), inner.name});
      if (outer && (!outer->definingNode() || outer->definingNode()->index < owner->index))
        return outer;
      owner = owner->graph().owner;
    }
    return nullptr;
  };
  for (const Graph *graph : model.graphs())
    if (graph->owner)
      graph->forEachValue([&](const Value &value) {
        if (value.definingNode() && !value.name.empty())
          if (const Value *outer = findVisible(value))
            survey.repeatedValues.emplace_back(outer, &value);
      });
}

static bool isRenamed(const Value &value) {
  ArrayRef<Dim> declared = value.declaredType().dims();
  return llvm::any_of(declared, [](Dim dim) { return dim.isSymbolic(); }) &&
         declared != value.dims();
}

static bool isUnevenPair(ArrayRef<Value *> operands) {
  if (operands.size() != 2 || !operands[0] || !operands[1])
    return false;
  ArrayRef<Dim> a = operands[0]->dims(), b = operands[1]->dims();
  for (; !a.empty() && !b.empty(); a = a.drop_back(), b = b.drop_back())
    if (a.back().isSymbolic() ? b.back().valueOr(1) > 1
                              : b.back().isSymbolic() && a.back().valueOr(1) > 1)
      return true;
  return false;
}

static void surveyNode(const Node &node, Survey &survey) {
  bool isRead = false;
  bool isAnnotated = !node.meta.empty();
  for (const Value *result : node.results()) {
    if (!result)
      continue;
    isRead |= result->hasUses();
    isAnnotated |= !result->meta.empty();
    if (isRenamed(*result))
      survey.renamed.push_back(result);
  }
  for (const NamedAttr &attr : node.attrs())
    isAnnotated |= attr.value.tensor() && !attr.value.tensor()->meta.empty();
  if (!isRead)
    survey.unread.push_back(&node);
  if (isAnnotated)
    survey.annotated.push_back(&node);
}

Survey::Survey(const Model &model) {
  bool hasNames = model.isOnnx();
  for (const Graph *graph : model.graphs()) {
    size_t numNodes = hasNames ? graph->numNodes() : 0;
    RepeatFinder<Value> valueNames(graph->inputs().size() + graph->declarations().size() +
                                   numNodes);
    RepeatFinder<Node> nodeNames(numNodes);
    for (ArrayRef<Value *> list : {graph->inputs(), graph->declarations()})
      for (const Value *value : list)
        if (hasNames && definesName(*value))
          valueNames.add(*value);
    OrderProof order;
    for (const Node &node : graph->nodes()) {
      order.add(node);
      surveyNode(node, *this);
      if (!hasNames)
        continue;
      if (isUnevenPair(node.operands()))
        unevenPairs.push_back(&node);
      nodeNames.add(node);
      for (const Value *result : node.results())
        if (result)
          valueNames.add(*result);
    }
    if (!order.holds())
      disordered.push_back(graph);
    valueNames.finish(repeatedValues);
    nodeNames.finish(repeatedNodes);
  }
  if (hasNames)
    findShadows(model, *this);
}
