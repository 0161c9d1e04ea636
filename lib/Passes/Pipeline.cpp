#include "modelgraph/Passes/Pipeline.h"

#include "Transforms/Rewriter.h"
#include "Transforms/Transforms.h"

#include "modelgraph/IR/Target.h"
#include "modelgraph/IR/Verifier.h"
#include "modelgraph/Passes/InferTypes.h"

#include "llvm/ADT/DenseSet.h"

using namespace mg;

static bool isUnsupported(const Problem &problem) { return problem.fault == Fault::Unsupported; }
static bool isStopped(const Problems &problems) { return llvm::any_of(problems, stopsConversion); }

std::pair<int64_t, int64_t> mg::opsetRange() {
  return {oldestOpset, *Target::oldest().highestOpset(onnxDialect)};
}

/// Lowering lists an unknown native operator among the others that it cannot convert, and one of a
/// third party's ONNX domain passes through.
static bool isForeignOperator(const Model &model, const Problem &problem) {
  if (problem.fault != Fault::UnknownOperator)
    return false;
  StringRef dialect = problem.site.node->op().dialect;
  return !model.isOnnx() || (dialect != onnxDialect && dialect != "ai.onnx.ml");
}

/// Finds all that keeps a model from being transformed. An ONNX model then also has its types.
static Problems checkSoundness(Model &model) {
  Problems problems = verify(model);
  std::erase_if(problems, [&](const Problem &found) { return isForeignOperator(model, found); });
  // Lowering will find the rest of a sound native model's problems.
  if (!model.isOnnx() && !isStopped(problems))
    return problems;
  llvm::DenseSet<const Node *> faulty;
  for (const Problem &problem : problems)
    faulty.insert(problem.site.node);
  for (Problem &problem : inferTypes(model))
    if (!isUnsupported(problem) || (!model.isOnnx() && !faulty.contains(problem.site.node)))
      problems.push_back(std::move(problem));
  return problems;
}

/// Puts a model that was read as ONNX into the state that lowering leaves.
static void prepareOnnx(Model &model) {
  for (Graph *graph : model.graphs())
    sortTopologically(*graph);
  // Up to IR version 3 each initializer had to be an input too, but was a constant.
  int64_t irVersion = model.meta.get("ir_version").integer();
  Graph *main = model.mainGraph();
  if (irVersion <= 0 || irVersion > 3 || !main)
    return;
  for (Value *input : main->inputs())
    if (const Tensor *tensor = input->initialValue())
      input->replaceAllUsesWith(main->addConstant(main->createValue(input->name), tensor));
  main->removeInputs([](const Value &input) { return input.initialValue() != nullptr; });
  model.meta = model.with(model.meta, "ir_version", 4);
}

static size_t countNodes(const Model &model) {
  size_t count = 0;
  for (const Graph *graph : model.graphs())
    count += graph->numNodes();
  return count;
}

/// Runs \p passes until one stops the conversion.
static Problems runAll(Model &model, std::initializer_list<Problems (*)(Model &)> passes) {
  Problems problems;
  for (auto *pass : passes)
    if (!isStopped(problems))
      llvm::append_range(problems, pass(model));
  return problems;
}

static Problems optimize(Model &model) {
  // Nodes that read one weight in the same way merge first, so that it folds only once.
  return runAll(model, {deduplicate, foldConstants, simplify, simplifyLoops, deduplicate,
                        foldConstants, eliminateTransposes, foldConstants, simplify, deduplicate});
}

static Problems needsOnnx(const Model &model) {
  if (!model.isOnnx())
    return {{Fault::Unsupported, {}, "this pass works on ONNX; run lower-to-onnx first"}};
  // The verifier lets anything pass there, since a later operator set may change any operator.
  int64_t newest = newestKnownOpset(onnxDialect);
  for (const Operator *op : model.operators())
    if (op->isOnnx && op->version > newest)
      return {{Fault::Unsupported,
               {},
               format("cannot transform a model of opset {}; the newest known is {}", *op->version,
                      newest)}};
  return {};
}

/// Runs \p Transform on a model whose operators have the forms that it knows.
template <Problems (*Transform)(Model &, const PassOptions &)>
static Problems onModernOnnx(Model &model, const PassOptions &options) {
  Problems problems = needsOnnx(model);
  if (!problems.empty())
    return problems;
  if (!importedOpset(model)) {
    SmallVector<Opset> opsets(model.opsets);
    opsets.push_back({"", oldestOpset});
    model.opsets = model.saveArray<Opset>(opsets);
  }
  if (importedOpset(model) < oldestOpset)
    problems = convertOpset(model, oldestOpset);
  return problems.empty() ? Transform(model, options) : problems;
}

template <Problems (*Transform)(Model &)>
static Problems withoutOptions(Model &model, const PassOptions &) {
  return Transform(model);
}

template <Problems (*Transform)(Model &)>
static constexpr auto onnxPass = onModernOnnx<withoutOptions<Transform>>;

static Problems lower(Model &model, const PassOptions &options) {
  return model.isOnnx() ? Problems() : lowerToOnnx(model, options.lowering);
}

