// Subgraph calls, and the resources that subgraphs share: variables and hash tables.

#include "modelgraph/IR/Specs/ControlFlow.h"
#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Lookup.h"

using namespace mg;

/// The operands from \p first on. Subgraphs take them as they are stored.
static Values argumentsOf(OpReader &op, OnnxBuilder &b, size_t first = 0) {
  Values arguments;
  for (const Value *operand : op.node().operands().drop_front(first)) {
    if (!operand)
      b.fail(Fault::Arity, "operand {} is missing", first + arguments.size());
    arguments.push_back(operand ? op.scope().lookup(*operand) : b.placeholder());
  }
  return arguments;
}

static bool isHandle(const Value *value) { return value->element() == ElementType::Resource; }

/// Runs \p graph, whose outputs are the results of the operator.
static Values call(OpReader &op, OnnxBuilder &b, Graph &graph, ArrayRef<Value *> arguments) {
  if (graph.outputs().size() != op.numResults())
    b.fail(Fault::Arity, "it has {}, but graph '{}' has {}", plural(op.numResults(), "result"),
           graph.name, plural(graph.outputs().size(), "output"));
  return op.scope().inlineGraph(graph, arguments);
}

static Values callBranch(OpReader &op, OnnxBuilder &b, Graph &graph, ArrayRef<Value *> arguments) {
  Values results = call(op, b, graph, arguments);
  if (llvm::any_of(results, isHandle))
    b.inexpressible("a branch returns a resource, and ONNX has no type for those");
  return results;
}

/// A resource exists only while lowering, as a placeholder that carries its name.
static Value *makeHandle(OpReader &op, OnnxBuilder &b, StringRef name) {
  Value *handle = b.placeholder(op.declaredResult().withElement(ElementType::Resource));
  handle->meta = b.model().with({}, "resource", name);
  return handle;
}

static StringRef resourceName(OpReader &op, OnnxBuilder &b) {
  StringRef name = op.stored("resource")->meta.get("resource").text();
  if (name.empty())
    b.fail(Fault::Unsupported, "the resource that it uses is not known before run time");
  return name;
}

static Value *&tablePart(OpReader &op, OnnxBuilder &b, StringRef part) {
  return op.scope().shared(format("{} {}", resourceName(op, b), part));
}

