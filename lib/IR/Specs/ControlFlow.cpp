#include "modelgraph/IR/Specs/ControlFlow.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <numeric>

using namespace mg;

Variables::Id Variables::create(Value *initial) {
  values.push_back(initial);
  return Id(values.size() - 1);
}

void Variables::set(Id id, Value *value) {
  journal.emplace_back(id, std::exchange(values[id], value));
}

Variables::Changes Variables::isolate(function_ref<void()> work) {
  size_t start = journal.size();
  work();
  Changes changes;
  for (auto [id, overwritten] : llvm::drop_begin(journal, start))
    changes.insert({id, values[id]});
  for (; journal.size() > start; journal.pop_back())
    values[journal.back().first] = journal.back().second;
  return changes;
}

static SmallVector<Type, 4> typesOf(ArrayRef<Value *> values) {
  return llvm::map_to_vector<4>(values, [](const Value *value) { return value->type(); });
}

static Value *toCondition(OnnxBuilder &b, Value *value) {
  if (provablyDiffer(value->type().numElements(), 1))
    b.fail(Fault::Shape, "condition {} must have one element", value->type());
  return b.cast(value, ElementType::Bool);
}

/// Empties a body that no node will run, so that it no longer counts as a user of outer values.
static void discard(Graph &body) {
  body.setOutputs({});
  while (!body.nodes().empty())
    body.erase(body.nodes().back());
}

/// Makes \p body also return the value that each of \p ids has at its end.
static void returnVariables(Graph &body, ArrayRef<Variables::Id> ids,
                            const Variables::Changes &changes, const Variables &outside) {
  OnnxBuilder inside(body);
  Values outputs(body.outputs());
  for (Variables::Id id : ids)
    outputs.push_back(
        inside.op("Identity", {changes.contains(id) ? changes.lookup(id) : outside.get(id)}));
  body.setOutputs(outputs);
}

/// The first \p count results of an If or a Loop. The rest are the new values of \p changed.
static Values takeResults(Values results, ArrayRef<Type> types, size_t count,
                          ArrayRef<Variables::Id> changed, Variables &variables) {
  for (auto [result, type] : llvm::zip(results, types))
    result->setType(type);
  for (auto [id, result] : llvm::zip(changed, llvm::drop_begin(results, count)))
    variables.set(id, result);
  results.truncate(count);
  return results;
}

Values mg::build(OnnxBuilder &b, const IfSpec &branch, Variables &variables) {
  Value *condition = toCondition(b, branch.condition);
  if (std::optional<int64_t> known = condition->constantInt())
    return *known != 0 ? branch.thenBranch() : branch.elseBranch();

  Graph *onTrue = nullptr;
  Graph *onFalse = nullptr;
  Variables::Changes trueChanges = variables.isolate(
      [&] { onTrue = b.body("then", {}, [&](ArrayRef<Value *>) { return branch.thenBranch(); }); });
  Variables::Changes falseChanges = variables.isolate([&] {
    onFalse = b.body("else", {}, [&](ArrayRef<Value *>) { return branch.elseBranch(); });
  });
  size_t count = onTrue->outputs().size();
  if (count != onFalse->outputs().size())
    b.fail(Fault::Arity, "one branch gives {}, but the other gives {}", plural(count, "result"),
           onFalse->outputs().size());
  if (b.failed())
    return Values(count, b.placeholder());

  llvm::SmallSetVector<Variables::Id, 4> changed;
  for (const Variables::Changes *changes : {&trueChanges, &falseChanges})
    for (auto [id, value] : *changes)
      changed.insert(id);
  returnVariables(*onTrue, changed.getArrayRef(), trueChanges, variables);
  returnVariables(*onFalse, changed.getArrayRef(), falseChanges, variables);
  if (onTrue->outputs().empty()) {
    discard(*onTrue);
    discard(*onFalse);
    return {};
  }

  SmallVector<Type, 4> types;
  for (auto [first, second] : llvm::zip(onTrue->outputs(), onFalse->outputs())) {
    if (elementsConflict(first->type(), second->type()))
      b.fail(Fault::Type, "one branch gives {}, but the other gives {}", first->type(),
             second->type());
    types.push_back(joinTypes(b.model(), first->type(), second->type()));
  }
  Values results =
      b.ops("If", {condition}, types.size(), {{"then_branch", onTrue}, {"else_branch", onFalse}});
  return takeResults(std::move(results), types, count, changed.getArrayRef(), variables);
}

/// Halves the branches from \p begin up to \p end, so that the Ifs nest shallowly.
static Values choose(OnnxBuilder &b, const SwitchSpec &choice, size_t begin, size_t end,
                     Variables &variables) {
  if (end - begin == 1)
    return choice.branch(begin);
  size_t middle = std::midpoint(begin, end);
  auto lower = [&] { return choose(b, choice, begin, middle, variables); };
  auto upper = [&] { return choose(b, choice, middle, end, variables); };
  Value *isLower = b.op("Less", {choice.index, b.integer(int64_t(middle))});
  return build(b, IfSpec{isLower, lower, upper}, variables);
}

Values mg::build(OnnxBuilder &b, const SwitchSpec &choice, Variables &variables) {
  if (choice.numBranches == 0)
    b.fail(Fault::Attribute, "it has no branches");
  return b.failed() ? Values() : choose(b, choice, 0, choice.numBranches, variables);
}