static Problems channelsFirst(Model &model, const PassOptions &options) {
  return makeChannelsFirst(model, options.channelsFirst);
}

static Problems retarget(Model &model, const PassOptions &options) {
  Problems problems = needsOnnx(model);
  return problems.empty() && options.opset ? convertOpset(model, *options.opset) : problems;
}

static constexpr Pass passes[] = {
    {"verify", "Check structure, schemas and payloads", false,
     [](Model &model, const PassOptions &) { return verify(model); }},
    {"infer-types", "Infer every value's type and shape", false,
     [](Model &model, const PassOptions &) {
       Problems problems = inferTypes(model);
       std::erase_if(problems, isUnsupported);
       return problems;
     }},
    {"cut", "Keep what lies between --inputs and --outputs", false, cutGraph},
    {"set-input-shapes", "Apply --input-shape", false, setInputShapes},
    {"lower-to-onnx", "Replace native operators by ONNX ones", true, lower},
    {"channels-first", "Apply --channels-first", true, onModernOnnx<channelsFirst>},
    {"dequantize", "Make a float model of a quantised one", true, onnxPass<dequantizeModel>},
    {"fold-constants", "Replace nodes by constants, without growing the model", true,
     onnxPass<foldConstants>},
    {"simplify", "Drop and merge nodes that change nothing", true, onnxPass<simplify>},
    {"simplify-loops", "Give loops trip counts and scan outputs", true, onnxPass<simplifyLoops>},
    {"deduplicate", "Merge equal nodes and equal constants", true, onnxPass<deduplicate>},
    {"eliminate-transposes", "Leave as few Transpose nodes as possible", true,
     onnxPass<eliminateTransposes>},
    {"optimize", "Run the five passes above as mgconvert does", true, onnxPass<optimize>},
    {"place-quantizers", "Lead ONNX Runtime to its best quantised kernels", true,
     onnxPass<placeQuantizers>},
    {"unsigned-activations", "Store the 8-bit activations of quantised layers as u8", true,
     onnxPass<makeActivationsUnsigned>},
    {"expand-weight-scales", "Let a runtime dequantise a float layer's weights on loading", true,
     onnxPass<expandWeightScales>},
    {"convert-opset", "Apply --opset", true, retarget},
    {"legalize-types", "Widen element types that ONNX or ONNX Runtime lacks", true,
     onnxPass<legalizeTypes>},
    {"convert", "Run all that mgconvert runs", false, convertToOnnx},
};

ArrayRef<Pass> mg::allPasses() { return passes; }

Problems mg::runPasses(Model &model, ArrayRef<const Pass *> selected, const PassOptions &options) {
  Problems problems;
  bool isVerified = false;
  for (const Pass *pass : selected) {
    if (pass->isTransform && !isStopped(problems) && !std::exchange(isVerified, true)) {
      llvm::append_range(problems, checkSoundness(model));
      if (model.isOnnx() && !isStopped(problems))
        prepareOnnx(model);
    }
    if (pass->isTransform && isStopped(problems))
      break;
    llvm::append_range(problems, pass->run(model, options));
  }
  return problems;
}

Problems mg::convertToOnnx(Model &model, const PassOptions &options) {
  Problems problems;
  auto runIf = [&](bool isWanted, auto pass) {
    if (isWanted && !isStopped(problems))
      llvm::append_range(problems, pass(model, options));
  };
  if (!options.lowering.entry.empty())
    findEntry(model, options.lowering.entry, problems);
  runIf(!options.inputs.empty() || !options.outputs.empty(), cutGraph);
  runIf(!options.inputShapes.empty(), setInputShapes);
  runIf(true, withoutOptions<checkSoundness>);

  bool turnsChannels = !options.channelsFirst.empty();
  bool isNative = !model.isOnnx();
  bool optimizes = isNative || options.optimize || options.dequantize || turnsChannels;
  bool retargets = options.opset && options.opset != importedOpset(model);
  if (model.isOnnx() && (optimizes || retargets) && !isStopped(problems))
    prepareOnnx(model);
  runIf(true, lower);
  runIf(turnsChannels, onModernOnnx<channelsFirst>);
  runIf(options.dequantize, onnxPass<dequantizeModel>);
  runIf(optimizes, onnxPass<optimize>);
  // The author of an ONNX model chose its types for a runtime.
  runIf(isNative, onnxPass<placeQuantizers>);
  runIf(isNative, onnxPass<makeActivationsUnsigned>);

  size_t optimizedSize = countNodes(model);
  runIf(isNative, onnxPass<expandWeightScales>);
  runIf(true, retarget);
  runIf(isNative && !options.opset, [](Model &lowered, const PassOptions &) {
    return convertOpset(lowered, fastestOpset(lowered));
  });
  runIf(optimizes || retargets, onnxPass<legalizeTypes>);
  runIf(optimizes && countNodes(model) != optimizedSize, [&](Model &, const PassOptions &) {
    return runAll(model, {foldConstants, simplify, deduplicate});
  });
  runIf(true, [](Model &converted, const PassOptions &) { return checkWritable(converted); });
  return problems;
}
