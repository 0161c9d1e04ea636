#include "Lint/Analyses.h"

#include "modelgraph/IR/Queries.h"
#include "modelgraph/Support/Limits.h"
#include "modelgraph/Support/MappedFile.h"
#include "modelgraph/Support/Suggest.h"

#include "llvm/ADT/StringExtras.h"

using namespace mg;
using namespace mg::lint;

bool lint::isOnnxModel(const Model &model) {
  StringRef encoding = model.meta.get("encoding").text();
  return model.isOnnx() && encoding != "ort" && encoding != "graph" && encoding != "tensor";
}

std::string lint::plainName(const Operator &op) {
  StringRef name = op.name;
  name.consume_front("aten.");
  name.consume_front("XNN");
  std::string plain = name.split('.').first.lower();
  std::erase(plain, '_');
  return plain;
}

bool lint::isSupplied(const Node &node, const LintSettings &settings) {
  return matchesAny(settings.kernels, node.op().name) ||
         matchesAny(settings.kernels, displayName(node));
}

bool lint::isInFunction(const Graph &graph) {
  return graph.kind == Graph::Kind::Function || !graph.opsets.empty();
}

bool lint::mayBeGuarded(const Node &node) {
  const Node *owner = node.graph().owner;
  for (unsigned depth = 0; owner && depth < limits::nesting; ++depth) {
    if (owner->isOnnx("If"))
      return true;
    owner = owner->graph().owner;
  }
  return false;
}

Shape lint::listOf(const Node &node, StringRef name) {
  return node.operand(1) ? node.operand(1)->contents().value_or(Shape())
                         : toShape(node.attr(name).ints());
}

const Tensor *lint::storedData(const Value &value) {
  const Node *node = value.definingNode();
  if (!node)
    return value.tensor();
  if (!node->isOnnx("Constant"))
    return nullptr;
  const Tensor *attribute = node->attrs().empty() ? nullptr : node->attrs().front().value.tensor();
  return attribute ? attribute : value.constant();
}

const Value *lint::constantBehind(const Value *value) {
  static constexpr StringRef keepValues[] = {"Identity", "Reshape",   "Squeeze", "Unsqueeze",
                                             "Flatten",  "Transpose", "Expand",  "Tile",
                                             "Cast",     "CastLike"};
  for (unsigned step = 0; value && step < limits::nesting; ++step) {
    const Node *node = value->definingNode();
    if (value->kind() == Value::Kind::Capture)
      value = value->outer();
    else if (node && node->op().isOnnx && llvm::is_contained(keepValues, node->op().name))
      value = node->operand(0);
    else
      return value->kind() != Value::Kind::State && storedData(*value) ? value : nullptr;
  }
  return nullptr;
}

std::optional<std::pair<uint64_t, double>> lint::findElement(const Tensor &tensor,
                                                             function_ref<bool(double)> isWanted) {
  // Rules ask about parameters, so this spares only what would be slow to unpack.
  constexpr uint64_t mostElements = 1 << 20;
  uint64_t count = tensor.numElements();
  if ((count > mostElements && tensor.storage() != Tensor::Storage::View) ||
      !(isFloat(tensor.element()) || isInteger(tensor.element())))
    return std::nullopt;
  Expected<TensorData> data = tensor.load();
  if (!data) {
    llvm::consumeError(data.takeError()); // The verifier reports it.
    return std::nullopt;
  }
  for (uint64_t index = 0; index < count; ++index)
    if (double element = data->real(index); isWanted(element))
      return std::pair(index, element);
  return std::nullopt;
}

std::string lint::describePlace(const Tensor &tensor, uint64_t index) {
  if (tensor.numElements() <= 1)
    return {};
  Ints place;
  for (Dim dim : llvm::reverse(tensor.type().dims())) {
    place.insert(place.begin(), int64_t(index % dim.valueOr(1)));
    index /= dim.valueOr(1);
  }
  return format(" at {}", ArrayRef<int64_t>(place));
}

