#include "Lint/Analyses.h"

#include "modelgraph/IR/Queries.h"
#include "modelgraph/Support/Limits.h"
#include "modelgraph/Support/NameSieve.h"

using namespace mg;
using namespace mg::lint;

namespace {

/// Finds the items that repeat a name.
template <typename T> class RepeatFinder {
public:
  explicit RepeatFinder(size_t expected) : sieve(expected) {
    items.reserve(expected);
    slots.reserve(expected);
  }

  void add(const T &item) {
    if (item.name.empty())
      return;
    items.push_back(&item);
    slots.push_back(sieve.add(item.name));
  }

  void finish(std::vector<std::pair<const T *, const T *>> &repeats) const {
    llvm::DenseMap<HashedName, const T *> firsts;
    for (size_t index = 0; index < items.size(); ++index)
      if (sieve.mayRepeat(slots[index]))
        if (auto [first, isNew] = firsts.try_emplace(hashed(items[index]->name), items[index]);
            !isNew)
          repeats.emplace_back(first->second, items[index]);
  }

private:
  NameSieve sieve;
  std::vector<const T *> items;
  std::vector<NameSieve::Slot> slots;
};

} // namespace

bool lint::definesName(const Value &value) {
  return value.kind() != Value::Kind::Undefined && value.kind() != Value::Kind::Capture;
}

/// A body's inputs and constants may hide an outer name, and so may its results if the outer value
/// comes only later.
static void findShadows(const Model &model, Survey &survey) {
  if (llvm::none_of(model.graphs(), std::mem_fn(&Graph::owner)))
    return;
  NameSieve sieve(model.numValueIds());
  std::vector<std::pair<const Value *, NameSieve::Slot>> suspects;
  for (const Graph *graph : model.graphs())
    graph->forEachValue([&](const Value &value) {
      if (definesName(value) && !value.name.empty())
        suspects.emplace_back(&value, sieve.add(value.name));
    });
  std::erase_if(suspects, [&](auto suspect) { return !sieve.mayRepeat(suspect.second); });

  llvm::DenseMap<std::pair<const Graph *, HashedName>, const Value *> names;
  llvm::DenseSet<const Graph *> enclosing;
  for (const Graph *graph : model.graphs())
    if (graph->owner)
      enclosing.insert(&graph->owner->graph());
  for (const Value *value : llvm::make_first_range(suspects))
    if (enclosing.contains(&value->graph()))
      names.try_emplace({&value->graph(), hashed(value->name)}, value);
  auto findVisible = [&](const Value &inner) -> const Value * {
    HashedName name = hashed(inner.name);
    const Node *owner = inner.graph().owner;
    for (unsigned depth = 0; owner && depth < limits::nesting; ++depth) {
      const Value *outer = names.lookup({&owner->graph(), name});
      if (outer && (!outer->definingNode() || outer->definingNode()->index < owner->index))
        return outer;
      owner = owner->graph().owner;
    }
    return nullptr;
  };
  for (const Value *value : llvm::make_first_range(suspects))
    if (const Value *outer = value->definingNode() ? findVisible(*value) : nullptr)
      survey.repeatedValues.emplace_back(outer, value);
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

std::optional<Allocation> Allocation::of(const Value &value) {
  ArrayRef<int64_t> memory = value.meta.get("memory").ints();
  if (memory.size() != 3 || memory[2] <= 0)
    return std::nullopt;
  return Allocation{memory[0], uint64_t(memory[1]),
                    llvm::SaturatingAdd(uint64_t(memory[1]), uint64_t(memory[2])), &value};
}

static void surveyNativeValue(const Value &value, Survey &survey) {
  if (value.declaredType().quantization() || value.type().quantization())
    survey.quantized.push_back(&value);
  if (value.meta.get("dim_order"))
    survey.reordered.push_back(&value);
  if (std::optional<Allocation> allocation = Allocation::of(value))
    survey.allocations.push_back(*allocation);
}

static void surveyNode(const Node &node, Survey &survey) {
  survey.nodesByOperator[node.op().id].push_back(&node);
  survey.hasDelegates |= bool(node.meta.get("delegate"));
  bool isAnnotated = !node.meta.empty();
  for (const Value *result : node.results()) {
    if (!result)
      continue;
    isAnnotated |= result->meta.get("doc") || result->meta.get("metadata");
    if (isRenamed(*result))
      survey.renamed.push_back(result);
  }
  for (const NamedAttr &attr : node.attrs())
    isAnnotated |= attr.value.tensor() && !attr.value.tensor()->meta.empty();
  if (!isRead(node))
    survey.unread.push_back(&node);
  if (isAnnotated)
    survey.annotated.push_back(&node);
}

static void surveyNativeGraph(const Graph &graph, Survey &survey) {
  for (ArrayRef<Value *> list : {graph.inputs(), graph.captures(), graph.declarations()})
    for (const Value *value : list)
      surveyNativeValue(*value, survey);
  for (const Node &node : graph.nodes()) {
    surveyNode(node, survey);
    for (const Value *result : node.results())
      if (result)
        surveyNativeValue(*result, survey);
  }
}

static void surveyOnnxGraph(const Graph &graph, Survey &survey) {
  RepeatFinder<Value> valueNames(graph.inputs().size() + graph.declarations().size() +
                                 graph.numNodes());
  RepeatFinder<Node> nodeNames(graph.numNodes());
  for (ArrayRef<Value *> list : {graph.inputs(), graph.declarations()})
    for (const Value *value : list)
      if (definesName(*value))
        valueNames.add(*value);
  for (const Node &node : graph.nodes()) {
    surveyNode(node, survey);
    if (isUnevenPair(node.operands()))
      survey.unevenPairs.push_back(&node);
    nodeNames.add(node);
    for (const Value *result : node.results())
      if (result)
        valueNames.add(*result);
  }
  valueNames.finish(survey.repeatedValues);
  nodeNames.finish(survey.repeatedNodes);
}

Survey::Survey(const Model &model) : nodesByOperator(model.operators().size()) {
  for (const Graph *graph : model.graphs())
    (model.isOnnx() ? surveyOnnxGraph : surveyNativeGraph)(*graph, *this);
  if (model.isOnnx())
    findShadows(model, *this);
}
