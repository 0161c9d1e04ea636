// Operators that resample images or pick regions of them.

#include "ShapeContext.h"

#include "llvm/ADT/Sequence.h"

#include <cmath>

using namespace mg;
using namespace mg::shapes;

/// ONNX Runtime multiplies in single precision and truncates.
static Dim scaled(Dim extent, double scale) {
  if (extent.isStatic()) {
    float size = float(scale) * float(extent.valueOr(0));
    return size >= 0 && size < 0x1p62F ? Dim(int64_t(size)) : Dim();
  }
  // Only a short binary fraction is free of rounding.
  constexpr int64_t denominator = 64;
  double numerator = scale * denominator;
  bool isExact = numerator == std::trunc(numerator) && numerator < 0x1p24;
  return isExact ? floorDiv(extent * int64_t(numerator), denominator) : Dim();
}

static void applyScales(ShapeContext &c, Shape &dims, ArrayRef<int64_t> axes, size_t operand) {
  std::optional<Reals> scales =
      c.has(operand) ? realsOf(c.node.operand(operand)) : Reals(c.attr("scales").floats());
  Dim count = scales ? Dim(scales->size()) : c.in(operand).numElements();
  if (provablyDiffer(count, axes.size()))
    return c.fail(Fault::Shape, "there are {} scales, but {} axes to resize", count, axes.size());
  std::optional<Contents> whole = scales ? std::nullopt : c.contents(operand);
  for (auto [index, axis] : llvm::enumerate(axes)) {
    if (scales && !((*scales)[index] > 0))
      return c.fail(Fault::Operand, "the scale of axis {} is {}, but must be above 0", axis,
                    float((*scales)[index]));
    if (scales && (*scales)[index] < 1 && c.is("Upsample"))
      return c.fail(Fault::Operand, "the scale of axis {} is {}, but must be at least 1", axis,
                    float((*scales)[index]));
    dims[axis] = scales  ? scaled(dims[axis], (*scales)[index])
                 : whole ? dims[axis] * whole->elements[index]
                         : Dim();
  }
}

static void applySizes(ShapeContext &c, Shape &dims, ArrayRef<int64_t> axes) {
  Shape sizes = c.list(3, "the list of sizes").value_or(Shape(axes.size()));
  if (sizes.size() != axes.size())
    return c.fail(Fault::Shape, "there are {} sizes, but {} axes to resize", sizes.size(),
                  axes.size());
  StringRef policy = c.text("keep_aspect_ratio_policy");
  if (!policy.starts_with("not_")) {
    for (auto [axis, size] : llvm::zip(axes, sizes))
      dims[axis] = size;
    return;
  }
  bool shrinks = policy == "not_larger";
  bool isKnown = true;
  float scale = shrinks ? INFINITY : 0;
  for (auto [axis, size] : llvm::zip(axes, sizes)) {
    isKnown &= size.valueOr(0) > 0 && dims[axis].valueOr(0) > 0;
    float ratio = float(size.valueOr(1)) / float(std::max<int64_t>(dims[axis].valueOr(1), 1));
    scale = shrinks ? std::min(scale, ratio) : std::max(scale, ratio);
  }
  for (int64_t axis : axes) {
    float size = std::round(scale * float(dims[axis].valueOr(0)));
    dims[axis] = isKnown && size < 0x1p62F ? Dim(int64_t(size)) : Dim();
  }
}

static void inferResize(ShapeContext &c) {
  size_t scales = c.version() >= 11 ? 2 : 1;
  // An empty tensor stands for an omitted operand.
  auto lengthOf = [&](size_t operand) { return c.has(operand) ? c.in(operand).numElements() : 0; };
  if (c.version() >= 11 && lengthOf(scales).is(0) && lengthOf(3).is(0))
    return c.fail(Fault::Arity, "neither scales nor sizes are given, but one must be");
  if (lengthOf(scales).valueOr(0) > 0 && lengthOf(3).valueOr(0) > 0)
    return c.fail(Fault::Arity, "both scales and sizes are given, but only one may be");
  bool hasSizes = lengthOf(3).valueOr(0) > 0 || (c.has(3) && lengthOf(scales).is(0));

  int64_t rank = c.in(0).rank();
  if (rank < 0 && !c.hasAttribute("axes"))
    rank = lengthOf(hasSizes ? 3 : scales).valueOr(-1);
  if (rank <= 0 || rank > limits::rank)
    return;
  Shape dims = c.in(0).hasRank() ? Shape(c.in(0).dims()) : Shape(rank);
  Ints axes = c.axes(c.ints("axes"), rank);
  if (axes.empty())
    llvm::append_range(axes, llvm::seq<int64_t>(0, rank));
  if (c.text("coordinate_transformation_mode") == "tf_crop_and_resize" && !lengthOf(1).is(0))
    c.expectShape(1, "the region", Dim(2 * axes.size()));
  if (hasSizes)
    applySizes(c, dims, axes);
  else if (c.version() >= 7)
    applyScales(c, dims, axes, scales);
  else if (rank == 4)
    dims = {dims[0], dims[1], scaled(dims[2], c.attr("height_scale").real()),
            scaled(dims[3], c.attr("width_scale").real())};
  else
    dims = Shape(rank);
  c.setShape(dims);
}

