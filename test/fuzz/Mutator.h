#pragma once

#include "modelgraph/Support/LLVM.h"

namespace mg::fuzz {

/// Makes a few changes, which \p seed decides. Most keep a file readable: they put edge values
/// where it has numbers, and in text they also change ranks, element types and operands.
std::string mutate(StringRef original, uint64_t seed);

} // namespace mg::fuzz
