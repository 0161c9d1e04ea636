// Integer kernels are computed in reals here, with the states rounded as those kernels store them.

#include "modelgraph/IR/Specs/Recurrent.h"
#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Accumulator.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Quantization.h"
#include "modelgraph/IR/Specs/Slicing.h"

using namespace mg;
using namespace mg::circle;

/// Unlike in other operators, TANH does apply here.
static Activation cellActivation(OpReader &op) {
  return op.choice<Activation>("fused_activation_function",
                               {{"NONE", Activation::none()},
                                {"RELU", Activation::relu()},
                                {"RELU_N1_TO_1", Activation::clamp(-1, 1)},
                                {"RELU6", Activation::clamp(0, 6)},
                                {"TANH", Activation::unary("Tanh")}});
}

namespace {

/// The operands of one direction of a layer, whose names start with a prefix.
class Direction {
public:
  Direction(OpReader &op, OnnxBuilder &b, SequenceInput input, StringRef prefix = "")
      : op(op), b(b), input(input), prefix(prefix) {}

  /// Both update the states, and return the sequence of outputs.
  Value *lstm();
  Value *rnn();
  Value *weights(StringRef name, int64_t rank = 2);
  /// A bias that is added to the product of two operands.
  Value *bias(StringRef name, StringRef activations, StringRef weights);
  Value *state(StringRef name);

  /// Whether the input ends with the features of the auxiliary input.
  bool readsAuxiliary = false;
  bool hasDiagonalRecurrence = false;

private:
  std::string port(StringRef name) const {
    return name == "input" ? "input" : (prefix + name).str();
  }
  /// Old writers mark an omitted operand by an empty tensor.
  bool has(StringRef name) const {
    return op.node().schema()->findOperand(port(name)) >= 0 && op.has(port(name)) &&
           !storedTypeOf(op, port(name)).numElements().is(0);
  }
  Value *inputWeights(StringRef name);
  Gate lstmGate(StringRef gate);

  OpReader &op;
  OnnxBuilder &b;
  SequenceInput input;
  StringRef prefix;
};

} // namespace

Value *Direction::weights(StringRef name, int64_t rank) {
  return has(name) ? Weights(op, b, port(name), rank, 0).real() : nullptr;
}

Value *Direction::inputWeights(StringRef name) {
  Value *own = weights(name);
  if (!own || !readsAuxiliary)
    return own;
  Value *auxiliary = weights(format("aux_{}", name));
  if (!auxiliary)
    b.fail(Fault::Arity, "operand '{}aux_{}' is missing", prefix, name);
  return auxiliary ? b.concat({own, auxiliary}, 1) : own;
}

Value *Direction::bias(StringRef name, StringRef activations, StringRef weights) {
  if (!has(name))
    return nullptr;
  Type type = storedTypeOf(op, port(name));
  const Tensor *scale = accumulatorScale(b.model(), storedTypeOf(op, port(activations)),
                                         storedTypeOf(op, port(weights)));
  if (!isInteger(type.element()) || !scale)
    return op.operand(port(name));
  return dequantize(b, op.stored(port(name)), b.model().quantizedType(type, {scale}));
}

/// The state as [batch, width].
Value *Direction::state(StringRef name) {
  Value *value = op.operand(port(name));
  int64_t batchAxis = input.batchMajor ? 0 : 1;
  Dim batch = input.value->dim(batchAxis);
  if (value->rank() == 2 && (provablyEqual(value->dim(0), batch) || batch.isStatic()) &&
      op.native(port(name))->declaredType().dim(0).isStatic())
    return value;
  // Kernels look only at its size. One with a dynamic batch starts as a single row.
  Value *rows = b.extent(input.value, batchAxis);
  if (value->rank() != 2)
    return b.reshape(value, b.concat({rows, b.ints(-1)}, 0));
  return assumeShape(b, b.op("Expand", {value, b.concat({rows, b.ints(1)}, 0)}),
                     {batch, value->dim(1)});
}

Gate Direction::lstmGate(StringRef gate) {
  Gate result;
  std::string inputName = format("input_to_{}_weights", gate);
  result.inputWeights = inputWeights(inputName);
  if (!result.inputWeights)
    return result;
  result.recurrentWeights =
      weights(format("recurrent_to_{}_weights", gate), hasDiagonalRecurrence ? 1 : 2);
  if (hasDiagonalRecurrence && result.recurrentWeights)
    result.recurrentWeights = diagonalMatrices(b, result.recurrentWeights);
  result.peephole = weights(format("cell_to_{}_weights", gate), 1);
  result.normScale = weights(format("{}_layer_norm_coefficients", gate), 1);
  std::string biasName = format("{}_gate_bias", gate);
  result.bias =
      result.normScale ? op.optionalOperand(port(biasName)) : bias(biasName, "input", inputName);
  return result;
}

