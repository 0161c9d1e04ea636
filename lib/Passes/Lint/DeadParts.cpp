// Rules about nodes, constants, inputs and graphs that nothing needs.

#include "Lint/Rules.h"
#include "modelgraph/Passes/Liveness.h"

using namespace mg;

static void checkDeadValues(const Graph &graph, LintContext &lint) {
  const Liveness &liveness = lint.analysis<Liveness>();
  for (const Node &node : graph.nodes()) {
    // A dead chain is one mistake, so only its last node is reported.
    if (liveness.isLive(node) ||
        llvm::any_of(node.results(), [](const Value *v) { return v && v->hasUses(); }))
      continue;
    lint.report(node, "no graph output depends on {}",
                node.result() ? describe(*node.result()) : displayName(node));
  }
}

const Rule rules::deadValue = {
    .name = "dead-value",
    .severity = Severity::Warning,
    .check = checkDeadValues,
    .summary = "A result reaches no graph output.",
    .why = "It wastes time and space, and often means that the exporter lost an output.",
    .example = R"(model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %probe = onnx.Sigmoid(%x)
    %y = onnx.Relu(%x) : f32[4]
  }
})",
    .hint = "remove the node, or make its result a graph output",
};
