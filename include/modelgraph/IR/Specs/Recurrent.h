// Recurrent layers in one direction. Each becomes ONNX's own operator where that computes the same
// function, and otherwise a Scan. A bidirectional layer is two of them.
#pragma once

#include "modelgraph/IR/Specs/Activation.h"

namespace mg {

struct SequenceInput {
  /// [time, batch, features], or [batch, time, features] with #batchMajor.
  Value *value = nullptr;
  bool batchMajor = false;
  /// Steps from the last item to the first. The results keep the order of the input.
  bool reversed = false;
};

/// inputWeights * x + bias + recurrentWeights * h + recurrentBias. The biases are optional.
struct Gate {
  /// [units, features].
  Value *inputWeights = nullptr;
  /// [units, outputs].
  Value *recurrentWeights = nullptr;
  Value *bias = nullptr;
  Value *recurrentBias = nullptr;
  /// LSTM only, optional: [units], which multiplies the cell state.
  Value *peephole = nullptr;
  /// LSTM only, optional: [units], which scales the normalised sum before the biases are added.
  Value *normScale = nullptr;
};

/// Fills \p gates, in the order given, from tensors that hold them all end to end along axis 0.
void unpackGates(OnnxBuilder &b, const Gate &packed, ArrayRef<Gate *> gates);

struct RnnSpec {
  SequenceInput input;
  Gate gate;
  /// [batch, units]. Null means zeros, as for every initial state here.
  Value *initialOutput = nullptr;
  Activation activation = Activation::unary("Tanh");
};

/// h = (1 - update) * candidate + update * h.
struct GruSpec {
  SequenceInput input;
  Gate update;
  Gate reset;
  Gate candidate;
  Value *initialOutput = nullptr;
  /// Whether the reset gate scales the recurrent product and its bias (PyTorch) rather than h.
  bool resetsAfterProduct = true;
};

struct LstmSpec {
  SequenceInput input;
  /// Without weights, it is 1 minus the forget gate.
  Gate inputGate;
  Gate forgetGate;
  Gate cellGate;
  Gate outputGate;
  /// Optional: [outputs, units] and [outputs].
  Value *projection = nullptr;
  Value *projectionBias = nullptr;
  /// [batch, outputs] and [batch, units].
  Value *initialOutput = nullptr;
  Value *initialCell = nullptr;
  /// Applies to the cell gate, and to the cell state on its way out.
  Activation activation = Activation::unary("Tanh");
  /// Bounds on the magnitudes of the cell state and of the projected output. 0 means none.
  double cellClip = 0;
  double projectionClip = 0;
  double normEpsilon = 1e-8;
  /// Where one of these is quantised, that state is rounded and saturated to it at each step.
  Type outputStorage;
  Type cellStorage;
  /// The same for the output before its projection.
  Type hiddenStorage;
  /// The share of each state that keeps its old value. The sequence holds unmixed outputs.
  double outputZoneout = 0;
  double cellZoneout = 0;
};

struct RecurrentResults {
  /// The output of each step, laid out like the input.
  Value *sequence = nullptr;
  /// The states after the last step. Only an LSTM has a cell.
  Value *output = nullptr;
  Value *cell = nullptr;
};

RecurrentResults build(OnnxBuilder &b, const RnnSpec &rnn);
RecurrentResults build(OnnxBuilder &b, const GruSpec &gru);
RecurrentResults build(OnnxBuilder &b, const LstmSpec &lstm);

} // namespace mg
