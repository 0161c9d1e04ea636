// Rules about constant data.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/xxhash.h"

#include <unordered_map>

using namespace mg;
using namespace mg::lint;

static const Tensor *tensorAt(const Site &site) {
  const Value *value = site.value ? site.value : site.node ? site.node->result() : nullptr;
  return value ? storedData(*value) : nullptr;
}

/// The side file that holds \p tensor, if one does. A program does not name its .ptd files.
static std::optional<StringRef> sideFileOf(const Tensor *tensor) {
  if (!tensor)
    return std::nullopt;
  if (Attribute external = tensor->meta.get("external"))
    return external.dict().get("location").text();
  return std::nullopt;
}

/// Tengine's benchmark files leave the weights out on purpose, and its runtime fills in zeros.
static bool isLeftOut(const Tensor *tensor, const Model &model) {
  return model.format == "tengine" && tensor && tensor->storage() == Tensor::Storage::Missing;
}

static void checkPayloads(const Model &model, LintContext &lint) {
  for (const Problem &problem : lint.problems())
    if (const Tensor *tensor = tensorAt(problem.site);
        problem.fault == Fault::Payload && !sideFileOf(tensor) && !isLeftOut(tensor, model))
      lint.report(problem);
  // Packed data shows its faults only when it is unpacked. ONNX's is checked as it is read.
  if (model.isOnnx())
    return;
  const Weights &weights = lint.analysis<Weights>();
  uint64_t allowance = weights.allowance;
  for (auto [value, tensor] : weights.all) {
    uint64_t size = tensor->byteSize().value_or(0);
    if (tensor->storage() != Tensor::Storage::Computed || size == 0 || size > allowance)
      continue;
    allowance -= size;
    if (Error error = tensor->load().takeError())
      if (ModelError cause = ModelError::take(std::move(error));
          cause.kind != ModelError::Kind::Unsupported)
        lint.report(*value, "{}: {}", describe(*value), cause.message);
  }
}

const Rule rules::invalidPayload = {
    .name = "invalid-payload",
    .severity = Severity::Error,
    .check = checkPayloads,
    .summary = "A constant's data is absent or does not fit its type.",
    .why = "Runtimes refuse the model, or read past the end of the data. This covers wrong "
           "lengths, sparse indices out of range and packed data that does not unpack.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[2]) -> (%y) {
    %w = const f32[2] bytes("0000803F")
    %y = onnx.Add(%x, %w) : f32[2]
  }
})",
    .hint = "export the model again",
};

static void checkExternalData(const Model &, LintContext &lint) {
  llvm::MapVector<StringRef, SmallVector<const Problem *, 1>> byFile;
  for (const Problem &problem : lint.problems()) {
    const Tensor *tensor = problem.fault == Fault::Payload ? tensorAt(problem.site) : nullptr;
    std::optional<StringRef> file = sideFileOf(tensor);
    if (file && tensor->hasData())
      lint.report(problem).help("correct the length of the external data, or export again");
    else if (file)
      byFile[*file].push_back(&problem);
  }
  for (const auto &[file, problems] : byFile) {
    Diagnostic &finding = lint.report(*problems.front());
    if (problems.size() > 1)
      finding.note("{} cannot be read", plural(problems.size(), "tensor"));
  }
}

const Rule rules::externalData = {
    .name = "external-data",
    .severity = Severity::Error,
    .check = checkExternalData,
    .summary = "Weights in a side file cannot be read.",
    .why =
        "The file is missing, too short, a Git LFS pointer or outside the model's folder, or an "
        "entry gives the wrong length. Runtimes refuse the model. Each side file is reported once.",
    .example = R"(
$ git add model.onnx  # without model.onnx.data)",
    .hint = "put the complete side file in the model's folder, or name it with --data",
};

static void checkLeftOutWeights(const Model &model, LintContext &lint) {
  if (size_t count = llvm::count_if(lint.analysis<Weights>().all, [&](Weights::Weight weight) {
        return isLeftOut(weight.tensor, model);
      }))
    lint.report({}, "the file has no data for {}, so the runtime uses zeros",
                plural(count, "constant"));
}

const Rule rules::noWeights = {
    .name = "no-weights",
    .severity = Severity::Warning,
    .check = checkLeftOutWeights,
    .summary = "A Tengine file has a graph but no weights.",
    .why =
        "Such files are published for measuring speed. They run, and their results mean nothing.",
    .example = R"(
model tengine {
  graph @main(%x: f32[4]) -> (%y) {
    %w = const f32[4] missing("no weights")
    %y = tengine.Maximum(%x, %w)
  }
})",
    .hint = "convert the trained model, or ignore this rule for benchmark files",
};

using Weight = Weights::Weight;

/// Equal small constants are routine, and sharing them saves little.
static constexpr size_t smallestDuplicate = 1024;

/// Tells most tensors apart by three cache lines each.
static uint64_t sample(const Tensor &tensor) {
  constexpr size_t width = 32;
  Bytes bytes = tensor.view();
  llvm::hash_code hash = llvm::hash_combine(bytes.size(), tensor.element());
  for (Dim dim : tensor.type().dims())
    hash = llvm::hash_combine(hash, dim.valueOr(0));
  for (size_t offset : {size_t(0), bytes.size() / 2, bytes.size() - width})
    hash = llvm::hash_combine(hash, llvm::xxh3_64bits(bytes.slice(offset, width)));
  return hash;
}

