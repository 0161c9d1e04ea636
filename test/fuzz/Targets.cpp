#include "Targets.h"

#include "mglint/Config.h"
#include "modelgraph/Passes/Coverage.h"
#include "modelgraph/Passes/Diff.h"
#include "modelgraph/Passes/Lint/Linter.h"
#include "modelgraph/Passes/Pipeline.h"
#include "modelgraph/Readers/Reader.h"
#include "modelgraph/Writers/OnnxWriter.h"
#include "modelgraph/Writers/TextWriter.h"

#include "llvm/Support/xxhash.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace mg;

namespace mg::formats {
#define FORMAT(name) extern const FileFormat name;
#include "../../lib/Readers/Formats.def"
} // namespace mg::formats

static std::unique_ptr<Model> read(StringRef path, StringRef contents) {
  return llvm::expectedToStdOptional(readModel(MappedFile::fromMemory(path, contents)))
      .value_or(nullptr);
}

static void lint(Model &model, const LintSettings &settings) {
  Findings findings = lintModel(model, settings);
  for (const Finding &finding : findings) {
    printDiagnostic(llvm::nulls(), finding.diagnostic);
    if (finding.site.node && !finding.site.node->isSink())
      nodeToText(*finding.site.node);
  }
  if (model.isOnnx() && !settings.selected && isRepairable(findings))
    repair(model, findings);
}

/// The file picks the options, so that it alone reproduces a failure.
static PassOptions optionsFor(const MappedFile &file, const Model &model) {
  uint64_t bits = llvm::xxh3_64bits(file.bytes());
  auto oneIn = [&](uint64_t count) { return std::exchange(bits, bits / count) % count == 0; };
  PassOptions options;
  options.optimize = !oneIn(4);
  options.dequantize = oneIn(4);
  options.lowering.exposeState = oneIn(4);
  if (oneIn(4))
    options.lowering.customOpDomain = "custom";
  if (const Graph *main = model.mainGraph(); oneIn(8) && main && !main->inputs().empty())
    options.channelsFirst = {main->inputs().front()->name.str()};
  if (auto [least, greatest] = opsetRange(); oneIn(3))
    options.opset = least + int64_t(bits % (greatest - least + 1));
  return options;
}

static bool runTools(const MappedFile &file) {
  std::unique_ptr<Model> linted = read(file.path(), file.text());
  if (!linted)
    return false;
  std::unique_ptr<Model> converted = read(file.path(), file.text());
  diffModels(*linted, *converted);
  llvm::consumeError(writeText(*linted, llvm::nulls()));
  computeCoverage(*linted, Costs(*linted));
  lint(*linted, {.target = "onnxruntime"});

  Problems problems = convertToOnnx(*converted, optionsFor(file, *converted));
  for (const Problem &problem : problems)
    locate(problem.site);
  if (llvm::none_of(problems, stopsConversion)) {
    llvm::consumeError(writeOnnx(*converted, "/dev/null"));
    llvm::consumeError(writeText(*converted, llvm::nulls(), {.inferredTypes = true}));
    diffModels(*linted, *converted);
  }
  return true;
}

static bool runConfiguration(const MappedFile &file) {
  static constexpr StringLiteral sample = R"(
    model onnx opset("" = 17, "com.example" = 1) {
      graph @main(%image: f32[N,3,8,8]) -> (%scores) {
        %unused = onnx.Neg(%image) name "dead"
        %scores = "com.example".Blend(%image, %image) {alpha = 0.5} : f32[N,3,8,8]
      }
    })";
  static int descriptor = ::memfd_create("configuration", 0);
  if (::ftruncate(descriptor, 0) != 0 ||
      ::pwrite(descriptor, file.text().data(), file.text().size(), 0) < 0)
    llvm::report_fatal_error("cannot store the configuration");
  std::string path = format("/proc/self/fd/{}", descriptor);
  auto config = llvm::expectedToStdOptional(tool::Config::load(path));
  if (!config)
    return false;
  constexpr StringLiteral modelPath = "/proc/self/fd/models/sample.onnx";
  (*config)->excludes(modelPath);
  lintModel(*read(modelPath, sample), (*config)->settingsFor(modelPath).lint);
  return true;
}

template <const FileFormat &...Formats> static bool isOneOf(const MappedFile &file) {
  return (Formats.matches(file) || ...);
}

ArrayRef<fuzz::Target> fuzz::allTargets() {
  using namespace formats;
  static constexpr Target targets[] = {
      {"circle", isOneOf<circleBinary, circleJson>, runTools},
      {"executorch", isOneOf<execuTorch>, runTools},
      {"mslite", isOneOf<mindSporeLite>, runTools},
      {"mgir", isOneOf<textualIR>, runTools},
      {"tengine", isOneOf<tengine>, runTools},
      {"onnx", isOneOf<onnxBinary>, runTools},
      {"onnx-other", isOneOf<onnxRuntime, onnxJson, onnxProtoText, onnxSyntax>, runTools},
      {"config", [](const MappedFile &) { return true; }, runConfiguration},
  };
  return targets;
}
