// Operators that run graphs. The graphs have been inferred, so these only check and combine.

#include "ShapeContext.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"

#include "llvm/ADT/SmallPtrSet.h"

using namespace mg;
using namespace mg::shapes;

Type mg::withoutOptional(Type type) {
  return type.kind() == Type::Kind::Optional ? type.contained() : type;
}

Type mg::joinTypes(Model &model, Type a, Type b) {
  if (a == b)
    return a;
  // A value may stand in for an optional that holds one.
  if ((a.kind() == Type::Kind::Optional) != (b.kind() == Type::Kind::Optional)) {
    return a.isUnknown() || b.isUnknown()
               ? Type()
               : model.optionalType(joinTypes(model, withoutOptional(a), withoutOptional(b)));
  }
  if (a.kind() == Type::Kind::Sequence || b.kind() == Type::Kind::Sequence)
    return model.sequenceType(joinTypes(model, a.contained(), b.contained()));
  if (a.kind() == Type::Kind::Optional)
    return model.optionalType(joinTypes(model, a.contained(), b.contained()));
  if (!a.isTensor() && !b.isTensor())
    return a.isUnknown() ? b : a;
  ElementType element = a.element() == ElementType::Unknown ? b.element() : a.element();
  if (!a.hasRank() || a.rank() != b.rank())
    return Type::unranked(element);
  Shape dims;
  for (auto [x, y] : llvm::zip(a.dims(), b.dims()))
    dims.push_back(x == y ? x : Dim());
  return model.tensorType(element, dims);
}

static Type typeAt(ArrayRef<Value *> values, size_t index) {
  return index < values.size() && values[index] ? values[index]->type() : Type();
}

static bool cannotJoin(Type a, Type b) {
  return elementsConflict(withoutOptional(a), withoutOptional(b));
}

static void setJoined(ShapeContext &c, Type a, Type b, size_t result) {
  Type joined = joinTypes(c.model, a, b);
  c.setType(joined, result);
  if (joined.hasRank())
    c.setShape(joined.dims(), result);
}

namespace {

/// The symbolic extents that a node's operands have. Any other symbol in its body may stand for a
/// different extent on each run of the body.
class OuterExtents {
public:
  explicit OuterExtents(const Node &node) {
    for (size_t index = 0; index < node.allOperands().size(); ++index) {
      Type type = typeAt(node.allOperands(), index);
      for (Dim dim : (type.isTensor() ? type : type.contained()).dims())
        if (dim.isSymbolic())
          known.insert(dim.expr());
    }
  }

  /// A sequence that holds an \p item from each run.
  Type sequenceOf(Model &model, Type item) const {
    Shape dims(item.dims());
    for (Dim &dim : dims)
      if (dim.isSymbolic() && !known.contains(dim.expr()))
        dim = {};
    return model.sequenceType(item.hasRank() ? model.tensorType(item.element(), dims) : item);
  }

private:
  llvm::SmallPtrSet<const DimExpr *, 8> known;
};

} // namespace

static const Node *definerIf(const Value *value, StringRef opName) {
  const Node *node = value ? value->definingNode() : nullptr;
  return node && node->isOnnx(opName) ? node : nullptr;
}

static void inferIf(ShapeContext &c) {
  c.expectOneElement(0, "the condition");
  const Graph *branches[] = {c.attr("then_branch").graph(), c.attr("else_branch").graph()};
  for (auto [branch, name] : llvm::zip(branches, std::array{"then", "else"})) {
    if (!branch)
      return;
    if (branch->outputs().size() != c.numResults())
      return c.fail(Fault::Arity, "the {}-branch '{}' gives {}, but the node has {}", name,
                    branch->name, plural(branch->outputs().size(), "output"),
                    plural(c.numResults(), "result"));
    if (llvm::any_of(branch->inputs(), [](const Value *input) { return !input->tensor(); }))
      return c.fail(Fault::Arity, "the {}-branch '{}' takes {}, but a branch is given none", name,
                    branch->name, plural(branch->inputs().size(), "input"));
  }
  Dim condition = c.scalar(0);
  for (auto [index, result] : llvm::enumerate(c.node.results())) {
    Type first = typeAt(branches[0]->outputs(), index);
    Type second = typeAt(branches[1]->outputs(), index);
    if (cannotJoin(first, second))
      return c.fail(Fault::Type, "output {} is {} in the then-branch, but {} in the else-branch",
                    index, first, second);
    const Value *taken = branches[condition.is(0) ? 1 : 0]->outputs()[index];
    if (condition.isStatic() && result && taken)
      result->copyFactsFrom(*taken);
    else
      setJoined(c, first, second, index);
  }
}

