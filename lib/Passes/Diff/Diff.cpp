#include "modelgraph/Passes/Diff.h"

#include "Diff/Matching.h"
#include "modelgraph/IR/Problem.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <cmath>
#include <map>

using namespace mg;
using Topic = Difference::Topic;
using Kind = Difference::Kind;

/// What a difference is about. It is spelt out only if there is one.
using Subject = function_ref<std::string()>;

namespace {

class Differ {
public:
  Differ(const Model &before, const Model &after) : matching(before, after) {}

  std::vector<Difference> run(const Model &before, const Model &after);

private:
  template <typename... Args>
  void add(Topic topic, Kind kind, Pattern<const Args &...> pattern, const Args &...args) {
    differences.push_back({topic, kind, format(pattern, args...)});
  }
  void compareOpsets(ArrayRef<Opset> before, ArrayRef<Opset> after);
  void compareTables(Topic topic, Subject subject, Attrs before, Attrs after,
                     const Node *node = nullptr);
  void comparePorts(StringRef role, const Graph &graph, ArrayRef<Value *> before,
                    ArrayRef<Value *> after);
  void compareGraphs(const Graph &before, const Graph &after);
  void compareNodes(const Node &before, const Node &after);
  void compareSources(Subject subject, const Value *before, const Value *after);
  void compareUnused(const Graph &before, const Graph &after);
  bool areTwins(const Value *a, const Value *b, unsigned &stepsLeft);
  /// Each returns how the two differ, or empty.
  std::string compare(const Attribute &before, const Attribute &after);
  std::string compare(const Tensor *before, const Tensor *after);
  std::string compare(Type before, Type after);

  Matching matching;
  llvm::SetVector<std::pair<const Graph *, const Graph *>> graphPairs;
  llvm::DenseSet<std::pair<const Value *, const Value *>> comparedValues;
  std::vector<Difference> differences;
};

} // namespace

static std::string inGraph(const Graph &graph) {
  if (&graph == graph.model().mainGraph())
    return "";
  return format(" in graph '{}'", locate(graph).graph);
}

static std::string describeNode(const Node &node) {
  StringRef name = node.name.empty() && node.result() ? node.result()->name : node.name;
  return format("{} {}{}", displayName(node),
                name.empty() ? format("(node {})", node.index) : format("'{}'", name),
                inGraph(node.graph()));
}

static std::string measureChange(const Tensor &before, const Tensor &after) {
  Expected<TensorData> old = before.load();
  Expected<TensorData> now = after.load();
  ElementType element = before.element();
  if (!old || !now || !(isFloat(element) || isInteger(element))) {
    bool isTooLarge = false;
    for (Expected<TensorData> *data : {&old, &now})
      isTooLarge |=
          !*data && ModelError::take(data->takeError()).kind == ModelError::Kind::Unsupported;
    return isTooLarge ? "the data is too large to compare, and may differ" : "the data differs";
  }
  uint64_t count = before.numElements();
  if (isInteger(element) && count <= 8)
    return format("{} -> {}", before.toInts().value_or(Ints()), after.toInts().value_or(Ints()));
  uint64_t changed = 0;
  double largest = 0;
  double squaredChange = 0;
  double squaredSize = 0;
  for (uint64_t index = 0; index < count; ++index) {
    double from = old->real(index);
    if (std::isfinite(from))
      squaredSize += from * from;
    if (loadBits(element, old->bytes().data(), index) ==
        loadBits(element, now->bytes().data(), index))
      continue;
    ++changed;
    double change = std::abs(now->real(index) - from);
    largest = std::isnan(change) ? INFINITY : std::max(largest, change);
    squaredChange += change * change;
  }
  if (count == 1)
    return format("{:g} -> {:g}", old->real(0), now->real(0));
  std::string text = format("{} of {} values differ, by at most {:.3g}", changed, count, largest);
  if (squaredSize > 0 && std::isfinite(squaredChange))
    text += format(" ({:.3g}% in norm)", 100 * std::sqrt(squaredChange / squaredSize));
  return text;
}

/// The symbols of two models are equal only by their names.
static bool isSpeltDifferently(Type a, Type b) { return a != b && toString(a) != toString(b); }

std::string Differ::compare(const Tensor *before, const Tensor *after) {
  if (!before || !after)
    return before == after ? "" : before ? "it is no longer stored" : "it is now stored";
  if (isSpeltDifferently(before->type(), after->type()))
    return format("{} -> {}", before->type(), after->type());
  std::string change =
      matching.digestOf(*before) == matching.digestOf(*after) ? "" : measureChange(*before, *after);
  std::string quantization = compare(before->type(), after->type());
  return change + (change.empty() || quantization.empty() ? "" : "; ") + quantization;
}

