#include "Onnx/OnnxNames.h"

#include "modelgraph/IR/Queries.h"
#include "modelgraph/Support/Text.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/JSON.h"

using namespace mg;

StringRef OnnxNames::Namespace::invent(StringRef stem, llvm::BumpPtrAllocator &arena) {
  // The last underscore tells the stem from the count, so two stems never give one name.
  for (unsigned &count = counts[hashed(stem)];;) {
    llvm::SmallString<128> name = {stem, "_", std::to_string(++count)};
    if (!taken.contains(hashed(name)))
      return name.str().copy(arena);
  }
}

OnnxNames::OnnxNames(const Model &model) : lowered(model.isLowered()) {
  nameValues(model);
  nameGraphs(model);
  if (lowered)
    nameNodes(model);
}

StringRef OnnxNames::legal(StringRef name) {
  return !lowered || llvm::json::isUTF8(name) ? name : StringRef(toUtf8(name)).copy(arena);
}

StringRef OnnxNames::of(const Value *value) const {
  value = resolveCapture(value);
  if (!value)
    return {};
  return valueNames[value->id()].empty() ? value->name : valueNames[value->id()];
}

NameSieve OnnxNames::sieveNames(const Graph &graph) const {
  NameSieve sieve(graph.numNodes() + graph.declarations().size());
  graph.forEachValue([&](const Value &value) { sieve.add(of(&value)); });
  return sieve;
}

void OnnxNames::nameValues(const Model &model) {
  valueNames.resize(model.numValueIds());
  Namespace everywhere;
  std::vector<const Value *> unnamed;
  for (const Graph *graph : model.graphs()) {
    // ONNX lets sibling graphs share names. A converted model does without that.
    Namespace local;
    NameSieve sieve = lowered ? NameSieve(0) : sieveNames(*graph);
    auto claimLocally = [&](StringRef name) {
      return !name.empty() && (!sieve.mayRepeat(name) || local.claim(name));
    };
    auto keepName = [&](const Value &value) {
      if (value.kind() == Value::Kind::Capture || !valueNames[value.id()].empty())
        return;
      StringRef name = legal(value.name);
      if (lowered ? everywhere.claim(name)
                  : value.kind() == Value::Kind::Undefined || claimLocally(name))
        valueNames[value.id()] = name;
      else
        unnamed.push_back(&value);
    };
    for (const Value *capture : graph->captures())
      if (capture->hasUses())
        local.claim(of(capture));
    // Callers know the interface by its names.
    for (ArrayRef<Value *> interface : {graph->inputs(), graph->outputs()})
      for (const Value *value : interface)
        if (value)
          keepName(*value);
    graph->forEachValue(keepName);
  }

  if (!lowered && !unnamed.empty())
    for (StringRef name : valueNames)
      everywhere.claim(name);
  for (const Value *value : unnamed) {
    const Node *node = value->definingNode();
    StringRef stem = !value->name.empty()                  ? legal(value->name)
                     : node                                ? node->op().name
                     : value->kind() == Value::Kind::Input ? "input"
                                                           : "constant";
    if (valueNames[value->id()].empty())
      valueNames[value->id()] = everywhere.invent(stem, arena);
  }
}

void OnnxNames::nameNodes(const Model &model) {
  nodeNames.resize(model.numNodeIds());
  Namespace names;
  std::vector<const Node *> unnamed;
  for (const Graph *graph : model.graphs()) {
    for (const Node &node : graph->nodes()) {
      if (StringRef name = legal(node.name); names.claim(name))
        nodeNames[node.id()] = name;
      else
        unnamed.push_back(&node);
    }
  }
  for (const Node *node : unnamed)
    nodeNames[node->id()] =
        names.invent(node->name.empty() ? node->op().name : legal(node->name), arena);
}

void OnnxNames::nameGraphs(const Model &model) {
  Namespace names;
  for (const Graph *graph : model.graphs()) {
    StringRef name = legal(graph->name);
    if (name.empty() && graph == model.mainGraph()) {
      name = "main";
    } else if (name.empty() ||
               (!names.claim(name) && lowered && graph->kind != Graph::Kind::Function)) {
      name = names.invent(name.empty() ? "body" : name, arena);
      names.claim(name);
    }
    graphNames[graph] = name;
  }
}