static bool areEqual(const Tensor &a, const Tensor &b) {
  return a.element() == b.element() && a.type().dims() == b.type().dims() &&
         std::memcmp(a.view().data(), b.view().data(), a.view().size()) == 0;
}

/// Whether an operator such as an optimiser may change \p value in place.
static bool mayBeUpdated(const Value &value) {
  return llvm::any_of(value.uses(), [](const Use &use) {
    const OpSchema *schema = use.user().isSink() ? nullptr : use.user().schema();
    return schema && schema->has(OpSchema::Effects);
  });
}

/// Each copy, after the first weight that it repeats.
static std::vector<std::pair<Weight, Weight>> findDuplicates(const Weights &weights) {
  std::vector<std::pair<Weight, Weight>> duplicates;
  std::unordered_map<uint64_t, Weight> bySample, byContent;
  llvm::DenseSet<const void *> stored;
  uint64_t allowance = weights.allowance;
  for (Weight weight : weights.all) {
    const Tensor &tensor = *weight.tensor;
    Bytes bytes = tensor.view();
    if (bytes.size() < smallestDuplicate || tensor.byteSize() != bytes.size() ||
        weight.value->initialValue() || !weight.value->hasUses() || mayBeUpdated(*weight.value) ||
        !stored.insert(bytes.data()).second)
      continue;
    uint64_t key = sample(tensor);
    auto [first, isNew] = bySample.try_emplace(key, weight);
    if (isNew || bytes.size() > allowance)
      continue;
    allowance -= bytes.size();
    if (!areEqual(*first->second.tensor, tensor)) {
      std::tie(first, isNew) = byContent.try_emplace(key ^ llvm::xxh3_64bits(bytes), weight);
      if (isNew || !areEqual(*first->second.tensor, tensor))
        continue;
    }
    duplicates.emplace_back(first->second, weight);
  }
  return duplicates;
}

/// Zeros, ones and the like, which layers start from rather than share.
static bool isUniform(Bytes bytes) { return bytes.drop_back(8) == bytes.drop_front(8); }

/// Whether the readers of \p copy can read \p first instead, with no name changing its meaning.
static bool canShare(const Value &first, const Value &copy) {
  return &first.graph() == &copy.graph() && !copy.graph().meta.get("quantization") &&
         !copy.graph().model().meta.get("training_info") &&
         (!first.definingNode() ||
          (copy.definingNode() && first.definingNode()->index < copy.definingNode()->index)) &&
         llvm::all_of(copy.uses(), [](const Use &use) {
           return !use.user().isSink() && use.index() < use.user().operands().size();
         });
}

static void checkDuplicateWeights(const Model &model, LintContext &lint) {
  const Weights &weights = lint.analysis<Weights>();
  std::vector<std::pair<Weight, Weight>> duplicates = findDuplicates(weights);
  uint64_t total = 0, wasted = 0;
  for (Weight weight : weights.all)
    total += weight.tensor->view().size();
  for (auto [first, copy] : duplicates)
    wasted += copy.tensor->view().size();

  for (auto [first, copy] : duplicates) {
    Bytes bytes = copy.tensor->view();
    Diagnostic &finding = lint.report(*copy.value, "{} repeats the {} of {}", describe(*copy.value),
                                      describeSize(bytes.size()), describe(*first.value));
    finding.fixable &= canShare(*first.value, *copy.value);
    if (wasted < total / 100 || (bytes.size() < (1 << 20) && isUniform(bytes)))
      finding.severity = Severity::Note;
  }
}

static void shareWeights(Model &model, ArrayRef<Site> sites) {
  llvm::DenseSet<const Value *> wanted, replaced;
  llvm::DenseSet<Graph *> graphs;
  for (const Site &site : sites)
    wanted.insert(site.value);
  for (auto [first, copy] : findDuplicates(Weights(model))) {
    if (!wanted.contains(copy.value) || !canShare(*first.value, *copy.value))
      continue;
    // The model is ours to edit.
    const_cast<Value *>(copy.value)->replaceAllUsesWith(const_cast<Value *>(first.value));
    if (Node *constant = copy.value->definingNode())
      constant->graph().erase(*constant);
    replaced.insert(copy.value);
    graphs.insert(&copy.value->graph());
  }
  for (Graph *graph : graphs)
    graph->removeDeclarations([&](const Value &value) { return replaced.contains(&value); });
}

const Rule rules::duplicateWeights = {
    .name = "duplicate-weights",
    .severity = Severity::Warning,
    .check = checkDuplicateWeights,
    .summary = "The file stores the same weight twice.",
    .why = "Tied weights were untied on export, which costs file size and memory. Tensors under 1 "
           "KiB are spared. It is a note if all copies come to less than 1% of the weights, and "
           "for a tensor under 1 MiB that repeats one value.",
    .example = R"(
$ mglint tied.onnx
tied.onnx: warning: 'lm_head' repeats the 147.2 MiB of 'embedding')",
    .hint = "let both readers use one copy",
    .repair = shareWeights,
};
