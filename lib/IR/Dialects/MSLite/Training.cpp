// The forward operators of training graphs, as they run in evaluation mode.

#include "Common.h"

#include "modelgraph/IR/Specs/Arithmetic.h"

namespace mg::mslite {

Values decodeDropout(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return {x, b.op("Expand", {b.like(x, 1), b.shapeOf(x)})};
}

static void assign(OpReader &op, OnnxBuilder &b, Value *value) {
  const Value *variable = op.native("variable");
  if (variable && variable->kind() != Value::Kind::State)
    b.inexpressible("it overwrites {}, which is not a variable", describe(*variable));
  else
    op.update("variable", b.reshape(value, b.shapeOf(op.operand("variable"))));
}

/// The result only orders nodes, and holds nothing.
Values decodeAssign(OpReader &op, OnnxBuilder &b) {
  Value *value = op.operand("value");
  assign(op, b, value);
  return {b.reshape(b.like(value, 0), {1})};
}

Values decodeAssignAdd(OpReader &op, OnnxBuilder &b) {
  Value *sum = b.op("Add", op.variadicOperand("variable"));
  assign(op, b, sum);
  return {sum};
}

static StringRef readReduction(OpReader &op) {
  static constexpr std::pair<StringLiteral, StringLiteral> modes[] = {
      {"REDUCTION_SUM", "ReduceSum"}, {"MEAN", "ReduceMean"}, {"NONE", ""}};
  return op.choice("reduction", modes);
}

Values decodeBinaryCrossEntropy(OpReader &op, OnnxBuilder &b) {
  constexpr double epsilon = 1e-12;
  Value *x = op.operand("x");
  Value *labels = op.operand("labels");
  auto term = [&](Value *label, Value *chance) {
    return b.mul(label, b.op("Log", {affine(b, chance, 1, epsilon)}));
  };
  Value *loss =
      b.op("Neg", {b.add(term(labels, x), term(affine(b, labels, -1, 1), affine(b, x, -1, 1)))});
  if (Value *weights = op.optionalOperand("weights"))
    loss = b.mul(loss, weights);
  StringRef reduction = readReduction(op);
  return {reduction.empty() ? loss : b.reduce(reduction, b.reshape(loss, {-1}), {0}, true)};
}

Values decodeNllLoss(OpReader &op, OnnxBuilder &b) {
  Value *labels = intVector(op, b, "labels");
  Value *weights = b.op("Gather", {op.operand("weights", 1), labels});
  Value *picked =
      b.op("GatherElements", {op.operand("x", 2), b.unsqueeze(labels, {1})}, {{"axis", 1}});
  Value *loss = b.op("Neg", {b.mul(b.squeeze(picked, {1}), weights)});
  Value *total = b.reduce("ReduceSum", weights, {0}, false);
  StringRef reduction = readReduction(op);
  if (!reduction.empty())
    loss = b.reduce("ReduceSum", loss, {0}, false);
  return {reduction == "ReduceMean" ? b.div(loss, total) : loss, total};
}

Values decodeSigmoidCrossEntropy(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  return {b.sub(b.op("Softplus", {x}), b.mul(x, op.operand("labels")))};
}

Values decodeSmoothL1Loss(OpReader &op, OnnxBuilder &b) {
  double beta = op.number("beta");
  Value *distance = b.op("Abs", {b.op("Sub", op.variadicOperand("x"))});
  if (!(beta > 0))
    return {distance};
  return {b.op("Where", {b.op("Less", {distance, b.like(distance, beta)}),
                         affine(b, square(b, distance), 0.5 / beta, 0),
                         affine(b, distance, 1, -0.5 * beta)})};
}

/// The loss of each row as [batch, 1], and its gradient.
static Values crossEntropy(OnnxBuilder &b, Value *x, Value *labels) {
  Value *logs = b.op("LogSoftmax", {x});
  return {b.op("Neg", {b.reduce("ReduceSum", b.mul(labels, logs), {1}, true)}),
          b.sub(b.op("Exp", {logs}), labels)};
}

Values decodeSoftmaxCrossEntropy(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x", 2);
  return crossEntropy(b, x, op.operand("labels"));
}

Values decodeSparseSoftmaxCrossEntropy(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x", 2);
  Value *isLabel =
      b.op("Equal", {b.unsqueeze(intVector(op, b, "labels"), {1}), countUpTo(b, b.extent(x, 1))});
  Values rows = crossEntropy(b, x, b.cast(isLabel, x->element()));
  if (op.flag("is_grad"))
    return {b.div(rows[1], b.cast(b.extent(x, 0), x->element()))};
  return {b.reduce("ReduceMean", rows[0], {0}, false)};
}

} // namespace mg::mslite
