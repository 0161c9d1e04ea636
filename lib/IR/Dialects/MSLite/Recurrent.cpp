// LSTM and GRU over [time, batch, features], in one direction or both.

#include "Common.h"

#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Recurrent.h"
#include "modelgraph/IR/Specs/Slicing.h"

namespace mg::mslite {

namespace {

/// What the directions give, in their order.
struct Directions {
  void add(const RecurrentResults &results) {
    sequences.push_back(results.sequence);
    outputs.push_back(results.output);
    cells.push_back(results.cell);
  }

  Values sequences;
  Values outputs;
  Values cells;
};

} // namespace

static int64_t countDirections(OpReader &op) { return op.flag("bidirectional") ? 2 : 1; }

/// The entry of \p value for one direction, which a state of a single direction may lack.
static Value *forDirection(OpReader &op, OnnxBuilder &b, Value *value, int64_t direction,
                           bool isState = false) {
  int64_t count = countDirections(op);
  if (isState && count == 1 && value->rank() == 2)
    return value;
  if (provablyDiffer(value->dim(0), count))
    b.fail(Fault::Shape, "{} does not have an entry for each of {}", value->type(),
           plural(count, "direction"));
  return count == 1 ? b.squeeze(value, {0}) : b.op("Gather", {value, b.integer(direction)});
}

/// Operands 1 to 3 in the layout of ONNX, where the two biases share a tensor.
static Gate readOnnxGates(OpReader &op, OnnxBuilder &b, ArrayRef<Value *> operands,
                          int64_t direction) {
  Values biases = splitEvenly(b, forDirection(op, b, operands[3], direction), 0, 2);
  return {forDirection(op, b, operands[1], direction), forDirection(op, b, operands[2], direction),
          biases[0], biases[1]};
}

Values decodeGru(OpReader &op, OnnxBuilder &b) {
  Values operands = op.variadicOperand("x");
  Value *whole = op.operand("x", 3);
  // One length serves the whole batch, and the steps past it give zeros.
  Value *x =
      op.has("length") ? b.op("Slice", {whole, b.ints(0), intVector(op, b, "length")}) : whole;
  Directions directions;
  for (int64_t direction = 0; direction < countDirections(op); ++direction) {
    GruSpec gru{{x, false, direction == 1}};
    unpackGates(b, readOnnxGates(op, b, operands, direction),
                {&gru.update, &gru.reset, &gru.candidate});
    gru.initialOutput = forDirection(op, b, operands[4], direction, true);
    gru.resetsAfterProduct = false;
    directions.add(build(b, gru));
  }
  if (b.failed())
    return {};
  Value *y = stack(b, directions.sequences, 1);
  return {x == whole ? y : padTo(b, y, 0, b.extent(whole, 0)), stack(b, directions.outputs, 0)};
}

/// Cuts the parameters of one direction from MindSpore's flat tensor. With one bias for each
/// direction it holds all input weights, then all state weights. With two, as in cuDNN, it holds
/// both weights of each direction in turn. The projections and the biases follow.
static void unpackFlatWeights(OpReader &op, OnnxBuilder &b, Value *flat, int64_t direction,
                              LstmSpec &lstm) {
  int64_t count = countDirections(op);
  Dim units = lstm.initialCell->dim(-1);
  Dim outputs = lstm.initialOutput->dim(-1);
  Dim rows = units * 4;
  Dim inputSize = rows * lstm.input.value->dim(2);
  Dim stateSize = rows * outputs;
  Dim projectionSize = op.integer("proj_size") > 0 ? outputs * units : 0;
  Dim projectionsAt = (inputSize + stateSize) * count;
  Dim biasesAt = projectionsAt + projectionSize * count;
  int64_t spare = b.requireStatic(flat->type().numElements() - biasesAt, "the size of a layer");
  int64_t biases = (rows * count * 2).is(spare) ? 2 : (rows * count).is(spare) ? 1 : 0;
  if (biases == 0 && spare != 0)
    b.fail(Fault::Shape, "weights {} do not fit {} units on {} features", flat->type(), units,
           lstm.input.value->dim(2));

  flat = b.reshape(flat, {-1});
  auto cut = [&](Dim begin, ArrayRef<Dim> shape) {
    Value *part = b.slice(flat, 0, begin.valueOr(0), (begin + product(shape)).valueOr(0));
    return b.reshape(part, toInts(shape).value_or(Ints()));
  };
  Dim inputAt = (biases == 2 ? inputSize + stateSize : inputSize) * direction;
  Dim stateAt = biases == 2 ? inputAt + inputSize : inputSize * count + stateSize * direction;
  Gate packed{cut(inputAt, {rows, lstm.input.value->dim(2)}), cut(stateAt, {rows, outputs})};
  if (op.flag("has_bias") && biases > 0) {
    Dim biasAt = biasesAt + rows * biases * direction;
    packed.bias = cut(biasAt, {rows});
    packed.recurrentBias = biases == 2 ? cut(biasAt + rows, {rows}) : nullptr;
  }
  if (!projectionSize.is(0))
    lstm.projection = cut(projectionsAt + projectionSize * direction, {outputs, units});
  unpackGates(b, packed, {&lstm.inputGate, &lstm.forgetGate, &lstm.cellGate, &lstm.outputGate});
}

/// The operands are (x, h, c, flat weights) from MindSpore, and otherwise (x, input weights, state
/// weights, bias, h, c) with an optional projection.
Values decodeLstm(OpReader &op, OnnxBuilder &b) {
  Values operands = op.variadicOperand("x");
  bool isFlat = operands.size() == 4;
  if (!isFlat && operands.size() != 6 && operands.size() != 7) {
    b.fail(Fault::Arity, "it has {} operands, but takes 4, 6 or 7", operands.size());
    return {};
  }
  if (op.integer("num_layers") > 1 && isFlat)
    b.fail(Fault::Unsupported, "the runtime has no kernel for several layers in one node");
  op.ignore({"has_bias", "proj_size"});

  Directions directions;
  for (int64_t direction = 0; direction < countDirections(op); ++direction) {
    LstmSpec lstm{{op.operand("x", 3), false, direction == 1}};
    lstm.initialOutput = forDirection(op, b, operands[isFlat ? 1 : 4], direction, true);
    lstm.initialCell = forDirection(op, b, operands[isFlat ? 2 : 5], direction, true);
    lstm.cellZoneout = op.number("zoneout_cell");
    lstm.outputZoneout = op.number("zoneout_hidden");
    if (isFlat)
      unpackFlatWeights(op, b, operands[3], direction, lstm);
    else
      unpackGates(b, readOnnxGates(op, b, operands, direction),
                  {&lstm.inputGate, &lstm.outputGate, &lstm.forgetGate, &lstm.cellGate});
    if (operands.size() == 7)
      lstm.projection = forDirection(op, b, operands[6], direction);
    directions.add(build(b, lstm));
  }
  if (b.failed())
    return {};
  Values results = {isFlat ? b.concat(directions.sequences, 2) : stack(b, directions.sequences, 1),
                    stack(b, directions.outputs, 0), stack(b, directions.cells, 0)};
  // Only gradients can make sense of the workspaces.
  for (const Value *workspace : op.node().results().drop_front(3)) {
    bool isForGradients =
        workspace && llvm::all_of(workspace->uses(), [](const Use &use) {
          return !use.user().isSink() && use.user().op().name.starts_with("LSTMGrad");
        });
    results.push_back(isForGradients ? b.placeholder() : nullptr);
  }
  return results;
}

} // namespace mg::mslite
