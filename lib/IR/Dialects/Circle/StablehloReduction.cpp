// Operators that combine or order values by a subgraph, and TFLite's own REDUCE_WINDOW.

#include "Circle/Stablehlo.h"

#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/ControlFlow.h"
#include "modelgraph/IR/Specs/Indexing.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mg;
using namespace mg::circle;

/// The node that makes the one output of \p body from its first two inputs, in either order.
static const Node *binaryNodeOf(const Graph &body) {
  if (body.inputs().size() < 2 || body.outputs().size() != 1 || !body.outputs().front() ||
      body.numNodes() != 1)
    return nullptr;
  const Node *node = body.outputs().front()->definingNode();
  if (!node || node->op().dialect == "custom" ||
      !std::ranges::is_permutation(node->operands(), body.inputs().take_front(2)))
    return nullptr;
  return node;
}

std::optional<Combiner> circle::combinerOf(const Graph &body) {
  if (body.inputs().size() != 2)
    return std::nullopt;
  if (body.outputs() == body.inputs().drop_front())
    return Combiner::Replace;
  const Node *node = binaryNodeOf(body);
  if (!node)
    return std::nullopt;
  if (StringRef fused = node->attr("fused_activation_function").text();
      !fused.empty() && fused != "NONE")
    return std::nullopt;
  StringRef name = node->op().name;
  if (!name.consume_front("STABLEHLO_"))
    name.consume_front("LOGICAL_");
  if (body.inputs().front()->element() == ElementType::Bool)
    return llvm::StringSwitch<std::optional<Combiner>>(name)
        .Cases("AND", "MULTIPLY", "MUL", "MINIMUM", Combiner::Min)
        .Cases("OR", "ADD", "MAXIMUM", Combiner::Max)
        .Default(std::nullopt);
  return llvm::StringSwitch<std::optional<Combiner>>(name)
      .Case("ADD", Combiner::Add)
      .Cases("MULTIPLY", "MUL", Combiner::Multiply)
      .Case("MINIMUM", Combiner::Min)
      .Case("MAXIMUM", Combiner::Max)
      .Default(std::nullopt);
}

/// Combines the scalar \p initial with all values along \p axes.
static Value *reduceBy(OnnxBuilder &b, Value *input, Value *initial, ArrayRef<int64_t> axes,
                       Combiner combiner) {
  static constexpr std::pair<StringLiteral, StringLiteral> names[] = {
      {"ReduceSum", "Add"}, {"ReduceProd", "Mul"}, {"ReduceMin", "Min"}, {"ReduceMax", "Max"}};
  auto [reduction, pairwise] = names[int(combiner) - int(Combiner::Add)];
  ElementType element = input->element() == ElementType::Bool ? ElementType::I32 : input->element();
  Value *reduced = b.reduce(reduction, b.cast(input, element), axes, false);
  return b.cast(b.op(pairwise, {reduced, b.cast(initial, element)}), input->element());
}

/// Runs \p body on one element after another, which serves for any body but is slow.
static Values foldBy(OpReader &op, OnnxBuilder &b, ArrayRef<Value *> inputs,
                     ArrayRef<Value *> initials, ArrayRef<int64_t> axes, Graph &body) {
  Ints kept = remainingAxes(b, b.rankOf(inputs.front()), {axes});
  Ints order = kept;
  llvm::append_range(order, axes);
  Values tables;
  Value *shape = nullptr;
  for (Value *input : inputs) {
    Value *ordered = b.transpose(input, order);
    shape = b.extents(ordered, 0, int64_t(kept.size()));
    tables.push_back(b.op("Flatten", {ordered}, {{"axis", kept.size()}}));
  }
  if (body.outputs().size() != inputs.size())
    b.fail(Fault::Arity, "it reduces {}, but graph '{}' gives {}", plural(inputs.size(), "input"),
           body.name, body.outputs().size());
  if (b.failed())
    return {};
  auto combine = [&](ArrayRef<Value *> partial, ArrayRef<Value *> items) {
    Values arguments(partial);
    llvm::append_range(arguments, items);
    Values next;
    if (!op.scope()
             .variables()
             .isolate([&] { next = op.scope().inlineGraph(body, arguments); })
             .empty())
      b.inexpressible("its body changes a variable");
    return next;
  };
  auto foldRow = [&](ArrayRef<Value *>, ArrayRef<Value *> rows) {
    return build(b, ScanSpec{Values(initials), Values(rows), false, combine});
  };
  Values results = build(b, ScanSpec{{}, tables, false, foldRow});
  for (Value *&result : results)
    result = b.reshape(result, shape);
  return results;
}

namespace {

/// The operands of a reduction: some inputs of one shape, then an initial value for each.
struct Reduction {
  Reduction(OpReader &op, OnnxBuilder &b);
  Values apply(OpReader &op, OnnxBuilder &b, ArrayRef<int64_t> axes) const;

  Values inputs;
  Values initials;
};

} // namespace

Reduction::Reduction(OpReader &op, OnnxBuilder &b) : inputs(op.variadicOperand("operands")) {
  size_t count = op.numResults();
  if (count == 0 || inputs.size() != 2 * count) {
    b.fail(Fault::Arity, "it has {}, but {}", plural(count, "result"),
           plural(inputs.size(), "operand"));
    return;
  }
  for (Value *initial : llvm::drop_begin(inputs, count))
    initials.push_back(oneScalar(b, initial, "an initial value"));
  inputs.truncate(count);
}

