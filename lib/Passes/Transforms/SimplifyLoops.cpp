// A while loop spells out what ONNX's Loop does by itself. It counts its steps and tests the count,
// and it collects results by copying a whole list around one new item, which takes quadratic time.

#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

#include "modelgraph/IR/Queries.h"
#include "modelgraph/IR/Specs/OnnxShapes.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/Sequence.h"

using namespace mg;

static Value *skipIdentities(Value *value) {
  while (const Node *identity = definedBy(value, "Identity"))
    value = identity->operand(0);
  return value;
}

/// Unknown unless \p value has one element.
static Dim onlyElement(const Value *value) {
  std::optional<Shape> elements = value->contents();
  return elements && elements->size() == 1 ? elements->front() : Dim();
}

namespace {

class LoopSimplifier {
public:
  LoopSimplifier(Rewriter &r, Node &loop, Graph &body)
      : r(r), loop(loop), body(body), iteration(r.model().freshSymbol("iteration")),
        initial(loop.operands().drop_front(2)), current(body.inputs().drop_front(2)),
        next(body.outputs().slice(1, initial.size())) {}

  void run();

private:
  void followCounters();
  Value *findTripCount();
  bool slicesList(const Value *part, const Value *list, Dim begin, Dim end) const;
  Value *findItem(size_t index) const;
  llvm::DenseSet<const Value *> findNeeded(Values pending) const;
  Value *overwrite(Value *list, Value *items);
  void rebuild(Value *tripCount, ArrayRef<size_t> carried, ArrayRef<Value *> items);

  Rewriter &r;
  Node &loop;
  Graph &body;
  /// How many iterations came before the present one.
  Dim iteration;
  /// The carried values: before the loop, at the start of the body and at its end.
  Values initial;
  Values current;
  Values next;
};

} // namespace

/// Infers the integers that depend on counters as expressions of #iteration.
void LoopSimplifier::followCounters() {
  llvm::SmallDenseSet<const Value *> followed;
  for (auto [first, counter, successor] : llvm::zip(initial, current, next)) {
    const Node *sum = definedBy(skipIdentities(successor), "Add");
    int64_t start = first->constantInt().value_or(-1);
    if (!sum || start < 0 || start >= INT32_MAX || !counter->type().numElements().is(1) ||
        (counter->element() != ElementType::I32 && counter->element() != ElementType::I64))
      continue;
    size_t own = sum->operand(0) == counter ? 0 : 1;
    if (sum->operand(own) == counter && sum->operand(1 - own)->constantInt() == 1) {
      counter->setContents(iteration + start);
      followed.insert(counter);
    }
  }

  Value *number = body.inputs().front();
  for (Node &node : body.nodes()) {
    if (llvm::none_of(node.operands(), [&](Value *value) { return followed.contains(value); }))
      continue;
    // Only as an index: ONNX Runtime counts in place, so nothing may keep a view of the number.
    if (node.isOnnx("Gather") && node.operand(1)->rank() == 0 && number->rank() == 0 &&
        onlyElement(node.operand(1)) == iteration)
      node.setOperand(1, number);
    Value *result = node.results().size() == 1 ? node.result() : nullptr;
    if (!result || !node.op().isOnnx || !result->type().isStatic() || isFloat(result->element()))
      continue;
    Type type = result->type();
    FaultSink ignored;
    inferOnnxNode(node, ignored);
    result->setType(type);
    followed.insert(result);
  }
}

/// How often the body runs once it has started. Null unless its condition only compares counters
/// with values from outside.
Value *LoopSimplifier::findTripCount() {
  constexpr size_t mostTests = 8;
  // The loop goes on while iteration + offset < bound.
  SmallVector<std::pair<Value *, int64_t>, 2> bounds;
  Values tests = {body.outputs().front()};
  for (size_t index = 0; index < tests.size(); ++index) {
    const Node *test = skipIdentities(tests[index])->definingNode();
    if (test && test->isOnnx("And") && tests.size() < mostTests) {
      llvm::append_range(tests, test->operands());
      continue;
    }
    if (!test || !test->isOnnx("Less"))
      return nullptr;
    Value *bound = test->operand(1);
    int64_t offset = (onlyElement(test->operand(0)) - iteration).valueOr(0);
    if (offset < 1 || !isSignedInteger(bound->element()) || !bound->type().numElements().is(1) ||
        (!bound->outer() && !bound->constantInt()))
      return nullptr;
    bounds.emplace_back(bound, offset);
  }

  Value *least = loop.operand(0);
  for (auto [bound, offset] : bounds) {
    Value *end = bound->outer() ? r.reshape(r.cast(bound->outer(), ElementType::I64), Ints())
                                : r.integer(*bound->constantInt());
    Value *count = r.op("Max", {end, r.integer(offset)});
    count = offset == 1 ? count : r.sub(count, r.integer(offset - 1));
    least = least ? r.op("Min", {least, count}) : count;
  }
  return least;
}

bool LoopSimplifier::slicesList(const Value *part, const Value *list, Dim begin, Dim end) const {
  const Node *slice = definedBy(part, "Slice");
  return slice && slice->operand(0) == list && onlyElement(slice->operand(1)) == begin &&
         onlyElement(slice->operand(2)) == end &&
         (!slice->operand(3) || slice->operand(3)->constantInt() == 0) &&
         (!slice->operand(4) || slice->operand(4)->constantInt() == 1);
}