/// Gives a state its next value, in the shape that it is stored in.
static void updateState(OpReader &op, OnnxBuilder &b, StringRef name, Value *next) {
  if (Value *old = op.stored(name); old->rank() != next->rank())
    next = b.reshape(next, b.shapeOf(old));
  op.update(name, next);
}

Value *Direction::lstm() {
  LstmSpec lstm;
  lstm.input = input;
  lstm.inputGate = lstmGate("input");
  lstm.forgetGate = lstmGate("forget");
  lstm.cellGate = lstmGate("cell");
  lstm.outputGate = lstmGate("output");
  lstm.projection = weights("projection_weights");
  if (lstm.projection && has("projection_bias"))
    lstm.projectionBias = op.operand(port("projection_bias"));
  lstm.initialOutput = state("output_state");
  lstm.initialCell = state("cell_state");
  lstm.activation = cellActivation(op);
  lstm.cellClip = op.number("cell_clip");
  lstm.projectionClip = op.number("proj_clip");
  if (isQuantized(storedTypeOf(op, "input"))) {
    lstm.activation = Activation::unary("Tanh");
    lstm.outputStorage = storedTypeOf(op, port("output_state"));
    lstm.cellStorage = storedTypeOf(op, port("cell_state"));
    if (lstm.outputGate.peephole && lstm.projection &&
        provablyDiffer(lstm.projection->dim(0), lstm.projection->dim(1)))
      b.inexpressible("with a projection, LiteRT's integer kernel misapplies the peepholes");
    ArrayRef<Attribute> intermediates = op.attribute("intermediates").list();
    if (intermediates.size() == 5)
      lstm.hiddenStorage = intermediates.back().type();
    else if (intermediates.size() > 5)
      b.inexpressible("it uses the kernel with 8-bit gates, whose rounding is not modelled");
  } else if (op.text("fused_activation_function") == "NONE") {
    b.inexpressible("without an activation, LiteRT's kernel reads a stale buffer for the cell");
  }
  RecurrentResults results = build(b, lstm);
  updateState(op, b, port("output_state"), results.output);
  updateState(op, b, port("cell_state"), results.cell);
  return results.sequence;
}

Value *Direction::rnn() {
  Gate gate = {inputWeights("weights"), weights("recurrent_weights"), op.operand(port("bias"))};
  RecurrentResults results = build(b, RnnSpec{input, gate, state("state"), cellActivation(op)});
  updateState(op, b, port("state"), results.output);
  return results.sequence;
}

using Layer = Value *(Direction::*)();

/// A layer that takes one step, [batch, features], or a sequence with time first.
static Values decodeCell(OpReader &op, OnnxBuilder &b, Layer layer) {
  Value *input = op.operand("input");
  if (input->rank() == 3)
    return {std::invoke(layer, Direction(op, b, {input}))};
  Direction step(op, b, {b.unsqueeze(op.operand("input", 2), {0})});
  return {b.squeeze(std::invoke(layer, step), {0})};
}

static SequenceInput sequenceOf(OpReader &op) {
  return {op.operand("input", 3), !op.flag("time_major")};
}

static Values decodeBothWays(OpReader &op, OnnxBuilder &b, Layer layer, StringRef auxWeights) {
  SequenceInput forward = sequenceOf(op);
  SequenceInput backward = forward;
  // An auxiliary input without weights is the input of the backward direction.
  bool readsAuxiliary = op.has("aux_input") && op.has(auxWeights);
  if (op.has("aux_input"))
    backward.value = op.operand("aux_input", 3);
  if (readsAuxiliary)
    forward.value = backward.value = b.concat({forward.value, backward.value}, 2);
  backward.reversed = true;

  Values sequences;
  for (Direction direction :
       {Direction(op, b, forward, "fw_"), Direction(op, b, backward, "bw_")}) {
    direction.readsAuxiliary = readsAuxiliary;
    sequences.push_back(std::invoke(layer, direction));
  }
  return op.flag("merge_outputs") ? Values{b.concat(sequences, 2)} : sequences;
}

/// The basic kernel has operands of its own, and returns its temporaries too.
static Values decodeBasicLstm(OpReader &op, OnnxBuilder &b) {
  ArrayRef<Value *> operands = op.node().operands();
  if (operands.size() != 5 || llvm::is_contained(operands, nullptr)) {
    b.fail(Fault::Arity, "the basic kernel takes 5 operands");
    return {};
  }
  enum : uint8_t { Input, Output, GateWeights, Bias, Cell };
  op.ignore({"fused_activation_function", "cell_clip", "proj_clip"});
  Value *joined = b.concat({op.real(*operands[Input]), op.real(*operands[Output])}, -1);
  Value *sums = b.op("Gemm", {joined, op.real(*operands[GateWeights]), op.real(*operands[Bias])},
                     {{"transB", 1}});
  Values gates = splitEvenly(b, sums, 1, 4);
  if (b.failed())
    return {};
  auto open = [&](Value *sum, Value *value) { return b.mul(b.op("Sigmoid", {sum}), value); };
  Value *kept = open(gates[2], op.real(*operands[Cell]));
  Value *cell = b.add(kept, open(gates[0], b.op("Tanh", {gates[1]})));
  Value *output = open(gates[3], b.op("Tanh", {cell}));
  for (auto [position, next] : {std::pair(Output, output), {Cell, cell}})
    if (const Value &state = *operands[position]; state.kind() == Value::Kind::State)
      op.scope().assign(state, toStored(b, next, storedType(state)));
  return {output, cell, joined, sums};
}