/// Checks the numbers of a body's inputs and outputs. An input with a default needs no operand.
static bool expectSignature(ShapeContext &c, const Graph &body, size_t numInputs,
                            size_t numOutputs) {
  ArrayRef<Value *> inputs = body.inputs();
  while (inputs.size() > numInputs && inputs.back()->tensor())
    inputs = inputs.drop_back();
  if (inputs.size() != numInputs)
    c.fail(Fault::Arity, "the body '{}' takes {}, but is given {}", body.name,
           plural(inputs.size(), "input"), numInputs);
  if (body.outputs().size() != numOutputs)
    c.fail(Fault::Arity, "the body '{}' gives {}, but must give {}", body.name,
           plural(body.outputs().size(), "output"), numOutputs);
  return !c.failed();
}

static void checkCarried(ShapeContext &c, Type initial, Type next, size_t index) {
  if (cannotJoin(initial, next))
    c.fail(Fault::Type, "carried value {} enters the body as {}, but leaves it as {}", index,
           initial, next);
}

static void setStacked(ShapeContext &c, Type item, Dim count, int64_t axis, size_t result) {
  c.setType(Type::unranked(item.element()), result);
  if (!item.hasRank())
    return;
  Shape dims(item.dims());
  dims.insert(dims.begin() + c.axis(axis, item.rank() + 1), count);
  c.setShape(dims, result);
}

/// Unknown if the body's condition may end the loop early.
static Dim tripCount(const ShapeContext &c, const Graph &body) {
  const Value *next = body.outputs().front();
  for (unsigned step = 0; step < limits::nesting && definerIf(next, "Identity"); ++step)
    next = next->definingNode()->operand(0);
  bool staysTrue = next && (next == body.inputs()[1] || next->constantInt() == 1);
  return staysTrue && (!c.has(1) || c.scalar(1).is(1)) ? maxDim(c.scalar(0), 0) : Dim();
}

static void inferLoop(ShapeContext &c) {
  const Graph *body = c.attr("body").graph();
  size_t numCarried = std::max<size_t>(c.numOperands(), 2) - 2;
  c.expectOneElement(0, "the trip count");
  c.expectOneElement(1, "the condition");
  if (c.numResults() < numCarried)
    c.fail(Fault::Arity, "the loop carries {}, but has only {}", plural(numCarried, "value"),
           plural(c.numResults(), "result"));
  if (!body || !expectSignature(c, *body, numCarried + 2, c.numResults() + 1))
    return;
  if (Type flag = typeAt(body->outputs(), 0);
      elementsConflict(flag, Type::unranked(ElementType::Bool)))
    return c.fail(Fault::Type, "the body's condition is {}, but must be bool", flag);
  Dim trips = tripCount(c, *body);
  if (trips.isUnknown() && c.numResults() > numCarried)
    trips = c.fresh();
  OuterExtents outer(c.node);
  for (size_t index = 0; index < c.numResults(); ++index) {
    Type next = typeAt(body->outputs(), index + 1);
    if (index >= numCarried) {
      setStacked(c, next, trips, 0, index);
      continue;
    }
    // The loop may not run at all, and then gives its initial value.
    checkCarried(c, c.in(index + 2), next, index);
    // A list that starts empty holds only what the body appends.
    const Node *append = definerIf(body->outputs()[index + 1], "SequenceInsert");
    if (append && append->operand(0) == body->inputs()[index + 2] &&
        definerIf(c.node.operand(index + 2), "SequenceEmpty"))
      c.setType(outer.sequenceOf(c.model, typeAt(append->operands(), 1)), index);
    else
      setJoined(c, next, c.in(index + 2), index);
    if (next.kind() == Type::Kind::Sequence && c.out(index).kind() == Type::Kind::Optional)
      c.setType(c.out(index).contained(), index);
  }
}

