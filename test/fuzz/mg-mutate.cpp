// Runs seeded mutations of the given files. It needs no libFuzzer, so it works in any build.

#include "Common/Tool.h"
#include "Mutator.h"
#include "Targets.h"

#include "modelgraph/Support/OutputFile.h"

#include "llvm/Support/Compiler.h"
#include "llvm/Support/Path.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace mg;
namespace cl = llvm::cl;

static cl::list<std::string> paths(cl::Positional, cl::OneOrMore, cl::desc("<file>..."),
                                   cl::cat(tool::options()));
static cl::opt<uint64_t>
    numRuns("runs", cl::cat(tool::options()),
            cl::desc("How many mutations to run (default: each file as it is)"));
static cl::opt<uint64_t> seed("seed", cl::desc("Picks the mutations"), cl::cat(tool::options()));
static cl::opt<unsigned> seconds("seconds", cl::init(20), cl::cat(tool::options()),
                                 cl::desc("The processor time that counts as a hang"));
static cl::opt<std::string> failures("failures", cl::init("."), cl::cat(tool::options()),
                                     cl::desc("The folder for inputs that fail"));

static constexpr uint64_t mostMebibytes = 2048;

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char *__asan_default_options() {
  return "max_allocation_size_mb=1024:hard_rss_limit_mb=2048:handle_abort=1";
}

namespace {

struct Original {
  std::unique_ptr<MappedFile> file;
  const fuzz::Target *target;
};

/// Shared with the child process, so that it outlives a crash.
struct Progress {
  uint64_t run;
  uint64_t readable;
};

} // namespace

static std::string inputFor(const Original &original, uint64_t run) {
  StringRef contents = original.file->text();
  return numRuns == 0 ? contents.str() : fuzz::mutate(contents, (seed << 32) + run);
}

[[noreturn]] static void work(ArrayRef<Original> originals, uint64_t end, Progress &progress) {
  // AddressSanitizer reserves terabytes, and enforces its own limit.
  if (rlimit memory = {mostMebibytes << 20, mostMebibytes << 20}; !LLVM_ADDRESS_SANITIZER_BUILD)
    ::setrlimit(RLIMIT_DATA, &memory);
  for (; progress.run < end; ++progress.run) {
    const Original &original = originals[progress.run % originals.size()];
    itimerval timer = {.it_value = {seconds, 0}};
    ::setitimer(ITIMER_PROF, &timer, nullptr);
    // Under its own path, a model finds its side files.
    progress.readable += original.target->run(
        *MappedFile::fromMemory(original.file->path(), inputFor(original, progress.run)));
  }
  std::_Exit(0);
}

static Error saveFailure(const Original &original, uint64_t run, int status) {
  std::string path = format("{}/{}-{}-{}", failures.getValue(), seed.getValue(), run,
                            llvm::sys::path::filename(original.file->path()));
  llvm::errs() << format("{}: {}, from {}\n", path,
                         WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF ? "hang" : "crash",
                         original.file->path());
  Expected<std::unique_ptr<OutputFile>> file = OutputFile::create(path);
  if (!file)
    return file.takeError();
  **file << inputFor(original, run);
  return (*file)->commit();
}

int main(int argc, char **argv) {
  tool::parseCommandLine(argc, argv, "Look for crashes and hangs in mutations of some files.\n");
  std::signal(SIGBUS, SIG_DFL);
  llvm::ExitOnError check("mg-mutate: ", tool::BadUsage);
  std::vector<Original> originals;
  for (const std::string &path : paths) {
    std::unique_ptr<MappedFile> file = check(MappedFile::open(path));
    auto accepts = [&](const fuzz::Target &target) { return target.accepts(*file); };
    const fuzz::Target *target = llvm::find_if(fuzz::allTargets(), accepts);
    originals.push_back({std::move(file), target});
  }

  auto &progress = *static_cast<Progress *>(
      ::mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  uint64_t end = numRuns == 0 ? originals.size() : numRuns;
  uint64_t numFailures = 0;
  while (progress.run < end) {
    pid_t child = ::fork();
    if (child == 0)
      work(originals, end, progress);
    int status = 0;
    if (child < 0 || ::waitpid(child, &status, 0) < 0)
      check(llvm::errorCodeToError(llvm::errnoAsErrorCode()));
    if (progress.run == end)
      break;
    check(saveFailure(originals[progress.run % originals.size()], progress.run, status));
    ++numFailures;
    ++progress.run;
  }
  llvm::outs() << format("{} inputs from {}: {} readable, {} failed\n", end,
                         plural(originals.size(), "file"), progress.readable, numFailures);
  tool::exit(numFailures == 0 ? tool::Success : tool::Failure);
}
