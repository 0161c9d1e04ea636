// Operators that move cells without changing them.

#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Rearrange.h"
#include "modelgraph/IR/Specs/Segments.h"
#include "modelgraph/IR/Specs/Slicing.h"
#include "modelgraph/Support/Limits.h"

#include <numeric>

namespace mg::tengine {

Values decodeConcat(OpReader &op, OnnxBuilder &b) {
  return {b.concat(op.variadicOperand("x"), op.integer("axis"))};
}

Values decodeShape(OpReader &op, OnnxBuilder &b) {
  return {op.castToResult(b.shapeOf(op.operand("input")))};
}

Values decodeFlatten(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("input");
  int64_t last = op.integer("end_axis");
  if (last >= 0 && last + 1 < x->rank() && !product(x->dims().drop_front(last + 1)).is(1))
    b.fail(Fault::Unsupported, "the runtime drops the axes after end_axis");
  return {b.op("Flatten", {x}, {{"axis", op.integer("axis")}})};
}

Values decodeReshape(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("input");
  Ints codes = op.integers("re_shape");
  bool zeroCopies = integers(op, {"is_mxnet", "is_onnx"}) != Ints{0, 0};
  if (codes.empty() || codes.size() > limits::rank)
    b.fail(Fault::Attribute, "the new shape has {} axes", codes.size());
  // MXNet's codes step through the axes of the input.
  Values parts;
  int64_t axis = 0;
  for (size_t next = 0; next < codes.size() && !b.failed(); ++next, ++axis) {
    int64_t code = codes[next];
    if (code == 0 && zeroCopies) {
      parts.push_back(b.extent(x, axis));
    } else if (code == 0) {
      parts.push_back(b.ints(Ints(next == 0, 1)));
    } else if (code == -2) {
      parts.push_back(b.extents(x, std::min(axis, b.rankOf(x)), x->rank()));
      axis = x->rank() - 1;
    } else if (code == -3) {
      parts.push_back(b.mul(b.extent(x, axis), b.extent(x, axis + 1)));
      ++axis;
    } else if (code == -4 && next + 2 < codes.size()) {
      auto part = [&](int64_t own, int64_t other) {
        return own == -1 && other > 0 ? b.div(b.extent(x, axis), b.integer(other)) : b.ints(own);
      };
      parts.append(
          {part(codes[next + 1], codes[next + 2]), part(codes[next + 2], codes[next + 1])});
      next += 2;
    } else {
      parts.push_back(b.ints(code));
    }
  }
  return {b.failed() ? x : b.reshape(x, b.concat(parts, 0))};
}

Values decodeLegacyReshape(OpReader &op, OnnxBuilder &b) {
  Ints shape = integers(op, {"dim_0", "dim_1", "dim_2", "dim_3"});
  llvm::erase_if(shape, [](int64_t extent) { return extent == -2 || extent == 0; });
  Value *x = op.operand("input");
  return {b.reshape(
      x, b.concat({b.extents(x, 0, std::max<int64_t>(op.integer("axis"), 0)), b.ints(shape)}, 0))};
}

Values decodeSqueeze(OpReader &op, OnnxBuilder &b) {
  Ints fields = integers(op, {"dim_0", "dim_1", "dim_2", "dim_3"});
  Value *x = op.operand("input");
  Ints axes;
  for (auto [position, field] : llvm::enumerate(fields))
    if (field != -2)
      axes.push_back(int64_t(position));
  if (axes.empty())
    return {b.op("Squeeze", {x})};
  // The ONNX importer flags axis k by a 1 in field k. The others list axis numbers.
  bool isOnnx = op.node().graph().model().meta.get("producer").text() == "ONNX";
  bool holdsFlags = llvm::all_of(axes, [&](int64_t axis) {
    return fields[axis] == 1 && (isOnnx || x->dim(axis).valueOr(1) == 1);
  });
  if (!holdsFlags || (!isOnnx && axes == Ints{0} && x->dim(1).is(1))) {
    axes = fields;
    llvm::erase(axes, -2);
  }
  return {b.squeeze(x, axes)};
}

Values decodeUnsqueeze(OpReader &op, OnnxBuilder &b) {
  return {b.unsqueeze(op.operand("input"), op.integers("axises"))};
}

Values decodeExpandDims(OpReader &op, OnnxBuilder &b) {
  return {b.unsqueeze(op.operand("input"), {op.integer("axis")})};
}

Values decodeExpand(OpReader &op, OnnxBuilder &b) {
  return {b.op("Expand", {op.operand("input"), b.ints(op.integers("ex_shape"))})};
}

Values decodeTile(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Ints repeats = op.integers("reps");
  if (repeats.empty())
    b.fail(Fault::Unsupported, "the ONNX importer keeps only half of the repeat counts");
  if (int64_t missing = b.rankOf(x) - int64_t(repeats.size()); missing > 0)
    repeats.insert(repeats.begin(), missing, 1);
  return {b.op("Tile", {x, b.ints(repeats)})};
}

Values decodeTranspose(OpReader &op, OnnxBuilder &b) {
  Ints permutation = op.integers("tr_shape");
  Value *x = op.operand("x");
  return {permutation.empty() ? b.op("Transpose", {x}) : b.transpose(x, permutation)};
}

Values decodePermute(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Ints order = integers(op, {"order0", "order1", "order2", "order3"});
  return {b.transpose(x, ArrayRef(order).take_front(b.rankOf(x)))};
}

Values decodeSwapAxis(OpReader &op, OnnxBuilder &b) {
  return {swapAxes(b, op.operand("x"), op.integer("dim_0"), op.integer("dim_1"))};
}

Values decodeReverse(OpReader &op, OnnxBuilder &b) {
  return {reverse(b, op.operand("x"), b.requireInts(op.indices("axis"), "the axis"))};
}

Values decodePad(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Ints pairs = integers(
      op, {"pad_n_0", "pad_n_1", "pad_c_0", "pad_c_1", "pad_h_0", "pad_h_1", "pad_w_0", "pad_w_1"});
  pairs.resize(2 * b.rankOf(x), 0);
  StringRef mode = numbered(op, b, "mode", {"constant", "edge", "reflect"});
  return {build(b, PadSpec{x, constantPairs(b, pairs),
                           mode == "edge"      ? PadSpec::Mode::Edge
                           : mode == "reflect" ? PadSpec::Mode::Reflect
                                               : PadSpec::Mode::Constant,
                           b.like(x, op.number("value"))})};
}

Values decodeSlice(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  int64_t axis = op.integer("axis");
  int64_t begin = op.integer("begin");
  int64_t end = op.integer("end");
  Ints points = op.integers("slice_points");
  BlockSliceSpec block{x, b.ints(op.integers("begins")), b.ints(op.integers("sizes"))};
  bool isMxnet = op.flag("ismxnet");
  bool isOnnx = op.attribute("isonnx").integer() != 0;
  int64_t step = std::max<int64_t>(op.attribute("step").integer(), 1);
  if (op.flag("iscaffe")) {
    if (points.empty())
      return splitEvenly(b, x, axis, op.numResults());
    std::adjacent_difference(points.begin(), points.end(), points.begin());
    points.push_back(-1);
    return splitBySizes(b, x, axis, b.ints(points), op.numResults());
  }
  if (isOnnx && !isMxnet && op.attribute("step").integer() < 0)
    b.fail(Fault::Unsupported, "it steps backwards, which the runtime cannot do");
  if (isMxnet || isOnnx)
    return {b.slice(x, axis, begin, end == 0 ? INT64_MAX : end, isMxnet ? 1 : step)};
  return {build(b, block)};
}

Values decodeSplit(OpReader &op, OnnxBuilder &b) {
  Value *x = op.real(*op.node().operand(0));
  int64_t axis = op.integer("axis");
  Ints sizes = op.integers("split_sizes");
  bool squeezes = op.attribute("squeeze_axis").integer() == 1;
  if (op.flag("is_caffe"))
    return Values(op.numResults(), x);
  if (!sizes.empty())
    return splitBySizes(b, x, axis, b.ints(sizes), op.numResults());
  return squeezes ? unstack(b, x, axis, op.numResults()) : splitEvenly(b, x, axis, op.numResults());
}

Values decodeStridedSlice(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("x");
  Ints begins = integers(op, {"begin_n", "begin_c", "begin_h", "begin_w"});
  Ints ends = integers(op, {"end_n", "end_c", "end_h", "end_w"});
  Ints strides = integers(op, {"stride_n", "stride_c", "stride_h", "stride_w"});
  // The runtime takes |end - begin| for the number of cells to leave out, from the begin on.
  for (auto [begin, end] : llvm::zip(begins, ends)) {
    int64_t fromBack = begin - std::abs(end - begin);
    end = fromBack < 0 ? fromBack : INT64_MAX;
  }
  auto leading = [&, rank = b.rankOf(x)](const Ints &values) {
    return b.ints(ArrayRef(values).take_front(rank));
  };
  return {build(b, StridedSliceSpec{x, leading(begins), leading(ends), leading(strides)})};
}

Values decodeCrop(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, image(op));
  Ints corner = integers(op, {"offset_c", "offset_h", "offset_w"});
  Value *stored = b.ints(integers(op, {"crop_h", "crop_w"}));
  int64_t axis = op.integer("axis");
  int64_t numArgs = op.integer("num_args");
  bool isMxnet = op.flag("flag");
  if (isMxnet && numArgs == 1) {
    Value *margin = b.div(b.sub(b.extents(x, 2, 4), stored), b.integer(2));
    return {
        fromChannelsFirst(b, build(b, BlockSliceSpec{x, margin, stored, {2, 3}}), layoutOf(op))};
  }
  Value *size = b.extents(toChannelsFirst(b, image(op, "like")), 1, 4);
  if (isMxnet || axis != 1)
    corner[0] = 0;
  return {fromChannelsFirst(b, build(b, BlockSliceSpec{x, b.ints(corner), size, {1, 2, 3}}),
                            layoutOf(op))};
}

