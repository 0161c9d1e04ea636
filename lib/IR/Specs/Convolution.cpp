#include "modelgraph/IR/Specs/Convolution.h"

using namespace mg;

/// The filter with its two channel axes first, the one called \p leading before the other.
static Value *arrangeFilter(OnnxBuilder &b, Filter filter, char leading) {
  static constexpr StringLiteral spellings[] = {"OIS", "OSI", "IOS", "ISO", "SIO", "SOI"};
  StringRef order = spellings[unsigned(filter.layout)];
  int64_t spatialRank = filter.value->rank() - 2;
  auto axisOf = [&](char role) {
    auto position = int64_t(order.find(role));
    return order.find('S') < order.find(role) ? position + spatialRank - 1 : position;
  };
  Ints permutation = {axisOf(leading), axisOf(leading == 'O' ? 'I' : 'O')};
  for (int64_t axis = 0; axis < spatialRank; ++axis)
    permutation.push_back(axisOf('S') + axis);
  return b.transpose(filter.value, permutation);
}

static bool checkRanks(OnnxBuilder &b, Image input, Filter filter, Window &window,
                       int64_t leastPad = 0) {
  int64_t rank = b.rankOf(input.value);
  if (b.rankOf(filter.value) != rank || rank < 3)
    b.fail(Fault::Shape, "input {} and filter {} must have the same rank, of at least 3",
           input.value->type(), filter.value->type());
  return !b.failed() && window.complete(b, rank - 2, leastPad);
}

/// Formats store a bias in any shape, and may leave it empty.
static Value *asVector(OnnxBuilder &b, Value *bias) {
  if (!bias || bias->type().numElements().is(0))
    return nullptr;
  return bias->rank() == 1 ? bias : b.reshape(bias, {bias->type().numElements().valueOr(-1)});
}

static Ints staticKernel(OnnxBuilder &b, const Value *filter) {
  Ints kernel;
  for (int64_t axis = 2; axis < filter->rank(); ++axis)
    kernel.push_back(b.requireStatic(filter->dim(axis), "the kernel size"));
  return kernel;
}

static int64_t countGroups(OnnxBuilder &b, Dim channels, Dim perGroup) {
  // Runtimes size a dynamic channel axis from the filter.
  if (!channels.isStatic())
    return 1;
  int64_t groups = floorDiv(channels, b.requireStatic(perGroup, "the filter's depth")).valueOr(0);
  if (groups <= 0 || provablyDiffer(channels, perGroup * groups))
    b.fail(Fault::Shape, "input has {} channels, but the filter takes {} per group", channels,
           perGroup);
  return groups;
}

Value *mg::build(OnnxBuilder &b, ConvSpec conv) {
  if (!checkRanks(b, conv.input, conv.filter, conv.window))
    return b.placeholder();
  Value *x = toChannelsFirst(b, conv.input);
  Value *w = arrangeFilter(b, conv.filter, 'O');
  int64_t groups = conv.groups ? *conv.groups : countGroups(b, x->dim(1), w->dim(1));
  if (b.failed())
    return b.placeholder();

  Window &window = conv.window;
  ArrayRef<Dim> kernel = w->dims().drop_front(2);
  if (!window.resolvePadding(x->dims().drop_front(2), kernel) && !window.suitsAutoPad(kernel)) {
    auto [begin, end] =
        samePadsAtRunTime(b, window, b.extents(x, 2, x->rank()), staticKernel(b, w));
    x = padSpatial(b, x, begin, end, 0);
    window.padding = Padding::Explicit;
  }
  Ints pads;
  AttrVector attrs = window.attributes(pads);
  attrs.push_back({"group", groups});
  // ONNX makes the kernel size optional, but many of its readers do not.
  std::optional<Ints> kernelShape = toInts(kernel);
  if (kernelShape)
    attrs.push_back({"kernel_shape", *kernelShape});
  Value *y = b.op("Conv", {x, w, asVector(b, conv.bias)}, attrs);
  return fromChannelsFirst(b, activate(b, y, conv.activation), conv.input.layout);
}

namespace {

/// Cuts the full result of a transposed convolution to the size that its spec asks for.
class TransposedConvBuilder {
public:
  TransposedConvBuilder(OnnxBuilder &b, TransposedConvSpec &conv)
      : b(b), conv(conv), window(conv.window), x(toChannelsFirst(b, conv.input)),
        w(arrangeFilter(b, conv.filter, 'I')), bias(asVector(b, conv.bias)),
        kernel(staticKernel(b, w)) {}

  Value *build();

private:
  Value *targetExtents();
  std::pair<Dim, Dim> cuts(size_t axis, Dim target) const;
  Value *convolve(Value *addend, ArrayRef<int64_t> begin = {}, ArrayRef<int64_t> end = {},
                  ArrayRef<int64_t> extra = {});
  Value *addBias(Value *y) { return bias ? b.add(y, alongAxis(b, bias, 1, x->rank())) : y; }

