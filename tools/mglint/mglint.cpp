#include "Check.h"
#include "Common/TestModes.h"
#include "Common/Tool.h"
#include "Discovery.h"
#include "Paths.h"
#include "Project.h"
#include "RuleDocs.h"

#include "modelgraph/Passes/Lint/Linter.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/Parallel.h"

#include <chrono>
#include <mutex>

using namespace mg;
using namespace mg::tool;
namespace cl = llvm::cl;

static constexpr StringLiteral overview = R"(Check models for defects.

Reads ONNX, Circle, TFLite, MindSpore Lite, ExecuTorch and Tengine models, and
takes its settings from the nearest .mglint.yaml. Exits with 1 for an error or a
warning, and with 2 for bad usage or a bad configuration.

EXAMPLES:
  mglint model.onnx
  mglint models/ --fail-on error
  mglint --target onnxruntime model.onnx
  mglint --diff model.onnx                  preview what --fix would change
  mglint --write-baseline .                 from now on, fail only on new findings
  mglint --output-format sarif . > mglint.sarif
  mglint --explain dead-value
)";

namespace {
enum class Format : uint8_t { Text, Json, Sarif, Github, Junit };
enum class Color : uint8_t { Auto, Always, Never };
} // namespace

static const cl::cat ours(tool::options());

static cl::list<std::string> paths(cl::Positional, cl::desc("<file or folder>..."), ours);

static cl::list<std::string> selected("select", cl::CommaSeparated, cl::value_desc("rule,..."),
                                      cl::desc("Run only these rules"), ours);
static cl::list<std::string> ignored("ignore", cl::CommaSeparated, cl::value_desc("rule,..."),
                                     cl::desc("Do not run these rules"), ours);
static cl::opt<Severity>
    failOn("fail-on", cl::desc("What makes the exit status 1"),
           cl::values(clEnumValN(Severity::Warning, "warning", "Errors and warnings (default)"),
                      clEnumValN(Severity::Error, "error", "Errors only")),
           ours);
static cl::opt<std::string> target("target", cl::value_desc("name"),
                                   cl::desc("Also check against a runtime: onnxruntime"), ours);
static cl::opt<unsigned> opset("opset", cl::value_desc("version"),
                               cl::desc("The opset of a bare ONNX graph, which states none"), ours);
static cl::opt<std::string> configPath("config", cl::value_desc("file"),
                                       cl::desc("Use this in place of the nearest .mglint.yaml"),
                                       ours);
static cl::opt<bool> isolated("isolated", cl::desc("Look for no configuration and no baseline"),
                              ours);
static cl::opt<std::string> baselinePath("baseline", cl::value_desc("file"),
                                         cl::desc("Use this in place of .mglint-baseline.json"),
                                         ours);
static cl::opt<bool> writeBaseline("write-baseline", cl::desc("Accept the present findings"), ours);
static cl::opt<bool> fix("fix", cl::desc("Repair ONNX files, where results cannot change"), ours);
static cl::opt<bool> diff("diff", cl::desc("Print what --fix would change, and change nothing"),
                          ours);
static cl::opt<unsigned> jobs("jobs", cl::value_desc("count"),
                              cl::desc("Threads to use (default: one for each core)"), ours);

static cl::opt<Format>
    outputFormat("output-format", cl::desc("How to print the findings"),
                 cl::values(clEnumValN(Format::Text, "text", "For people (default)"),
                            clEnumValN(Format::Json, "json", "One object with a list of findings"),
                            clEnumValN(Format::Sarif, "sarif", "SARIF 2.1.0, for code scanning"),
                            clEnumValN(Format::Github, "github", "GitHub Actions annotations"),
                            clEnumValN(Format::Junit, "junit", "JUnit XML")),
                 ours);
static cl::opt<Color> color("colors", cl::desc("When to colour text"),
                            cl::values(clEnumValN(Color::Auto, "auto", "On a terminal (default)"),
                                       clEnumValN(Color::Always, "always", "Also in a pipe"),
                                       clEnumValN(Color::Never, "never", "As with NO_COLOR set")),
                            ours);
static cl::opt<bool> showAll("show-all", cl::desc("Do not fold repeated findings"), ours);
static cl::opt<bool> hideNotes("hide-notes", cl::desc("Print only errors and warnings"), ours);

static cl::opt<bool> listRules("list-rules", cl::desc("List the rules"), ours);
static cl::opt<std::string> explain("explain", cl::value_desc("rule"),
                                    cl::desc("Say what a rule finds, why, and how to fix it"),
                                    ours);
static cl::opt<bool> rulesPage("rules-page", cl::Hidden, cl::desc("Print docs/rules.md"), ours);
static cl::opt<bool> splitInput("split-input-file",
                                cl::desc("Treat each part between '// -----' lines as a model"),
                                ours);
static cl::opt<bool> verifyExpected("verify-diagnostics",
                                    cl::desc("Check findings against expected-* comments"), ours);

namespace {

struct Job {
  std::string path;
  FileSettings settings;
  Baseline *baseline;
};

/// A line on the terminal that appears only once a run feels long.
class Progress {
public:
  explicit Progress(size_t total) : total(total) {}
  ~Progress() { llvm::errs() << (isShown ? "\r\x1b[K" : ""); }

  void advance() {
    std::lock_guard lock(mutex);
    ++done;
    if (!isWanted || Clock::now() < due)
      return;
    llvm::errs() << format("\rChecked {} of {} files", done, total);
    isShown = true;
    due = Clock::now() + std::chrono::milliseconds(100);
  }

private:
  using Clock = std::chrono::steady_clock;
  std::mutex mutex;
  size_t total;
  size_t done = 0;
  bool isWanted = llvm::errs().is_displayed();
  bool isShown = false;
  Clock::time_point due = Clock::now() + std::chrono::milliseconds(300);
};

} // namespace

