#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Checks.h"

namespace mg::circle {

Values decodeMatrixDiag(OpReader &op, OnnxBuilder &b) {
  return {diagonalMatrices(b, op.stored("diagonal"))};
}

Values decodeMatrixSetDiag(OpReader &op, OnnxBuilder &b) {
  return {setDiagonals(b, op.stored("input"), op.stored("diagonal"))};
}

Values decodeReverseSequence(OpReader &op, OnnxBuilder &b) {
  return {reverseSequences(b, op.stored("input"), op.indices("seq_lengths"), op.integer("seq_dim"),
                           op.integer("batch_dim"))};
}

Values decodeDynamicUpdateSlice(OpReader &op, OnnxBuilder &b) {
  return {updateBlock(b, op.stored("operand"), op.stored("update"), op.indices("start_indices"))};
}

Values decodeDilate(OpReader &op, OnnxBuilder &b) {
  return {dilate(b, op.stored("input"), op.indices("dilations"),
                 oneScalar(b, op.stored("padding_value"), "the padding value"))};
}

} // namespace mg::circle
