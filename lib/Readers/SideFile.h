#pragma once

#include "modelgraph/Readers/Reader.h"

namespace mg {

/// Opens a file that a model refers to by \p name: one of ReadOptions::dataFiles that is called so,
/// or else the one beside the model. A model is untrusted, so it cannot reach out of its folder.
Expected<std::unique_ptr<MappedFile>> openSideFile(StringRef modelPath, StringRef name,
                                                   const ReadOptions &options);

/// The path that openSideFile() would open, which is the same for every spelling of \p name.
Expected<std::string> locateSideFile(StringRef modelPath, StringRef name,
                                     const ReadOptions &options);

} // namespace mg
