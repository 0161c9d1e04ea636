// Operators that cut, join and pad along axes.

#include "ShapeContext.h"

#include "llvm/ADT/Sequence.h"

using namespace mg;
using namespace mg::shapes;

static bool isEmpty(Type type) { return llvm::is_contained(type.dims(), zero); }

/// Joins every \p stride-th operand from \p first on.
static void concatenate(ShapeContext &c, size_t first, size_t stride) {
  Type reference;
  for (size_t operand = first; operand < c.numOperands(); operand += stride)
    // ONNX Runtime skips an empty operand, whatever its other extents.
    if (c.in(operand).hasRank() && (!reference.hasRank() || isEmpty(reference)))
      reference = c.in(operand);
  if (!reference.hasRank())
    return;
  size_t axis = c.axis(c.integer("axis", 1), reference.rank());
  if (c.failed())
    return;
  Shape dims(reference.dims());
  dims[axis] = 0;
  for (size_t operand = first; operand < c.numOperands(); operand += stride) {
    Type part = c.in(operand);
    bool addsNothing = part.rank() == reference.rank() ? part.dim(axis).is(0) : isEmpty(part);
    if (addsNothing && !isEmpty(reference))
      continue;
    if (part.hasRank() && part.rank() != reference.rank())
      return c.fail(Fault::Shape, "cannot concatenate {} and {}: their ranks differ",
                    reference.dims(), part.dims());
    for (auto [index, dim] : llvm::enumerate(dims)) {
      if (index != axis && provablyDiffer(dim, part.dim(index)))
        return c.fail(Fault::Shape,
                      "cannot concatenate {} and {} along axis {}: axis {} has {} and {}",
                      reference.dims(), part.dims(), axis, index, dim, part.dim(index));
      dim = index == axis ? dim + part.dim(index) : bestOf(dim, part.dim(index));
    }
  }
  c.setShape(dims);
}

static void inferConcat(ShapeContext &c) {
  concatenate(c, 0, 1);
  if (!c.isSmall())
    return;
  size_t axis = c.axis(c.integer("axis", 1), c.out().rank());
  int64_t numRows = product(c.out().dims().take_front(axis)).valueOr(0);
  if (numRows == 0 || c.out().numElements().is(0))
    return;
  SmallVector<Shape, 4> parts;
  bool knowsAny = false;
  for (size_t operand = 0; operand < c.numOperands(); ++operand) {
    std::optional<Contents> known = c.contents(operand);
    int64_t count = c.in(operand).numElements().valueOr(-1);
    if (count < 0 || count > limits::propagatedElements)
      return;
    knowsAny |= known.has_value();
    parts.push_back(known ? std::move(known->elements) : Shape(count));
  }
  if (!knowsAny)
    return;
  Shape elements;
  for (int64_t row = 0; row < numRows; ++row)
    for (ArrayRef<Dim> part : parts)
      llvm::append_range(elements,
                         part.slice(row * (part.size() / numRows), part.size() / numRows));
  c.setContents(elements);
}

static void inferQLinearConcat(ShapeContext &c) { concatenate(c, 2, 3); }

/// The sizes of a Split that lists none.
static Shape equalParts(ShapeContext &c, Dim extent) {
  int64_t count = c.numResults();
  if (!c.hasAttribute("num_outputs"))
    return Shape(count,
                 c.divide(extent, count, "an axis of {} does not split into {} equal parts"));
  if (c.integer("num_outputs") != count)
    c.fail(Fault::Attribute, "num_outputs is {}, but the node has {}", c.integer("num_outputs"),
           plural(count, "result"));
  Shape sizes(count, ceilDiv(extent, count));
  sizes.back() = extent - sizes.front() * (count - 1);
  if (sizes.back().valueOr(0) < 0)
    c.fail(Fault::Shape, "an axis of {} does not split into {} parts", extent, count);
  return sizes;
}