std::string Differ::compare(Type before, Type after) {
  if (isSpeltDifferently(before, after))
    return format("{} -> {}", before, after);
  const Quantization *old = before.quantization();
  const Quantization *now = after.quantization();
  if (!old || !now)
    return old == now ? "" : old ? "it is no longer quantised" : "it is now quantised";
  // Formats and the textual IR store the same parameters in different shapes and types.
  constexpr uint64_t mostNumbers = 1 << 24;
  auto numbers = [](const Tensor *tensor) {
    auto values = tensor ? tensor->toReals(mostNumbers) : SmallVector<double, 4>();
    if (values && llvm::all_of(*values, std::logical_not()))
      values->clear();
    return values;
  };
  for (auto [role, member] :
       {std::pair("scale", &Quantization::scale), {"zero point", &Quantization::zeroPoint}}) {
    auto from = numbers(old->*member);
    auto to = numbers(now->*member);
    if (from && to &&
        std::ranges::equal(*from, *to, [](double a, double b) { return float(a) == float(b); }))
      continue;
    if (from && to && from->size() <= 1 && to->size() <= 1)
      return format("{} {:g} -> {:g}", role, from->empty() ? 0 : from->front(),
                    to->empty() ? 0 : to->front());
    if (std::string change = compare(old->*member, now->*member); !change.empty())
      return format("{}s: {}", role, change);
  }
  bool isSameAxis =
      old->isPerTensor() || (old->axis == now->axis && old->blockSize == now->blockSize);
  return isSameAxis ? "" : "its quantisation axis or block size differs";
}

std::string Differ::compare(const Attribute &before, const Attribute &after) {
  if (before.graph() && after.graph()) {
    graphPairs.insert({before.graph(), after.graph()});
    return "";
  }
  if (before.tensor() && after.tensor())
    return compare(before.tensor(), after.tensor());
  if (before.kind() == after.kind() && before.kind() == Attribute::Kind::Type)
    return compare(before.type(), after.type());
  if (!before.list().empty() && before.list().size() == after.list().size()) {
    for (auto [index, from, to] : llvm::enumerate(before.list(), after.list()))
      if (std::string change = compare(from, to); !change.empty())
        return format("item {}: {}", index, change);
    return "";
  }
  if (before == after)
    return "";
  std::string from = toString(before);
  std::string to = toString(after);
  return from == to || from.size() + to.size() > 200 ? "the value differs"
                                                     : format("{} -> {}", from, to);
}

void Differ::compareTables(Topic topic, Subject subject, Attrs before, Attrs after,
                           const Node *node) {
  llvm::SmallMapVector<StringRef, std::array<Attribute, 2>, 8> entries;
  for (auto [side, table] : {std::pair(0, before), {1, after}})
    for (const NamedAttr &entry : table)
      if (Attribute &value = entries[entry.name][side]; !value)
        value = entry.value;
  for (auto &[name, values] : entries) {
    // Spelling out a default is no change.
    const AttrSchema *known =
        node && node->schema() ? node->schema()->findAttribute(name) : nullptr;
    Attribute from = values[0] || !known ? values[0] : known->defaultValue;
    Attribute to = values[1] || !known ? values[1] : known->defaultValue;
    if (std::string change = compare(from, to); !change.empty())
      add(from.tensor() ? Topic::Weights : topic, Kind::Changed, "{} {}: {}", subject(), name,
          change);
  }
}

void Differ::compareOpsets(ArrayRef<Opset> before, ArrayRef<Opset> after) {
  for (const Opset &old : before)
    for (const Opset &now : after)
      if (dialectOfDomain(old.domain) == dialectOfDomain(now.domain) && old.version != now.version)
        add(Topic::Model, Kind::Changed, "opset {}: {} -> {}", dialectOfDomain(old.domain),
            old.version, now.version);
}

/// Whether two values of one model are computed alike. Exporters repeat the arithmetic on shapes
/// many times, and which copy a node reads is no change.
bool Differ::areTwins(const Value *a, const Value *b, unsigned &stepsLeft) {
  a = resolveCapture(a);
  b = resolveCapture(b);
  if (a == b || !a || !b || stepsLeft == 0)
    return a == b;
  --stepsLeft;
  auto isSameData = [&](const Tensor *x, const Tensor *y) {
    return x && y && x->type() == y->type() && matching.digestOf(*x) == matching.digestOf(*y);
  };
  const Node *first = a->definingNode(), *second = b->definingNode();
  if (!first || !second)
    return isSameData(a->constant(), b->constant());
  auto isSameAttribute = [&](const NamedAttr &x, const NamedAttr &y) {
    return x.name == y.name &&
           (x.value == y.value || isSameData(x.value.tensor(), y.value.tensor()));
  };
  auto isSameResult = [&](const Value *x, const Value *y) { return (x == a) == (y == b); };
  return &first->op() == &second->op() && first->schema() && !first->hasEffects() &&
         !first->schema()->has(OpSchema::Random) && first->graph().model().isOnnx() &&
         std::ranges::equal(first->results(), second->results(), isSameResult) &&
         std::ranges::equal(first->attrs(), second->attrs(), isSameAttribute) &&
         std::ranges::equal(
             first->operands(), second->operands(),
             [&](const Value *x, const Value *y) { return areTwins(x, y, stepsLeft); });
}

