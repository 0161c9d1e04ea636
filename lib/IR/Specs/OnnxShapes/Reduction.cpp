// Operators that reduce, accumulate, rank or select along axes.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

/// Axes may repeat.
static void reduce(ShapeContext &c, ArrayRef<int64_t> axes) {
  Type input = c.in(0);
  SmallVector<bool, 8> isReduced(input.rank(), axes.empty());
  for (int64_t axis : axes)
    if (size_t index = c.axis(axis, input.rank()); !c.failed())
      isReduced[index] = true;
  bool keepsDims = c.integer("keepdims", 1) != 0;
  Shape dims;
  for (auto [dim, reduced] : llvm::zip(input.dims(), isReduced))
    if (!reduced || keepsDims)
      dims.push_back(reduced ? 1 : dim);
  c.setShape(dims);
}

static void inferReduce(ShapeContext &c) {
  Type input = c.in(0);
  bool keepsDims = c.integer("keepdims", 1) != 0;
  size_t axesOperand = c.node.op().isOnnx ? 1 : SIZE_MAX;
  c.expectRank(axesOperand, "the list of axes", 1);
  std::optional<Shape> listed = c.listOrAttribute(axesOperand, "axes");
  if (listed && listed->empty() && c.integer("noop_with_empty_axes"))
    return inferSameShape(c);
  if (listed && listed->empty() && !keepsDims)
    return c.setShape({});
  if (!input.hasRank())
    return;
  // ONNX Runtime does not look at the axes of a scalar.
  if (input.rank() == 0)
    return c.setShape({});
  if (std::optional<Ints> axes = listed ? toInts(*listed) : std::nullopt)
    return reduce(c, *axes);
  if (keepsDims)
    c.setShape(
        Shape(llvm::map_range(input.dims(), [](Dim dim) { return dim.is(1) ? dim : Dim(); })));
  else if (listed && listed->size() == 1)
    c.setRank(input.rank() - 1);
}

template <Dim (*combine)(Dim, Dim)> static void inferFoldingReduce(ShapeContext &c) {
  inferReduce(c);
  if (!c.out().numElements().is(1) || isFloat(c.out().element()))
    return;
  std::optional<Contents> known = c.contents(0);
  if (!known || known->elements.empty())
    return;
  Dim result = known->elements.front();
  for (Dim element : llvm::drop_begin(known->elements))
    result = combine(result, element);
  c.setContents(result);
}

static void inferArgExtremum(ShapeContext &c) {
  if (c.in(0).dim(c.integer("axis")).is(0))
    c.fail(Fault::Shape, "axis {} of {} is empty, so it has no extreme element", c.integer("axis"),
           c.in(0).dims());
  if (c.in(0).hasRank())
    reduce(c, c.integer("axis"));
}

static void inferTopK(ShapeContext &c) {
  c.expectShape(1, "k", Dim(1));
  Dim count = c.has(1) ? c.scalar(1) : c.integer("k");
  if (count.valueOr(0) < 0)
    c.fail(Fault::Operand, "k is {}, but must not be negative", count);
  if (!c.in(0).hasRank())
    return;
  size_t axis = c.axis(c.integer("axis", -1), c.in(0).rank());
  if (c.failed())
    return;
  Shape dims(c.in(0).dims());
  if ((count - dims[axis]).valueOr(0) > 0)
    c.fail(Fault::Operand, "k is {}, but axis {} has only {} elements", count, axis, dims[axis]);
  dims[axis] = count;
  c.setShape(dims);
  c.setShapeOf(c.out(), 1);
}

static void inferCumulative(ShapeContext &c) {
  c.expectOneElement(1, "the axis");
  if (Dim axis = c.scalar(1); axis.isStatic() && c.in(0).hasRank())
    c.axis(axis.valueOr(0), c.in(0).rank());
  inferSameShape(c);
}

