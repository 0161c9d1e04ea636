// The graphs that control-flow nodes run: what their inputs are, and whether they run at all.

#include "Inference.h"
#include "TypeChecks.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mg;

using Types = SmallVector<Type, 4>;

static Type typeOf(const Value *value) { return value ? value->type() : Type(); }

static Type withoutAxis(Model &model, Type type, int64_t axis) {
  if (axis < -type.rank() || axis >= type.rank())
    return Type::unranked(type.element());
  Shape dims(type.dims());
  dims.erase(dims.begin() + (axis < 0 ? axis + type.rank() : axis));
  return model.tensorType(type.element(), dims);
}

static Types scanInputs(const Node &node, Attrs attrs) {
  Model &model = node.graph().model();
  // Version 8 has a list of lengths before its other operands, and a batch axis in each.
  bool isBatched = node.schema()->since < 9 && !node.operands().empty();
  Types inputs(llvm::map_range(node.operands().drop_front(isBatched), typeOf));
  if (isBatched)
    for (Type &input : inputs)
      input = withoutAxis(model, input, 0);
  uint64_t numScanned = attrs.get("num_scan_inputs").integer();
  if (numScanned == 0 || numScanned > inputs.size())
    return {};
  ArrayRef<int64_t> axes = attrs.get("scan_input_axes").ints();
  for (auto [index, input] : llvm::enumerate(MutableArrayRef(inputs).take_back(numScanned)))
    input = withoutAxis(model, input, index < axes.size() ? axes[index] : 0);
  return inputs;
}

static Types sequenceMapInputs(const Node &node) {
  return Types(llvm::map_range(node.operands(), [](const Value *operand) {
    Type type = typeOf(operand);
    return type.kind() == Type::Kind::Sequence ? type.contained() : type;
  }));
}

bool Inference::inferBodies(Node &node, Attrs attrs) {
  bool isComplete = true;
  for (const NamedAttr &attr : attrs) {
    Graph *body = attr.value.graph();
    if (!body)
      continue;
    // A graph that a caller passed in reads the caller's values, and was inferred there.
    if (body->owner != &node || !canEnter(*body) ||
        (depth == Depth::Shallow && !visited.insert(body).second))
      isComplete = false;
    else if (node.isOnnx("If"))
      inferBranch(node, *body, attr.name == "then_branch");
    else if (node.isOnnx("Loop"))
      inferLoopBody(node, *body);
    else if (node.isOnnx("Scan") && node.schema())
      inferBody(node, *body, scanInputs(node, attrs));
    else if (node.isOnnx("SequenceMap"))
      inferBody(node, *body, sequenceMapInputs(node));
    else
      inferBody(node, *body);
  }
  return isComplete;
}

/// If the numbers of inputs differ, positions mean nothing, and the declared types are used.
static bool takes(const Graph &body, size_t count) {
  ArrayRef<Value *> inputs = body.inputs();
  return count <= inputs.size() &&
         llvm::all_of(inputs.drop_front(count), [](const Value *input) { return input->tensor(); });
}

void Inference::inferBody(Node &node, Graph &body, ArrayRef<Type> inputs) {
  for (auto [capture, outer] : llvm::zip(body.captures(), node.captures())) {
    if (!outer)
      continue;
    capture->copyFactsFrom(*outer);
    isMisdeclared[capture->id()] = isMisdeclared[outer->id()];
  }
  if (!takes(body, inputs.size()))
    inputs = {};
  bool isLoop = node.isOnnx("Loop");
  for (auto [index, input] : llvm::enumerate(body.inputs())) {
    if (index >= inputs.size()) {
      input->setType(nameExtents(*input, input->declaredType()));
      continue;
    }
    // Exporters declare a carried value with its first shape, which need not last.
    Type given = inputs[index];
    checkDeclaredType(*input, isLoop && given.isTensor() ? Type::unranked(given.element()) : given,
                      [&] { return format("{} passes", displayName(node)); });
    input->setType(nameExtents(*input, given));
    if (!call && (!isLoop || given.isUnknown()))
      fillFromDeclared(*input);
  }
  inferNodes(body);
}

void Inference::inferBranch(Node &node, Graph &branch, bool isThen) {
  // Only a constant, or a test of shapes, has contents. Exporters guard with such tests: "squeeze
  // this axis if it is 1".
  std::optional<Shape> condition = node.operand(0) ? node.operand(0)->contents() : std::nullopt;
  bool isKnown = condition && condition->size() == 1;
  bool isTaken = isKnown && condition->front().isStatic() && condition->front().is(0) != isThen;
  llvm::SaveAndRestore guard(isGuarded, isGuarded || (isKnown && !isTaken));
  llvm::SaveAndRestore enter(branchDepth, branchDepth + 1);
  inferBody(node, branch);
}

static Type withoutShape(Model &model, Type type) {
  if (type.kind() == Type::Kind::Sequence)
    return model.sequenceType(withoutShape(model, type.contained()));
  if (type.kind() == Type::Kind::Optional)
    return model.optionalType(withoutShape(model, type.contained()));
  return type.isTensor() ? Type::unranked(type.element()) : type;
}

void Inference::inferLoopBody(Node &node, Graph &body) {
  Types inputs(llvm::map_range(node.operands(), typeOf));
  inputs.resize(std::max<size_t>(inputs.size(), 2));
  if (!takes(body, inputs.size()) || body.outputs().size() + 1 < inputs.size())
    return inferBody(node, body);
  // The counter and the flag are scalars, or vectors of one if the body declares them so.
  for (auto [index, element] : {std::pair(0, ElementType::I64), {1, ElementType::Bool}})
    inputs[index] =
        model.tensorType(element, Shape(body.inputs()[index]->declaredType().rank() == 1, 1));

  auto isZero = [&](size_t operand) {
    return node.operand(operand) && node.operand(operand)->constantInt() == 0;
  };
  llvm::SaveAndRestore guard(isGuarded, isGuarded || isZero(0) || isZero(1));

  // The first round is the first iteration. Each later one forgets the extents that changed.
  constexpr unsigned mostRounds = 6;
  MutableArrayRef<Type> carried = MutableArrayRef(inputs).drop_front(2);
  for (unsigned round = 0; budget >= 0; ++round) {
    bool isLast = depth == Depth::Shallow || round == mostRounds;
    if (isLast)
      for (Type &type : carried)
        type = withoutShape(model, type);
    size_t mark = findings.size();
    inferBody(node, body, inputs);
    bool isStable = true;
    for (auto [type, next] : llvm::zip(carried, llvm::drop_begin(body.outputs()))) {
      if (elementsConflict(type, typeOf(next)) && type.kind() == typeOf(next).kind())
        continue;
      Type joined = joinTypes(model, type, typeOf(next));
      isStable &= joined == std::exchange(type, joined);
    }
    if (isStable || isLast)
      return;
    // A branch may be skipped in just those iterations whose shapes this round assumed.
    findings.erase(
        std::remove_if(findings.begin() + mark, findings.end(),
                       [&](const Finding &finding) { return finding.branchDepth > branchDepth; }),
        findings.end());
  }
}