static void inferSplit(ShapeContext &c) {
  Type input = c.in(0);
  if (!input.hasRank() || c.numResults() == 0)
    return;
  size_t axis = c.axis(c.integer("axis"), input.rank());
  Shape sizes = c.listOrAttribute(1, "split").value_or(Shape(c.numResults()));
  if (!sizes.empty() && !c.mayBeOmitted(1) && c.hasAttribute("num_outputs"))
    c.fail(Fault::Attribute, "both the sizes and num_outputs are given, but only one may be");
  if (sizes.empty())
    sizes = equalParts(c, input.dim(axis));
  if (sizes.size() != c.numResults())
    c.fail(Fault::Shape, "there are {} sizes for {}", sizes.size(),
           plural(c.numResults(), "result"));
  Dim total = 0;
  for (Dim size : sizes) {
    if (size.valueOr(0) < 0)
      c.fail(Fault::Operand, "the sizes {} hold a negative one", sizes);
    total = total + size;
  }
  if (provablyDiffer(total, input.dim(axis)))
    c.fail(Fault::Shape, "the sizes {} add up to {}, but axis {} has {}", sizes, total, axis,
           input.dim(axis));
  if (c.failed())
    return;
  std::optional<Contents> known = c.contents(0);
  Shape dims(input.dims());
  Dim offset = 0;
  for (auto [result, size] : llvm::enumerate(sizes)) {
    dims[axis] = size;
    c.setShape(dims, result);
    if (known && offset.isStatic())
      c.computeContents(
          [&](Index index) {
            Ints source(index);
            source[axis] += offset.valueOr(0);
            return known->at(source);
          },
          result);
    offset = offset + size;
  }
}

namespace {

/// The elements that a Slice takes along one axis.
struct Stretch {
  Dim first = 0;
  Dim step = 1;
  Dim count;
};

} // namespace

/// Exporters write "to the end" as the largest 32-bit or 64-bit integer.
static bool isBeyond(Dim bound, Dim extent) {
  return extent.valueOr(0) < INT32_MAX && bound.valueOr(0) >= INT32_MAX;
}
static bool isBefore(Dim bound, Dim extent) {
  return extent.valueOr(0) < INT32_MAX && bound.valueOr(0) <= -INT32_MAX;
}

static bool isNegative(Dim bound) {
  if (!bound.isSymbolic())
    return bound.valueOr(0) < 0;
  return !bound.isNonNegative() && (Dim(-1) - bound).isNonNegative();
}

/// The position that a bound stands for, before clamping. Unknown if its sign is.
static Dim positionOf(Dim bound, Dim extent) {
  if (isBeyond(bound, extent) || provablyEqual(bound, extent))
    return extent;
  if (isBefore(bound, extent))
    return -1;
  if (bound.isNonNegative())
    return bound;
  return isNegative(bound) ? bound + extent : Dim();
}

static Dim countSteps(Dim length, Dim extent, Dim stride) {
  if (length != extent && !length.isNonNegative())
    length = maxDim(length, 0);
  return stride.is(1) ? length : ceilDiv(length, stride);
}

static Stretch sliceAxis(Dim extent, Dim start, Dim end, Dim step) {
  if (!step.isStatic())
    return {{}, {}, {}};
  if (isBefore(start, extent))
    start = 0;
  Dim first = positionOf(start, extent);
  Dim last = positionOf(end, extent);
  if (step.valueOr(0) > 0) {
    // Clamping each bound on one side is enough, and gives shorter expressions.
    last = isNegative(end) || last == extent ? last : minDim(last, extent);
    Dim length = start.isNonNegative() ? last - first : minDim(last - first, last);
    return {maxDim(first, 0), step, countSteps(length, extent, step)};
  }
  // ONNX Runtime reads the largest integer as "to the end" in either direction.
  bool isOpen = end.is(INT32_MAX) || end.is(INT64_MAX) || isBefore(end, extent);
  first = start.is(-1) || provablyEqual(first, extent) ? extent - 1
                                                       : minDim(maxDim(first, 0), extent - 1);
  Dim length = first - (isOpen ? Dim(-1) : maxDim(last, -1));
  return {first, step, countSteps(length, extent, maxDim(step, -INT64_MAX) * -1)};
}

