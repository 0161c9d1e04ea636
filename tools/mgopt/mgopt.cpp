#include "Common/TestModes.h"
#include "Common/Tool.h"

#include "modelgraph/Passes/Pipeline.h"
#include "modelgraph/Writers/TextWriter.h"

using namespace mg;
namespace cl = llvm::cl;

static constexpr StringLiteral overview = R"(Run passes on a model and print it as textual IR.

EXAMPLES:
  mgopt model.tflite
  mgopt --passes=infer-types model.onnx
  mgopt --full-weights model.onnx > model.mgir
)";

static cl::opt<std::string> inputPath(cl::Positional, cl::desc("<model>"),
                                      cl::cat(tool::options()));
static cl::list<std::string> passNames("passes", cl::CommaSeparated, cl::value_desc("name,..."),
                                       cl::desc("Passes to run, in order"),
                                       cl::cat(tool::options()));
static cl::opt<bool> listPasses("list-passes", cl::desc("List the passes"),
                                cl::cat(tool::options()));
static cl::opt<bool> fullWeights("full-weights",
                                 cl::desc("Print constants in full, not as digests"),
                                 cl::cat(tool::options()));
static cl::opt<bool> splitInput("split-input-file",
                                cl::desc("Treat each part between '// -----' lines as a model"),
                                cl::cat(tool::options()));
static cl::opt<bool> verifyDiagnostics("verify-diagnostics",
                                       cl::desc("Check diagnostics against expected-* comments"),
                                       cl::cat(tool::options()));

static Diagnostics process(std::unique_ptr<MappedFile> file, ArrayRef<const Pass *> passes) {
  Expected<std::unique_ptr<Model>> model = readModel(std::move(file), tool::readOptions());
  if (!model)
    return {diagnose(model.takeError(), inputPath)};
  Problems problems = runPasses(**model, passes, {});
  Diagnostics diagnostics = tool::diagnose(problems, inputPath);
  if (llvm::any_of(problems, stopsConversion))
    return diagnostics;
  if (Error error =
          writeText(**model, llvm::outs(), {fullWeights, /*inferredTypes=*/!passes.empty()}))
    diagnostics.push_back(diagnose(std::move(error), inputPath));
  return diagnostics;
}

static int run() {
  if (listPasses) {
    for (const Pass &pass : allPasses())
      llvm::outs() << format("{:24}{}\n", pass.name, pass.summary);
    return tool::Success;
  }
  if (inputPath.empty())
    return tool::badUsage("no model was given; see --help");
  std::vector<const Pass *> passes;
  for (StringRef name : passNames) {
    const Pass *pass = llvm::find_if(allPasses(), [&](const Pass &p) { return p.name == name; });
    if (pass == allPasses().end())
      return tool::badUsage(format("there is no pass '{}'; see --list-passes", name));
    passes.push_back(pass);
  }

  bool isFirst = true;
  Diagnostics diagnostics = tool::forEachChunk(inputPath, splitInput, "", [&](auto file) {
    if (!std::exchange(isFirst, false))
      llvm::outs() << tool::splitMarker << '\n';
    return process(std::move(file), passes);
  });
  if (verifyDiagnostics)
    diagnostics = tool::verifyDiagnostics(inputPath, std::move(diagnostics));
  return tool::printDiagnostics(diagnostics);
}

int main(int argc, char **argv) {
  tool::parseCommandLine(argc, argv, overview);
  tool::exit(run());
}
