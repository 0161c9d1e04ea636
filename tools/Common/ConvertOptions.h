// The command-line options of the conversion passes, which mgconvert and mgopt share.
#pragma once

#include "modelgraph/Passes/Pipeline.h"

namespace mg::tool {

/// An error is bad usage.
Expected<PassOptions> passOptions();

} // namespace mg::tool
