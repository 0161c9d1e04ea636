// Operators that slide a window: convolutions and pools.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

namespace {

/// The checked attributes of a window. Each list has its full length, whatever the node says.
class Window {
public:
  Window(ShapeContext &c, ArrayRef<Dim> kernel);

  /// The number of positions that it takes along each axis of \p input.
  Shape slide(ArrayRef<Dim> input) const;
  /// The extents that a transposed convolution makes of \p input.
  Shape spread(ArrayRef<Dim> input) const;

private:
  Ints read(StringRef name, size_t perAxis, int64_t least) const;
  Dim span(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  Dim padEnd(size_t axis) const { return pads[axis + kernel.size()]; }

  ShapeContext &c;
  Shape kernel;
  Ints strides;
  Ints dilations;
  Ints pads;
  bool isSame = false;
};

/// An image's extents, whichever end its channels are at.
struct Image {
  Dim batch;
  Dim channels;
  Shape spatial;
};

} // namespace

Window::Window(ShapeContext &c, ArrayRef<Dim> kernel)
    : c(c), kernel(kernel), strides(read("strides", 1, 1)), dilations(read("dilations", 1, 1)),
      pads(read("pads", 2, 0)) {
  if (llvm::any_of(kernel, [](Dim dim) { return dim.valueOr(1) < 1; }))
    c.fail(Fault::Attribute, "the kernel is {}, but each extent must be at least 1", kernel);
  StringRef mode = c.text("auto_pad");
  isSame = mode.starts_with("SAME");
  if (isSame || mode == "VALID")
    std::ranges::fill(pads, 0);
}

Ints Window::read(StringRef name, size_t perAxis, int64_t least) const {
  ArrayRef<int64_t> values = c.attrs.get(name).ints();
  size_t count = perAxis * kernel.size();
  if (!values.empty() && values.size() != count)
    c.fail(Fault::Attribute, "{} has {}, but a {}-D window needs {}", name,
           plural(values.size(), "value"), kernel.size(), count);
  else if (llvm::any_of(values, [&](int64_t value) { return value < least; }))
    c.fail(Fault::Attribute, "{} are {}, but each must be at least {}", name, values, least);
  return values.empty() || c.failed() ? Ints(count, least) : Ints(values);
}

Shape Window::slide(ArrayRef<Dim> input) const {
  bool roundsUp = c.attrs.get("ceil_mode").integer() != 0;
  Shape output;
  for (auto [axis, extent] : llvm::enumerate(input)) {
    Dim stride = strides[axis];
    if (isSame) {
      output.push_back(ceilDiv(extent, stride));
      continue;
    }
    // Rounding up adds no window that would start in the end padding.
    Dim slack = padEnd(axis) - span(axis);
    Dim count = roundsUp ? ceilDiv(extent + (minDim(slack + stride, 0) + pads[axis]), stride)
                         : floorDiv(extent + (slack + pads[axis] + stride), stride);
    // ONNX Runtime divides towards zero, so a pool that overhangs by less than a stride gives one
    // element. A dynamic extent is taken to hold the window.
    Dim spare = extent.isStatic() ? extent + slack + pads[axis] : Dim();
    if (count.is(0) && !roundsUp && spare.valueOr(0) > -strides[axis] &&
        c.node.op().name.contains_insensitive("pool"))
      count = 1;
    if (count.valueOr(1) < 1 && !extent.is(0))
      c.fail(Fault::Shape,
             "the window spans {} on spatial axis {}, but the padded input has only {}", span(axis),
             axis, extent + pads[axis] + padEnd(axis));
    output.push_back(count);
  }
  return output;
}

Shape Window::spread(ArrayRef<Dim> input) const {
  Ints extra = read("output_padding", 1, 0);
  Shape output;
  for (auto [axis, extent] : llvm::enumerate(input)) {
    Dim overhang = span(axis) + extra[axis] - strides[axis];
    output.push_back(extent * strides[axis] +
                     (isSame ? minDim(overhang, 0) : overhang - pads[axis] - padEnd(axis)));
  }
  return output;
}

static bool isChannelsLast(const ShapeContext &c) {
  return !c.node.op().isOnnx &&
         (c.node.op().name.starts_with("Nhwc") || c.integer("channels_last") != 0);
}

/// The first operand, which has \p numAxes spatial axes if it has a rank.
static Image imageOf(const ShapeContext &c, size_t numAxes) {
  ArrayRef<Dim> dims = c.in(0).dims();
  if (dims.size() != numAxes + 2)
    return {{}, {}, Shape(numAxes)};
  if (isChannelsLast(c))
    return {dims.front(), dims.back(), Shape(dims.slice(1, numAxes))};
  return {dims[0], dims[1], Shape(dims.drop_front(2))};
}

static void setImage(ShapeContext &c, const Image &image) {
  Shape dims{image.batch};
  dims.append(image.spatial);
  dims.insert(isChannelsLast(c) ? dims.end() : dims.begin() + 1, image.channels);
  c.setShape(dims);
}

/// The filter as [outputs, inputs, kernel...], with unknown extents if only the input has a rank.
static std::optional<Shape> filterOf(ShapeContext &c, size_t operand) {
  bool hasInput = c.expectMinRank(0, "input", 3);
  bool hasFilter = c.expectMinRank(operand, "filter", 3);
  if (hasInput && hasFilter && c.in(0).rank() != c.in(operand).rank())
    c.fail(Fault::Shape,
           "input has shape {} and the filter has shape {}, but their ranks must agree",
           c.in(0).dims(), c.in(operand).dims());
  if (c.failed() || (!hasInput && !hasFilter))
    return std::nullopt;
  Shape filter = hasFilter ? Shape(c.in(operand).dims()) : Shape(c.in(0).rank());
  if (c.is("NhwcConv"))
    std::rotate(filter.begin() + 1, filter.end() - 1, filter.end());
  ArrayRef<int64_t> stated = c.attrs.get("kernel_shape").ints();
  if (stated.empty())
    return filter;
  ArrayRef<Dim> kernel = ArrayRef(filter).drop_front(2);
  if (!std::ranges::equal(kernel, stated, std::not_fn(provablyDiffer))) {
    c.fail(Fault::Shape, "kernel_shape is {}, but the filter's kernel is {}", stated, kernel);
    return std::nullopt;
  }
  llvm::copy(stated, filter.begin() + 2);
  return filter;
}

static void expectBias(ShapeContext &c, size_t operand, Dim channels) {
  if (c.expectRank(operand, "bias", 1))
    c.same(c.in(operand).dim(0), channels,
           "bias has {} elements, but there are {} output channels");
}

/// A pool with both is as wrong by the standard, but runs.
static void checkPadding(ShapeContext &c) {
  if (StringRef mode = c.text("auto_pad");
      !mode.empty() && mode != "NOTSET" && !c.attrs.get("pads").ints().empty())
    c.fail(Fault::Attribute, "both pads and auto_pad {} are given, but only one may be", mode);
}

static void convolve(ShapeContext &c, size_t filterOperand, size_t biasOperand) {
  int64_t groups = c.positive("group");
  std::optional<Shape> filter = filterOf(c, filterOperand);
  if (!filter)
    return;
  Dim outputs = (*filter)[0];
  Dim inputs = (*filter)[1];
  Image image = imageOf(c, filter->size() - 2);
  if (groups == 1)
    c.same(image.channels, inputs, "input has {} channels, but the filter takes {}");
  else if (provablyDiffer(image.channels, inputs * groups))
    c.fail(Fault::Shape, "input has {} channels, but the filter takes {} per group in {} groups",
           image.channels, inputs, groups);
  c.divide(outputs, groups, "the filter has {} output channels, which {} groups do not divide");
  expectBias(c, biasOperand, outputs);
  checkPadding(c);
  Window window(c, ArrayRef(*filter).drop_front(2));
  setImage(c, {image.batch, outputs, window.slide(image.spatial)});
}

static constexpr size_t noOperand = SIZE_MAX;

template <size_t filter, size_t bias> static void inferConv(ShapeContext &c) {
  convolve(c, filter, bias);
}

static void inferDeformConv(ShapeContext &c) {
  convolve(c, 1, 3);
  Dim groups = c.positive("offset_group");
  if (c.failed() || !c.out().hasRank() || !c.in(1).hasRank())
    return;
  ArrayRef<Dim> kernel = c.in(1).dims().drop_front(2);
  Shape dims(c.out().dims());
  dims[1] = groups * product(kernel);
  c.expectShape(4, "the mask", dims);
  dims[1] = dims[1] * kernel.size();
  c.expectShape(2, "the offset tensor", dims);
}

static void inferQLinearConv(ShapeContext &c) {
  for (size_t operand : {1, 2, 6, 7})
    c.expectOneElement(operand, "an activation's scale or zero point");
  constexpr StringLiteral role = "the filter's scale or zero point";
  for (size_t operand : {4, 5})
    if (c.expectRank(operand, role, 0, 1) && !c.in(operand).numElements().is(1))
      c.expectShape(operand, role, c.in(3).dim(0));
  convolve(c, 3, 8);
}

static void inferConvTranspose(ShapeContext &c) {
  bool hasDynamicPads = !c.node.op().isOnnx;
  int64_t groups = c.positive("group");
  std::optional<Shape> filter = filterOf(c, 1);
  if (!filter)
    return;
  size_t numAxes = filter->size() - 2;
  Image image = imageOf(c, numAxes);
  Dim inputs =
      c.same(image.channels, (*filter)[0], "input has {} channels, but the filter takes {}");
  c.divide(inputs, groups, "input has {} channels, which {} groups do not divide");
  image.channels = (*filter)[1] * groups;
  expectBias(c, hasDynamicPads ? 3 : 2, image.channels);
  checkPadding(c);
  image.spatial = Window(c, ArrayRef(*filter).drop_front(2)).spread(image.spatial);

  if (hasDynamicPads && c.has(2)) {
    Shape pads = c.list(2, "pads").value_or(Shape());
    for (auto [axis, extent] : llvm::enumerate(image.spatial))
      extent = pads.size() == 2 * numAxes ? extent - pads[axis] - pads[axis + numAxes] : Dim();
  }
  ArrayRef<int64_t> stated = c.ints("output_shape");
  if (llvm::is_contained(stated.take_back(numAxes), 0))
    c.fail(Fault::Attribute, "output_shape is {}, but each extent must be at least 1", stated);
  if (stated.size() == numAxes || stated.size() == numAxes + 2)
    image.spatial = toShape(stated.take_back(numAxes));
  else if (!stated.empty())
    c.fail(Fault::Attribute, "output_shape has {}, but a {}-D window needs {}",
           plural(stated.size(), "value"), numAxes, numAxes);
  setImage(c, image);
}

/// Empty after a failure.
static Shape poolKernel(ShapeContext &c) {
  ArrayRef<int64_t> kernel = c.ints("kernel_shape");
  if (c.expectMinRank(0, "input", 3) && int64_t(kernel.size()) + 2 != c.in(0).rank())
    c.fail(Fault::Shape, "the kernel is {}-D, but input of shape {} needs a {}-D one",
           kernel.size(), c.in(0).dims(), c.in(0).rank() - 2);
  return c.failed() || kernel.size() > limits::rank ? Shape() : toShape(kernel);
}

static void inferPool(ShapeContext &c) {
  Shape kernel = poolKernel(c);
  if (kernel.empty())
    return;
  Image image = imageOf(c, kernel.size());
  image.spatial = Window(c, kernel).slide(image.spatial);
  setImage(c, image);
  c.setShapeOf(c.out(), 1);
}

static void inferGlobalPool(ShapeContext &c) {
  if (!c.expectMinRank(0, "input", 2))
    return;
  Image image = imageOf(c, c.in(0).rank() - 2);
  std::ranges::fill(image.spatial, 1);
  setImage(c, image);
}

static void inferMaxUnpool(ShapeContext &c) {
  Shape kernel = poolKernel(c);
  if (kernel.empty())
    return;
  if (c.in(0).hasRank())
    c.expectShape(1, "the index tensor", c.in(0).dims());
  Window window(c, kernel);
  if (c.has(2)) {
    c.expectShape(2, "the output shape", Dim(kernel.size() + 2));
    c.setShape(c.list(2, "the output shape").value_or(Shape(kernel.size() + 2)));
  } else {
    Image image = imageOf(c, kernel.size());
    image.spatial = window.spread(image.spatial);
    setImage(c, image);
  }
  c.expectWithin(1, "an index", 0, c.out().numElements() - 1);
}

static void inferCol2Im(ShapeContext &c) {
  c.expectRank(0, "input", 3);
  std::optional<Shape> image = c.list(1, "the image shape");
  std::optional<Shape> block = c.list(2, "the block shape");
  if (!image || !block)
    return;
  if (image->size() != block->size())
    return c.fail(Fault::Shape, "the image has {} axes, but a block has {}", image->size(),
                  block->size());
  c.same(c.in(0).dim(2), product(Window(c, *block).slide(*image)),
         "input has {} blocks, but the image holds {}");
  Dim channels = c.divide(c.in(0).dim(1), product(*block),
                          "input has {} rows, which blocks of {} elements do not divide");
  setImage(c, {c.in(0).dim(0), channels, *image});
}

static void inferCausalConv(ShapeContext &c) {
  inferSameShape(c);
  if (c.integer("ndim", 1) != 1 || isChannelsLast(c) || c.integer("state_window") != 0)
    return;
  c.expectRank(0, "input", 3);
  c.expectShape(1, "filter", {c.in(0).dim(1), 1, Dim()});
  expectBias(c, 2, c.in(0).dim(1));
  c.setShape({c.in(0).dim(0), c.in(0).dim(1), (c.in(1).dim(2) - 1) * c.positive("dilation")}, 1);
}

ArrayRef<ShapeRule> shapes::convolutionRules() {
  static constexpr ShapeRule rules[] = {
      {"Conv", inferConv<1, 2>},
      {"ConvInteger", inferConv<1, noOperand>},
      {"DeformConv", inferDeformConv},
      {"QLinearConv", inferQLinearConv},
      {"ConvTranspose", inferConvTranspose},
      {"AveragePool LpPool MaxPool", inferPool},
      {"GlobalAveragePool GlobalLpPool GlobalMaxPool", inferGlobalPool},
      {"MaxUnpool", inferMaxUnpool},
      {"Col2Im", inferCol2Im},
      {"CausalConvWithState", inferCausalConv},
      {"FusedConv NhwcConv NhwcFusedConv", inferConv<1, 2>, microsoft},
      {"QLinearConv", inferQLinearConv, microsoft},
      {"ConvTransposeWithDynamicPads", inferConvTranspose, microsoft},
      {"MaxpoolWithMask NhwcMaxPool QLinearAveragePool", inferPool, microsoft},
      {"QLinearGlobalAveragePool", inferGlobalPool, microsoft},
      {"CausalConvWithState", inferCausalConv, microsoft},
  };
  return rules;
}