Values decodeGather(OpReader &op, OnnxBuilder &b) {
  Value *x = op.operand("input");
  int64_t axis = op.integer("axis");
  int64_t first = op.integer("indices_num");
  const Value *stored = op.native("indices");
  if (!op.flag("is_onnx") || (stored && !stored->constant()))
    return {b.op("Gather", {x, b.cast(op.stored("indices"), ElementType::I64)}, {{"axis", axis}})};
  // The block holds the first index. On axis 0 the runtime takes only that one, and drops the axis.
  if (!stored || (axis == 0 && stored->type().numElements().is(1)))
    return {b.op("Gather", {x, b.integer(first)}, {{"axis", axis}})};
  return {b.op("Gather", {x, op.indices("indices")}, {{"axis", axis}})};
}

Values decodeEmbedding(OpReader &op, OnnxBuilder &b) {
  int64_t words = op.positive("input_dim");
  Value *table = b.reshape(op.operand("weight"), {words, op.positive("num_output")});
  Value *indices = b.reshape(b.cast(op.operand("indices"), ElementType::I64), {-1});
  Value *rows =
      b.op("Gather", {table, b.op("Clip", {indices, b.integer(0), b.integer(words - 1)})});
  return {op.flag("bias_term") ? b.add(rows, b.reshape(op.operand("bias"), {-1})) : rows};
}