namespace mg::circle {

Values decodeCall(OpReader &op, OnnxBuilder &b) {
  return call(op, b, *op.attribute("subgraph").graph(), argumentsOf(op, b));
}

Values decodeComposite(OpReader &op, OnnxBuilder &b) {
  return call(op, b, *op.attribute("decomposition_subgraph_index").graph(), argumentsOf(op, b));
}

Values decodeCallOnce(OpReader &op, OnnxBuilder & /*b*/) {
  op.scope().initialize(*op.attribute("init_subgraph_index").graph());
  return {};
}

Values decodeIf(OpReader &op, OnnxBuilder &b) {
  Values arguments = argumentsOf(op, b, 1);
  auto branch = [&](StringRef name) {
    return [&, graph = op.attribute(name).graph()] { return callBranch(op, b, *graph, arguments); };
  };
  return build(
      b,
      IfSpec{op.stored("condition"), branch("then_subgraph_index"), branch("else_subgraph_index")},
      op.scope().variables());
}

Values decodeCase(OpReader &op, OnnxBuilder &b) {
  ArrayRef<Attribute> branches = op.attribute("branch_subgraph_indices").list();
  Value *index = oneScalar(b, op.indices("index"), "the index");
  // Any index out of range means the last branch.
  index = b.op("Where", {b.op("Less", {index, b.integer(0)}), b.integer(INT32_MAX), index});
  Values arguments = argumentsOf(op, b, 1);
  auto branch = [&](size_t at) { return callBranch(op, b, *branches[at].graph(), arguments); };
  return build(b, SwitchSpec{index, branches.size(), branch}, op.scope().variables());
}

Values decodeWhile(OpReader &op, OnnxBuilder &b) {
  Graph &condition = *op.attribute("cond_subgraph_index").graph();
  Graph &body = *op.attribute("body_subgraph_index").graph();
  Values initial = argumentsOf(op, b);
  if (initial.size() != op.numResults())
    b.fail(Fault::Arity, "it has {}, but {}", plural(initial.size(), "operand"),
           plural(op.numResults(), "result"));
  if (condition.outputs().size() != 1)
    b.fail(Fault::Arity, "condition '{}' has {}, but must have one", condition.name,
           plural(condition.outputs().size(), "output"));
  if (body.inputs().size() != initial.size() || body.outputs().size() != initial.size())
    b.fail(Fault::Arity, "it carries {}, but body '{}' takes {} and gives {}",
           plural(initial.size(), "value"), body.name, body.inputs().size(), body.outputs().size());
  if (b.failed())
    return {};

  // What the body hands back untouched need not be carried, so constants stay constants.
  WhileSpec loop;
  SmallVector<size_t> positions;
  for (auto [position, value] : llvm::enumerate(initial)) {
    if (isHandle(value) || body.outputs()[position] == body.inputs()[position])
      continue;
    positions.push_back(position);
    loop.initial.push_back(value);
    loop.declaredTypes.push_back(body.inputs()[position]->declaredType());
  }
  auto withFixed = [&](ArrayRef<Value *> carried) {
    Values all = initial;
    for (auto [position, value] : llvm::zip(positions, carried))
      all[position] = value;
    return all;
  };
  auto test = [&](ArrayRef<Value *> carried) {
    return op.scope().inlineGraph(condition, withFixed(carried)).front();
  };
  auto step = [&](ArrayRef<Value *> carried) {
    Values all = op.scope().inlineGraph(body, withFixed(carried));
    for (auto [before, after] : llvm::zip(initial, all))
      if (isHandle(before) && before->meta.get("resource") != after->meta.get("resource"))
        b.inexpressible("its body exchanges one resource for another");
    Values next;
    for (size_t position : positions)
      next.push_back(all[position]);
    return next;
  };
  loop.condition = test;
  loop.body = step;
  return withFixed(build(b, loop, op.scope().variables()));
}

Values decodeVarHandle(OpReader &op, OnnxBuilder &b) {
  StringRef container = op.text("container");
  StringRef name = op.text("shared_name");
  if (name.empty())
    name = "variable";
  return {makeHandle(op, b, container.empty() ? name.str() : format("{}/{}", container, name))};
}

Values decodeReadVariable(OpReader &op, OnnxBuilder &b) {
  StringRef name = resourceName(op, b);
  return {b.failed() ? nullptr : op.scope().readVariable(name, op.declaredResult())};
}

Values decodeAssignVariable(OpReader &op, OnnxBuilder &b) {
  StringRef name = resourceName(op, b);
  Value *value = op.stored("value");
  if (!b.failed())
    op.scope().writeVariable(name, value);
  return {};
}

Values decodeHashtable(OpReader &op, OnnxBuilder &b) {
  return {makeHandle(op, b, format("table {}", op.integer("table_id")))};
}

Values decodeHashtableImport(OpReader &op, OnnxBuilder &b) {
  Value *keys = op.stored("keys");
  Value *values = op.stored("values");
  if (shapesConflict(keys->type(), values->type()))
    b.fail(Fault::Shape, "keys {} and values {} differ in shape", keys->type(), values->type());
  // A table takes only its first import.
  if (tablePart(op, b, "keys") || b.failed())
    return {};
  if (b.graph().kind != Graph::Kind::Entry) {
    b.inexpressible("it fills a table inside control flow");
    return {};
  }
  tablePart(op, b, "keys") = keys->rank() == 1 ? keys : b.reshape(keys, {-1});
  tablePart(op, b, "values") = values->rank() == 1 ? values : b.reshape(values, {-1});
  return {};
}

Values decodeHashtableFind(OpReader &op, OnnxBuilder &b) {
  Value *queries = op.stored("keys");
  Value *fallback = op.stored("default_value");
  Value *keys = tablePart(op, b, "keys");
  if (!keys) {
    b.inexpressible("nothing has filled its table");
    return {b.placeholder(queries->type().withElement(fallback->element()))};
  }
  Value *values = tablePart(op, b, "values");
  if (elementsConflict(values->type(), fallback->type()))
    b.fail(Fault::Type, "the table holds {}, but the default is {}", values->type(),
           fallback->type());
  // Position -1 is the default.
  Value *choices = b.concat({values, b.slice(b.reshape(fallback, {-1}), 0, 0, 1)}, 0);
  return {b.op("Gather", {choices, findKeys(b, queries, keys)})};
}

Values decodeHashtableSize(OpReader &op, OnnxBuilder &b) {
  Value *keys = tablePart(op, b, "keys");
  return {keys ? b.extent(findDistinct(b, keys).front(), 0) : b.ints(0)};
}

} // namespace mg::circle
