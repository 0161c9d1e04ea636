#include "Common/TestModes.h"
#include "Common/Tool.h"

#include "modelgraph/Passes/Lint/Linter.h"

#include "llvm/Support/JSON.h"

using namespace mg;
namespace cl = llvm::cl;

static cl::list<std::string> paths(cl::Positional, cl::desc("<path>..."), cl::cat(tool::options()));
static cl::list<std::string> selected("select", cl::CommaSeparated, cl::cat(tool::options()));
static cl::list<std::string> ignored("ignore", cl::CommaSeparated, cl::cat(tool::options()));
static cl::opt<std::string> outputFormat("output-format", cl::cat(tool::options()));
static cl::opt<std::string> target("target", cl::cat(tool::options()));
static cl::opt<bool> splitInput("split-input-file", cl::cat(tool::options()));
static cl::opt<bool> verifyDiagnostics("verify-diagnostics", cl::cat(tool::options()));

static int run() {
  if (paths.empty())
    return tool::badUsage("no model was given; see --help");
  for (const std::string &name : llvm::concat<std::string>(selected, ignored))
    if (!findRule(name))
      return tool::badUsage(format("there is no rule '{}'", name));
  LintSettings settings;
  settings.target = target;
  if (!selected.empty())
    settings.selected.emplace(selected.begin(), selected.end());
  settings.ignored.insert(ignored.begin(), ignored.end());

  Diagnostics all;
  for (const std::string &path : paths) {
    Diagnostics found = tool::forEachChunk(path, splitInput, "unreadable-file", [&](auto file) {
      Expected<std::unique_ptr<Model>> model = readModel(std::move(file), tool::readOptions());
      if (!model)
        return Diagnostics{diagnose(model.takeError(), path, "unreadable-file")};
      Diagnostics diagnostics;
      for (Finding &finding : lintModel(**model, settings))
        diagnostics.push_back(std::move(finding.diagnostic));
      return diagnostics;
    });
    llvm::append_range(all, verifyDiagnostics ? tool::verifyDiagnostics(path, found) : found);
  }

  if (outputFormat == "json") {
    llvm::json::Array findings;
    auto text = [](const std::string &s) {
      return llvm::json::isUTF8(s) ? s : llvm::json::fixUTF8(s);
    };
    for (const Diagnostic &d : all)
      findings.push_back(llvm::json::Object{{"file", text(d.file)},
                                            {"rule", d.rule},
                                            {"severity", toString(d.severity)},
                                            {"message", text(d.message)},
                                            {"location", text(toString(d.location))}});
    llvm::outs() << llvm::json::Value(llvm::json::Object{{"findings", std::move(findings)}})
                 << '\n';
  } else {
    for (const Diagnostic &diagnostic : all)
      printDiagnostic(llvm::outs(), diagnostic);
  }
  return llvm::any_of(all, [](const Diagnostic &d) { return d.severity != Severity::Note; });
}

int main(int argc, char **argv) {
  tool::parseCommandLine(argc, argv, "Check models for defects.\n");
  tool::exit(run());
}
