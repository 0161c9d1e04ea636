#pragma once

#include "modelgraph/Support/LLVM.h"

namespace mg {

/// The candidate that \p name is most likely a misspelling of, or empty if none is close.
StringRef closestName(StringRef name, ArrayRef<StringRef> candidates);

/// "; did you mean 'x'?" for the end of a message, or empty.
std::string didYouMean(StringRef name, ArrayRef<StringRef> candidates);

} // namespace mg
