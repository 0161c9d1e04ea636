// Turns printed IR into a lit test that pins it.
#pragma once

#include "modelgraph/Support/Error.h"

#include <vector>

namespace mg::tool {

/// A new test, to be saved at \p testPath, that runs mgopt on \p modelPath with \p options. It
/// finds the model and \p dataFiles from its own folder.
std::string startTest(StringRef testPath, StringRef modelPath, ArrayRef<std::string> dataFiles,
                      ArrayRef<std::string> options);

/// \p test with its generated lines replaced by ones that match \p printed. Inner values are
/// captured as variables, while inputs and outputs are matched by name.
std::string replaceChecks(StringRef test, StringRef printed);

/// The arguments of the mgopt command in the test's RUN line, with lit's substitutions made.
Expected<std::vector<std::string>> readRunLine(StringRef test, StringRef testPath);

} // namespace mg::tool
