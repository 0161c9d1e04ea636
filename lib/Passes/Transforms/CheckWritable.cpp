#include "Transforms/Transforms.h"

using namespace mg;

/// The part of \p type that ONNX has no name for, if there is one.
static std::optional<ElementType> foreignElement(Type type) {
  while (!type.isUnknown() && !type.isTensor())
    type = type.contained();
  ElementType element = type.element();
  if (element == ElementType::Unknown || toOnnxDataType(element) != 0)
    return std::nullopt;
  return element;
}

static void checkValue(const Value &value, Problems &problems) {
  if (std::optional<ElementType> element = foreignElement(value.type()))
    problems.push_back(
        {Fault::Unsupported, value, format("ONNX has no element type {}", *element)});
  const Tensor *tensor = value.tensor();
  bool isStored = value.kind() == Value::Kind::Constant || value.kind() == Value::Kind::Input;
  if (isStored && tensor && !tensor->hasData())
    problems.push_back({Fault::Payload, value,
                        format("cannot load a weight: {}", toString(tensor->load().takeError()))});
}

/// ONNX demands a rank of each input and output of the main graph, and stating one would be a
/// guess.
static void checkRanks(const Graph &main, Problems &problems) {
  auto check = [&](const Value *value, StringRef role) {
    if (value && value->type().isTensor() && !value->type().hasRank() &&
        !value->declaredType().hasRank())
      problems.push_back({Fault::DeclaredShape, main,
                          format("{} {} has no fixed rank, which ONNX Runtime accepts but "
                                 "onnx.checker does not; --input-shape may give it one",
                                 role, describe(*value))});
  };
  for (const Value *input : main.inputs())
    check(input, "input");
  for (const Value *output : main.outputs())
    check(output, "output");
}

Problems mg::checkWritable(const Model &model) {
  Problems problems;
  if (model.isLowered() && model.mainGraph())
    checkRanks(*model.mainGraph(), problems);
  for (const Graph *graph : model.graphs()) {
    graph->forEachValue([&](const Value &value) { checkValue(value, problems); });
    auto checkOperands = [&](const Node &node) {
      for (const Value *operand : node.allOperands())
        if (operand && operand->kind() == Value::Kind::Undefined)
          problems.push_back({Fault::Unsupported, Site(node, operand),
                              format("nothing in ONNX computes {}", describe(*operand))});
    };
    llvm::for_each(graph->nodes(), checkOperands);
    checkOperands(graph->sink());
  }
  return problems;
}
