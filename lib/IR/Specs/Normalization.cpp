#include "modelgraph/IR/Specs/Normalization.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Axes.h"

using namespace mg;

/// A vector with an element for each channel of \p x, from none, one or that many.
static Value *perChannel(OnnxBuilder &b, Value *parameter, Value *x, double neutral,
                         StringRef role) {
  if (!parameter)
    return b.fill(x->element(), neutral, b.extent(x, 1));
  Dim count = parameter->type().numElements();
  if (!count.is(1) && provablyDiffer(count, x->dim(1)))
    b.fail(Fault::Shape, "the {} has {} elements, but the input has {} channels", role, count,
           x->dim(1));
  Value *vector = b.reshape(b.cast(parameter, x->element()), {count.valueOr(-1)});
  return count.is(1) && !x->dim(1).is(1) ? b.op("Expand", {vector, b.extent(x, 1)}) : vector;
}

static Value *scaleAndShift(OnnxBuilder &b, Value *x, Value *scale, Value *offset) {
  return applyIfGiven(b, "Add", applyIfGiven(b, "Mul", x, scale), offset);
}

Value *mg::build(OnnxBuilder &b, const BatchNormSpec &norm) {
  Value *x = toChannelsFirst(b, norm.input);
  Value *y =
      b.op("BatchNormalization",
           {x, perChannel(b, norm.scale, x, 1, "scale"), perChannel(b, norm.offset, x, 0, "offset"),
            perChannel(b, norm.mean, x, 0, "mean"), perChannel(b, norm.variance, x, 1, "variance")},
           {{"epsilon", norm.epsilon}});
  return fromChannelsFirst(b, y, norm.input.layout);
}

Value *mg::build(OnnxBuilder &b, const GroupNormSpec &norm) {
  Value *x = toChannelsFirst(b, norm.input);
  int64_t rank = b.rankOf(x);
  auto normalize = [&](Value *value, Value *scale, Value *offset) {
    return b.op(
        "InstanceNormalization",
        {value, perChannel(b, scale, value, 1, "scale"), perChannel(b, offset, value, 0, "offset")},
        {{"epsilon", norm.epsilon}});
  };
  if (rank > 2 && (!norm.groups || x->dim(1).is(*norm.groups)))
    return fromChannelsFirst(b, normalize(x, norm.scale, norm.offset), norm.input.layout);

  // ONNX's own GroupNormalization is missing from most runtimes.
  int64_t groups = norm.groups ? *norm.groups : b.requireStatic(x->dim(1), "the channel count");
  if (rank < 2 || groups < 1 || provablyDiffer(floorMod(x->dim(1), groups), 0))
    b.fail(Fault::Shape, "the channels of {} do not form {} groups", norm.input.value->type(),
           groups);
  Value *grouped = b.reshape(x, b.concat({b.extent(x, 0), b.ints({groups, -1})}, 0));
  auto broadcast = [&](Value *parameter, StringRef role) {
    return parameter ? alongAxis(b, perChannel(b, parameter, x, 0, role), 1, rank) : nullptr;
  };
  Value *y = b.reshape(normalize(grouped, nullptr, nullptr), b.shapeOf(x));
  Value *scale = broadcast(norm.scale, "scale");
  return fromChannelsFirst(b, scaleAndShift(b, y, scale, broadcast(norm.offset, "offset")),
                           norm.input.layout);
}

Value *mg::build(OnnxBuilder &b, const LayerNormSpec &norm) {
  Value *x = norm.input;
  int64_t rank = b.rankOf(x);
  int64_t axis = b.normalizeAxis(norm.axis, rank);
  if (b.failed())
    return b.placeholder();
  if (!norm.subtractsMean) {
    // Squares overflow in half precision.
    Value *wide = bitWidth(x->element()) < 32 ? b.cast(x, ElementType::F32) : x;
    Value *power = b.reduce("ReduceMean", b.op("Pow", {wide, b.like(wide, 2)}),
                            axisRange(axis, rank), /*keepDims=*/true);
    Value *y = b.div(wide, b.op("Sqrt", {b.add(power, b.like(wide, norm.epsilon))}));
    return scaleAndShift(b, b.cast(y, x->element()), norm.scale, norm.offset);
  }

  // The operator takes only parameters that have the normalised shape.
  auto fits = [&](const Value *parameter) {
    return !parameter ||
           (parameter->rank() == rank - axis && parameter->element() == x->element() &&
            std::ranges::equal(parameter->dims(), x->dims().drop_front(axis), provablyEqual));
  };
  bool isFused = fits(norm.scale) && fits(norm.offset);
  Value *scale =
      isFused && norm.scale ? norm.scale : b.fill(x->element(), 1, b.extents(x, axis, rank));
  Value *y = b.op("LayerNormalization", {x, scale, isFused ? norm.offset : nullptr},
                  {{"axis", axis - rank}, {"epsilon", norm.epsilon}});
  return isFused ? y : scaleAndShift(b, y, norm.scale, norm.offset);
}

Value *mg::build(OnnxBuilder &b, const LocalResponseNormSpec &norm) {
  Value *x = toChannelsFirst(b, norm.input);
  int64_t rank = b.rankOf(x);
  if (norm.size < 1 || norm.size > INT32_MAX || rank < 2)
    b.fail(Fault::Attribute, "a window of {} channels does not fit {}", norm.size, x->type());
  if (b.failed())
    return b.placeholder();
  double alpha = norm.alpha * double(norm.size);
  if (rank == 4 && norm.size % 2 == 1 && alpha > 0 && norm.beta > 0) {
    Value *y =
        b.op("LRN", {x},
             {{"size", norm.size}, {"alpha", alpha}, {"beta", norm.beta}, {"bias", norm.bias}});
    return fromChannelsFirst(b, y, norm.input.layout);
  }
  // ONNX Runtime's LRN takes nothing else, so the window slides over channels as a pool.
  Value *squares =
      b.reshape(b.mul(x, x), b.concat({b.extent(x, 0), b.ints(1), b.extent(x, 1), b.ints(-1)}, 0));
  Value *mean = b.op("AveragePool", {squares},
                     {{"kernel_shape", Ints{norm.size, 1}},
                      {"pads", Ints{(norm.size - 1) / 2, 0, norm.size / 2, 0}},
                      {"count_include_pad", true}});
  Value *base = b.add(b.mul(b.reshape(mean, b.shapeOf(x)), b.like(x, alpha)), b.like(x, norm.bias));
  return fromChannelsFirst(b, b.div(x, b.op("Pow", {base, b.like(x, norm.beta)})),
                           norm.input.layout);
}

Value *mg::normalizeL2(OnnxBuilder &b, Value *input, ArrayRef<int64_t> axes, double leastNorm) {
  Value *norm =
      axes.empty() ? b.op("Abs", {input}) : b.reduce("ReduceL2", input, axes, /*keepDims=*/true);
  return b.div(input, leastNorm > 0 ? b.op("Max", {norm, b.like(input, leastNorm)}) : norm);
}