static void inferNonZero(ShapeContext &c) {
  Type input = c.in(0);
  // Of a scalar, the standard makes no rows and ONNX Runtime makes one.
  Dim rows = input.rank() > 0 ? Dim(input.rank()) : Dim();
  std::optional<Contents> known = c.contents(0);
  if (known && toInts(known->elements))
    return c.setShape({rows, known->elements.size() - llvm::count(known->elements, zero)});
  c.setShape({rows, Dim()});
}

static void inferUnique(ShapeContext &c) {
  Type input = c.in(0);
  Dim count = c.fresh();
  c.setShape(count, 1);
  c.setShape(count, 3);
  if (!c.hasAttribute("axis")) {
    c.setShape(count);
    return c.setShape(input.numElements(), 2);
  }
  c.setShape(input.dim(c.integer("axis")), 2);
  if (!input.hasRank())
    return;
  Shape dims(input.dims());
  if (size_t axis = c.axis(c.integer("axis"), input.rank()); !c.failed())
    dims[axis] = count;
  c.setShape(dims);
}

static void inferUniqueWithCounts(ShapeContext &c) {
  Dim count = c.fresh();
  c.setShape(count);
  c.setShape(c.in(0).numElements(), 1);
  c.setShape(count, 2);
}

static void checkLabels(ShapeContext &c, int64_t numClasses) {
  std::optional<Contents> labels = c.contents(1);
  Attribute ignored = c.attr("ignore_index");
  // ONNX Runtime counts a negative label from the end.
  for (Dim label : labels ? labels->elements : Shape())
    if (label.isStatic() && !(ignored && label.is(ignored.integer())) &&
        (label.valueOr(0) < -numClasses || label.valueOr(0) >= numClasses))
      c.fail(Fault::Operand, "a label is {}, but the number of classes is {}", label, numClasses);
}

static void inferLoss(ShapeContext &c) {
  Type scores = c.in(0);
  Type labels = c.in(1);
  if (c.expectMinRank(0, "the score tensor", 2)) {
    Shape dims(scores.dims());
    dims.erase(dims.begin() + 1);
    c.expectShape(1, "the label tensor", dims);
    c.expectShape(2, "the weight tensor", scores.dim(1));
    checkLabels(c, scores.dim(1).valueOr(INT64_MAX));
  }
  bool keepsAll = c.text("reduction") == "none";
  c.setShapeOf(keepsAll ? labels : Type::scalar(scores.element()));
  c.setShapeOf(scores, 1);
}

/// Mixes streams of shape [..., branches, width], or [..., branches*width] if the count is given.
static void inferStreamMix(ShapeContext &c) {
  Dim branches = c.size("num_branches");
  if (branches.isStatic()) {
    setLastExtent(c, floorDiv(c.in(0).dim(-1), branches));
    setLastExtent(c, branches, 1);
    c.setShapeOf(c.in(0), 2);
  } else if (c.expectMinRank(0, "input", 2)) {
    Shape dims(c.in(0).dims());
    dims.erase(dims.end() - 2);
    c.setShape(dims);
  }
}

ArrayRef<ShapeRule> shapes::reductionRules() {
  static constexpr ShapeRule rules[] = {
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare", inferReduce},
      {"ReduceSum", inferFoldingReduce<(mg::operator+)>},
      {"ReduceProd", inferFoldingReduce<(mg::operator*)>},
      {"ReduceMin", inferFoldingReduce<minDim>},
      {"ReduceMax", inferFoldingReduce<maxDim>},
      {"ArgMax ArgMin", inferArgExtremum},
      {"TopK", inferTopK},
      {"CumProd CumSum", inferCumulative},
      {"NonZero", inferNonZero},
      {"Unique", inferUnique},
      {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", inferLoss},
      {"QLinearReduceMean ReduceSumInteger", inferReduce, microsoft},
      {"Unique", inferUniqueWithCounts, microsoft},
      {"HyperConnectionLowRankMix HyperConnectionPreMix", inferStreamMix, microsoft},
  };
  return rules;
}
