// Nodes that are alike beyond doubt are paired first. Each pair then vouches for its neighbours,
// which carries the pairing across renamed and retrained parts.

#include "Diff/Matching.h"

#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace mg;
using llvm::hash_combine;

std::vector<std::pair<int, int>> mg::pairPorts(ArrayRef<Value *> before, ArrayRef<Value *> after,
                                               bool byName) {
  llvm::DenseMap<StringRef, SmallVector<int, 1>> named;
  for (int index = int(after.size()) - 1; byName && index >= 0; --index)
    if (after[index] && !after[index]->name.empty())
      named[after[index]->name].push_back(index);
  std::vector<std::pair<int, int>> pairs;
  std::vector<bool> isTaken(after.size());
  for (auto [index, value] : llvm::enumerate(before)) {
    auto found = value ? named.find(value->name) : named.end();
    int partner = found == named.end() || found->second.empty() ? -1 : found->second.pop_back_val();
    pairs.emplace_back(index, partner);
    if (partner >= 0)
      isTaken[partner] = true;
  }
  auto lonely = pairs.begin();
  for (int index = 0; index < int(after.size()); ++index) {
    if (isTaken[index])
      continue;
    lonely = std::find_if(lonely, pairs.end(), [](auto pair) { return pair.second < 0; });
    if (lonely != pairs.end()) {
      lonely->second = index;
    } else {
      pairs.emplace_back(-1, index);
      lonely = pairs.end();
    }
  }
  return pairs;
}

Matching::Matching(const Model &before, const Model &after) {
  for (auto [side, model] : llvm::zip(sides, std::array{&before, &after})) {
    side.model = model;
    side.nodes.resize(model->numNodeIds());
    side.keys.resize(model->numNodeIds());
    side.values.resize(model->numValueIds());
  }
}

uint64_t Matching::digestOf(const Tensor &tensor) {
  auto [entry, isNew] = digests.try_emplace(&tensor);
  if (!isNew)
    return entry->second;
  switch (tensor.storage()) {
  case Tensor::Storage::Elided:
    return entry->second = tensor.elidedDigest();
  case Tensor::Storage::Strings:
    return entry->second = llvm::xxh3_64bits(llvm::join(tensor.strings(), StringRef("\0", 1)));
  default:
    break;
  }
  Expected<TensorData> data = tensor.load();
  if (data)
    return entry->second = llvm::xxh3_64bits(data->bytes());
  bool isTooLarge = ModelError::take(data.takeError()).kind == ModelError::Kind::Unsupported;
  // Data that was not seen must not pass for equal, so it gets a digest of its own.
  uint64_t digest = isTooLarge ? digests.size() : llvm::xxh3_64bits(tensor.view());
  if (tensor.storage() == Tensor::Storage::Sparse)
    digest = hash_combine(digestOf(*tensor.sparseValues()), digestOf(*tensor.sparseIndices()));
  return digests[&tensor] = digest;
}

void Matching::computeKeys(const Graph &graph, Side &side) {
  // Of the results after a node's first.
  llvm::DenseMap<const Value *, size_t> positions;
  // Inputs and captures are known by the id of the earlier model's value.
  auto ancestryOf = [&](const Value *value) -> uint64_t {
    value = resolveCapture(value);
    if (!value)
      return 0;
    if (value->kind() == Value::Kind::Constant)
      return digestOf(*value->constant());
    if (const Node *definer = value->definingNode(); definer && &value->graph() == &graph)
      return hash_combine(side.keys[definer->id()][Ancestry], positions.lookup(value));
    const Value *earlier = &side == sides.data() ? value : partnerOf(*value);
    return earlier ? earlier->id() + 1 : 0;
  };

  std::vector<Node *> order = topologicalOrder(graph);
  for (const Node &node : graph.nodes()) {
    side.keys[node.id()][Operator] = hash_combine(node.op().dialect, node.op().name);
    for (size_t position = 1; position < node.results().size(); ++position)
      positions[node.result(position)] = position;
  }
  for (const Node *node : order) {
    auto &keys = side.keys[node->id()];
    keys[Attributes] = keys[Operator];
    for (const NamedAttr &attr : node->attrs())
      keys[Attributes] +=
          hash_combine(attr.name, attr.value.tensor() ? digestOf(*attr.value.tensor()) : 0,
                       toString(attr.value));
    keys[Ancestry] = keys[Attributes];
    for (const Value *operand : node->operands()) {
      keys[Ancestry] = hash_combine(keys[Ancestry], ancestryOf(operand));
      if (operand && operand->kind() == Value::Kind::Constant)
        keys[Weights] = hash_combine(keys[Weights], keys[Operator], ancestryOf(operand));
    }
    // Exporters number their names, so an equal one is weak evidence on its own.
    StringRef name = node->name.empty() && node->result() ? node->result()->name : node->name;
    keys[Name] = name.empty() ? 0 : uint64_t(hash_combine(keys[Attributes], name));
  }
  for (auto [position, output] : llvm::enumerate(graph.outputs()))
    if (output && output->definingNode())
      side.keys[output->definingNode()->id()][Descendants] += hash_combine(position);
  for (const Node *node : llvm::reverse(order)) {
    auto &keys = side.keys[node->id()];
    keys[Descendants] = hash_combine(keys[Descendants], keys[Attributes]);
    for (auto [position, operand] : llvm::enumerate(node->operands()))
      if (operand && operand->definingNode())
        side.keys[operand->definingNode()->id()][Descendants] +=
            hash_combine(keys[Descendants], position);
  }
}

