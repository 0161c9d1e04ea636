#pragma once

#include "modelgraph/Support/LLVM.h"

namespace mg::tool {

/// The changes from \p before to \p after in the unified format, or empty if there are none.
std::string unifiedDiff(StringRef name, StringRef before, StringRef after);

} // namespace mg::tool
