#pragma once

#include "modelgraph/Passes/LowerToOnnx.h"

namespace mg {

struct PassOptions {
  LoweringOptions lowering;
};

/// A step that mgopt can run by name.
struct Pass {
  StringRef name;
  StringRef summary;
  /// A transform runs only on a model that the verifier accepts.
  bool isTransform;
  Problems (*run)(Model &model, const PassOptions &options);
};

ArrayRef<Pass> allPasses();

/// Runs \p passes in order, until a problem stops a transform.
Problems runPasses(Model &model, ArrayRef<const Pass *> passes, const PassOptions &options);

} // namespace mg
