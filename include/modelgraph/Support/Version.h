#pragma once

#include "modelgraph/Support/LLVM.h"

namespace mg {

/// The release, such as "0.1.0".
StringRef version();

} // namespace mg
