// Rules about the constant operands and modes of particular operators.

#include "Lint/Analyses.h"
#include "Lint/Rules.h"

#include <cmath>

using namespace mg;
using namespace mg::lint;

/// Visits the nodes of every format whose plainName() \p isWanted picks, faulty ones apart.
static void forEachNodeNamed(LintContext &lint, function_ref<bool(StringRef)> isWanted,
                             function_ref<void(const Node &)> visit) {
  for (const Operator *op : lint.model().operators())
    if (op->schema && !lint.nodesOf(*op).empty() && isWanted(plainName(*op)))
      for (const Node *node : lint.nodesOf(*op))
        if (!lint.isFaulty(*node))
          visit(*node);
}

static bool isOnlySelected(const Value *value) {
  return value && llvm::all_of(value->uses(), [](const Use &use) {
           return llvm::is_contained({"where", "select", "selectv2", "isnan", "isinf"},
                                     StringRef(plainName(use.user().op())));
         });
}

/// Whether \p number is 0 once it is cast to \p element.
static bool vanishesIn(ElementType element, double number) {
  if (isInteger(element))
    return std::abs(number) < 1;
  return std::abs(number) <= (element == ElementType::F16 ? 0x1p-25 : 0);
}

static void checkDivisors(const Model &, LintContext &lint) {
  static constexpr StringRef divisions[] = {
      "div", "divide", "divfusion", "realdiv", "floordiv", "floormod", "mod", "fmod", "remainder"};
  llvm::DenseSet<const Value *> settled;
  forEachNodeNamed(
      lint, [](StringRef name) { return llvm::is_contained(divisions, name); },
      [&](const Node &node) {
        const Value *operand = node.operand(1);
        if (const Node *root = operand ? operand->definingNode() : nullptr;
            root && root->isOnnx("Sqrt"))
          operand = root->operand(0);
        const Value *divisor = constantBehind(operand);
        if (!divisor || divisor->type().quantization() || settled.contains(divisor))
          return;
        // Dividing constants is a way to spell infinity, and a selection may discard it.
        ElementType element = node.operand(1)->element();
        if (!isInteger(element) &&
            (constantBehind(node.operand(0)) || isOnlySelected(node.result())))
          return;
        settled.insert(divisor);
        const Tensor &tensor = *storedData(*divisor);
        if (auto zero = findElement(tensor, [&](double x) { return vanishesIn(element, x); }))
          lint.report(
              node, "{} divides by {}, which is 0{}{}", displayName(node), describe(*divisor),
              describePlace(tensor, zero->first),
              zero->second == 0 ? "" : format(" once {:g} is cast to {}", zero->second, element));
      });
  lint.forEachNode(onnxDialect, {"Reciprocal"}, [&](const Node &node) {
    // The reciprocal of a lone zero is also a way to spell infinity.
    const Value *divisor = constantBehind(node.operand(0));
    if (!divisor || storedData(*divisor)->numElements() < 2 || isOnlySelected(node.result()) ||
        !settled.insert(divisor).second)
      return;
    const Tensor &tensor = *storedData(*divisor);
    if (auto zero = findElement(tensor, [](double x) { return x == 0; }))
      lint.report(node, "Reciprocal divides by {}, which is 0{}", describe(*divisor),
                  describePlace(tensor, zero->first));
  });
}

const Rule rules::divisionByZero = {
    .name = "division-by-zero",
    .severity = Severity::Error,
    .check = checkDivisors,
    .summary = "A constant divisor holds a zero.",
    .why = "Floats become infinite or NaN, and an integer division may end the process. The usual "
           "case is the standard deviation of a feature that never varied. A quotient that only "
           "goes to a selection is spared.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[3]) -> (%y) {
    %spread = const f32[3] [0.5, 0.0, 2.0]
    %y = onnx.Div(%x, %spread) : f32[3]
  }
})",
    .hint = "replace the zero, for example by 1 for a feature that never varies",
};

static const Value *varianceOf(const Node &node) {
  for (StringRef port : {"input_var", "var", "variance", "running_var"})
    if (int position = node.schema()->findOperand(port); position >= 0)
      return constantBehind(node.operand(position));
  return nullptr;
}

static std::optional<double> scalarBehind(const Value *value) {
  const Value *source = constantBehind(value);
  auto elements = source ? storedData(*source)->toReals(1) : std::nullopt;
  return elements && elements->size() == 1 ? std::optional(elements->front()) : std::nullopt;
}

