// Rules that surface what type inference finds.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"
#include "modelgraph/Support/Limits.h"

using namespace mg;
using namespace mg::lint;

/// Messages speak of "the filter", so the operands are listed with their names.
static void checkShapes(const Model &, LintContext &lint) {
  constexpr size_t mostListed = 5;
  for (const Problem &problem : lint.problems()) {
    if (problem.fault != Fault::Shape)
      continue;
    Diagnostic &finding = lint.report(problem);
    const Node *node = problem.site.node;
    if (!node || !node->schema())
      continue;
    for (auto [index, operand] : llvm::enumerate(node->operands().take_front(mostListed)))
      if (const PortSchema *port = OpSchema::portAt(node->schema()->operands, index))
        if (operand && !operand->name.empty() && operand->type().hasRank())
          finding.note("{} {} is {}", port->name, describe(*operand), operand->type());
  }
}

const Rule rules::typeMismatch = {
    .name = "type-mismatch",
    .severity = Severity::Error,
    .check = Fault::Type,
    .summary = "An operator is given element types that it does not take.",
    .why = "Runtimes refuse the model. It often follows a conversion to half precision that missed "
           "a constant.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f16[4], %bias: f32[4]) -> (%y) {
    %y = onnx.Add(%x, %bias) : f16[4]
  }
})",
    .hint = "cast the operand, or store it in the type that the operator takes",
};

const Rule rules::shapeMismatch = {
    .name = "shape-mismatch",
    .severity = Severity::Error,
    .check = checkShapes,
    .summary = "The shapes of a node's operands do not fit together.",
    .why = "Many runtimes load such a model, and then fail at the first inference or read past the "
           "end of a tensor. Only a mismatch that holds for every input size is reported.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[N,16]) -> (%y) {
    %w = const f32[32,16] splat(0.5)
    %y = onnx.MatMul(%x, %w) : f32[N,32]
  }
})",
    .hint = "check the layout of the operands and the shape of the model's inputs",
};

/// Inference passes over long lists of indices, since any number of nodes may share one.
static void checkLongIndexLists(LintContext &lint) {
  uint64_t allowance = lint.analysis<Weights>().allowance;
  lint.forEachNode(
      onnxDialect, {"Gather", "GatherElements", "ScatterElements"}, [&](const Node &node) {
        const Value *list = lint.isFaulty(node) ? nullptr : constantBehind(node.operand(1));
        if (!list || !node.operand(0) || mayBeGuarded(node))
          return;
        const Tensor &indices = *storedData(*list);
        uint64_t size = indices.byteSize().value_or(UINT64_MAX);
        int64_t axis = node.attr("axis").integer();
        int64_t extent = node.operand(0)->dim(axis).valueOr(-1);
        if (indices.numElements() <= limits::propagatedElements || size > allowance || extent < 0)
          return;
        allowance -= size;
        if (auto found = findElement(
                indices, [&](double x) { return x < double(-extent) || x >= double(extent); }))
          lint.report(node, "index {:.0f} is out of range for axis {}, which has {}", found->second,
                      axis, plural(extent, "element"));
      });
}

static void checkOperands(const Model &, LintContext &lint) {
  for (const Problem &problem : lint.problems())
    if (problem.fault == Fault::Operand)
      lint.report(problem);
  checkLongIndexLists(lint);
}

const Rule rules::invalidOperand = {
    .name = "invalid-operand",
    .severity = Severity::Error,
    .check = checkOperands,
    .summary = "A constant operand has an impossible value.",
    .why = "An index, axis, size or count that is out of range makes one runtime fail and another "
           "compute garbage.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %index = const i64[1] [4]
    %y = onnx.Gather(%x, %index) : f32[1]
  }
})",
    .hint = "correct the constant, or the shape of the tensor that it applies to",
};

const Rule rules::declaredType = {
    .name = "declared-type",
    .severity = Severity::Error,
    .check = Fault::DeclaredType,
    .summary = "A value is declared with another element type than its operator gives.",
    .why = "Runtimes refuse the model, or read the bytes as the wrong type.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[N,4]) -> (%y) {
    %y = onnx.ArgMax(%x) {axis = 1} : f32[N,1]
  }
})",
    .hint = "declare the type that the operator gives, or add a cast",
};

static void checkDeclaredShapes(const Model &, LintContext &lint) {
  for (const Problem &problem : lint.problems()) {
    if (problem.fault != Fault::DeclaredShape)
      continue;
    Diagnostic &finding = lint.report(problem);
    const Value *value = problem.site.value;
    const Node *owner =
        value && value->kind() == Value::Kind::Input ? value->graph().owner : nullptr;
    if (owner && owner->isOnnx("Scan"))
      finding.severity = Severity::Error;
  }
}

const Rule rules::declaredShape = {
    .name = "declared-shape",
    .severity = Severity::Warning,
    .check = checkDeclaredShapes,
    .summary = "A value is declared with another shape than its operator gives.",
    .why =
        "Most runtimes compute shapes again, but optimisers and applications trust the declared "
        "ones. For an input of the body of a Scan it is an error, since ONNX Runtime refuses that.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[N,10]) -> (%y) {
    %y = onnx.Relu(%x) : f32[N,1000]
  }
})",
    .hint = "declare the shape that the operator gives",
};
