// What every tool does around its own work.
#pragma once

#include "modelgraph/IR/Problem.h"
#include "modelgraph/Readers/Reader.h"
#include "modelgraph/Support/Version.h"

#include "llvm/Support/CommandLine.h"

namespace mg::tool {

enum ExitCode : uint8_t { Success = 0, Failure = 1, BadUsage = 2 };

/// Options outside this category are LLVM's own, and are hidden.
llvm::cl::OptionCategory &options();

/// Exits with BadUsage if the arguments do not parse. \p overview heads --help.
void parseCommandLine(int argc, char **argv, StringRef overview);

/// Prints "tool: error: message" and returns BadUsage.
int badUsage(StringRef message);

/// Prints \p error as one about \p file, and returns Failure.
int fail(Error error, StringRef file);

/// With the files of --data.
ReadOptions readOptions(std::optional<int64_t> assumedOpset = {});

/// The whole of a text file, as UTF-8.
Expected<std::string> readText(StringRef path);

/// Flushes the output and leaves without running destructors, which would only free memory.
[[noreturn]] void exit(int code);

Diagnostics diagnose(const Problems &problems, StringRef file);

/// Turns colour on if \p out is a terminal and NO_COLOR is not set.
raw_ostream &withColors(raw_ostream &out);

/// Prints to standard error. Returns Failure if there is an error among them.
int printDiagnostics(const Diagnostics &diagnostics);

} // namespace mg::tool
