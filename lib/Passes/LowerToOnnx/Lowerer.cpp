#include "LowerToOnnx/Lowerer.h"

#include "InferTypes/TypeChecks.h"
#include "modelgraph/IR/Checkpoint.h"
#include "modelgraph/IR/Queries.h"
#include "modelgraph/IR/Specs/Quantization.h"
#include "modelgraph/IR/Verifier.h"
#include "modelgraph/Support/Limits.h"

using namespace mg;

Lowerer::Lowerer(Model &model, const LoweringOptions &options, Goal goal,
                 ExpansionObserver observer)
    : model(model), options(options), goal(goal), observer(observer),
      nodeBudget(100'000 + 16 * (uint64_t(model.numNodeIds()) + model.numValueIds())) {}

void Lowerer::report(Fault fault, Site site, std::string message) {
  // A graph may be inlined many times.
  if (reported.insert({site.node, fault}).second)
    problems.push_back({fault, site, std::move(message)});
}

/// Decoders count on extents that are sizes, as inferred ones always are.
static bool hasPossibleShape(Type type) {
  return llvm::none_of(type.dims(), [](Dim dim) { return dim.valueOr(0) < 0; });
}

Value *Lowerer::lookup(const Value &native) {
  Value *&lowered = mapping[native.id()];
  if (lowered)
    return lowered;
  if (native.kind() == Value::Kind::State)
    return useState().read(native);
  if (forgotten[native.id()]) {
    mappedOnDemand.push_back(&native);
    lowered = root->createValue(native.name);
    lowered->setType(plain(native.type()));
    return lowered;
  }
  const Tensor *tensor = native.kind() == Value::Kind::Constant ? native.constant() : nullptr;
  if (!tensor || !hasPossibleShape(tensor->type())) // The verifier reports it.
    return builder->placeholder(Type::unranked(native.element()));
  if (tensor->type().quantization())
    tensor = model.retypeTensor(*tensor, plain(tensor->type()));
  mappedOnDemand.push_back(&native);
  return lowered = root->addConstant(root->createValue(native.name), tensor);
}

void Lowerer::assign(const Value &native, Value *stored) {
  ++numEffects;
  if (native.kind() == Value::Kind::State) {
    state->write(native, stored);
    return;
  }
  if (native.kind() == Value::Kind::Capture ||
      (native.kind() == Value::Kind::Constant && &builder->graph() != root))
    builder->inexpressible("it changes {}, which outlives its branch or loop", describe(native));
  if (native.kind() == Value::Kind::Constant)
    mappedOnDemand.push_back(&native);
  mapping[native.id()] = stored;
}

void Lowerer::initialize(Graph &graph) {
  ++numEffects;
  if (!initializers.insert(&graph).second)
    return;
  if (&builder->graph() != root)
    builder->inexpressible("it initialises the model inside control flow");
  state->initialize([&] { inlineGraph(graph, {}); });
}

Values Lowerer::decode(const Node &node) {
  OnnxBuilder &b = *builder;
  const OpSchema *schema = node.schema();
  if (node.op().id >= decoders.size())
    decoders.resize(model.operators().size());
  std::optional<Decoder> &decoder = decoders[node.op().id];
  if (!decoder)
    decoder = findDecoder(node.op());

  bool isConvertible = *decoder && schema->unsupported.empty();
  if (!options.customOpDomain.empty() && !isConvertible &&
      (!schema || node.op().dialect == "custom"))
    return passThrough(node, options.customOpDomain, *this, b);
  if (!schema) {
    b.fail(Fault::Unsupported, "it has no known definition");
    return {};
  }
  // The verifier reports the details.
  FaultSink conformance;
  verifySchema(node, conformance);
  if (conformance.failed()) {
    b.fail(Fault::Unsupported, "it does not match its schema");
    return {};
  }
  checkOperandTypes(node, b);
  if (b.failed())
    return {};
  if (!*decoder) {
    b.fail(Fault::Unsupported, "{}",
           schema->unsupported.empty() ? "it has no lowering" : schema->unsupported);
    return {};
  }
  if (!schema->unsupported.empty())
    b.inexpressible("{}", schema->unsupported);

  OpReader reader(node, *this, b);
  Values results = (*decoder)(reader, b);
  reader.finish();
  return results;
}

void Lowerer::bindResult(Node &node, Value &native, Value *lowered) {
  Type declared = native.declaredType();
  Type inferred = lowered->type();
  if (elementsConflict(declared, inferred)) {
    report(Fault::DeclaredType, Site(node, &native),
           format("{} is declared as {}, but {} gives {}", describe(native), declared,
                  displayName(node), inferred));
    // Its readers were written for the declared type, and one mistake is one finding.
    lowered = builder->placeholder(inferred.withElement(declared.element()));
  } else if (shapesConflict(declared, inferred)) {
    report(Fault::DeclaredShape, Site(node, &native),
           format("{} is declared as {}, but {} gives {}", describe(native), declared,
                  displayName(node), inferred));
  } else if (declared.isTensor() && (inferred.isUnknown() || inferred.isTensor())) {
    // Stored extents may be stale, so only the element type and the rank fill a gap.
    if (!inferred.hasRank() && declared.hasRank())
      inferred = model.tensorType(inferred.element(), Shape(declared.rank()));
    if (inferred.element() == ElementType::Unknown)
      inferred = inferred.withElement(declared.element());
    lowered->setType(inferred);
  }
  if (lowered->name.empty() && lowered->definingNode())
    lowered->name = native.name;
  mapping[native.id()] = lowered;
  native.setType(isQuantized(declared) ? declared.withShapeOf(lowered->type()) : lowered->type());
}

/// Whether leaving \p node out can change nothing but its results, as with a gradient's operators.
static bool isSelfContained(const Node &node) {
  return node.schema() && !node.schema()->unsupported.empty() && !node.effects &&
         llvm::none_of(node.operands(), [](const Value *operand) {
           return operand && (operand->kind() == Value::Kind::State ||
                              operand->element() == ElementType::Resource);
         });
}

void Lowerer::reportObstacle(Node &node, StringRef reason) {
  Gap gap = {{Fault::Unsupported, node, format("cannot convert {}: {}", displayName(node), reason)},
             {}};
  for (const Value *result : node.results())
    if (result)
      gap.placeholders.push_back(mapping[result->id()]);
  if (isSelfContained(node) && llvm::none_of(gap.placeholders, std::mem_fn(&Value::constant)))
    gaps.push_back(std::move(gap));
  else
    report(gap.problem.fault, node, std::move(gap.problem.message));
}

/// Passes widen a type that an operator lacks, but none reconciles two. The native runtime may well
/// accept the mixture, so it is no error in the model.
static void refuseMixedTypes(const Node &built, OnnxBuilder &b) {
  if (!built.schema() || built.operands().size() < 2)
    return;
  FaultSink sink;
  checkOperandsAgree(built, sink);
  if (sink.failed())
    b.inexpressible("its operands mix element types in a way that ONNX's {} cannot",
                    displayName(built));
}

void Lowerer::lowerNode(Node &node) {
  OnnxBuilder &b = *builder;
  Graph::NodeList &emitted = b.graph().nodes();
  Node *previous = emitted.empty() ? nullptr : &emitted.back();
  Values results = decode(node);
  results.resize(node.results().size());
  for (auto [native, lowered] : llvm::zip(node.results(), results)) {
    if (native && lowered)
      lowered = toStored(b, lowered, native->declaredType());
    else if (native && native->hasUses() && !b.failed())
      b.inexpressible("result {} has no counterpart in ONNX", describe(*native));
  }
  auto expansion = llvm::make_range(previous ? std::next(previous->getIterator()) : emitted.begin(),
                                    emitted.end());
  for (const Node &built : expansion)
    refuseMixedTypes(built, b);

  std::optional<FaultSink::Failure> failure = b.takeFailure();
  std::string obstacle = b.takeObstacle();
  bool isInvalid = failure && failure->fault != Fault::Unsupported;
  if (isInvalid)
    report(failure->fault, node, failure->message);

  for (auto [index, native] : llvm::enumerate(node.results())) {
    if (!native)
      continue;
    Type declared = plain(native->declaredType());
    if (!failure && results[index])
      bindResult(node, *native, results[index]);
    else
      mapping[native->id()] = b.placeholder(
          isInvalid || !hasPossibleShape(declared) ? Type::unranked(declared.element()) : declared);
    if (!firstComplexNode && isComplex(mapping[native->id()]->element()))
      firstComplexNode = &node;
  }
  if (!isInvalid && (failure || !obstacle.empty()))
    reportObstacle(node, obstacle.empty() ? failure->message : obstacle);

  if (Node *last = emitted.empty() ? nullptr : &emitted.back();
      last != previous && last->name.empty())
    last->name = node.name;
  if (observer && !failure)
    for (const Node &built : expansion)
      observer(node, built);
}

static bool hasKnownElements(const Value *value) {
  return !value || value->tensor() || value->contents();
}

/// Whether later nodes could learn nothing from the counterpart of \p native but its type.
bool Lowerer::canForget(const Value *native) const {
  if (!native)
    return true;
  const Value *lowered = mapping[native->id()];
  // Shape functions look through a node of known operands, as in the floor of a quotient.
  const Node *definer = lowered->definingNode();
  return lowered->type().isTensor() && lowered->type() == plain(native->type()) &&
         lowered->meta.empty() && !hasKnownElements(lowered) &&
         !(definer && llvm::all_of(definer->operands(), hasKnownElements));
}

/// Keeps the memory of a large graph to that of its native nodes.
void Lowerer::lowerForTypes(Node &node) {
  Checkpoint checkpoint(*root);
  size_t numMapped = mappedOnDemand.size();
  auto traces = [&] { return std::pair(numEffects, model.graphs().size()); };
  auto before = traces();
  lowerNode(node);
  // Whether a gap or a complex value matters depends on all the nodes after it.
  if (traces() != before || !gaps.empty() || firstComplexNode ||
      !llvm::all_of(node.results(), [&](const Value *result) { return canForget(result); }))
    return;
  for (const Value *native : llvm::drop_begin(mappedOnDemand, numMapped))
    mapping[native->id()] = nullptr;
  mappedOnDemand.resize(numMapped);
  for (const Value *result : node.results()) {
    if (result) {
      mapping[result->id()] = nullptr;
      forgotten.set(result->id());
    }
  }
  checkpoint.rollBack();
}

static uint64_t inliningCost(const Graph &graph) {
  return 1 + graph.numNodes() + graph.inputs().size() + graph.outputs().size();
}

bool Lowerer::canInline(const Graph &graph, ArrayRef<Value *> arguments) {
  OnnxBuilder &b = *builder;
  if (arguments.size() != graph.inputs().size())
    b.fail(Fault::Arity, "graph '{}' takes {}, but is given {}", graph.name,
           plural(graph.inputs().size(), "input"), arguments.size());
  else if (llvm::is_contained(callStack, &graph))
    b.fail(Fault::Unsupported, "graph '{}' calls itself", graph.name);
  else if (callStack.size() >= limits::nesting)
    b.fail(Fault::Unsupported, "graphs are nested more than {} deep", limits::nesting);
  else if (inliningCost(graph) > nodeBudget)
    b.fail(Fault::Unsupported, "inlining its graphs would make the model many times larger");
  for (auto [input, argument] : llvm::zip(graph.inputs(), arguments))
    if (argument && elementsConflict(input->declaredType(), argument->type()))
      b.fail(Fault::Type, "graph '{}' takes {} as {}, but is given {}", graph.name,
             describe(*input), input->declaredType(), argument->type());
  return !b.failed();
}

Values Lowerer::inlineGraph(Graph &graph, ArrayRef<Value *> arguments) {
  OnnxBuilder &b = *builder;
  ++numEffects;
  Values outputs;
  if (!canInline(graph, arguments)) {
    for (size_t index = 0; index < graph.outputs().size(); ++index)
      outputs.push_back(b.placeholder());
    return outputs;
  }

  nodeBudget -= inliningCost(graph);
  bool isRepeat = !visited.insert(&graph).second;
  callStack.push_back(&graph);
  std::string callersObstacle = b.takeObstacle();
  for (auto [input, argument] : llvm::zip(graph.inputs(), arguments))
    mapping[input->id()] = argument;
  for (const Value *capture : graph.captures())
    mapping[capture->id()] = capture->outer() ? lookup(*capture->outer()) : nullptr;
  forEachInOrder(graph, [&](Node &node) {
    if (goal == Goal::Types && &b.graph() == root)
      lowerForTypes(node);
    else
      lowerNode(node);
    // One node may lower to hundreds. Those of the graphs that it inlines are already counted.
    uint64_t made = model.numValueIds() - std::exchange(countedValues, model.numValueIds());
    if (isRepeat)
      nodeBudget -= std::min(nodeBudget, (made + node.operands().size()) / 4);
  });
  for (const Value *output : graph.outputs())
    outputs.push_back(output ? lookup(*output) : b.placeholder());
  if (!callersObstacle.empty())
    b.inexpressible("{}", callersObstacle);
  callStack.pop_back();
  return outputs;
}

void mg::eraseUnusedNodes(Graph &graph) {
  for (Node &node : llvm::make_early_inc_range(llvm::reverse(graph.nodes())))
    if (!isRead(node))
      graph.erase(node);
}

/// Reports what can be judged only once the whole ONNX graph is there.
void Lowerer::checkEntry(const Graph &native, size_t earlierProblems) {
  // A node that failed has cut the graph in two, and what came before it may well be needed.
  bool isWhole = llvm::none_of(ArrayRef(problems).drop_front(earlierProblems), stopsConversion);
  if (!gaps.empty())
    eraseUnusedNodes(*root);
  auto isNeeded = [](const Gap &gap) {
    return llvm::any_of(gap.placeholders, std::mem_fn(&Value::hasUses));
  };
  isWhole &= llvm::none_of(gaps, isNeeded);
  for (Gap &gap : std::exchange(gaps, {}))
    if (isNeeded(gap) || (!isWhole && !gap.problem.site.node->hasEffects()))
      report(gap.problem.fault, gap.problem.site, std::move(gap.problem.message));

  for (const Value *value : llvm::concat<Value *const>(native.inputs(), native.outputs())) {
    ElementType element = value ? value->element() : ElementType::Unknown;
    if (isComplex(element) || element == ElementType::Resource || element == ElementType::Variant) {
      problems.push_back({Fault::Unsupported, *value,
                          format("cannot convert {}: ONNX runtimes take no {} inputs or outputs",
                                 describe(*value), element)});
      isWhole = false;
    }
  }
  const Node *source = std::exchange(firstComplexNode, nullptr);
  if (source && isWhole && !removeComplexValues(*root))
    report(Fault::Unsupported, *source,
           format("cannot convert {}: its complex result reaches an operator that ONNX has only "
                  "for real numbers",
                  displayName(*source)));
}

Graph &Lowerer::lowerEntry(Graph &native) {
  // Values made from here on are ONNX values, and are never looked up.
  if (mapping.empty()) {
    mapping.resize(model.numValueIds());
    forgotten.resize(model.numValueIds());
  }
  for (const Value *value : std::exchange(mappedOnDemand, {}))
    mapping[value->id()] = nullptr;
  sharedValues.clear();
  initializers.clear();
  size_t earlierProblems = problems.size();
  root = &model.createGraph(native.name, Graph::Kind::Entry);
  root->meta = native.meta;
  OnnxBuilder &b = builder.emplace(*root);
  state.emplace(*root, options.exposeState);

  Values inputs;
  for (const Value *input : native.inputs())
    inputs.push_back(addInput(*root, input->name, input->type()));
  Values outputs = inlineGraph(native, inputs);
  if (std::optional<FaultSink::Failure> failure = b.takeFailure())
    report(failure->fault, native, failure->message);

  // Each output gets a node of its own to carry its name through the passes that follow.
  auto expose = [&](Value *value, StringRef name) {
    Value *output = b.op("Identity", {value});
    output->name = name;
    return output;
  };
  for (auto [output, source] : llvm::zip(outputs, native.outputs()))
    output = expose(output, source ? source->name : "");
  state->finish([&](Value *last, StringRef name) { outputs.push_back(expose(last, name)); });
  root->setOutputs(outputs);
  checkEntry(native, earlierProblems);
  return *root;
}
