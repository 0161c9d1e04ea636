#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/Support/MappedFile.h"

namespace mg {

struct ReadOptions {
  /// Side files that do not lie beside the model.
  std::vector<std::string> dataFiles;
  /// The operator set to assume for an ONNX graph that states none.
  std::optional<int64_t> assumedOpset;
};

/// Reads a model of any format, which is told from the content. Errors do not repeat the path.
Expected<std::unique_ptr<Model>> readModel(StringRef path, const ReadOptions &options = {});
Expected<std::unique_ptr<Model>> readModel(std::unique_ptr<MappedFile> file,
                                           const ReadOptions &options = {});

/// Whether the content claims to be a model. It may still be damaged.
bool looksLikeModel(const MappedFile &file);
bool isLfsPointer(const MappedFile &file);
/// The model that a weight file or a Unity asset descriptor is named after, or empty.
StringRef onnxModelOfSideFile(StringRef path);

/// A row of the detection table in lib/Readers/Formats.def.
struct FileFormat {
  /// Cheap, and true of damaged files too where they can be told from foreign ones.
  bool (*matches)(const MappedFile &file);
  /// Fills \p model, which already keeps \p file, and sets its format.
  Error (*read)(const MappedFile &file, const ReadOptions &options, Model &model);
};

} // namespace mg
