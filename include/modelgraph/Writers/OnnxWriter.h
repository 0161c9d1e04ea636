#pragma once

#include "modelgraph/IR/Model.h"

namespace mg {

struct OnnxOptions {
  /// Puts the weights in a file beside the model, which otherwise happens only above 2 GiB.
  bool externalData = false;
  /// A tensor that was read from external data keeps its reference, and is not copied. For output
  /// that goes into the input's folder.
  bool keepExternalReferences = false;
};

/// Serialises a model whose operators are ONNX's, one tensor at a time. On failure it leaves no
/// file behind. The path "-" is standard output.
Error writeOnnx(const Model &model, StringRef path, const OnnxOptions &options = {});

} // namespace mg