  OnnxBuilder &b;
  TransposedConvSpec &conv;
  Window &window;
  Value *x;
  Value *w;
  Value *bias;
  Ints kernel;
};

} // namespace

/// The spatial part of the output shape, after a check of the rest.
Value *TransposedConvBuilder::targetExtents() {
  int64_t rank = x->rank();
  Value *shape = conv.outputShape;
  if (provablyDiffer(shape->type().numElements(), rank))
    b.fail(Fault::Shape, "the output shape has {} entries, but the input has rank {}",
           shape->type().numElements(), rank);
  bool isLast = conv.input.layout == Layout::ChannelsLast;
  if (std::optional<Shape> known = shape->contents(); known && !b.failed()) {
    Dim channels = isLast ? known->back() : (*known)[1];
    if (provablyDiffer(channels, w->dim(1) * conv.groups))
      b.fail(Fault::Shape, "the output shape has {} channels, but the filter gives {}", channels,
             w->dim(1) * conv.groups);
    if (llvm::any_of(*known, [](Dim dim) { return dim.valueOr(0) < 0; }))
      b.fail(Fault::Operand, "the output shape {} has a negative extent", ArrayRef(*known));
  }
  return isLast ? b.slice(shape, 0, 1, rank - 1) : b.slice(shape, 0, 2, rank);
}

/// The cells to cut before and after an axis. A negative count adds cells.
std::pair<Dim, Dim> TransposedConvBuilder::cuts(size_t axis, Dim target) const {
  Dim span = window.span(axis, kernel[axis]);
  int64_t stride = window.strides[axis];
  if (conv.outputShape) {
    Dim before = window.pads(axis, target, kernel[axis]).first;
    return {before, (x->dim(2 + axis) - 1) * stride + span - before - target};
  }
  auto [before, after] = window.pads(axis, stride, kernel[axis]);
  if (window.padding != Padding::Explicit)
    after = span - stride - before;
  return {before, after - conv.outputPadding[axis]};
}

Value *TransposedConvBuilder::convolve(Value *addend, ArrayRef<int64_t> begin,
                                       ArrayRef<int64_t> end, ArrayRef<int64_t> extra) {
  Window plain{window.strides, window.dilations, Padding::Explicit, Ints(begin), Ints(end)};
  Ints pads;
  AttrVector attrs = plain.attributes(pads);
  attrs.append({{"group", conv.groups}, {"kernel_shape", kernel}});
  if (llvm::any_of(extra, [](int64_t cells) { return cells != 0; }))
    attrs.push_back({"output_padding", extra});
  return b.op("ConvTranspose", {x, w, addend}, attrs);
}

Value *TransposedConvBuilder::build() {
  size_t spatialRank = kernel.size();
  Value *target = conv.outputShape ? targetExtents() : nullptr;
  Shape wanted = (target ? target->contents() : std::nullopt).value_or(Shape(spatialRank));
  if (b.failed() || wanted.size() != spatialRank)
    return b.placeholder();

  Ints begin;
  Ints end;
  Ints lead;
  Ints extra;
  bool isStatic = true;
  bool extraFits = true;
  for (size_t axis = 0; axis < spatialRank; ++axis) {
    auto [before, after] = cuts(axis, wanted[axis]);
    isStatic &= before.isStatic() && after.isStatic();
    begin.push_back(maxDim(before, 0).valueOr(0));
    lead.push_back(maxDim(before * -1, 0).valueOr(0));
    end.push_back(maxDim(after, 0).valueOr(0));
    extra.push_back(maxDim(after * -1, 0).valueOr(0));
    extraFits &= lead.back() == 0 && extra.back() < window.strides[axis];
  }
  if (isStatic && extraFits)
    return convolve(bias, begin, end, extra);
  if (isStatic || !target)
    return addBias(padSpatial(b, convolve(nullptr, begin, end), lead, extra, 0));

  // Pad cuts where its counts are negative.
  Value *full = convolve(nullptr);
  Value *before = window.padding == Padding::Explicit
                      ? b.ints(window.padsBegin)
                      : samePadsAtRunTime(b, window, target, kernel).first;
  Value *after = b.sub(b.add(target, before), b.extents(full, 2, x->rank()));
  return addBias(padSpatial(b, full, b.op("Neg", {before}), after, 0));
}

Value *mg::build(OnnxBuilder &b, TransposedConvSpec conv) {
  if (!checkRanks(b, conv.input, conv.filter, conv.window, /*leastPad=*/INT32_MIN))
    return b.placeholder();
  conv.outputPadding.resize(conv.window.strides.size(), 0);
  Value *y = TransposedConvBuilder(b, conv).build();
  return fromChannelsFirst(b, activate(b, y, conv.activation), conv.input.layout);
}