static void inferSlice(ShapeContext &c) {
  Type input = c.in(0);
  std::optional<Shape> starts = c.listOrAttribute(1, "starts");
  std::optional<Shape> ends = c.listOrAttribute(2, "ends");
  std::optional<Ints> axes = c.intsOrAttribute(3, "axes");
  std::optional<Shape> steps = c.listOrAttribute(4, "steps");
  if (!input.hasRank())
    return;
  if (!axes || (axes->empty() && !starts))
    return c.setRank(input.rank());
  if (axes->empty())
    llvm::append_range(*axes, llvm::seq<int64_t>(0, starts->size()));
  if (steps && steps->empty())
    steps->assign(axes->size(), 1);
  for (auto [list, name] : {std::pair(&starts, "start"), {&ends, "end"}, {&steps, "step"}}) {
    if (!*list)
      list->emplace(axes->size());
    if ((*list)->size() != axes->size())
      return c.fail(Fault::Shape, "the slice has {} for the axes {}", plural((*list)->size(), name),
                    *axes);
  }
  if (llvm::is_contained(*steps, zero))
    return c.fail(Fault::Operand, "the steps {} hold a 0", *steps);

  Shape dims(input.dims());
  SmallVector<Stretch, 4> stretches(input.rank());
  for (auto [axis, start, end, step] :
       llvm::zip(c.axes(*axes, input.rank()), *starts, *ends, *steps)) {
    stretches[axis] = sliceAxis(dims[axis], start, end, step);
    dims[axis] = stretches[axis].count;
  }
  c.setShape(dims);
  if (std::optional<Contents> known = c.isSmall() ? c.contents(0) : std::nullopt)
    c.computeContents([&](Index index) {
      Shape source;
      for (auto [stretch, position] : llvm::zip(stretches, index))
        source.push_back(stretch.first + stretch.step * position);
      std::optional<Ints> place = toInts(source);
      return place ? known->at(*place) : Dim();
    });
}

static void inferPad(ShapeContext &c) {
  Type input = c.in(0);
  c.expectOneElement(2, "the padding value");
  // ONNX Runtime also takes the pads as one row of a matrix.
  std::optional<Shape> pads;
  if (c.in(1).rank() != 2 || provablyDiffer(c.in(1).dim(0), 1))
    pads = c.listOrAttribute(1, c.hasAttribute("paddings") ? "paddings" : "pads");
  else if (std::optional<Contents> row = c.contents(1))
    pads = row->elements;
  std::optional<Ints> axes = c.intsOrAttribute(3, "axes");
  if (!input.hasRank())
    return;
  if (!axes)
    return c.setRank(input.rank());
  if (!c.has(3))
    llvm::append_range(*axes, llvm::seq<int64_t>(0, input.rank()));
  size_t count = axes->size();
  if (!pads)
    pads.emplace(2 * count);
  if (pads->size() != 2 * count)
    return c.fail(Fault::Shape, "there are {} pads, but {} axes need {}", pads->size(), count,
                  2 * count);
  Shape dims(input.dims());
  Ints padded = c.axes(*axes, input.rank());
  for (auto [index, axis] : llvm::enumerate(padded))
    dims[axis] = dims[axis] + (*pads)[index] + (*pads)[index + count];
  c.setShape(dims);
}

static void inferCenterCropPad(ShapeContext &c) {
  Type input = c.in(0);
  std::optional<Shape> target = c.list(1, "the target shape");
  if (!input.hasRank())
    return;
  Ints axes = c.axes(c.ints("axes"), input.rank());
  if (axes.empty())
    llvm::append_range(axes, llvm::seq<int64_t>(0, input.rank()));
  c.expectShape(1, "the target shape", Dim(axes.size()));
  Shape dims(input.dims());
  for (auto [index, axis] : llvm::enumerate(axes))
    dims[axis] = target && index < target->size() ? (*target)[index] : Dim();
  c.setShape(dims);
}

static void inferCrop(ShapeContext &c) {
  Type input = c.in(0);
  ArrayRef<int64_t> border = c.ints("border");
  ArrayRef<int64_t> size = c.ints("scale");
  c.expectRank(0, "input", 4);
  if (size.size() == 2)
    c.setShape({input.dim(0), input.dim(1), size[0], size[1]});
  else if (border.size() == 4)
    c.setShape({input.dim(0), input.dim(1), input.dim(2) - border[1] - border[3],
                input.dim(3) - border[0] - border[2]});
}

ArrayRef<ShapeRule> shapes::slicingRules() {
  static constexpr ShapeRule rules[] = {
      {"Concat", inferConcat},
      {"Split", inferSplit},
      {"DynamicSlice Slice", inferSlice},
      {"Pad", inferPad},
      {"CenterCropPad", inferCenterCropPad},
      {"Crop", inferCrop},
      {"QLinearConcat", inferQLinearConcat, microsoft},
      {"Pad", inferPad, microsoft},
  };
  return rules;
}
