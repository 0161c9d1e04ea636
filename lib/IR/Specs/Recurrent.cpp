#include "modelgraph/IR/Specs/Recurrent.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/ControlFlow.h"
#include "modelgraph/IR/Specs/Quantization.h"

#include <cmath>

using namespace mg;

using Parameter = Value *Gate::*;
static constexpr Parameter parameters[] = {&Gate::inputWeights, &Gate::recurrentWeights,
                                           &Gate::bias,         &Gate::recurrentBias,
                                           &Gate::peephole,     &Gate::normScale};

void mg::unpackGates(OnnxBuilder &b, const Gate &packed, ArrayRef<Gate *> gates) {
  auto count = int64_t(gates.size());
  for (Parameter parameter : parameters) {
    Value *whole = packed.*parameter;
    if (!whole)
      continue;
    int64_t rows = b.requireStatic(whole->dim(0), "the number of units");
    if (rows % count != 0)
      b.fail(Fault::Shape, "{} does not divide into {} gates", whole->type(), count);
    int64_t units = rows / count;
    for (auto [index, gate] : llvm::enumerate(gates))
      gate->*parameter = b.slice(whole, 0, int64_t(index) * units, int64_t(index + 1) * units);
  }
}

/// The name by which ONNX's recurrent operators know \p activation, or nothing.
static StringRef nativeName(const Activation &activation) {
  bool hasUpperBound = activation.high != Activation::unbounded;
  if (activation.function.empty())
    return activation.low == 0 && !hasUpperBound ? "Relu" : "";
  bool isKnown = activation.function == "Tanh" || activation.function == "Sigmoid";
  if (!isKnown || hasUpperBound || activation.low != -Activation::unbounded)
    return "";
  return activation.function;
}

static Value *clampMagnitude(OnnxBuilder &b, Value *value, double bound) {
  return bound > 0 ? activate(b, value, Activation::clamp(-bound, bound)) : value;
}

/// \p real as it is after being stored in \p storage.
static Value *roundTo(OnnxBuilder &b, Value *real, Type storage) {
  return isQuantized(storage) ? dequantize(b, quantize(b, real, storage), storage) : real;
}

namespace {

/// What the kinds of layer share: their sizes, checks and layout.
class Layer {
public:
  /// \p gates are in ONNX's order.
  Layer(OnnxBuilder &b, const SequenceInput &input, ArrayRef<Gate> gates, const Value *projection);

  void checkOutput(const Value *state) const {
    checkShape(b, state, "the state", {batch, outputs});
  }
  /// One parameter of all gates, end to end. Gates that lack it have zeros. Null if all do.
  Value *pack(Parameter parameter) const;
  /// Makes ONNX's RNN, GRU or LSTM.
  RecurrentResults native(StringRef name, ArrayRef<Value *> states, Value *peepholes,
                          AttrVector attrs) const;
  /// Makes a Scan. \p step gets the sum of both products for each gate, and the present states.
  /// It returns the next states and its output.
  RecurrentResults scan(ArrayRef<Value *> states,
                        function_ref<Values(ArrayRef<Value *>, ArrayRef<Value *>)> step) const;
  Value *stateOrZeros(Value *state, int64_t width) const;

  Dim batch;
  Dim steps;
  int64_t units = 1;
  int64_t outputs = 1;

private:
  Value *swapTimeAndBatch(Value *value) const {
    return input.batchMajor ? b.transpose(value, {1, 0, 2}) : value;
  }
  Value *zeros(ArrayRef<int64_t> shape) const {
    return b.fill(input.value->element(), 0, b.ints(shape));
  }

  OnnxBuilder &b;
  const SequenceInput &input;
  ArrayRef<Gate> gates;
};

} // namespace

Layer::Layer(OnnxBuilder &b, const SequenceInput &input, ArrayRef<Gate> gates,
             const Value *projection)
    : batch(input.value->dim(input.batchMajor ? 0 : 1)),
      steps(input.value->dim(input.batchMajor ? 1 : 0)), b(b), input(input), gates(gates) {
  if (llvm::any_of(gates, [](const Gate &g) { return !g.inputWeights || !g.recurrentWeights; })) {
    b.fail(Fault::Arity, "a gate lacks its input or recurrent weights");
    return;
  }
  checkShape(b, input.value, "the input", Shape(3));
  checkShape(b, gates.back().inputWeights, "the input weights", Shape(2));
  checkShape(b, projection, "the projection", Shape(2));
  units = b.requireStatic(gates.back().inputWeights->dim(0), "the number of units");
  outputs = projection ? b.requireStatic(projection->dim(0), "the number of outputs") : units;
  checkShape(b, projection, "the projection", {outputs, units});
  for (const Gate &gate : gates) {
    checkShape(b, gate.inputWeights, "the input weights", {units, input.value->dim(2)});
    checkShape(b, gate.recurrentWeights, "the recurrent weights", {units, outputs});
    checkShape(b, gate.bias, "a bias", {units});
    checkShape(b, gate.recurrentBias, "a bias", {units});
    checkShape(b, gate.peephole, "the peephole weights", {units});
    checkShape(b, gate.normScale, "the normalisation weights", {units});
  }
}

