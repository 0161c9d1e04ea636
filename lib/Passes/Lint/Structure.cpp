// Rules about how nodes, values and graphs are wired together.

#include "Lint/Rules.h"

using namespace mg;

const Rule rules::undefinedValue = {
    .name = "undefined-value",
    .severity = Severity::Error,
    .check = Fault::UndefinedValue,
    .summary = "A node or an output reads a value that nothing defines.",
    .why = "Runtimes refuse the model. It usually follows an edit that removed or renamed the "
           "producer.",
    .example = R"(model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Add(%x, %bias) : f32[4]
  }
})",
    .hint = "connect the reader to an existing value, or restore what produced this one",
};

const Rule rules::cycle = {
    .name = "cycle",
    .severity = Severity::Error,
    .check = Fault::Cycle,
    .summary = "Nodes or functions depend on each other in a circle.",
    .why = "No order of execution exists, so runtimes refuse the model.",
    .example = R"(model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %a = onnx.Add(%x, %y)
    %y = onnx.Relu(%a) : f32[4]
  }
})",
    .hint = "rewire one of the operands; a recurrence needs a loop operator",
};
