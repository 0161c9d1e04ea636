// The options that change what a model takes and gives.

#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

#include "modelgraph/IR/Specs/Layout.h"
#include "modelgraph/Passes/InferTypes.h"

#include "llvm/ADT/DenseSet.h"

using namespace mg;

static std::string suggest(StringRef wanted, ArrayRef<Value *> candidates) {
  constexpr size_t mostListed = 8;
  SmallVector<StringRef> names;
  for (const Value *candidate : candidates)
    if (candidate && !candidate->name.empty())
      names.push_back(candidate->name);
  if (names.empty())
    return "";
  if (names.size() <= mostListed)
    return format("; it has '{}'", llvm::join(names, "', '"));
  StringRef closest;
  unsigned limit = wanted.size() / 3 + 2;
  for (StringRef name : names) {
    // Exporters bury a layer's name among scopes and suffixes.
    unsigned distance = std::min(wanted.edit_distance_insensitive(name, true, limit),
                                 name.contains_insensitive(wanted) ? 2 : limit);
    if (distance < limit)
      std::tie(closest, limit) = std::pair(name, distance);
  }
  return closest.empty() ? "" : format("; did you mean '{}'?", closest);
}

/// The values called \p names. Where a name is repeated, the last of \p candidates has it.
static Values findValues(ArrayRef<std::string> names, ArrayRef<Value *> candidates,
                         StringRef option, StringRef noun, Problems &problems) {
  llvm::StringMap<Value *> byName;
  for (StringRef name : names)
    if (!byName.try_emplace(name).second)
      problems.push_back({Fault::Unsupported, {}, format("{} names '{}' twice", option, name)});
  for (Value *candidate : candidates)
    if (auto entry = candidate ? byName.find(candidate->name) : byName.end(); entry != byName.end())
      entry->second = candidate;
  Values found;
  for (StringRef name : names)
    if (!found.emplace_back(byName.lookup(name)))
      problems.push_back({Fault::Unsupported,
                          {},
                          format("{}: the model has no {} '{}'{}", option, noun, name,
                                 suggest(name, candidates))});
  return found;
}

static void setInputs(Graph &graph, ArrayRef<Value *> sources) {
  Values inputs;
  for (Value *source : sources) {
    Type declared = source->declaredType();
    bool isComplete = declared.hasRank() || !source->type().hasRank();
    Value *input = graph.createValue(source->name, source->kind() == Value::Kind::Input ||
                                                           (isComplete && !declared.isUnknown())
                                                       ? declared
                                                       : source->type());
    input->meta = source->meta;
    input->setTensor(source->kind() == Value::Kind::Input ? source->initialValue() : nullptr);
    source->replaceAllUsesWith(input);
    inputs.push_back(input);
  }
  graph.removeInputs([](const Value &) { return true; });
  for (Value *input : inputs)
    graph.addInput(input, input->tensor());
}

static bool touchesState(const Node &node) {
  return node.hasEffects() || llvm::any_of(node.allOperands(), [](const Value *operand) {
           return operand && (operand->kind() == Value::Kind::State ||
                              operand->element() == ElementType::Resource);
         });
}

/// The nodes that compute the outputs from \p inputs.
static llvm::DenseSet<const Node *> findNeeded(Graph &graph, ArrayRef<Value *> inputs,
                                               bool keepsOutputs) {
  llvm::DenseSet<const Value *> given(inputs.begin(), inputs.end());
  llvm::DenseSet<const Node *> needed;
  llvm::DenseSet<const Value *> read;
  bool isStateful = false;
  auto need = [&](const Node &root) {
    for (std::vector<const Node *> pending = {&root}; !pending.empty();) {
      const Node *node = pending.back();
      pending.pop_back();
      if (!needed.insert(node).second)
        continue;
      isStateful |= touchesState(*node);
      for (const Value *operand : node->allOperands())
        if (operand && !given.contains(operand) && read.insert(operand).second &&
            operand->definingNode())
          pending.push_back(operand->definingNode());
    }
  };
  need(graph.sink());

  // What a kept node reads may have been changed by one that it does not depend on.
  bool isEarlier = keepsOutputs;
  for (const Node &node : llvm::reverse(graph.nodes())) {
    isEarlier |= needed.contains(&node);
    if (isEarlier && node.hasEffects() &&
        (isStateful || llvm::any_of(node.operands(), [&](const Value *operand) {
           return read.contains(operand) && !operand->constant();
         })))
      need(node);
  }
  return needed;
}

Problems mg::cutGraph(Model &model, const PassOptions &options) {
  Problems problems;
  Graph *graph = findEntry(model, options.lowering.entry, problems);
  if (!graph)
    return problems;
  Values all;
  graph->forEachValue([&](Value &value) { all.push_back(&value); });
  Values inputs = findValues(options.inputs, all, "--inputs", "value", problems);
  Values outputs = findValues(options.outputs, all, "--outputs", "value", problems);
  if (!problems.empty())
    return problems;
  // The problems that matter are found again in what is left.
  if (llvm::any_of(inputs, [](Value *input) { return !input->declaredType().hasRank(); }) ||
      (model.isOnnx() && !outputs.empty()))
    (void)inferTypes(model);

  if (!outputs.empty())
    graph->setOutputs(outputs);
  llvm::DenseSet<const Node *> needed = findNeeded(*graph, inputs, outputs.empty());
  for (Node &node : llvm::make_early_inc_range(graph->nodes()))
    if (!needed.contains(&node))
      graph->erase(node);

  llvm::DenseSet<const Value *> listed(inputs.begin(), inputs.end());
  for (Value *input : graph->inputs()) {
    if (!input->hasUses() || listed.contains(input))
      continue;
    if (options.inputs.empty() || input->initialValue())
      inputs.push_back(input);
    else
      problems.push_back(
          {Fault::Unsupported, *input,
           format("the outputs also depend on input {}; add it to --inputs", describe(*input))});
  }
  setInputs(*graph, inputs);
  // A node that is kept for another of its results must give up the name.
  for (Value *source : inputs)
    source->name = source->definingNode() ? StringRef() : source->name;
  graph->removeDeclarations([](const Value &value) { return !value.hasUses(); });
  if (Attribute signature = graph->meta.get("signature")) {
    NamedAttr key = {"key", signature.dict().get("key")};
    graph->meta = model.with(graph->meta, "signature", Attribute::ofDict(ArrayRef(key)));
  }
  dropOrphanedBodies(model);
  return problems;
}