/// Reports where an operand or output now comes from, unless an added or removed node tells that.
void Differ::compareSources(Subject subject, const Value *before, const Value *after) {
  before = resolveCapture(before);
  after = resolveCapture(after);
  if (before && after && before->kind() == after->kind() && !before->definingNode()) {
    // Equal constants are interchangeable.
    if (before->kind() == Value::Kind::Constant || matching.pair(before, after)) {
      if (before->kind() == Value::Kind::Input || !comparedValues.insert({before, after}).second)
        return;
      std::string change = compare(before->tensor(), after->tensor());
      if (change.empty() && before->kind() == Value::Kind::State)
        change = compare(before->declaredType(), after->declaredType());
      if (!change.empty())
        add(Topic::Weights, Kind::Changed, "{} ({}): {}", describe(*after), subject(), change);
      return;
    }
  }
  if (before && after ? matching.partnerOf(*before) == after : before == after)
    return;
  if (unsigned steps = 64; before && after && areTwins(matching.partnerOf(*before), after, steps))
    return;
  auto isReported = [&](const Value *value) {
    return value && value->definingNode() && !matching.partnerOf(*value->definingNode());
  };
  if (!isReported(before) && !isReported(after))
    add(Topic::Operators, Kind::Changed, "{}: {} -> {}", subject(),
        before ? describe(*before) : "none", after ? describe(*after) : "none");
}

void Differ::compareNodes(const Node &before, const Node &after) {
  auto subject = [&] { return describeNode(after); };
  compareTables(Topic::Attributes, subject, before.attrs(), after.attrs(), &before);
  for (StringRef key : {"callee", "delegate"})
    if (std::string change = compare(before.meta.get(key), after.meta.get(key)); !change.empty())
      add(Topic::Operators, Kind::Changed, "{} {}: {}", subject(), key, change);
  for (size_t index = 0; index < std::max(before.operands().size(), after.operands().size());
       ++index)
    compareSources([&] { return format("operand {} of {}", index, subject()); },
                   before.operand(index), after.operand(index));
  if (before.results().size() != after.results().size())
    add(Topic::Operators, Kind::Changed, "{}: {} -> {}", subject(),
        plural(before.results().size(), "result"), after.results().size());

  // Stored shapes follow from the rest, but a native result's elements and scale do not.
  for (auto [from, to] : llvm::zip(before.results(), after.results())) {
    if (!from || !to || before.graph().model().isOnnx())
      continue;
    std::string change =
        compare(from->declaredType().withShapeOf({}), to->declaredType().withShapeOf({}));
    if (!change.empty())
      add(Topic::Attributes, Kind::Changed, "{} result: {}", subject(), change);
  }
}

void Differ::comparePorts(StringRef role, const Graph &graph, ArrayRef<Value *> before,
                          ArrayRef<Value *> after) {
  bool isEntry = graph.kind == Graph::Kind::Entry;
  for (auto [from, to] : pairPorts(before, after, isEntry)) {
    const Value *old = from < 0 ? nullptr : before[from];
    const Value *now = to < 0 ? nullptr : after[to];
    const Value *port = now ? now : old;
    if (!port)
      continue;
    std::string subject = format(
        "{} {}{}", role, port->name.empty() ? format("{}", now ? to : from) : describe(*port),
        inGraph(port->graph()));
    if (!old || !now) {
      add(Topic::Interface, now ? Kind::Added : Kind::Removed, "{}: {}", subject, port->type());
      continue;
    }
    if (role == "output")
      compareSources([&] { return subject; }, old, now);
    else if (std::string change = compare(old->initialValue(), now->initialValue());
             !change.empty())
      add(Topic::Weights, Kind::Changed, "default of {}: {}", subject, change);
    if (!isEntry)
      continue;
    if (old->name != now->name)
      add(Topic::Interface, Kind::Changed, "{}: was named '{}'", subject, old->name);
    if (from != to)
      add(Topic::Interface, Kind::Changed, "{}: position {} -> {}", subject, from, to);
    if (std::string change = compare(old->type(), now->type()); !change.empty())
      add(Topic::Interface, Kind::Changed, "{}: {}", subject, change);
  }
}