Value *Layer::pack(Parameter parameter) const {
  if (llvm::none_of(gates, [&](const Gate &gate) { return gate.*parameter; }))
    return nullptr;
  Values parts;
  for (const Gate &gate : gates)
    parts.push_back(gate.*parameter ? gate.*parameter : zeros(units));
  return b.concat(parts, 0);
}

Value *Layer::stateOrZeros(Value *state, int64_t width) const {
  if (state)
    return state;
  Value *rows = b.extent(input.value, input.batchMajor ? 0 : 1);
  return b.fill(input.value->element(), 0, b.concat({rows, b.ints(width)}, 0));
}

RecurrentResults Layer::native(StringRef name, ArrayRef<Value *> states, Value *peepholes,
                               AttrVector attrs) const {
  Value *biases = nullptr;
  if (Values halves = {pack(&Gate::bias), pack(&Gate::recurrentBias)}; halves[0] || halves[1]) {
    for (Value *&half : halves)
      half = half ? half : zeros((Dim(units) * int64_t(gates.size())).valueOr(0));
    biases = b.concat(halves, 0);
  }
  Values operands = {swapTimeAndBatch(input.value), pack(&Gate::inputWeights),
                     pack(&Gate::recurrentWeights), biases, /*sequence_lens=*/nullptr};
  llvm::append_range(operands, states);
  operands.push_back(peepholes);
  for (Value *&operand : llvm::drop_begin(operands))
    operand = operand ? b.unsqueeze(operand, {0}) : nullptr;
  attrs.push_back({"hidden_size", units});
  attrs.push_back({"direction", input.reversed ? "reverse" : "forward"});
  Values results = b.ops(name, operands, 1 + states.size(), attrs);
  return {swapTimeAndBatch(b.squeeze(results[0], {1})), b.squeeze(results[1], {0}),
          states.size() > 1 ? b.squeeze(results[2], {0}) : nullptr};
}

RecurrentResults
Layer::scan(ArrayRef<Value *> states,
            function_ref<Values(ArrayRef<Value *>, ArrayRef<Value *>)> step) const {
  // The input's share of every step is one product, outside the loop.
  Value *fromInput = b.op(
      "MatMul", {swapTimeAndBatch(input.value), b.transpose(pack(&Gate::inputWeights), {1, 0})});
  Value *recurrent = b.transpose(pack(&Gate::recurrentWeights), {1, 0});
  auto advance = [&](ArrayRef<Value *> present, ArrayRef<Value *> items) {
    Values sums = {b.add(items[0], b.op("MatMul", {present[0], recurrent}))};
    if (gates.size() > 1)
      sums =
          b.ops("Split", {sums[0], b.ints(Ints(gates.size(), units))}, gates.size(), {{"axis", 1}});
    return step(sums, present);
  };
  Values results = build(b, ScanSpec{Values(states), {fromInput}, input.reversed, advance});
  return {swapTimeAndBatch(results.back()), results[0], states.size() > 1 ? results[1] : nullptr};
}

static RecurrentResults failedLayer(OnnxBuilder &b) {
  return {b.placeholder(), b.placeholder(), b.placeholder()};
}

static Value *addBiases(OnnxBuilder &b, Value *sum, const Gate &gate) {
  return applyIfGiven(b, "Add", applyIfGiven(b, "Add", sum, gate.bias), gate.recurrentBias);
}

RecurrentResults mg::build(OnnxBuilder &b, const RnnSpec &rnn) {
  Layer layer(b, rnn.input, rnn.gate, nullptr);
  layer.checkOutput(rnn.initialOutput);
  if (b.failed())
    return failedLayer(b);
  if (Attribute name = nativeName(rnn.activation); !name.text().empty())
    return layer.native("RNN", rnn.initialOutput, nullptr,
                        {{"activations", Attribute::ofList(name)}});
  return layer.scan(layer.stateOrZeros(rnn.initialOutput, layer.units),
                    [&](ArrayRef<Value *> sums, ArrayRef<Value *>) -> Values {
                      return Values(2,
                                    activate(b, addBiases(b, sums[0], rnn.gate), rnn.activation));
                    });
}

RecurrentResults mg::build(OnnxBuilder &b, const GruSpec &gru) {
  const Gate gates[] = {gru.update, gru.reset, gru.candidate};
  Layer layer(b, gru.input, gates, nullptr);
  layer.checkOutput(gru.initialOutput);
  if (b.failed())
    return failedLayer(b);
  return layer.native("GRU", gru.initialOutput, nullptr,
                      {{"linear_before_reset", gru.resetsAfterProduct}});
}