/// A normalisation that is spelt out takes the root of its variance, with or without an epsilon.
static void checkRoot(const Node &root, llvm::DenseSet<const Value *> &seen, LintContext &lint) {
  const Value *operand = root.operand(0);
  std::optional<double> epsilon = 0;
  if (const Node *sum = operand ? operand->definingNode() : nullptr; sum && sum->isOnnx("Add")) {
    operand = sum->operand(0);
    epsilon = scalarBehind(sum->operand(1));
  }
  const Value *variance = constantBehind(operand);
  if (!variance || !epsilon || isOnlySelected(root.result()) || !seen.insert(variance).second)
    return;
  const Tensor &tensor = *storedData(*variance);
  if (auto found = findElement(tensor, [&](double x) { return x + *epsilon < 0; }))
    lint.report(root, "{} is {:g}{}, so its square root is NaN", describe(*variance), found->second,
                describePlace(tensor, found->first));
}

static void checkVariances(const Model &, LintContext &lint) {
  llvm::DenseSet<const Value *> seen;
  lint.forEachNode(onnxDialect, {"Sqrt"}, [&](const Node &node) { checkRoot(node, seen, lint); });
  forEachNodeNamed(
      lint, [](StringRef name) { return name.contains("batchnorm"); },
      [&](const Node &node) {
        const Value *variance = varianceOf(node);
        if (!variance || variance->type().quantization() || !seen.insert(variance).second)
          return;
        Attribute stated = node.attr("epsilon") ? node.attr("epsilon") : node.attr("eps");
        double epsilon = stated.kind() == Attribute::Kind::Float ? stated.real() : 1e-5;
        const Tensor &tensor = *storedData(*variance);
        if (auto found = findElement(tensor, [&](double x) { return x + epsilon <= 0; }))
          lint.report(
              node, "the variance {} is {:g}{} and epsilon is {:g}, so the channel is not finite",
              describe(*variance), found->second, describePlace(tensor, found->first), epsilon);
      });
}

const Rule rules::negativeVariance = {
    .name = "negative-variance",
    .severity = Severity::Error,
    .check = checkVariances,
    .summary = "A batch normalisation has a variance that is not positive, even with epsilon.",
    .why = "It divides by the square root, so the whole channel becomes NaN or infinite. An ONNX "
           "Sqrt of a negative constant counts too.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[1,2]) -> (%y) {
    %one = const f32[2] splat(1.0)
    %variance = const f32[2] [0.5, -0.25]
    %y = onnx.BatchNormalization(%x, %one, %one, %one, %variance) : f32[1,2]
  }
})",
    .hint = "check the order of the operands, or export from a sound checkpoint",
};

static void checkTrainingModes(const Model &model, LintContext &lint) {
  if (model.meta.get("training_info"))
    return;
  lint.forEachNode(onnxDialect, {"Dropout"}, [&](const Node &node) {
    if (scalarBehind(node.operand(2)).value_or(0) != 0 && scalarBehind(node.operand(1)) != 0)
      lint.report(node, "Dropout is in training mode, so it zeroes elements at random");
  });
  lint.forEachNode(onnxDialect, {"BatchNormalization"}, [&](const Node &node) {
    // Before the attribute existed, asking for the statistics chose the mode.
    bool isOld = node.schema() && !node.schema()->findAttribute("training_mode");
    if (node.attrs().get("training_mode").integer() != 0 || (isOld && node.result(1)))
      lint.report(node, "BatchNormalization is in training mode, so it uses the statistics of each "
                        "batch");
  });
}

const Rule rules::trainingMode = {
    .name = "training-mode",
    .severity = Severity::Warning,
    .check = checkTrainingModes,
    .summary = "A Dropout or BatchNormalization was exported in training mode.",
    .why = "Results are random, or depend on what else is in the batch. A mode that the caller "
           "chooses, and a ratio of 0, are spared.",
    .example = R"(
model onnx opset("" = 17) {
  graph @main(%x: f32[4]) -> (%y) {
    %training = const bool[] [true]
    %y = onnx.Dropout(%x, none, %training) : f32[4]
  }
})",
    .hint = "put the model in evaluation mode, as with model.eval(), before exporting it",
};
