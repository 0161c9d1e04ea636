// Rules about scales and zero points.

#include "Lint/Rules.h"

using namespace mg;

const Rule rules::invalidQuantization = {
    .name = "invalid-quantization",
    .severity = Severity::Error,
    .check = Fault::Quantization,
    .summary = "Scales or zero points do not fit their tensor.",
    .why = "Runtimes refuse the model, or apply the scales to the wrong elements.",
    .example = R"(model onnx opset("" = 17) {
  graph @main() -> (%y) {
    %q = const i8[3,2] splat(1)
    %scale = const f32[3] splat(0.5)
    %y = onnx.DequantizeLinear(%q, %scale) : f32[3,2]
  }
})",
    .hint = "set the axis that the scales run along, or quantise the model again",
};
