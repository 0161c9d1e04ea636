#include "CheckLines.h"
#include "Common/ConvertOptions.h"
#include "Common/TestModes.h"
#include "Common/Tool.h"

#include "modelgraph/Passes/Pipeline.h"
#include "modelgraph/Support/OutputFile.h"
#include "modelgraph/Writers/TextWriter.h"

#include "llvm/Support/FileSystem.h"

using namespace mg;
namespace cl = llvm::cl;

static constexpr StringLiteral overview = R"(Run passes on a model and print it as textual IR.

EXAMPLES:
  mgopt model.tflite
  mgopt --passes=infer-types model.onnx
  mgopt --full-weights model.onnx > model.mgir
  mgopt model.onnx --emit-checks=tests/model.test
  mgopt --update-checks tests/model.test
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
static cl::opt<bool> noWeights("no-weights",
                               cl::desc("Print only the size of float and quantised constants"),
                               cl::cat(tool::options()));
static cl::opt<bool> noMeta("no-meta", cl::desc("Leave out node names and metadata"),
                            cl::cat(tool::options()));
static cl::opt<std::string>
    emitChecks("emit-checks", cl::value_desc("test"),
               cl::desc("Write a new lit test that pins what would be printed"),
               cl::cat(tool::options()));
static cl::opt<bool>
    updateChecks("update-checks",
                 cl::desc("Take such a test in place of a model, and bring it up to date"),
                 cl::cat(tool::options()));
static cl::opt<bool> splitInput("split-input-file",
                                cl::desc("Treat each part between '// -----' lines as a model"),
                                cl::cat(tool::options()));
static cl::opt<bool> verifyDiagnostics("verify-diagnostics",
                                       cl::desc("Check diagnostics against expected-* comments"),
                                       cl::cat(tool::options()));

static Diagnostics process(std::unique_ptr<MappedFile> file, ArrayRef<const Pass *> passes,
                           const PassOptions &options, raw_ostream &out) {
  Expected<std::unique_ptr<Model>> model =
      readModel(std::move(file), tool::readOptions(options.opset));
  if (!model)
    return {diagnose(model.takeError(), inputPath)};
  Problems problems = runPasses(**model, passes, options);
  Diagnostics diagnostics = tool::diagnose(problems, inputPath);
  if (llvm::any_of(problems, stopsConversion))
    return diagnostics;
  TextOptions text = {.fullWeights = fullWeights,
                      .inferredTypes = !passes.empty(),
                      .omitMeta = noMeta,
                      .omitWeights = noWeights};
  if (Error error = writeText(**model, out, text))
    diagnostics.push_back(diagnose(std::move(error), inputPath));
  return diagnostics;
}

static int print(raw_ostream &out) {
  std::vector<const Pass *> passes;
  for (StringRef name : passNames) {
    const Pass *pass = llvm::find_if(allPasses(), [&](const Pass &p) { return p.name == name; });
    if (pass == allPasses().end())
      return tool::badUsage(format("there is no pass '{}'; see --list-passes", name));
    passes.push_back(pass);
  }
  Expected<PassOptions> options = tool::passOptions();
  if (!options)
    return tool::badUsage(toString(options.takeError()));

  bool isFirst = true;
  Diagnostics diagnostics = tool::forEachChunk(inputPath, splitInput, "", [&](auto file) {
    if (!std::exchange(isFirst, false))
      out << tool::splitMarker << '\n';
    return process(std::move(file), passes, *options, out);
  });
  if (verifyDiagnostics)
    diagnostics = tool::verifyDiagnostics(inputPath, std::move(diagnostics));
  return tool::printDiagnostics(diagnostics);
}

/// Runs the command in the RUN line of \p test, and saves the test with checks for its output.
static int saveTest(const std::string &path, StringRef test, char *program) {
  Expected<std::vector<std::string>> arguments = tool::readRunLine(test, path);
  if (!arguments)
    return tool::fail(arguments.takeError(), path);
  SmallVector<char *> argv = {program};
  for (std::string &argument : *arguments)
    argv.push_back(argument.data());
  cl::ResetAllOptionOccurrences();
  tool::parseCommandLine(int(argv.size()), argv.data(), overview);

  std::string printed;
  llvm::raw_string_ostream stream(printed);
  if (int code = print(stream))
    return code;
  Error error = writeFile(path, [&](raw_ostream &out) {
    out << tool::replaceChecks(test, printed);
    return Error::success();
  });
  return error ? tool::fail(std::move(error), path) : tool::Success;
}

static int createTest(ArrayRef<char *> argv) {
  std::string path = emitChecks;
  if (llvm::sys::fs::exists(path))
    return tool::fail(invalid("the file exists; use --update-checks on it, or remove it"), path);
  std::vector<std::string> options;
  if (!noMeta)
    options.emplace_back("--no-meta");
  for (size_t index = 1; index < argv.size(); ++index) {
    StringRef argument = argv[index];
    StringRef name = argument.starts_with('-') ? argument.ltrim('-').split('=').first : "";
    if (name == "emit-checks" || name == "data")
      index += argument.contains('=') ? 0 : 1;
    else if (argument != inputPath)
      options.emplace_back(argument);
  }
  std::string test = tool::startTest(path, inputPath, tool::readOptions().dataFiles, options);
  return saveTest(path, tool::replaceChecks(test, ""), argv[0]);
}

static int run(ArrayRef<char *> argv) {
  if (listPasses) {
    for (const Pass &pass : allPasses())
      llvm::outs() << format("{:24}{}\n", pass.name, pass.summary);
    return tool::Success;
  }
  if (inputPath.empty())
    return tool::badUsage("no model was given; see --help");
  if (fullWeights && noWeights)
    return tool::badUsage("--full-weights and --no-weights exclude each other");
  if (!emitChecks.empty())
    return createTest(argv);
  if (!updateChecks)
    return print(llvm::outs());
  std::string path = inputPath;
  Expected<std::string> test = tool::readText(path);
  return test ? saveTest(path, *test, argv[0]) : tool::fail(test.takeError(), path);
}

int main(int argc, char **argv) {
  tool::parseCommandLine(argc, argv, overview);
  tool::exit(run({argv, size_t(argc)}));
}
