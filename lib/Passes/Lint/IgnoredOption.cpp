// A TFLite or Circle operator can state things that its kernel does not act on.

#include "Lint/Rules.h"

using namespace mg;

static void checkActivation(const Node &node, LintContext &lint) {
  StringRef function = node.attr("fused_activation_function").text();
  if (function != "TANH" && function != "SIGN_BIT")
    return;
  const Value *input = node.operand(0);
  const Value *weights = node.operand(1);
  // The kernel for quantised weights under float activations is the one that has them all.
  bool isHybrid = node.op().name == "FULLY_CONNECTED" && input && weights &&
                  isFloat(input->element()) && !isFloat(weights->element());
  if (!isHybrid)
    lint.report(node, "{} has the fused activation {}, which its kernels do not apply",
                displayName(node), function)
        .help("make the activation an operator of its own");
}

static void checkReshape(const Node &node, LintContext &lint) {
  ArrayRef<int64_t> option = node.attr("new_shape").ints();
  const Value *shape = node.operand(1);
  if (!option.empty() && shape && shape->kind() == Value::Kind::Input && shape->rank() == 1 &&
      node.graph().kind == Graph::Kind::Entry)
    lint.report(node, "RESHAPE has new_shape = {}, but takes its shape from the graph input {}",
                option, describe(*shape))
        .help("make the shape a constant; runtimes that plan memory ahead refuse any other");
}

static void check(const Model &model, LintContext &lint) {
  if (model.format != "tflite" && model.format != "circle")
    return;
  lint.forEachNode(model.format,
                   {"ADD", "SUB", "MUL", "DIV", "CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D",
                    "TRANSPOSE_CONV", "CONV_3D_TRANSPOSE", "FULLY_CONNECTED", "AVERAGE_POOL_2D",
                    "MAX_POOL_2D", "L2_POOL_2D"},
                   [&](const Node &node) { checkActivation(node, lint); });
  lint.forEachNode(model.format, {"RESHAPE"}, [&](const Node &node) { checkReshape(node, lint); });
}

const Rule rules::ignoredOption = {
    .name = "ignored-option",
    .severity = Severity::Warning,
    .check = check,
    .summary = "A TFLite or Circle operator has an option that its kernel passes over.",
    .why = "The model does not compute what it appears to. Kernels apply only the fused "
           "activations that are clamps, and the shape operand of RESHAPE overrides its option.",
    .example = R"(model tflite {
  graph @main(%x: f32[4]) -> (%y) {
    %y = tflite.ADD(%x, %x) {fused_activation_function = TANH} : f32[4]
  }
})",
    .hint = "remove the option",
};