/// The item that each iteration puts at its own position in a carried list, or null.
Value *LoopSimplifier::findItem(size_t index) const {
  const Node *concat = definedBy(skipIdentities(next[index]), "Concat");
  if (!concat || concat->operands().size() != 3 || concat->attr("axis").integer() != 0 ||
      !slicesList(concat->operand(0), current[index], 0, iteration) ||
      !slicesList(concat->operand(2), current[index], iteration + 1, INT64_MAX))
    return nullptr;
  Value *item = concat->operand(1);
  // A loop that never runs can take the shape of its items only from their type.
  bool runs = !loop.operand(0) && (!loop.operand(1) || loop.operand(1)->constantInt() == 1);
  return item->dim(0).is(1) && (runs || item->type().isStatic()) ? item : nullptr;
}

/// The values of the body that \p pending depend on, in this iteration or through earlier ones.
llvm::DenseSet<const Value *> LoopSimplifier::findNeeded(Values pending) const {
  llvm::SmallDenseMap<const Value *, Value *> successors;
  for (auto [value, successor] : llvm::zip(current, next))
    successors[value] = successor;
  for (const Node &node : body.nodes())
    if (node.hasEffects() || !node.schema())
      llvm::append_range(pending, node.allOperands());
  llvm::DenseSet<const Value *> needed;
  llvm::DenseSet<const Node *> visited;
  while (!pending.empty()) {
    const Value *value = pending.pop_back_val();
    if (!value || !needed.insert(value).second)
      continue;
    pending.push_back(successors.lookup(value));
    if (const Node *node = value->definingNode(); node && visited.insert(node).second)
      llvm::append_range(pending, node->allOperands());
  }
  return needed;
}

/// \p list with \p items in place of its first ones.
Value *LoopSimplifier::overwrite(Value *list, Value *items) {
  if ((items->dim(0) - list->dim(0)).isNonNegative())
    return items;
  Value *count = r.pick(r.op("Shape", {items}), 0);
  return r.concat({items, r.op("Slice", {list, count, r.ints(INT64_MAX)})}, 0);
}

/// Keeps the \p carried values, and stacks those of \p items that are not null.
void LoopSimplifier::rebuild(Value *tripCount, ArrayRef<size_t> carried, ArrayRef<Value *> items) {
  OnnxBuilder inside(body);
  Values operands = {tripCount ? tripCount : loop.operand(0), loop.operand(1)};
  Value *goesOn = body.outputs().front();
  if (tripCount) {
    Type flag = r.model().staticType(ElementType::Bool, Ints(goesOn->dims().size(), 1));
    goesOn = inside.op("Identity", {inside.constant(r.model().intTensor(flag, 1))});
  }
  Values outputs = {goesOn};
  llvm::SmallDenseSet<const Value *> dropped(current.begin(), current.end());
  // For each new result, the old one that it stands for.
  SmallVector<size_t> positions(carried);
  for (size_t index : carried) {
    operands.push_back(initial[index]);
    outputs.push_back(next[index]);
    dropped.erase(current[index]);
  }
  for (size_t index : llvm::seq(loop.results().size())) {
    if (index < items.size() && !items[index])
      continue;
    positions.push_back(index);
    outputs.push_back(index < items.size() ? inside.squeeze(items[index], {0})
                                           : body.outputs()[1 + index]);
  }
  body.setOutputs(outputs);
  body.removeInputs([&](const Value &input) { return dropped.contains(&input); });

  Values results = r.ops("Loop", operands, positions.size(), loop.attrs());
  if (r.failed())
    return;
  // The builder drops omitted operands at the end, but a Loop must list its first two.
  results.front()->definingNode()->setOperands(operands);
  Values replacements(loop.results().size());
  for (auto [index, result] : llvm::zip(positions, results)) {
    if (index < items.size() && items[index])
      replacements[index] = overwrite(initial[index], result);
    else if (const Value *old = loop.result(index))
      (replacements[index] = result)->setType(old->type());
  }
  r.replace(loop, replacements);
}

void LoopSimplifier::run() {
  followCounters();
  Value *tripCount = loop.operand(1) ? findTripCount() : nullptr;
  Values roots(body.outputs().drop_front(1 + initial.size()));
  roots.push_back(tripCount ? nullptr : body.outputs().front());
  Values items(initial.size());
  for (auto [index, item] : llvm::enumerate(items)) {
    if (!loop.result(index) || !loop.result(index)->hasUses())
      continue;
    item = findItem(index);
    roots.push_back(item ? item : current[index]);
  }

  llvm::DenseSet<const Value *> needed = findNeeded(roots);
  SmallVector<size_t> carried;
  for (auto [index, item] : llvm::enumerate(items)) {
    if (needed.contains(current[index])) {
      carried.push_back(index);
      item = nullptr;
    }
  }
  if (tripCount || carried.size() < initial.size())
    rebuild(tripCount, carried, items);
}

Problems mg::simplifyLoops(Model &model) {
  if (!usesOperator(model, "Loop"))
    return {};
  return rewriteNodes(model, [](Rewriter &r, Node &node) {
    Graph *body = node.isOnnx("Loop") ? node.attr("body").graph() : nullptr;
    if (body && body->owner == &node && !node.hasEffects() && isRead(node) &&
        node.operands().size() > 2 && body->inputs().size() == node.operands().size() &&
        !llvm::is_contained(node.operands().drop_front(2), nullptr))
      LoopSimplifier(r, node, *body).run();
  });
}
