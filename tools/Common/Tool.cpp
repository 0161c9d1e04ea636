#include "Common/Tool.h"

#include "modelgraph/Support/Text.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <csignal>
#include <unistd.h>

using namespace mg;
namespace cl = llvm::cl;

static StringRef toolName;

cl::OptionCategory &tool::options() {
  static cl::OptionCategory category("Options");
  return category;
}

static cl::list<std::string> dataFiles("data", cl::value_desc("file"), cl::cat(tool::options()),
                                       cl::desc("A side file that does not lie beside the model"));

ReadOptions tool::readOptions(std::optional<int64_t> assumedOpset) {
  return {dataFiles, assumedOpset};
}

/// Touching a mapped page that the file no longer has raises SIGBUS.
static void reportShrunkenFile(int) {
  constexpr StringLiteral message = ": error: a file became shorter while it was being read\n";
  for (StringRef part : {toolName, StringRef(message)})
    (void)!::write(STDERR_FILENO, part.data(), part.size());
  std::_Exit(tool::Failure);
}

void tool::parseCommandLine(int argc, char **argv, StringRef overview) {
  std::signal(SIGBUS, reportShrunkenFile);
  toolName = llvm::sys::path::filename(argv[0]);
  cl::HideUnrelatedOptions(options());
  cl::SetVersionPrinter([](raw_ostream &out) { out << toolName << ' ' << version() << '\n'; });
  if (!cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs()))
    exit(BadUsage);
}

int tool::badUsage(StringRef message) {
  printDiagnostics({{toolName.str(), Severity::Error, "", message.str()}});
  return BadUsage;
}

int tool::fail(Error error, StringRef file) {
  return printDiagnostics({mg::diagnose(std::move(error), file)});
}

Expected<std::string> tool::readText(StringRef path) {
  Expected<std::unique_ptr<MappedFile>> file = MappedFile::open(path);
  if (!file)
    return file.takeError();
  std::string storage;
  Expected<StringRef> text = decodeText((*file)->bytes(), storage);
  if (!text)
    return text.takeError();
  return text->str();
}

void tool::exit(int code) {
  llvm::outs().flush();
  if (std::error_code error = llvm::outs().error()) {
    badUsage(format("cannot write to standard output: {}", error.message()));
    code = Failure;
  }
  llvm::errs().flush();
  std::_Exit(code);
}

Diagnostics tool::diagnose(const Problems &problems, StringRef file) {
  Diagnostics diagnostics;
  for (const Problem &problem : problems)
    diagnostics.push_back({file.str(),
                           stopsConversion(problem) ? Severity::Error : Severity::Warning, "",
                           problem.message, locate(problem.site)});
  return diagnostics;
}

raw_ostream &tool::withColors(raw_ostream &out) {
  out.enable_colors(out.has_colors() && !llvm::sys::Process::GetEnv("NO_COLOR"));
  return out;
}

int tool::printDiagnostics(const Diagnostics &diagnostics) {
  raw_ostream &out = withColors(llvm::errs());
  out.SetBuffered();
  int code = Success;
  for (const Diagnostic &diagnostic : diagnostics) {
    printDiagnostic(out, diagnostic);
    if (diagnostic.severity == Severity::Error)
      code = Failure;
  }
  out.flush();
  return code;
}
