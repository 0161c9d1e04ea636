// Lowers tail calls to If and Loop. The first Call inlines every subgraph that it leads to, so the
// calls that end those subgraphs have nothing left to do.

#include "Common.h"
#include "TailCalls.h"

#include "modelgraph/IR/Specs/ControlFlow.h"

namespace mg::mslite {

namespace {

class CallLowering {
public:
  CallLowering(OpReader &op, OnnxBuilder &b) : scope(op.scope()), b(b), structure(op.node(), b) {}

  Values lower() { return b.failed() ? Values() : runUntil(leave(nullptr), nullptr); }

private:
  /// A subgraph that is about to run, with its arguments. Without one, the values are returned.
  struct Position {
    Graph *block = nullptr;
    Values values;
  };

  Values runUntil(Position at, const Graph *stop);
  Position runBlock(const Position &at);
  Position runLoop(const Position &at, CallStructure::Loop loop);
  Position leave(const Graph *block);
  Position jump(const Transfer &transfer, size_t arm);
  const Transfer &transferOf(const Graph *block) const { return structure.transfers.at(block); }

  LoweringScope &scope;
  OnnxBuilder &b;
  const CallStructure structure;
};

} // namespace

/// The subgraph that holds \p transfer must be the last copy of it that was inlined.
CallLowering::Position CallLowering::jump(const Transfer &transfer, size_t arm) {
  Position next{transfer.target(arm), {}};
  for (const Value *argument : transfer.partials[arm]->operands())
    next.values.push_back(scope.lookup(*argument));
  return next;
}

Values CallLowering::runUntil(Position at, const Graph *stop) {
  while (at.block && at.block != stop && !b.failed()) {
    auto loop = structure.loops.find(at.block);
    at = loop == structure.loops.end() ? runBlock(at) : runLoop(at, loop->second);
  }
  return at.values;
}

CallLowering::Position CallLowering::runBlock(const Position &at) {
  Values outputs = scope.inlineGraph(*at.block, at.values);
  return b.failed() || transferOf(at.block).partials.empty() ? Position{nullptr, outputs}
                                                             : leave(at.block);
}

CallLowering::Position CallLowering::leave(const Graph *block) {
  const Transfer &transfer = transferOf(block);
  SmallVector<Position, 2> arms;
  for (size_t arm = 0; arm < transfer.partials.size(); ++arm)
    arms.push_back(jump(transfer, arm));
  if (arms.size() == 1)
    return arms.front();
  Graph *join = structure.joins.lookup(block);
  Value *selector = scope.lookup(*transfer.chooser->operand(0));
  auto runArm = [&](size_t arm) { return runUntil(arms[arm], join); };
  if (isPrimitive(transfer.chooser, "SwitchLayer")) {
    SwitchSpec choice{b.cast(selector, ElementType::I64), arms.size(), runArm};
    return {join, build(b, choice, scope.variables())};
  }
  auto ifTrue = [&] { return runArm(0); };
  auto ifFalse = [&] { return runArm(1); };
  return {join, build(b, IfSpec{selector, ifTrue, ifFalse}, scope.variables())};
}

/// The loop carries the arguments of its first subgraph. The test, the body and the exit may all
/// use what is computed on the way to the Switch, so each gets a copy, and keeps what it needs.
CallLowering::Position CallLowering::runLoop(const Position &at, CallStructure::Loop loop) {
  const Transfer &test = transferOf(loop.test);
  auto runToSwitch = [&](ArrayRef<Value *> carried) {
    Position next{at.block, Values(carried)};
    if (at.block != loop.test)
      next.values = runUntil(runBlock(next), loop.test);
    scope.inlineGraph(*loop.test, next.values);
  };
  auto condition = [&](ArrayRef<Value *> carried) {
    runToSwitch(carried);
    if (b.failed())
      return b.placeholder();
    Value *isTrue = b.cast(scope.lookup(*test.chooser->operand(0)), ElementType::Bool);
    return loop.bodyArm == 0 ? isTrue : b.op("Not", {isTrue});
  };
  Values updated;
  auto body = [&](ArrayRef<Value *> carried) {
    runToSwitch(carried);
    return updated = b.failed() ? Values(carried) : runUntil(jump(test, loop.bodyArm), at.block);
  };
  Values results = build(b, WhileSpec{at.values, {}, condition, body}, scope.variables());
  // Only the body knows the rank of the items that it puts in a reserved list.
  for (auto [result, update] : llvm::zip(results, updated))
    if (result->type().kind() == Type::Kind::Sequence && !result->type().contained().hasRank())
      result->setType(update->type());
  runToSwitch(results);
  return b.failed() ? Position() : jump(test, 1 - loop.bodyArm);
}

/// A callee is not a tensor. Call reads it from the native nodes.
Values decodeCallee(OpReader &, OnnxBuilder &b) { return {b.placeholder()}; }

Values decodeCall(OpReader &op, OnnxBuilder &b) {
  op.ignore({"is_tail_call"});
  if (tailCallOf(op.node().graph()) == &op.node())
    return Values(op.numResults(), b.placeholder());
  Values results = CallLowering(op, b).lower();
  if (results.size() != op.numResults())
    b.fail(Fault::Arity, "it has {}, but the subgraphs give {}", plural(op.numResults(), "result"),
           results.size());
  return results;
}

/// ONNX cannot stop a run, so the check is dropped.
Values decodeAssert(OpReader &op, OnnxBuilder &) {
  return {op.castToResult(op.stored("condition"))};
}

} // namespace mg::mslite