/// Whether the clip can ever change the cell state, which a bounded activation moves by at most 1
/// a step. Keras's converter always sets one.
static bool mayReachClip(const LstmSpec &lstm, Dim steps) {
  if (lstm.cellClip <= 0)
    return false;
  if (!steps.isStatic() || nativeName(lstm.activation) == "Relu")
    return true;
  double largest = 0;
  if (lstm.initialCell) {
    const Tensor *tensor = lstm.initialCell->constant();
    auto cells = tensor ? tensor->toReals() : std::nullopt;
    if (!cells)
      return true;
    for (double cell : *cells)
      largest = std::max(largest, std::abs(cell));
  }
  return largest + double(steps.valueOr(0)) > lstm.cellClip;
}

static Value *mix(OnnxBuilder &b, Value *old, Value *next, double oldShare) {
  if (oldShare == 0)
    return next;
  Value *kept = b.mul(old, b.like(old, oldShare));
  return b.add(kept, b.mul(next, b.like(next, 1 - oldShare)));
}

/// \p sums are in ONNX's order, and may lack the first.
static Values stepLstm(OnnxBuilder &b, const LstmSpec &lstm, ArrayRef<Value *> sums,
                       ArrayRef<Value *> states) {
  Value *cell = states[1];
  auto finish = [&](const Gate &gate, Value *sum) {
    if (gate.peephole)
      sum = b.add(sum, b.mul(cell, gate.peephole));
    if (gate.normScale)
      sum = b.op("LayerNormalization", {sum, gate.normScale}, {{"epsilon", lstm.normEpsilon}});
    return addBiases(b, sum, gate);
  };
  auto open = [&](const Gate &gate, Value *sum) { return b.op("Sigmoid", {finish(gate, sum)}); };
  ArrayRef<Value *> last = sums.take_back(3);
  Value *kept = open(lstm.forgetGate, last[1]);
  Value *admitted = sums.size() == 3 ? b.sub(b.like(kept, 1), kept) : open(lstm.inputGate, sums[0]);
  Value *candidate = activate(b, finish(lstm.cellGate, last[2]), lstm.activation);
  Value *carried = b.mul(kept, cell);
  cell = clampMagnitude(b, b.add(carried, b.mul(admitted, candidate)), lstm.cellClip);
  cell = roundTo(b, cell, lstm.cellStorage);

  Value *shown = open(lstm.outputGate, last[0]);
  Value *output = b.mul(shown, activate(b, cell, lstm.activation));
  if (lstm.projection) {
    output = roundTo(b, output, lstm.hiddenStorage);
    output = b.op("Gemm", {output, lstm.projection, lstm.projectionBias}, {{"transB", 1}});
    output = clampMagnitude(b, output, lstm.projectionClip);
  }
  output = roundTo(b, output, lstm.outputStorage);
  return {mix(b, states[0], output, lstm.outputZoneout), mix(b, states[1], cell, lstm.cellZoneout),
          output};
}

RecurrentResults mg::build(OnnxBuilder &b, const LstmSpec &lstm) {
  Gate gates[] = {lstm.inputGate, lstm.outputGate, lstm.forgetGate, lstm.cellGate};
  bool isCoupled = !lstm.inputGate.inputWeights && !lstm.inputGate.recurrentWeights;
  Layer layer(b, lstm.input, ArrayRef(gates).drop_front(isCoupled), lstm.projection);
  layer.checkOutput(lstm.initialOutput);
  checkShape(b, lstm.initialCell, "the cell state", {layer.batch, layer.units});
  checkShape(b, lstm.projectionBias, "the projection bias", {layer.outputs});
  if (b.failed())
    return failedLayer(b);

  StringRef activation = nativeName(lstm.activation);
  if (activation.empty() || lstm.projection || isQuantized(lstm.outputStorage) ||
      isQuantized(lstm.cellStorage) || lstm.outputZoneout != 0 || lstm.cellZoneout != 0 ||
      mayReachClip(lstm, layer.steps) ||
      llvm::any_of(gates, [](const Gate &gate) { return gate.normScale; }))
    return layer.scan({layer.stateOrZeros(lstm.initialOutput, layer.outputs),
                       layer.stateOrZeros(lstm.initialCell, layer.units)},
                      [&](ArrayRef<Value *> sums, ArrayRef<Value *> states) {
                        return stepLstm(b, lstm, sums, states);
                      });

  // ONNX couples the gates the other way round, but 1 - sigmoid(x) is sigmoid(-x).
  for (Parameter parameter : parameters)
    if (Value *forget = lstm.forgetGate.*parameter; isCoupled)
      gates[0].*parameter = forget ? b.op("Neg", {forget}) : nullptr;
  Layer uncoupled(b, lstm.input, gates, nullptr);
  Value *peepholes = uncoupled.pack(&Gate::peephole);
  if (peepholes)
    peepholes = b.slice(peepholes, 0, 0, -layer.units);
  const Attribute names[] = {"Sigmoid", activation, activation};
  AttrVector attrs;
  if (activation != "Tanh")
    attrs.push_back({"activations", Attribute::ofList(names)});
  return uncoupled.native("LSTM", {lstm.initialOutput, lstm.initialCell}, peepholes, attrs);
}