/// Drops the stored extents of all that is computed from \p inputs, which no longer hold.
static void forgetExtents(Model &model, Values pending, bool keepsRanks) {
  llvm::DenseSet<const Node *> visited;
  auto forget = [&](Value &value) {
    Type type = value.declaredType();
    if (type.rank() > 0 && !value.tensor())
      value.declare(type.withShapeOf(
          keepsRanks ? model.tensorType(type.element(), Shape(type.rank())) : Type()));
  };
  while (!pending.empty()) {
    for (const Use &use : pending.pop_back_val()->uses()) {
      if (!visited.insert(&use.user()).second)
        continue;
      for (Value *result : use.user().results())
        if (result)
          forget(*pending.emplace_back(result));
    }
  }
  for (const Graph *graph : model.graphs())
    if (graph->kind != Graph::Kind::Entry && !visited.empty())
      graph->forEachValue([&](Value &value) {
        if (value.kind() != Value::Kind::State)
          forget(value);
      });
}

static Dim parseDim(Model &model, StringRef text) {
  if (int64_t extent = 0; !text.getAsInteger(10, extent))
    return extent;
  return text == "?" ? Dim() : model.symbol(text);
}

Problems mg::setInputShapes(Model &model, const PassOptions &options) {
  Problems problems;
  Graph *graph = findEntry(model, options.lowering.entry, problems);
  if (!graph)
    return problems;
  std::vector<std::string> names;
  for (const InputShape &shape : options.inputShapes)
    names.push_back(shape.input);
  Values inputs = findValues(names, graph->inputs(), "--input-shape", "input", problems);

  Values resized;
  bool keepsRanks = true;
  for (auto [input, shape] : llvm::zip(inputs, options.inputShapes)) {
    if (!input)
      continue;
    Type old = input->declaredType();
    if (!old.isTensor() && !old.isUnknown()) {
      problems.push_back({Fault::Unsupported, *input,
                          format("--input-shape: {} is {}, not a tensor", describe(*input), old)});
      continue;
    }
    Shape dims;
    for (StringRef text : shape.dims)
      dims.push_back(parseDim(model, text));
    input->declare(old.withShapeOf(model.tensorType(old.element(), dims)));
    if (old.hasRank() && old.dims() == ArrayRef(dims))
      continue;
    keepsRanks &= !old.hasRank() || old.rank() == int64_t(dims.size());
    // What a native file says of its results still holds when a gap is only filled.
    bool isRefined = !old.hasRank() || std::ranges::equal(old.dims(), dims, [](Dim was, Dim now) {
      return !was.isStatic() || was == now;
    });
    if (!isRefined || model.isOnnx())
      resized.push_back(input);
  }
  forgetExtents(model, resized, keepsRanks);
  if (model.isOnnx() && !resized.empty()) {
    // The writer states what is declared.
    (void)inferTypes(model);
    for (Value *output : graph->outputs())
      if (output && output->definingNode() && output->type().hasRank())
        output->declare(output->type());
  }
  return problems;
}

Problems mg::makeChannelsFirst(Model &model, ArrayRef<std::string> names) {
  Problems problems;
  Graph *main = model.mainGraph();
  if (!main)
    return problems;
  Values interface(main->inputs());
  llvm::append_range(interface, main->outputs());
  for (Value *value : findValues(names, interface, "--channels-first", "input or output", problems))
    if (value && (value->rank() < 3 || (value->kind() == Value::Kind::Input && value->tensor())))
      problems.push_back({Fault::Unsupported, *value,
                          format("--channels-first: {} is {}, not a batch of images or sequences",
                                 describe(*value), value->type())});
  if (!problems.empty())
    return problems;

  return rewriteGraphs(model, [&](Rewriter &r) {
    if (&r.graph() != main)
      return;
    auto turn = [&](Value &value) {
      Ints order = permutationToChannelsFirst(value.rank());
      value.declare(model.tensorType(value.element(), permute(value.dims(), order)));
    };
    llvm::SmallDenseSet<const Value *> done;
    for (Value *output : main->outputs()) {
      if (!llvm::is_contained(names, output->name) || !done.insert(output).second)
        continue;
      Node &port = *output->definingNode();
      r.insertBefore(port);
      port.setOperand(0, r.transpose(port.operand(0), permutationToChannelsFirst(output->rank())));
      turn(*output);
    }
    r.insertBefore(main->nodes().empty() ? main->sink() : main->nodes().front());
    for (Value *input : main->inputs()) {
      if (!llvm::is_contained(names, input->name) || input->rank() < 3)
        continue;
      Value *original = r.placeholder();
      input->replaceAllUsesWith(original);
      turn(*input);
      original->replaceAllUsesWith(r.transpose(input, permutationToChannelsLast(input->rank())));
    }
  });
}
