#include "Common/ConvertOptions.h"
#include "Common/Tool.h"

#include "modelgraph/Support/OutputFile.h"
#include "modelgraph/Writers/OnnxWriter.h"
#include "modelgraph/Writers/TextWriter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"

using namespace mg;
namespace cl = llvm::cl;

static constexpr StringLiteral overview = R"(Convert a model to ONNX.

Reads ONNX, Circle, TFLite, MindSpore Lite, ExecuTorch, Tengine and textual IR. Exits with 0, or
with 1 after listing every obstacle, in which case nothing is written.

EXAMPLES:
  mgconvert model.tflite -o model.onnx
  mgconvert model.circle --opset 17 --channels-first image -o model.onnx
  mgconvert model.tflite --input-shape image=Nx224x224x3 --outputs logits -o model.onnx
  mgconvert model.pte --method encode -o encoder.onnx
)";

static cl::opt<std::string> inputPath(cl::Positional, cl::desc("<model>"),
                                      cl::cat(tool::options()));
static cl::opt<std::string> outputPath("o", cl::value_desc("file"), cl::cat(tool::options()),
                                       cl::desc("The file to write: ONNX, or textual IR if .mgir"));
static cl::alias outputAlias("output", cl::aliasopt(outputPath), cl::desc("The same as -o"),
                             cl::cat(tool::options()));
static cl::opt<bool>
    externalData("external-data", cl::cat(tool::options()),
                 cl::desc("Put the weights in a side file, as always happens past 2 GiB"));

/// One diagnostic for each distinct obstacle, which names a few of the other places that have it.
static Diagnostics summarize(const Problems &problems) {
  constexpr size_t placesShown = 3;
  Problems distinct;
  std::vector<std::vector<Site>> repeats;
  llvm::StringMap<size_t> positions;
  for (const Problem &problem : problems) {
    const Node *node = problem.site.node;
    // Stale shapes come by the hundred, each with its own words.
    std::string key = node && !stopsConversion(problem)
                          ? ""
                          : format("{}:{}", node ? displayName(*node) : "", problem.message);
    auto [entry, isNew] = positions.try_emplace(key, distinct.size());
    if (isNew) {
      distinct.push_back(problem);
      repeats.emplace_back();
    } else {
      repeats[entry->second].push_back(problem.site);
    }
  }

  Diagnostics diagnostics = tool::diagnose(distinct, inputPath);
  for (auto [diagnostic, problem, sites] : llvm::zip(diagnostics, distinct, repeats)) {
    for (const Site &site : ArrayRef(sites).take_front(placesShown))
      diagnostic.note("also at {}", locate(site));
    if (sites.size() > placesShown)
      diagnostic.note("and at {}", plural(sites.size() - placesShown, "more place"));
    const Node *node = problem.site.node;
    if (problem.fault == Fault::Unsupported && node && node->op().dialect == "custom")
      diagnostic.help("pass it through with --keep-custom-ops, or cut it off with --outputs");
  }
  return diagnostics;
}

/// Weights are read while the output is written, and nobody means to lose the original.
static Error checkOutputIsNew(const Model &model) {
  for (const std::unique_ptr<MappedFile> &file : model.files())
    if (llvm::sys::fs::equivalent(file->path(), outputPath.getValue()))
      return invalid("the output '{}' is a file that the model is read from; choose another name",
                     outputPath.getValue());
  return Error::success();
}

static Error write(const Model &model) {
  if (!StringRef(outputPath).ends_with(".mgir"))
    return writeOnnx(model, outputPath, OnnxOptions{externalData});
  // A lowered model declares no types of its own.
  return writeFile(outputPath, [&](raw_ostream &out) {
    return writeText(model, out, {.fullWeights = true, .inferredTypes = model.isLowered()});
  });
}

static int run() {
  if (inputPath.empty())
    return tool::badUsage("no model was given; see --help");
  if (outputPath.empty())
    return tool::badUsage("no output was given; add -o FILE");
  Expected<PassOptions> options = tool::passOptions();
  if (!options)
    return tool::badUsage(toString(options.takeError()));

  Expected<std::unique_ptr<Model>> read = readModel(inputPath, tool::readOptions(options->opset));
  if (!read)
    return tool::fail(read.takeError(), inputPath);
  Model &model = **read;
  if (Error error = checkOutputIsNew(model))
    return tool::fail(std::move(error), inputPath);
  if (tool::printDiagnostics(summarize(convertToOnnx(model, *options))) != tool::Success)
    return tool::Failure;
  if (Error error = write(model))
    return tool::fail(std::move(error), inputPath);
  tool::exit(tool::Success); // Before the model is freed.
}

int main(int argc, char **argv) {
  tool::parseCommandLine(argc, argv, overview);
  tool::exit(run());
}
