// Rules about constant data.

#include "Lint/Rules.h"

using namespace mg;

const Rule rules::invalidPayload = {
    .name = "invalid-payload",
    .severity = Severity::Error,
    .check = Fault::Payload,
    .summary = "A constant's data is absent or does not fit its type.",
    .why = "Runtimes refuse the model, or read past the end of the data.",
    .example = R"(model onnx opset("" = 17) {
  graph @main(%x: f32[2]) -> (%y) {
    %w = const f32[2] bytes("0000803F") : f32[2]
    %y = onnx.Add(%x, %w) : f32[2]
  }
})",
    .hint = "export the model again",
};
