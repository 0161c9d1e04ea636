// The layers that only Circle has.

#include "Circle/Common.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/MatMul.h"
#include "modelgraph/IR/Specs/Normalization.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Rotary.h"

#include <cmath>

using namespace mg;
using namespace mg::circle;

/// Kernels read only the first row of a table of sines or cosines.
static Value *firstRow(OpReader &op, OnnxBuilder &b, StringRef name, Value *input) {
  Value *table = op.operand(name);
  if (provablyDiffer(table->dim(-1), input->dim(-1)))
    b.fail(Fault::Shape, "{} {} and input {} differ in their last axis", name, table->type(),
           input->type());
  if (provablyEqual(table->type().numElements(), table->dim(-1)))
    return b.reshape(table, b.extent(table, -1));
  return b.op("Slice", {b.reshape(table, {-1}), b.ints(0), b.extent(table, -1)});
}

static Value *rotate(OpReader &op, OnnxBuilder &b, Value *input) {
  Value *cosines = firstRow(op, b, "cos_table", input);
  return rotateHalves(b, input, cosines, firstRow(op, b, "sin_table", input));
}

/// The rows of a binary-coded matrix. Each cluster is a number of bits and a number of rows.
static Dim countCodedRows(OpReader &op, OnnxBuilder &b, StringRef name) {
  Value *clusters = op.indices(name);
  checkShape(b, clusters, name, {Dim(), 2});
  std::optional<Ints> entries = clusters->constantInts();
  if (!entries)
    return {};
  Dim rows = 0;
  for (size_t index = 1; index < entries->size(); index += 2)
    rows = rows + (*entries)[index];
  if (rows.valueOr(0) < 0)
    b.fail(Fault::Operand, "{} add up to {} rows", name, rows);
  return rows;
}

namespace mg::circle {

Values decodeInstanceNorm(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("input");
  if (input->rank() != 3)
    input = op.operand("input", 4);
  GroupNormSpec norm;
  norm.input = {input, input->rank() == 3 ? Layout::ChannelsFirst : layoutOf(op)};
  norm.scale = b.reshape(op.operand("gamma"), {-1});
  norm.offset = b.reshape(op.operand("beta"), {-1});
  norm.epsilon = op.number("epsilon");
  return {activate(b, build(b, norm), fusedActivation(op))};
}

Values decodeRmsNorm(OpReader &op, OnnxBuilder &b) {
  LayerNormSpec norm;
  norm.input = op.operand("input");
  norm.scale = op.operand("gamma");
  norm.epsilon = op.number("epsilon");
  norm.subtractsMean = false;
  return {build(b, norm)};
}

Values decodeRope(OpReader &op, OnnxBuilder &b) {
  if (StringRef mode = op.text("mode"); mode != "GPT_NEOX")
    b.inexpressible("no kernel defines mode {}", mode);
  return {rotate(op, b, op.operand("input"))};
}

/// Self-attention for one new token, whose key and value it adds to the caches.
Values decodeAttention(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("input", 3);
  Value *keys = op.operand("k_cache", 4);
  Value *values = op.operand("v_cache", 4);
  int64_t heads = b.requireStatic(keys->dim(2), "the number of heads");
  int64_t headSize = b.requireStatic(keys->dim(3), "the size of a head");
  checkShape(b, input, "input", {keys->dim(0), Dim(), Dim(heads) * headSize});
  checkShape(b, values, "v_cache", keys->dims());
  if (input->dim(0).valueOr(1) != 1 || input->dim(1).valueOr(1) != 1) {
    b.inexpressible("its kernel is defined only for one token at a time");
    return {b.placeholder(input->type())};
  }
  auto project = [&](Value *tokens, StringRef weights) {
    DenseSpec dense;
    dense.input = tokens;
    dense.weights = op.operand(weights, 2);
    return build(b, dense);
  };
  auto perHead = [&](StringRef weights) {
    return b.reshape(project(input, weights), {1, 1, heads, headSize});
  };
  Value *position = oneElement(b, op.indices("position"), "the position");
  Value *corner = b.concat({b.ints(0), position, b.ints({0, 0})}, 0);
  keys = updateBlock(b, keys, rotate(op, b, perHead("wk")), corner);
  values = updateBlock(b, values, perHead("wv"), corner);
  op.update("k_cache", keys);
  op.update("v_cache", values);

  // The kernel reads whole blocks of the caches and of the mask, up to the next position.
  constexpr int64_t block = 32;
  Value *mask = b.reshape(op.operand("mask"), {-1});
  Value *end = b.mul(b.div(b.add(position, b.ints(block + 1)), b.ints(block)), b.ints(block));
  end = b.op("Min", {end, b.extent(keys, 1), b.extent(mask, 0)});
  auto visible = [&](Value *value, int64_t axis) {
    return b.op("Slice", {value, b.ints(0), end, b.ints(axis)});
  };
  Value *query = b.transpose(rotate(op, b, perHead("wq")), {0, 2, 1, 3});
  Value *logits = b.op("MatMul", {query, b.transpose(visible(keys, 1), {0, 2, 3, 1})});
  logits = b.mul(logits, b.like(logits, 1 / std::sqrt(double(headSize))));
  Value *shares = b.op("Softmax", {b.add(logits, visible(mask, 0))});
  Value *mixed = b.op("MatMul", {shares, b.transpose(visible(values, 1), {0, 2, 1, 3})});
  return {project(b.reshape(mixed, {1, 1, -1}), "wo")};
}

// These only check shapes.

Values decodeBcqFullyConnected(OpReader &op, OnnxBuilder &b) {
  Value *input = op.operand("input", 2);
  Dim rows = countCodedRows(op, b, "weights_clusters");
  return {b.placeholder(b.model().tensorType(input->element(), {rows, input->dim(1)}))};
}

Values decodeBcqGather(OpReader &op, OnnxBuilder &b) {
  int64_t hiddenSize = op.integer("input_hidden_size");
  Dim columns = hiddenSize > 0 ? Dim(hiddenSize) : Dim();
  Type table =
      b.model().tensorType(ElementType::F32, {countCodedRows(op, b, "input_clusters"), columns});
  return {b.op("Gather", {b.placeholder(table), op.indices("indices")},
               {{"axis", op.integer("axis")}})};
}

} // namespace mg::circle
