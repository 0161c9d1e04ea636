#pragma once

#include "modelgraph/Support/Error.h"

#include "llvm/Support/JSON.h"

namespace mg {

/// Parses untrusted JSON. LLVM's parser recurses into each bracket with no limit of its own.
Expected<llvm::json::Value> parseJson(StringRef text);

/// The same for the object or array that \p text starts with, whatever follows it.
Expected<llvm::json::Value> parseLeadingJson(StringRef text);

} // namespace mg