Values decodeScatter(OpReader &op, OnnxBuilder &b) {
  Value *indices = b.cast(op.operand("indices"), ElementType::I64);
  return {b.op("ScatterElements", {op.operand("x"), indices, op.operand("updates")},
               {{"axis", op.integer("axis")}})};
}

Values decodeSparseToDense(OpReader &op, OnnxBuilder &b) {
  Ints shape = integers(op, {"output_shape_size0", "output_shape_size1"});
  Value *indices = op.indices("indices");
  Value *values = op.castToResult(op.operand("values"));
  Value *extents =
      b.ints(ArrayRef(shape).take_front(indices->rank() == 2 && shape[1] != 0 ? 2 : 1));
  return {sparseToDense(b, indices, extents, values, b.like(values, op.number("default_value")))};
}

Values decodeShuffleChannel(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, image(op));
  Value *grouped = b.reshape(
      x, b.concat({b.extent(x, 0), b.ints({op.positive("group"), -1}), b.extents(x, 2, 4)}, 0));
  return {fromChannelsFirst(b, b.reshape(b.transpose(grouped, {0, 2, 1, 3, 4}), b.shapeOf(x)),
                            layoutOf(op))};
}

/// Darknet reads the input's bytes as [C / s^2, H * s, W * s], moves space to depth, and gives the
/// result yet another shape.
Values decodeReorg(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, image(op));
  int64_t stride = op.positive("stride");
  Value *spatial = b.extents(x, 2, 4);
  auto view = [&](Value *value, Value *extents) {
    return b.reshape(value, b.concat({b.extent(x, 0), b.ints(-1), extents}, 0));
  };
  Value *moved =
      spaceToDepth(b, {view(x, b.mul(spatial, b.integer(stride)))}, stride, BlockOrder::BlockMajor);
  return {fromChannelsFirst(b, view(moved, b.div(spatial, b.integer(stride))), layoutOf(op))};
}

Values decodeDepthToSpace(OpReader &op, OnnxBuilder &b) {
  return {depthToSpace(b, image(op), op.positive("block_size"), BlockOrder::ChannelMajor)};
}

Values decodeSpaceToDepth(OpReader &op, OnnxBuilder &b) {
  return {spaceToDepth(b, image(op), op.positive("block_size"), BlockOrder::BlockMajor)};
}

/// These two come from TensorFlow, and their kernels take NHWC whatever the graph's layout.
Values decodeSpaceToBatch(OpReader &op, OnnxBuilder &b) {
  return {spaceToBatch(
      b, op.operand("image", 4), integers(op, {"dilation_y", "dilation_x"}),
      constantPairs(b, integers(op, {"pad_top", "pad_bottom", "pad_left", "pad_right"})))};
}

Values decodeBatchToSpace(OpReader &op, OnnxBuilder &b) {
  return {batchToSpace(
      b, op.operand("image", 4), integers(op, {"dilation_y", "dilation_x"}),
      constantPairs(b, integers(op, {"crop_top", "crop_bottom", "crop_left", "crop_right"})))};
}

} // namespace mg::tengine
