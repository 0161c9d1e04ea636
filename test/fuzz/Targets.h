// What the fuzzers run: a reader, and then everything that the tools do with its result.
#pragma once

#include "modelgraph/Support/MappedFile.h"

namespace mg::fuzz {

struct Target {
  StringRef name;
  /// Whether a file is of the kind that it reads.
  bool (*accepts)(const MappedFile &file);
  /// Returns whether the file could be read. Nothing is written anywhere.
  bool (*run)(const MappedFile &file);
};

/// The last one accepts any file.
ArrayRef<Target> allTargets();

} // namespace mg::fuzz
