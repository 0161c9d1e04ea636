#include "modelgraph/IR/Specs/Pooling.h"

using namespace mg;
using Kind = PoolSpec::Kind;
using Rounding = PoolSpec::Rounding;

/// The cells by which the last window of a rounded-up pool overhangs the padding.
static Dim overhang(const PoolSpec &pool, size_t axis, Dim input) {
  const Window &window = pool.window;
  int64_t stride = window.strides[axis];
  if (pool.rounding == Rounding::Floor || stride == 1)
    return 0;
  Dim room =
      input + window.padsBegin[axis] + window.padsEnd[axis] - window.span(axis, pool.kernel[axis]);
  Dim lastStart = ceilDiv(room, stride) * stride;
  Dim pastInput = lastStart - input - window.padsBegin[axis];
  if (pool.rounding == Rounding::CeilInside && pastInput.valueOr(-1) >= 0)
    return 0;
  return lastStart - room;
}

static Value *emitPool(OnnxBuilder &b, const PoolSpec &pool, Value *x, bool roundsUp = false) {
  Ints pads;
  AttrVector attrs = pool.window.attributes(pads);
  attrs.append({{"kernel_shape", pool.kernel}, {"ceil_mode", roundsUp}});
  if (pool.kind == Kind::Max)
    return b.op("MaxPool", {x}, attrs);
  attrs.push_back({"count_include_pad", pool.countsPadding});
  return b.op("AveragePool", {x}, attrs);
}

/// Pools with padding that ONNX's operators refuse, which \p pad adds beforehand.
static Value *poolPadded(OnnxBuilder &b, PoolSpec pool, Value *x,
                         function_ref<Value *(Value *, double fill)> pad) {
  pool.window = {pool.window.strides, pool.window.dilations};
  if (pool.kind == Kind::Max)
    return emitPool(
        b, pool,
        pad(x, isFloat(x->element()) ? -Activation::unbounded : finiteRange(x->element()).first));
  Value *mean = emitPool(b, pool, pad(x, 0));
  if (pool.countsPadding)
    return mean;
  Value *ones = b.fill(x->element(), 1, b.concat({b.ints({1, 1}), b.extents(x, 2, x->rank())}, 0));
  return b.div(mean, emitPool(b, pool, pad(ones, 0)));
}

static Value *poolWindows(OnnxBuilder &b, PoolSpec &pool, Value *x) {
  Window &window = pool.window;
  Shape kernel = toShape(pool.kernel);
  if (window.padding != Padding::Explicit)
    pool.rounding = Rounding::Floor;
  if (!window.resolvePadding(x->dims().drop_front(2), kernel)) {
    if (window.suitsAutoPad(kernel))
      return emitPool(b, pool, x);
    auto pads = samePadsAtRunTime(b, window, b.extents(x, 2, x->rank()), pool.kernel);
    return poolPadded(b, pool, x, [&](Value *value, double fill) {
      return padSpatial(b, value, pads.first, pads.second, fill);
    });
  }

  // ceil_mode has meant different things in different releases of ONNX Runtime, so it is used only
  // where the overhang depends on a dynamic extent.
  Ints beyond;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    Dim cells = overhang(pool, axis, x->dim(2 + axis));
    if (cells.isStatic()) {
      beyond.push_back(cells.valueOr(0));
      continue;
    }
    // The two ways of rounding up agree unless a window can start in the padding at the end.
    for (size_t other = 0; other < kernel.size() && pool.rounding == Rounding::Ceil; ++other)
      if (window.span(other, kernel[other]).valueOr(0) <
          window.padsEnd[other] + window.strides[other])
        b.fail(Fault::Unsupported, "with a dynamic size, ONNX drops a window that holds no input");
    return emitPool(b, pool, x, /*roundsUp=*/true);
  }
  if (pool.kind != Kind::Max && pool.countsPadding && llvm::any_of(beyond, std::identity())) {
    Ints none(kernel.size(), 0);
    x = padSpatial(b, x, std::exchange(window.padsBegin, none), std::exchange(window.padsEnd, none),
                   0);
    pool.countsPadding = false;
  }
  bool padsFit = true;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    window.padsEnd[axis] += beyond[axis];
    padsFit &= std::max(window.padsBegin[axis], window.padsEnd[axis]) < pool.kernel[axis];
  }
  if (padsFit)
    return emitPool(b, pool, x);
  return poolPadded(b, pool, x, [&](Value *value, double fill) {
    return padSpatial(b, value, window.padsBegin, window.padsEnd, fill);
  });
}

Value *mg::build(OnnxBuilder &b, PoolSpec pool) {
  int64_t rank = b.rankOf(pool.input.value);
  if (rank < 3 || (!pool.kernel.empty() && int64_t(pool.kernel.size()) != rank - 2))
    b.fail(Fault::Shape, "input {} does not have the spatial axes of kernel {}",
           pool.input.value->type(), pool.kernel);
  if (llvm::any_of(pool.kernel, [](int64_t extent) { return extent < 1 || extent > INT32_MAX; }))
    b.fail(Fault::Attribute, "kernel {} must be between 1 and {}", pool.kernel, INT32_MAX);
  if (b.failed() || (!pool.kernel.empty() && !pool.window.complete(b, rank - 2)))
    return b.placeholder();

  Value *x = toChannelsFirst(b, pool.input);
  if (b.failed())
    return b.placeholder();
  if (pool.kind == Kind::RootMeanSquare)
    x = b.mul(x, x);
  Value *y = !pool.kernel.empty()
                 ? poolWindows(b, pool, x)
                 : b.op(pool.kind == Kind::Max ? "GlobalMaxPool" : "GlobalAveragePool", {x});
  if (pool.kind == Kind::RootMeanSquare)
    y = b.op("Sqrt", {y});
  return fromChannelsFirst(b, activate(b, y, pool.activation), pool.input.layout);
}

Value *mg::maxPoolIndices(OnnxBuilder &b, PoolSpec pool) {
  Layout layout = pool.input.layout;
  Value *x = toChannelsFirst(b, pool.input);
  pool.input = {x};
  pool.activation = Activation::none();
  const Node *maxima = build(b, pool)->definingNode();
  if (!b.failed() && (!maxima->isOnnx("MaxPool") || maxima->operand(0) != x))
    b.fail(Fault::Unsupported, "ONNX gives no indices for a pool with such padding");
  if (b.failed())
    return b.placeholder();
  // ONNX counts through the whole tensor.
  Value *indices = b.ops("MaxPool", {x}, 2, maxima->attrs())[1];
  Value *plane = b.reduce("ReduceProd", b.extents(x, 2, x->rank()), {0}, /*keepDims=*/false);
  return fromChannelsFirst(b, b.op("Mod", {indices, plane}), layout);
}
