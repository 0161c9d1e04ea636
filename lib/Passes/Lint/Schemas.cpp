// Rules that hold nodes against the schemas of their operators.

#include "Lint/Rules.h"

using namespace mg;

const Rule rules::unknownOperator = {
    .name = "unknown-operator",
    .severity = Severity::Error,
    .check = Fault::UnknownOperator,
    .summary = "An operator does not exist in its operator set.",
    .why = "Runtimes refuse the model.",
    .example = R"(model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Silu(%x) : f32[4]
  }
})",
    .hint = "correct the name, or export with an operator set that has the operator",
};

const Rule rules::wrongArity = {
    .name = "wrong-arity",
    .severity = Severity::Error,
    .check = Fault::Arity,
    .summary = "A node or a graph has too many or too few operands or results.",
    .why = "Runtimes refuse the model. It often follows a change of the opset number alone, since "
           "operators gain operands between versions.",
    .example = R"(model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Unsqueeze(%x) : f32[1,4]
  }
})",
    .hint = "give the node the operands and results that its operator takes at this version",
};

const Rule rules::invalidAttribute = {
    .name = "invalid-attribute",
    .severity = Severity::Error,
    .check = Fault::Attribute,
    .summary = "An attribute is missing, unknown, of the wrong kind or out of range.",
    .why = "Runtimes refuse the model, or fail when they reach the node.",
    .example = R"(model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %y = onnx.Elu(%x) {alpha = 1} : f32[4]
  }
})",
    .hint = "correct the attribute, or export the model again",
};