std::string lint::describeSize(uint64_t bytes) {
  if (bytes < 1024)
    return plural(bytes, "byte");
  unsigned power = std::min(llvm::Log2_64(bytes) / 10, 4U);
  return format("{:.1f} {}iB", double(bytes) / double(uint64_t(1) << (10 * power)), " KMGT"[power]);
}

static void addStored(const Model &model, Weights &weights) {
  for (const Graph *graph : model.graphs())
    for (ArrayRef<Value *> values : {graph->inputs(), graph->declarations()})
      for (const Value *value : values)
        // Inference gives the inputs of a function the data of its arguments.
        if (value->tensor() &&
            (graph->kind != Graph::Kind::Function || values == graph->declarations()))
          weights.all.push_back({value, value->tensor()});
  weights.allowance = uint64_t(256) << 20;
  for (const auto &file : model.files())
    weights.allowance += 32 * file->bytes().size();
}

static void addConstantNode(const Node &node, Weights &weights) {
  if (const Tensor *tensor = node.result() ? storedData(*node.result()) : nullptr)
    weights.all.push_back({node.result(), tensor});
}

Weights::Weights(const Model &model) {
  addStored(model, *this);
  for (const Graph *graph : model.graphs())
    for (const Node &node : graph->nodes())
      addConstantNode(node, *this);
}

Weights::Weights(LintContext &lint) {
  addStored(lint.model(), *this);
  lint.forEachNode(onnxDialect, {"Constant"},
                   [&](const Node &node) { addConstantNode(node, *this); });
}

static bool lacksOperand(const Node &node) {
  return node.schema() && llvm::any_of(llvm::enumerate(node.schema()->operands), [&](auto port) {
           return port.value().isRequired() && !node.operand(port.index());
         });
}

/// What the node at \p site probably read before it was rewired: an unread value with a similar
/// name, or else the last unread node before it. A node that lacks an operand left a constant.
static const Value *findLostOperand(const Problem &problem, const Orphans &known) {
  const Site &site = problem.site;
  SmallVector<const Value *> unread;
  site.graph->forEachValue([&](const Value &value) {
    const Node *node = value.definingNode();
    bool isUnread = node ? !isRead(*node) : definesName(value) && !value.hasUses();
    if (isUnread && !known.values.contains(&value))
      unread.push_back(&value);
  });
  if (problem.fault == Fault::Arity)
    return unread.size() == 1 && unread.front()->tensor() ? unread.front() : nullptr;

  auto names = llvm::to_vector(llvm::map_range(unread, [](auto *value) { return value->name; }));
  if (StringRef name = closestName(site.value->name, names); !name.empty())
    return unread[llvm::find(names, name) - names.begin()];
  // Only a neighbour is likely, or a dead node far away would go unreported.
  for (const Value *value : unread)
    if (const Node *node = value->definingNode())
      if (site.node->isSink() ? node == &site.graph->nodes().back()
                              : node->index + 1 == site.node->index)
        return value;
  return nullptr;
}

Orphans::Orphans(LintContext &lint) {
  for (auto [first, second] : lint.analysis<Survey>().repeatedValues) {
    values.insert(first);
    values.insert(second);
  }
  size_t searchesLeft = 16; // Each walks a graph.
  for (const Problem &problem : lint.problems()) {
    bool isRewiring =
        problem.site.node && ((problem.fault == Fault::UndefinedValue && problem.site.value) ||
                              (problem.fault == Fault::Cycle && problem.site.value) ||
                              (problem.fault == Fault::Arity && lacksOperand(*problem.site.node)));
    if (!isRewiring || searchesLeft == 0)
      continue;
    --searchesLeft;
    if (const Value *lost = findLostOperand(problem, *this)) {
      values.insert(lost);
      meant[problem.site.value] = lost;
    }
  }
}
