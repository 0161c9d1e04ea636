// Which files a command line stands for.
#pragma once

#include "modelgraph/Support/MappedFile.h"

#include <vector>

namespace mg::tool {

/// The files to lint, in a stable order and each once. A folder stands for the possible models
/// below it and a side file for its model. \p excludes is asked about each file and folder.
std::vector<std::string> discoverFiles(ArrayRef<std::string> arguments,
                                       function_ref<bool(StringRef path)> excludes);

/// Whether \p file has an extension that other programs use too, and is plainly one of theirs.
bool isOtherKindOfFile(const MappedFile &file);

} // namespace mg::tool
