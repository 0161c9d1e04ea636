#pragma once

#include "modelgraph/Support/LLVM.h"

namespace mg::tool {

/// Without "." and "..". Links are not followed, since side files lie beside the link.
std::string absolutePath(StringRef path);
/// The way from \p folder to \p path, which are both absolute.
std::string relativePath(StringRef path, StringRef folder);
/// \p path seen from \p folder, unless it is absolute.
std::string joinPath(StringRef folder, StringRef path);
/// An absolute path as a user would type it here.
std::string displayPath(StringRef path);

/// The nearest file with one of \p names in the absolute \p folder or above, or empty.
std::string findUpwards(StringRef folder, ArrayRef<StringRef> names);

} // namespace mg::tool