static Error checkUsage() {
  for (const std::string &name : llvm::concat<std::string>(selected, ignored))
    if (Error error = checkRuleName(name))
      return error;
  if (paths.empty())
    return invalid("no model was given; see --help");
  if (int(fix) + int(diff) + int(writeBaseline) + int(verifyExpected) > 1)
    return invalid("--fix, --diff, --write-baseline and --verify-diagnostics exclude each other");
  if (fix && splitInput)
    return invalid("--fix cannot be used with --split-input-file");
  if (diff && outputFormat != Format::Text)
    return invalid("--diff has no other output format than text");
  return target.empty() ? Error::success() : checkTargetName(target);
}

/// The command line overrides the configuration.
static FileSettings withOptions(FileSettings settings) {
  LintSettings &lint = settings.lint;
  if (!selected.empty())
    lint.selected.emplace(selected.begin(), selected.end());
  for (const std::string &name : selected)
    lint.ignored.erase(name);
  lint.ignored.insert(ignored.begin(), ignored.end());
  if (!target.empty())
    lint.target = target;
  if (failOn.getNumOccurrences() != 0)
    settings.failOn = failOn;
  if (opset.getNumOccurrences() != 0)
    settings.assumedOpset = opset;
  return settings;
}

static std::vector<FileReport> checkAll(ArrayRef<Job> work) {
  using Fix = CheckOptions::Fix;
  CheckOptions options{fix ? Fix::Apply : diff ? Fix::Preview : Fix::No, splitInput};
  if (outputFormat == Format::Text)
    options.excerpts = showAll ? SIZE_MAX : repeatsShown;
  if (jobs != 0)
    llvm::parallel::strategy = llvm::hardware_concurrency(std::min(jobs.getValue(), 256U));

  std::vector<FileReport> reports(work.size());
  Progress progress(work.size());
  auto check = [&](size_t index) {
    const Job &job = work[index];
    reports[index] =
        checkFile(job.path, job.settings, writeBaseline ? nullptr : job.baseline, options);
    progress.advance();
  };
  // Starting threads would double the time of a small file, and a large one has its own use for
  // them.
  if (work.size() == 1)
    check(0);
  else if (!work.empty())
    llvm::parallelFor(0, work.size(), check);
  return reports;
}

static int saveBaselines(ArrayRef<Job> work, ArrayRef<FileReport> reports) {
  llvm::MapVector<Baseline *, std::pair<StringRef, size_t>> totals;
  for (auto [job, report] : llvm::zip(work, reports)) {
    auto &[path, total] = totals[job.baseline];
    path = job.settings.baseline;
    total += job.baseline->accept(absolutePath(job.path), report.diagnostics);
  }
  for (const auto &[baseline, written] : totals) {
    if (Error error = baseline->save())
      return badUsage(llvm::toString(std::move(error)));
    llvm::outs() << format("Accepted {} in {}.\n", plural(written.second, "finding"),
                           displayPath(written.first));
  }
  return Success;
}

static void printReports(ArrayRef<FileReport> reports) {
  raw_ostream &out = llvm::outs();
  switch (outputFormat) {
  case Format::Json:
    return printJson(out, reports);
  case Format::Sarif:
    return printSarif(out, reports);
  case Format::Github:
    return printGithub(out, reports);
  case Format::Junit:
    return printJunit(out, reports);
  case Format::Text:
    break;
  }
  bool isEventful = llvm::any_of(reports, [](const FileReport &report) {
    return !report.diagnostics.empty() || report.numFixed != 0;
  });
  if (color == Color::Auto)
    withColors(out);
  else
    out.enable_colors(color == Color::Always);
  for (const FileReport &report : reports)
    out << report.diff;
  printText(out, reports, /*fold=*/!showAll);
  // A hook or a script hears nothing of a clean run.
  if (!diff && !verifyExpected && (isEventful || out.is_displayed()))
    printSummary(out, reports);
}

static int lintFiles() {
  if (Error error = checkUsage())
    return badUsage(llvm::toString(std::move(error)));
  Project project({configPath, baselinePath, isolated, writeBaseline});
  std::vector<Job> work;
  for (std::string &path :
       discoverFiles(paths, [&](StringRef path) { return project.excludes(path); })) {
    FileSettings settings = withOptions(project.settingsFor(path));
    Baseline *baseline = project.baselineFor(settings);
    work.push_back({std::move(path), std::move(settings), baseline});
  }
  if (!project.errors().empty()) {
    printDiagnostics(project.errors());
    return BadUsage;
  }

  std::vector<FileReport> reports = checkAll(work);
  if (writeBaseline)
    return saveBaselines(work, reports);
  bool failed = false;
  for (FileReport &report : reports) {
    if (hideNotes)
      std::erase_if(report.diagnostics,
                    [](const Diagnostic &found) { return found.severity == Severity::Note; });
    if (verifyExpected)
      report.diagnostics = verifyDiagnostics(report.path, std::move(report.diagnostics));
    failed |= report.fails() || !report.diff.empty();
  }
  printReports(reports);
  return failed ? Failure : Success;
}

static int run() {
  if (listRules) {
    printRuleList(llvm::outs());
  } else if (rulesPage) {
    printRulesPage(llvm::outs());
  } else if (explain.getNumOccurrences() != 0) {
    if (Error error = checkRuleName(explain))
      return badUsage(llvm::toString(std::move(error)));
    printExplanation(llvm::outs(), *findRule(explain));
  } else {
    return lintFiles();
  }
  return Success;
}

int main(int argc, char **argv) {
  tool::parseCommandLine(argc, argv, overview);
  tool::exit(run());
}
