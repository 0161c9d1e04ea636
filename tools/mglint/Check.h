// All that happens to one file: reading, repairing and linting.
#pragma once

#include "Baseline.h"
#include "Config.h"
#include "Output.h"

namespace mg::tool {

struct CheckOptions {
  enum class Fix : uint8_t { No, Preview, Apply };
  Fix fix = Fix::No;
  bool splitInput = false;
  /// How many findings of each rule show their node as textual IR.
  size_t excerpts = 0;
};

/// \p baseline may be null. Files may be checked on several threads.
FileReport checkFile(StringRef path, const FileSettings &settings, const Baseline *baseline,
                     const CheckOptions &options);

} // namespace mg::tool