static void inferGridSample(ShapeContext &c) {
  Type input = c.in(0);
  Type grid = c.in(1);
  if (c.expectMinRank(0, "input", 3))
    c.expectRank(1, "the grid", input.rank());
  if (!c.expectMinRank(1, "the grid", 3))
    return c.setRank(input.rank());
  c.same(grid.dim(-1), grid.rank() - 2, "the grid has {} coordinates for {} spatial axes");
  Shape dims{c.same(input.dim(0), grid.dim(0), "input has a batch of {}, but the grid one of {}"),
             input.dim(1)};
  llvm::append_range(dims, grid.dims().drop_front().drop_back());
  c.setShape(dims);
}

static void inferAffineGrid(ShapeContext &c) {
  std::optional<Shape> dims = c.list(1, "the size");
  if (!dims)
    return;
  int64_t numAxes = int64_t(dims->size()) - 2;
  if (numAxes != 2 && numAxes != 3)
    return c.fail(Fault::Shape, "the size has {} entries, but must have 4 or 5", dims->size());
  c.expectShape(0, "the transform", {dims->front(), numAxes, numAxes + 1});
  dims->erase(dims->begin() + 1);
  dims->push_back(numAxes);
  c.setShape(*dims);
}

static void setRegions(ShapeContext &c, int64_t numCoordinates, Dim height, Dim width) {
  c.expectRank(0, "input", 4);
  c.expectShape(1, "the box tensor", {Dim(), numCoordinates});
  c.expectShape(2, "the list of batch indices", c.in(1).dim(0));
  c.setShape({bestOf(c.in(1).dim(0), c.in(2).dim(0)), c.in(0).dim(1), height, width});
}

static void inferRoiAlign(ShapeContext &c) {
  setRegions(c, 4, c.positive("output_height"), c.positive("output_width"));
}

static void inferMaxRoiPool(ShapeContext &c) {
  ArrayRef<int64_t> size = c.ints("pooled_shape");
  if (size.size() != 2)
    return c.fail(Fault::Attribute, "pooled_shape is {}, but must have 2 values", size);
  setRegions(c, 5, size[0], size[1]);
}

static void inferCropAndResize(ShapeContext &c) {
  c.expectShape(3, "the crop size", Dim(2));
  Shape size = c.list(3, "the crop size").value_or(Shape());
  size.resize(2);
  setRegions(c, 4, size[0], size[1]);
}

static void inferNonMaxSuppression(ShapeContext &c) {
  c.expectShape(0, "the box tensor", {Dim(), Dim(), 4});
  c.expectShape(1, "the score tensor", {c.in(0).dim(0), Dim(), c.in(0).dim(1)});
  c.expectChoice("center_point_box", 1);
  for (double overlap : realsOf(c.node.operand(3)).value_or(Reals()))
    if (overlap < 0 || overlap > 1)
      c.fail(Fault::Operand, "the overlap threshold is {:g}, but must be from 0 to 1", overlap);
  c.setShape({Dim(), 3});
}

static void inferImageDecoder(ShapeContext &c) {
  bool isGrey = c.text("pixel_format") == "Grayscale";
  c.expectRank(0, "the encoded image", 1);
  c.setShape({Dim(), Dim(), isGrey ? 1 : 3});
}

static void inferEfficientNms(ShapeContext &c) {
  Dim batch = c.in(0).dim(0);
  Dim count = c.size("max_output_boxes");
  c.setShape({batch, 1});
  c.setShape({batch, count, 4}, 1);
  c.setShape({batch, count}, 2);
  c.setShapeOf(c.out(2), 3);
}

static void inferPyramidRegions(ShapeContext &c) {
  Dim size = c.size("pooled_size");
  c.setShape({c.in(0).dim(0), c.in(0).dim(1), c.in(1).dim(1), size, size});
}

ArrayRef<ShapeRule> shapes::resizeRules() {
  static constexpr ShapeRule rules[] = {
      {"Resize Upsample", inferResize},
      {"GridSample", inferGridSample},
      {"AffineGrid", inferAffineGrid},
      {"RoiAlign", inferRoiAlign},
      {"MaxRoiPool", inferMaxRoiPool},
      {"NonMaxSuppression", inferNonMaxSuppression},
      {"ImageDecoder", inferImageDecoder},
      {"GridSample", inferGridSample, microsoft},
      {"CropAndResize", inferCropAndResize, microsoft},
      {"EfficientNMS_TRT", inferEfficientNms},
      {"MultilevelCropAndResize_TRT PyramidROIAlign_TRT", inferPyramidRegions},
  };
  return rules;
}
