#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/Recurrent.h"

namespace mg::tengine {

/// The ONNX importer keeps ONNX's operands, but drops the omitted ones, so the count tells which
/// states there are.
static Values asOnnxLayer(OpReader &op, OnnxBuilder &b, size_t numStates, AttrVector attrs) {
  if (op.flag("mxnet_flag") || !op.has("recurrence"))
    b.fail(Fault::Unsupported, "the runtime has kernels only for layers that come from ONNX");
  Values operands = {op.operand("input", 3), op.operand("weight", 3),
                     op.optionalOperand("recurrence"), op.optionalOperand("bias")};
  Values states = op.variadicOperand("state");
  if (states.size() <= numStates)
    operands.push_back(nullptr);
  else if (!isInteger(states.front()->element()))
    b.fail(Fault::Unsupported, "its sequence lengths are stored as {}", states.front()->type());
  operands.append(states);
  attrs.push_back({"hidden_size", op.positive("hidden_size")});
  if (operands[1]->dim(0).is(2))
    attrs.push_back({"direction", "bidirectional"});
  return b.ops(op.node().op().name, operands, op.numResults(), attrs);
}

Values decodeLstm(OpReader &op, OnnxBuilder &b) { return asOnnxLayer(op, b, 2, {}); }

/// The importer does not keep linear_before_reset. The runtime assumes it for a layer with an
/// initial state, which is how PyTorch exports one.
Values decodeGru(OpReader &op, OnnxBuilder &b) {
  return asOnnxLayer(op, b, 1, {{"linear_before_reset", op.has("state")}});
}

Values decodeRnn(OpReader &op, OnnxBuilder &b) {
  int64_t units = op.positive("hidden_size");
  // The kernel multiplies the input and the state, joined.
  Value *kernel = b.transpose(op.operand("kernel", 2), {1, 0});
  RnnSpec rnn{{op.operand("input", 3)},
              {b.slice(kernel, 1, 0, -units), b.slice(kernel, 1, -units, INT64_MAX)}};
  bool hasBias = op.flag("has_bias");
  rnn.gate.bias = hasBias ? op.optionalOperand("bias") : nullptr;
  if (Value *initial = op.optionalOperand(hasBias ? "initial_output" : "bias"))
    rnn.initialOutput =
        b.op("Expand", {b.reshape(initial, {1, units}),
                        b.concat({b.extent(rnn.input.value, 1), b.ints(units)}, 0)});
  return {b.slice(build(b, rnn).sequence, 0, -op.positive("output_len"), INT64_MAX)};
}

} // namespace mg::tengine