/// Version 8 has a list of lengths before its other operands, and a batch axis in each.
static void inferBatchedScan(ShapeContext &c, const Graph &body, size_t numStates) {
  Type scanned = c.in(numStates + 1);
  for (size_t index = 0; index < c.numResults(); ++index) {
    if (index < numStates) {
      c.setType(c.in(index + 1), index);
      continue;
    }
    setStacked(c, typeAt(body.outputs(), index), scanned.dim(1), 0, index);
    setStacked(c, c.out(index), scanned.dim(0), 0, index);
  }
}

static void inferScan(ShapeContext &c) {
  const Graph *body = c.attr("body").graph();
  size_t numInputs = c.numOperands() - (c.version() < 9 && c.numOperands() > 0);
  size_t numScanned = c.positive("num_scan_inputs");
  if (numScanned > numInputs)
    c.fail(Fault::Attribute, "num_scan_inputs is {}, but there are only {}", numScanned,
           plural(numInputs, "operand"));
  if (!body || !expectSignature(c, *body, numInputs, c.numResults()))
    return;
  size_t numStates = numInputs - numScanned;
  if (c.numResults() < numStates)
    return c.fail(Fault::Arity, "the scan carries {}, but has only {}", plural(numStates, "value"),
                  plural(c.numResults(), "result"));
  if (c.version() < 9)
    return inferBatchedScan(c, *body, numStates);

  auto axesOf = [&](StringRef name, size_t count) {
    Ints axes(c.ints(name));
    if (!axes.empty() && axes.size() != count)
      c.fail(Fault::Attribute, "{} has {}, but must have {}", name, plural(axes.size(), "value"),
             count);
    axes.resize(count);
    return axes;
  };
  Dim length;
  Ints inputAxes = axesOf("scan_input_axes", numScanned);
  for (auto [index, axis] : llvm::enumerate(inputAxes))
    if (Type input = c.in(numStates + index); input.hasRank())
      length = c.same(length, input.dim(c.axis(axis, input.rank())),
                      "the scanned operands have lengths {} and {}");
  Ints outputAxes = axesOf("scan_output_axes", c.numResults() - numStates);
  for (size_t index = 0; index < c.numResults(); ++index) {
    Type next = typeAt(body->outputs(), index);
    if (index >= numStates) {
      setStacked(c, next, length, outputAxes[index - numStates], index);
      continue;
    }
    checkCarried(c, c.in(index), next, index);
    if (shapesConflict(c.in(index), next))
      c.fail(Fault::Shape, "state {} enters the body as {}, but leaves it as {}", index,
             c.in(index), next);
    c.setType(c.in(index), index);
  }
}

static void inferSequenceMap(ShapeContext &c) {
  const Graph *body = c.attr("body").graph();
  if (!body || !expectSignature(c, *body, c.numOperands(), c.numResults()))
    return;
  OuterExtents outer(c.node);
  for (size_t index = 0; index < c.numResults(); ++index)
    c.setType(outer.sequenceOf(c.model, typeAt(body->outputs(), index)), index);
}

ArrayRef<ShapeRule> shapes::controlFlowRules() {
  static constexpr ShapeRule rules[] = {
      {"If", inferIf},
      {"Loop", inferLoop},
      {"Scan", inferScan},
      {"SequenceMap", inferSequenceMap},
  };
  return rules;
}
