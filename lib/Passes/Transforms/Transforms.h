// The passes behind lib/Passes/Pipeline.cpp. Each takes time linear in the size of the model.
#pragma once

#include "modelgraph/Passes/Pipeline.h"

namespace mg {

// These work on the entry graph of a model of any format, which may be broken.

/// PassOptions::inputs and PassOptions::outputs.
Problems cutGraph(Model &model, const PassOptions &options);
Problems setInputShapes(Model &model, const PassOptions &options);

// The rest take a verified ONNX model whose nodes are in order and whose types are inferred. They
// keep it so, and drop what their changes leave unused.

/// The oldest operator set whose forms the passes know. convertOpset() also takes older ones.
inline constexpr int64_t oldestOpset = 13;

Problems foldConstants(Model &model);
Problems simplify(Model &model);
/// Gives loops trip counts and scan outputs, and drops what they carry in vain.
Problems simplifyLoops(Model &model);
/// Merges equal nodes and equal constants.
Problems deduplicate(Model &model);
Problems eliminateTransposes(Model &model);
Problems dequantizeModel(Model &model);
/// Puts quantisers where ONNX Runtime then picks its best kernels.
Problems placeQuantizers(Model &model);
/// Stores 8-bit activations as u8, which is what ONNX Runtime has integer kernels for.
Problems makeActivationsUnsigned(Model &model);
/// Spells as arithmetic each DequantizeLinear of a weight that only float operators read.
Problems expandWeightScales(Model &model);
Problems makeChannelsFirst(Model &model, ArrayRef<std::string> names);
Problems convertOpset(Model &model, int64_t opset);
/// The operator set at which a lowered model runs fastest.
int64_t fastestOpset(const Model &model);
/// Gives each node element types that both its schema and Target::oldest() take.
Problems legalizeTypes(Model &model);

/// Finds what an ONNX file cannot hold: values that nothing computes, weights without data, and
/// types that ONNX lacks.
Problems checkWritable(const Model &model);

} // namespace mg