void Differ::compareUnused(const Graph &before, const Graph &after) {
  std::map<uint64_t, std::array<SmallVector<const Value *, 1>, 2>> byDigest;
  for (auto [side, graph] : llvm::enumerate(std::array{&before, &after}))
    for (const Value *value : graph->declarations())
      if (value->tensor() && !value->hasUses())
        byDigest[matching.digestOf(*value->tensor())][side].push_back(value);
  for (auto &[digest, values] : byDigest)
    for (size_t side : {0, 1})
      for (size_t index = values[1 - side].size(); index < values[side].size(); ++index)
        add(Topic::Weights, side == 0 ? Kind::Removed : Kind::Added, "unused constant {}: {}",
            describe(*values[side][index]), values[side][index]->type());
}

void Differ::compareGraphs(const Graph &before, const Graph &after) {
  matching.matchGraphs(before, after);
  compareOpsets(before.opsets, after.opsets);
  if (std::string change = compare(before.meta.get("signature"), after.meta.get("signature"));
      !change.empty())
    add(Topic::Interface, Kind::Changed, "signature{}: {}", inGraph(after), change);
  // The rest of a graph's metadata holds facts such as its layout and its functions' defaults.
  auto facts = [](const Graph &graph) {
    AttrVector entries(graph.meta.begin(), graph.meta.end());
    llvm::erase_if(entries, [](const NamedAttr &entry) {
      return llvm::is_contained({"doc", "metadata", "signature"}, entry.name) ||
             entry.name.ends_with("order");
    });
    return entries;
  };
  compareTables(
      Topic::Model, [&] { return format("graph '{}'", after.name); }, facts(before), facts(after));
  comparePorts("input", after, before.inputs(), after.inputs());
  for (const Node &node : before.nodes())
    if (!matching.partnerOf(node))
      add(Topic::Operators, Kind::Removed, "{}", describeNode(node));
  for (const Node &node : after.nodes()) {
    if (const Node *partner = matching.partnerOf(node))
      compareNodes(*partner, node);
    else
      add(Topic::Operators, Kind::Added, "{}", describeNode(node));
  }
  comparePorts("output", after, before.outputs(), after.outputs());
  compareUnused(before, after);
}

std::vector<Difference> Differ::run(const Model &before, const Model &after) {
  if (before.format != after.format)
    add(Topic::Model, Kind::Changed, "format: {} -> {}", before.format, after.format);
  int64_t oldVersion = before.meta.get("ir_version").integer();
  int64_t newVersion = after.meta.get("ir_version").integer();
  if (oldVersion != 0 && newVersion != 0 && oldVersion != newVersion)
    add(Topic::Model, Kind::Changed, "IR version: {} -> {}", oldVersion, newVersion);
  compareOpsets(before.opsets, after.opsets);
  compareTables(
      Topic::Model, [] { return "metadata"; }, before.meta.get("metadata").dict(),
      after.meta.get("metadata").dict());

  // Bodies are paired by the nodes that run them, and the other graphs by name.
  llvm::DenseSet<const Graph *> compared;
  size_t next = 0;
  auto comparePair = [&](const Graph *from, const Graph *to) {
    for (graphPairs.insert({from, to}); next < graphPairs.size(); ++next) {
      auto [old, now] = graphPairs[next];
      if (compared.contains(old) || compared.contains(now)) {
        add(Topic::Operators, Kind::Changed, "graph '{}' now runs where '{}' did", now->name,
            old->name);
        continue;
      }
      compared.insert(old);
      compared.insert(now);
      compareGraphs(*old, *now);
    }
  };
  if (before.mainGraph() && after.mainGraph())
    comparePair(before.mainGraph(), after.mainGraph());
  std::multimap<StringRef, const Graph *> byName;
  for (const Graph *graph : after.graphs())
    byName.emplace(graph->name, graph);
  for (const Graph *graph : before.graphs()) {
    while (!compared.contains(graph) && byName.contains(graph->name)) {
      const Graph *namesake = byName.extract(byName.lower_bound(graph->name)).mapped();
      if (!compared.contains(namesake))
        comparePair(graph, namesake);
    }
  }
  for (auto [model, kind] : {std::pair(&before, Kind::Removed), {&after, Kind::Added}})
    for (const Graph *graph : model->graphs())
      if (!compared.contains(graph))
        add(graph->kind == Graph::Kind::Entry ? Topic::Interface : Topic::Operators, kind,
            "graph '{}' with {}", graph->name, plural(graph->numNodes(), "node"));

  std::ranges::stable_sort(differences, std::less(), &Difference::topic);
  return std::move(differences);
}

std::vector<Difference> mg::diffModels(const Model &before, const Model &after) {
  return Differ(before, after).run(before, after);
}
