// What a program does besides calling kernels: branches, loops, state and delegate calls.

#include "Kernel.h"

#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/ControlFlow.h"

#include "llvm/ADT/Sequence.h"

namespace mg::executorch {

using enum ElementType;

Values decodeEmpty(OpReader &op, OnnxBuilder &b) {
  Type type = op.declaredResult();
  Ints sizes;
  for (Dim dim : type.dims())
    sizes.push_back(dim.valueOr(0));
  return {b.fill(type.element(), 0, b.ints(sizes))};
}

Values decodeIntList(OpReader &op, OnnxBuilder &b) {
  Values items = op.variadicOperand("items");
  for (Value *&item : items)
    item = atLeastVector(b, b.cast(item, I64));
  return {items.empty() ? b.ints({}) : b.concat(items, 0)};
}

Values decodeStore(OpReader &op, OnnxBuilder &) {
  op.update("state", op.stored("value"));
  return {};
}

/// The kernel grows its first argument to hold the item, which a loop adds after the earlier ones.
Values decodeCopyIndex(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *item = k.tensor("item");
  Value *index = k.sizes("index");
  Value *earlier = b.op("Slice", {k.self(), b.ints(0), index});
  earlier = b.op("Reshape", {earlier, b.concat({index, b.shapeOf(item)}, 0)}, {{"allowzero", 1}});
  return {b.concat({earlier, b.unsqueeze(item, {0})}, 0)};
}

/// A tensor is true if all its elements are.
static Value *truth(OnnxBuilder &b, Value *condition) {
  if (condition->type().numElements().is(1))
    return oneScalar(b, b.cast(condition, Bool), "the condition");
  Value *misses = b.cast(b.op("Not", {b.cast(condition, Bool)}), I64);
  return b.op("Equal", {b.op("ReduceSum", {misses}, {{"keepdims", 0}}), b.integer(0)});
}

static Values run(OpReader &op, OnnxBuilder &b, StringRef attribute, ArrayRef<Value *> arguments,
                  size_t numOutputs) {
  Graph &graph = *op.attribute(attribute).graph();
  if (graph.outputs().size() != numOutputs)
    b.fail(Fault::Arity, "graph '{}' has {}, but must have {}", graph.name,
           plural(graph.outputs().size(), "output"), numOutputs);
  Values outputs = op.scope().inlineGraph(graph, arguments);
  outputs.resize(numOutputs, b.placeholder());
  return outputs;
}

Values decodeCond(OpReader &op, OnnxBuilder &b) {
  op.ignore({"then_branch", "else_branch"});
  auto thenBranch = [&] { return run(op, b, "then_branch", {}, op.numResults()); };
  auto elseBranch = [&] { return run(op, b, "else_branch", {}, op.numResults()); };
  return build(b, IfSpec{truth(b, op.stored("condition")), thenBranch, elseBranch},
               op.scope().variables());
}

Values decodeLoop(OpReader &op, OnnxBuilder &b) {
  op.ignore({"body"});
  // The first carried value says whether to go on.
  WhileSpec loop;
  loop.initial = op.variadicOperand("carried");
  loop.initial.insert(loop.initial.begin(), b.scalar(Bool, 1));
  loop.declaredTypes = {Type::scalar(Bool)};
  for (size_t index = 0; index + 1 < loop.initial.size(); ++index)
    loop.declaredTypes.push_back(op.declaredResult(index));
  auto condition = [](ArrayRef<Value *> carried) { return carried.front(); };
  auto body = [&](ArrayRef<Value *> carried) {
    Values next = run(op, b, "body", carried.drop_front(), carried.size());
    next.front() = b.op("Not", {truth(b, next.front())});
    return next;
  };
  loop.condition = condition;
  loop.body = body;
  Values results = build(b, loop, op.scope().variables());
  return Values(ArrayRef(results).drop_front(results.empty() ? 0 : 1));
}

/// Empty for a contiguous tensor.
static ArrayRef<int64_t> dimOrder(OpReader &op, StringRef attribute, size_t position) {
  ArrayRef<Attribute> orders = op.attribute(attribute).list();
  return position < orders.size() ? orders[position].ints() : ArrayRef<int64_t>();
}

/// Whether the two differ at most in where they have axes of extent 1.
static bool haveSameLayout(Type a, Type b) {
  auto extents = [](Type type) {
    return llvm::to_vector(
        llvm::make_filter_range(type.dims(), [](Dim dim) { return !dim.is(1); }));
  };
  return a.isStatic() && b.isStatic() && extents(a) == extents(b);
}

/// Gives \p value the shape that the other side of a delegate's border expects, where that moves
/// no element. The delegate-shape rule reports the difference.
static Value *crossBorder(OnnxBuilder &b, Value *value, Type expected) {
  return haveSameLayout(value->type(), expected) ? b.reshape(value, *toInts(expected.dims()))
                                                 : value;
}

Values decodeDelegate(OpReader &op, OnnxBuilder &b) {
  const Graph &body = *op.attribute("body").graph();
  op.ignore({"input_dim_orders", "output_dim_orders"});
  Values arguments = op.variadicOperand("inputs");
  for (auto [position, argument, input] :
       llvm::zip(llvm::seq(arguments.size()), arguments, body.inputs())) {
    if (ArrayRef<int64_t> order = dimOrder(op, "input_dim_orders", position); !order.empty())
      argument = b.transpose(argument, order);
    Type expected = input->declaredType();
    argument = crossBorder(b, argument, expected);
    // Vulkan narrows 64-bit types. Any other difference would be a misreading of bytes.
    if (bitWidth(argument->element()) == 64 && expected.element() != Unknown)
      argument = b.cast(argument, expected.element());
    else if (elementsConflict(argument->type(), expected))
      b.fail(Fault::Type, "argument {} is {}, but the delegate takes {}", position,
             argument->type(), expected);
  }

  Values results = run(op, b, "body", arguments, op.numResults());
  for (auto [position, result] : llvm::enumerate(results)) {
    if (ArrayRef<int64_t> order = dimOrder(op, "output_dim_orders", position); !order.empty())
      result = transposeBack(b, result, order);
    result = crossBorder(b, result, op.declaredResult(position));
    if (bitWidth(op.declaredResult(position).element()) == 64)
      result = op.castToResult(result, position);
  }
  return results;
}

} // namespace mg::executorch