Values Reduction::apply(OpReader &op, OnnxBuilder &b, ArrayRef<int64_t> axes) const {
  Graph &body = *op.attribute("body_subgraph_index").graph();
  Combiner combiner = combinerOf(body).value_or(Combiner::Replace);
  if (combiner != Combiner::Replace && inputs.size() == 1)
    return {reduceBy(b, inputs.front(), initials.front(), axes, combiner)};
  return foldBy(op, b, inputs, initials, axes, body);
}

/// Replaces each axis on which the window is larger than one cell by two: where the window is, and
/// the place within it. Appends the second ones to \p windowAxes.
static Value *gatherWindows(OnnxBuilder &b, Value *input, ArrayRef<int64_t> sizes,
                            ArrayRef<int64_t> strides, ArrayRef<int64_t> dilations,
                            Ints &windowAxes) {
  int64_t axis = 0;
  for (auto [size, stride, dilation] : llvm::zip(sizes, strides, dilations)) {
    int64_t span = ((Dim(size) - 1) * dilation).valueOr(-1);
    if (size < 1 || stride < 1 || dilation < 1 || span < 0) {
      b.fail(Fault::Attribute, "window {}, strides {} and dilations {} must be positive", sizes,
             strides, dilations);
      break;
    }
    if (size > 1) {
      input = slidingWindows(b, input, axis, b.integer(size), stride, dilation);
      windowAxes.push_back(++axis);
    } else if (stride > 1) {
      input = b.slice(input, axis, 0, INT64_MAX, stride);
    }
    ++axis;
  }
  return input;
}

/// Whether a comparator puts the larger of the first operand's values first, if it is that simple.
static std::optional<bool> sortsDescending(const Graph &comparator) {
  const Node *node = binaryNodeOf(comparator);
  if (!node || node->attr("compare_type").text().ends_with("TOTAL_ORDER"))
    return std::nullopt;
  StringRef direction = node->attr("comparison_direction").text();
  bool isGreater = node->op().name == "GREATER" || direction.ends_with("_GT");
  if (!isGreater && node->op().name != "LESS" && !direction.ends_with("_LT"))
    return std::nullopt;
  return isGreater == (node->operand(0) == comparator.inputs().front());
}

namespace mg::circle {

Values decodeStablehloReduce(OpReader &op, OnnxBuilder &b) {
  Reduction reduction(op, b);
  return b.failed() ? Values() : reduction.apply(op, b, op.integers("dimensions"));
}

Values decodeStablehloReduceWindow(OpReader &op, OnnxBuilder &b) {
  Reduction reduction(op, b);
  if (b.failed())
    return {};
  int64_t rank = b.rankOf(reduction.inputs.front());
  Ints windowAxes;
  for (auto [input, initial] : llvm::zip(reduction.inputs, reduction.initials)) {
    windowAxes.clear();
    input = spreadAndPad(b, input, integersOr(op, "base_dilations", rank, 1),
                         integersOr(op, "padding", 2 * rank, 0), initial);
    input = gatherWindows(b, input, op.integers("window_dimensions", rank),
                          integersOr(op, "window_strides", rank, 1),
                          integersOr(op, "window_dilations", rank, 1), windowAxes);
  }
  return reduction.apply(op, b, windowAxes);
}

Values decodeReduceWindow(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("input");
  auto perAxis = [&](StringRef name) {
    Value *values = op.indices(name);
    checkShape(b, values, name, {b.rankOf(input)});
    return b.requireInts(values, name);
  };
  auto combiner = op.choice<Combiner>("reduce_function", {{"ADD", Combiner::Add},
                                                          {"MUL", Combiner::Multiply},
                                                          {"MINIMUM", Combiner::Min},
                                                          {"MAXIMUM", Combiner::Max},
                                                          {"ALL", Combiner::Min},
                                                          {"ANY", Combiner::Max}});
  Value *initial = oneScalar(b, op.operand("init_value"), "the initial value");
  ElementType element = input->element();
  if (op.text("reduce_function") == "ALL" || op.text("reduce_function") == "ANY") {
    input = b.cast(input, ElementType::Bool);
    initial = b.cast(initial, ElementType::Bool);
  }
  Ints axes;
  Value *windows = gatherWindows(b, input, perAxis("window_shape"), perAxis("window_strides"),
                                 perAxis("window_dilations"), axes);
  return {b.cast(reduceBy(b, windows, initial, axes, combiner), element)};
}

Values decodeStablehloSort(OpReader &op, OnnxBuilder &b) {
  Values values = op.variadicOperand("inputs");
  int64_t axis = b.normalizeAxis(op.integer("dimension"), b.rankOf(values.front()));
  std::optional<bool> descends =
      sortsDescending(*op.attribute("comparator_subgraph_index").graph());
  if (!descends) {
    b.inexpressible("its comparator is not a plain comparison of the first operand");
    return values;
  }
  // TopK is stable.
  Value *order = b.ops("TopK", {values.front(), b.extent(values.front(), axis)}, 2,
                       {{"axis", axis}, {"largest", *descends}})
                     .back();
  for (Value *&value : values)
    value = b.op("GatherElements", {value, order}, {{"axis", axis}});
  return values;
}

} // namespace mg::circle
