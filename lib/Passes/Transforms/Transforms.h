// The passes behind lib/Passes/Pipeline.cpp. Each takes time linear in the size of the model.
#pragma once

#include "modelgraph/Passes/Pipeline.h"

namespace mg {

/// Finds what an ONNX file cannot hold: values that nothing computes, weights without data, and
/// types that ONNX lacks.
Problems checkWritable(const Model &model);

} // namespace mg