bool Matching::pair(const Value *before, const Value *after) {
  if (!before || !after)
    return before == after;
  if (!partnerOf(*before) && !partnerOf(*after) && before->kind() == after->kind()) {
    sides[0].values[before->id()] = after;
    sides[1].values[after->id()] = before;
    pending.emplace_back(before, after);
  }
  return partnerOf(*before) == after;
}

void Matching::pair(const Node &before, const Node &after) {
  sides[0].nodes[before.id()] = &after;
  sides[1].nodes[after.id()] = &before;
  for (auto [from, to] : llvm::zip(before.results(), after.results()))
    pair(from, to);
}

void Matching::pairByKey(const Nodes &before, const Nodes &after, Key key, bool onlyIfUnique) {
  llvm::SmallMapVector<uint64_t, std::array<SmallVector<const Node *, 1>, 2>, 4> groups;
  for (auto [index, nodes] : llvm::enumerate(std::array{&before, &after}))
    for (const Node *node : *nodes)
      if (uint64_t hash = sides[index].keys[node->id()][key]; hash != 0 && !partnerOf(*node))
        groups[hash >> 1][index].push_back(node); // The map reserves the greatest keys.
  for (auto &[hash, group] : groups)
    if (!onlyIfUnique || (group[0].size() == 1 && group[1].size() == 1))
      for (auto [from, to] : llvm::zip(group[0], group[1]))
        pair(*from, *to);
}

void Matching::propagate() {
  auto pairNeighbours = [&](Nodes before, Nodes after) {
    for (Nodes *nodes : {&before, &after}) {
      llvm::erase_if(*nodes,
                     [&](const Node *node) { return !node || node->isSink() || partnerOf(*node); });
      llvm::sort(*nodes, [](const Node *a, const Node *b) { return a->id() < b->id(); });
      nodes->erase(llvm::unique(*nodes), nodes->end());
    }
    if (before.empty() || after.empty())
      return;
    for (bool onlyIfUnique : {true, false})
      for (Key key : {Ancestry, Weights, Descendants, Name, Attributes, Operator})
        pairByKey(before, after, key, onlyIfUnique);
  };
  auto usersOf = [](const Value *value) {
    Nodes users;
    for (const Use &use : value->uses())
      users.push_back(&use.user());
    return users;
  };
  for (; !pending.empty(); pending.pop_front()) {
    auto [before, after] = pending.front();
    pairNeighbours(usersOf(before), usersOf(after));
    const Node *definer = before->definingNode();
    if (!definer || !partnerOf(*definer) || before != definer->result())
      continue;
    for (auto [from, to] : llvm::zip(definer->operands(), partnerOf(*definer)->operands()))
      if (from && to)
        pairNeighbours({from->definingNode()}, {to->definingNode()});
  }
}

void Matching::matchGraphs(const Graph &before, const Graph &after) {
  bool byName = before.kind == Graph::Kind::Entry;
  for (auto [from, to] : pairPorts(before.inputs(), after.inputs(), byName))
    if (from >= 0 && to >= 0)
      pair(before.inputs()[from], after.inputs()[to]);
  std::array<Nodes, 2> nodes;
  for (auto [index, graph] : llvm::enumerate(std::array{&before, &after})) {
    computeKeys(*graph, sides[index]);
    for (const Node &node : graph->nodes())
      nodes[index].push_back(&node);
  }

  auto pairUnmatched = [&](Key key, bool onlyIfUnique) {
    pairByKey(nodes[0], nodes[1], key, onlyIfUnique);
    for (Nodes &list : nodes)
      llvm::erase_if(list, [&](const Node *node) { return partnerOf(*node); });
  };

  for (Key key : {Ancestry, Descendants, Weights})
    pairUnmatched(key, /*onlyIfUnique=*/true);
  propagate();
  for (auto [from, to] : pairPorts(before.outputs(), after.outputs(), byName))
    if (from >= 0 && to >= 0 && before.outputs()[from] && after.outputs()[to])
      if (const Node *last = before.outputs()[from]->definingNode(),
          *other = after.outputs()[to]->definingNode();
          last && other)
        pairByKey({last}, {other}, Operator, /*onlyIfUnique=*/true);
  for (Key key : {Ancestry, Name, Descendants}) {
    propagate();
    pairUnmatched(key, /*onlyIfUnique=*/key == Name);
  }
  // Nodes in a cycle have no other key.
  if (!before.isKnownSorted() && topologicalOrder(before).size() != before.numNodes())
    pairUnmatched(Operator, /*onlyIfUnique=*/false);
  propagate();
}
