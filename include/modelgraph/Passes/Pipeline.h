#pragma once

#include "modelgraph/Passes/LowerToOnnx.h"

namespace mg {

struct InputShape {
  std::string input;
  /// Each is a number, the name of a dynamic dimension, or "?".
  std::vector<std::string> dims;
};

struct PassOptions {
  LoweringOptions lowering;
  /// The values at which to cut the graph. An empty list keeps the model's own.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<InputShape> inputShapes;
  /// Inputs and outputs whose last axis is to become the second.
  std::vector<std::string> channelsFirst;
  std::optional<int64_t> opset;
  bool dequantize = false;
  /// Cleans up an ONNX model as if it had been lowered.
  bool optimize = false;
};

/// The least and greatest values of PassOptions::opset.
std::pair<int64_t, int64_t> opsetRange();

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

/// Everything between reading a model and writing it as ONNX. Unless a problem stopsConversion(),
/// the model is then fit to be written. An ONNX model is changed only as the options ask.
Problems convertToOnnx(Model &model, const PassOptions &options);

} // namespace mg