namespace {

/// Finds, by building the body until nothing changes, what a loop carries and with which types.
class LoopBuilder {
public:
  LoopBuilder(OnnxBuilder &b, const WhileSpec &loop, Variables &variables);
  Values build();

private:
  Value *test(ArrayRef<Value *> carried) {
    return b.reshape(toCondition(b, loop.condition(carried)), ArrayRef<int64_t>());
  }
  Values iterate(ArrayRef<Value *> carried);
  bool widen(const Graph &body, const Variables::Changes &changes);

  OnnxBuilder &b;
  const WhileSpec &loop;
  Variables &variables;
  /// The variables that the loop sets. They are carried after its own values.
  llvm::SmallSetVector<Variables::Id, 4> changed;
  SmallVector<Type, 4> types;
};

} // namespace

LoopBuilder::LoopBuilder(OnnxBuilder &b, const WhileSpec &loop, Variables &variables)
    : b(b), loop(loop), variables(variables), types(typesOf(loop.initial)) {
  for (auto [type, declared] : llvm::zip(types, loop.declaredTypes)) {
    if (!type.hasRank() || type.rank() != declared.rank())
      continue;
    // A static extent in the file may be stale, and a symbol such as the batch usually holds.
    Shape dims(type.dims());
    for (auto [dim, stated] : llvm::zip(dims, declared.dims()))
      if (dim.isStatic() && !stated.isStatic())
        dim = Dim();
    type = b.model().tensorType(type.element(), dims);
  }
}

/// Returns the next condition, then the carried values.
Values LoopBuilder::iterate(ArrayRef<Value *> carried) {
  size_t count = loop.initial.size();
  for (auto [id, value] : llvm::zip(changed, carried.drop_front(count)))
    variables.set(id, value);
  Values next = loop.body(carried.take_front(count));
  if (next.size() != count) {
    b.fail(Fault::Arity, "the loop carries {}, but its body gives {}", plural(count, "value"),
           next.size());
    return {};
  }
  Value *goesOn = test(next);
  next.insert(next.begin(), goesOn);
  for (Variables::Id id : changed)
    next.push_back(variables.get(id));
  return next;
}

/// Returns whether \p body was built on a wrong assumption.
bool LoopBuilder::widen(const Graph &body, const Variables::Changes &changes) {
  bool grew = false;
  for (auto [type, next] : llvm::zip(types, body.outputs().drop_front())) {
    if (elementsConflict(type, next->type()))
      b.fail(Fault::Type, "the loop carries {}, but its body gives {}", type, next->type());
    Type joined = joinTypes(b.model(), type, next->type());
    grew |= joined != type;
    type = joined;
  }
  for (auto [id, value] : changes) {
    if (changed.insert(id)) {
      types.push_back(variables.get(id)->type());
      grew = true;
    }
  }
  return grew;
}

Values LoopBuilder::build() {
  Value *starts = test(loop.initial);
  Graph *body = nullptr;
  Variables::Changes changes;
  // Types only lose detail, so this ends.
  do {
    if (body)
      discard(*body);
    SmallVector<Type, 6> inputs = {Type::scalar(ElementType::I64), Type::scalar(ElementType::Bool)};
    llvm::append_range(inputs, types);
    changes = variables.isolate([&] {
      body = b.body("body", inputs,
                    [&](ArrayRef<Value *> values) { return iterate(values.drop_front(2)); });
    });
  } while (!b.failed() && widen(*body, changes));
  size_t count = loop.initial.size();
  if (b.failed() || types.empty()) {
    discard(*body);
    return Values(count, b.placeholder());
  }

  Values operands = {nullptr, starts};
  llvm::append_range(operands, loop.initial);
  for (Variables::Id id : changed)
    operands.push_back(variables.get(id));
  Values results = b.ops("Loop", operands, types.size(), {{"body", body}});
  return takeResults(std::move(results), types, count, changed.getArrayRef(), variables);
}

Values mg::build(OnnxBuilder &b, const WhileSpec &loop, Variables &variables) {
  return LoopBuilder(b, loop, variables).build();
}

Values mg::build(OnnxBuilder &b, const ScanSpec &scan) {
  size_t numStates = scan.states.size();
  SmallVector<Type, 4> inputs = typesOf(scan.states);
  Dim steps;
  for (const Value *sequence : scan.sequences) {
    steps = bestOf(steps, sequence->dim(0));
    inputs.push_back(sequence->rank() > 0
                         ? b.model().tensorType(sequence->element(), sequence->dims().drop_front())
                         : Type::unranked(sequence->element()));
  }
  Graph *body = b.body("step", inputs, [&](ArrayRef<Value *> values) {
    return scan.step(values.take_front(numStates), values.drop_front(numStates));
  });

  Values operands = scan.states;
  llvm::append_range(operands, scan.sequences);
  Ints backwardInputs(scan.sequences.size(), 1);
  Ints backwardOutputs(body->outputs().size() - numStates, 1);
  AttrVector attrs = {{"body", body}, {"num_scan_inputs", scan.sequences.size()}};
  if (scan.reversed)
    attrs.push_back({"scan_input_directions", backwardInputs});
  if (scan.reversed && !backwardOutputs.empty())
    attrs.push_back({"scan_output_directions", backwardOutputs});
  Values results = b.ops("Scan", operands, body->outputs().size(), attrs);
  for (auto [index, result, item] : llvm::enumerate(results, body->outputs())) {
    Shape stacked = {steps};
    llvm::append_range(stacked, item->dims());
    if (index < numStates)
      result->setType(inputs[index]);
    else if (item->type().hasRank())
      result->setType(b.model().tensorType(item->element(), stacked));
  }
  return results;
}