namespace mg::circle {

Values decodeLstm(OpReader &op, OnnxBuilder &b) {
  return op.text("kernel_type") == "BASIC" ? decodeBasicLstm(op, b)
                                           : decodeCell(op, b, &Direction::lstm);
}

Values decodeSequenceLstm(OpReader &op, OnnxBuilder &b) {
  Direction direction(op, b, sequenceOf(op));
  // Kernels go by the rank of the weights, not by diagonal_recurrent_tensors.
  direction.hasDiagonalRecurrence = storedTypeOf(op, "recurrent_to_output_weights").rank() == 1;
  return {direction.lstm()};
}

Values decodeBidirectionalLstm(OpReader &op, OnnxBuilder &b) {
  return decodeBothWays(op, b, &Direction::lstm, "fw_aux_input_to_forget_weights");
}

Values decodeRnn(OpReader &op, OnnxBuilder &b) { return decodeCell(op, b, &Direction::rnn); }

Values decodeSequenceRnn(OpReader &op, OnnxBuilder &b) {
  return {Direction(op, b, sequenceOf(op)).rnn()};
}

Values decodeBidirectionalRnn(OpReader &op, OnnxBuilder &b) {
  if (op.has("aux_input") && !op.has("fw_aux_weights") && !op.flag("time_major"))
    b.inexpressible("LiteRT's kernel feeds aux_input to the backward cell only with time_major");
  return decodeBothWays(op, b, &Direction::rnn, "fw_aux_weights");
}

/// Each filter remembers its last few responses, and weighs them over time.
Values decodeSvdf(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("input", 2);
  Direction layer(op, b, {input, /*batchMajor=*/true});
  Value *features = Weights(op, b, "weights_feature", 2, 0).real();
  Value *times = Weights(op, b, "weights_time", 2, 0).real();
  int64_t rank = op.positive("rank");
  int64_t filters = b.requireStatic(features->dim(0), "the number of filters");
  int64_t memory = b.requireStatic(times->dim(1), "the size of the memory");
  if (filters % rank != 0)
    b.fail(Fault::Shape, "{} filters are not a multiple of rank {}", filters, rank);
  Value *state = layer.state("state");
  Value *bias = layer.bias("bias", "state", "weights_time");
  checkShape(b, times, "weights_time", {filters, memory});
  checkShape(b, state, "the state", {input->dim(0), Dim(filters) * memory});
  checkShape(b, bias, "the bias", {filters / rank});

  Value *batch = b.extent(input, 0);
  auto perBatch = [&](Value *value, ArrayRef<int64_t> shape) {
    return b.reshape(value, b.concat({batch, b.ints(shape)}, 0));
  };
  Value *latest = b.unsqueeze(b.op("Gemm", {input, features}, {{"transB", 1}}), {2});
  Value *older = b.slice(perBatch(state, {filters, memory}), 2, 1, INT64_MAX);
  updateState(op, b, "state", b.reshape(b.concat({older, latest}, 2), b.shapeOf(state)));

  Value *weighted = b.mul(perBatch(op.operand("state"), {filters, memory}), times);
  Value *output = b.reduce("ReduceSum", perBatch(weighted, {filters / rank, -1}), {2}, false);
  if (bias)
    output = b.add(output, bias);
  // The integer kernel only saturates.
  Activation activation = cellActivation(op);
  return {isQuantized(storedTypeOf(op, "input")) ? output : activate(b, output, activation)};
}

/// The kernel steps along axis 0 and ignores its options.
Values decodeGru(OpReader &op, OnnxBuilder &b) {
  GruSpec gru;
  gru.input = {op.operand("input", 3)};
  gru.initialOutput = op.operand("state", 2);
  // The names of the two matrices are the wrong way round.
  unpackGates(b,
              {op.operand("hidden_hidden", 2), op.operand("hidden_input", 2),
               op.optionalOperand("hidden_hidden_bias"), op.optionalOperand("hidden_input_bias")},
              {&gru.update, &gru.reset, &gru.candidate});
  RecurrentResults results = build(b, gru);
  bool returnsSequence = op.flag("return_sequences");
  if (returnsSequence && !shapesConflict(op.declaredResult(), results.sequence->type()))
    return {results.sequence};
  return {op.declaredResult().rank() == 2 ? results.output : b.unsqueeze(results.output, {0})};
}

} // namespace mg::circle
