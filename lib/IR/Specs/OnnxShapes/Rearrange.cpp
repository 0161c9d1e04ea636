// Operators that give the same elements another shape or order, or repeat them.

#include "ShapeContext.h"

#include "llvm/ADT/Sequence.h"

using namespace mg;
using namespace mg::shapes;

namespace {

/// A number of elements, as a static factor and the dynamic extents that multiply it.
struct Volume {
  explicit Volume(ArrayRef<Dim> dims) {
    for (Dim dim : dims) {
      if (dim.isStatic())
        factor = factor * dim;
      else
        dynamic.push_back(dim);
    }
  }

  /// Takes out the extents that both have, which also keeps expressions small.
  void cancel(Volume &other) {
    llvm::erase_if(dynamic, [&](Dim dim) {
      auto *match = llvm::find(other.dynamic, dim);
      if (dim.isUnknown() || match == other.dynamic.end())
        return false;
      other.dynamic.erase(match);
      return true;
    });
  }
  Dim total() const { return factor * product(dynamic); }
  /// Whether no values of the dynamic extents make this equal to the static \p other.
  bool cannotMake(const Volume &other) const {
    return other.dynamic.empty() && floorMod(other.factor, factor).valueOr(0) != 0;
  }

  Dim factor = 1;
  Shape dynamic;
};

} // namespace

/// Checks the count of elements, and works out the extent at \p open if there is one.
static void balance(ShapeContext &c, Shape &dims, std::optional<size_t> open) {
  Shape target = dims;
  if (open)
    dims[*open] = 1;
  Volume have(c.in(0).dims());
  Volume want(dims);
  have.cancel(want);
  bool fits = !want.cannotMake(have);
  if (open)
    dims[*open] = floorDiv(have.total(), want.total());
  else
    fits &= !have.cannotMake(want) && !provablyDiffer(have.total(), want.total());
  if (fits)
    return;
  Dim count = c.in(0).numElements();
  if (open)
    c.fail(Fault::Shape, "cannot reshape {} to {}: {} elements are no multiple of {}",
           c.in(0).dims(), target, count, want.factor);
  else
    c.fail(Fault::Shape, "cannot reshape {} to {}: {} elements are not {}", c.in(0).dims(), target,
           count, product(target));
}

static void inferReshape(ShapeContext &c) {
  Type input = c.in(0);
  std::optional<Shape> target = c.listOrAttribute(1, "shape");
  if (!target)
    return;
  bool copiesZero = c.attrs.get("allowzero").integer() == 0;
  // Only beside a 0 does it matter that runtimes read other values in different ways.
  if (!copiesZero && llvm::is_contained(*target, zero))
    c.expectChoice("allowzero", 1);
  if (!copiesZero && llvm::is_contained(*target, zero) && llvm::is_contained(*target, Dim(-1)))
    return c.fail(Fault::Operand,
                  "the target shape {} holds both 0 and -1, which allowzero forbids", *target);
  Shape dims = *target;
  std::optional<size_t> open;
  for (auto [axis, dim] : llvm::enumerate(dims)) {
    if (dim.valueOr(0) < -1)
      return c.fail(Fault::Operand, "the target shape {} has the negative extent {}", *target, dim);
    if (dim.is(-1) && std::exchange(open, axis))
      return c.fail(Fault::Operand, "the target shape {} holds -1 more than once", *target);
    if (!dim.is(0) || !copiesZero)
      continue;
    if (input.hasRank() && int64_t(axis) >= input.rank())
      return c.fail(Fault::Shape, "the target shape {} copies axis {}, but input has shape {}",
                    *target, axis, input.dims());
    dim = input.dim(axis);
  }
  // Whatever a lone unknown entry holds, the count of elements decides its extent.
  if (!open && llvm::count(dims, Dim()) == 1)
    open = llvm::find(dims, Dim()) - dims.begin();
  if (input.hasRank())
    balance(c, dims, open);
  else if (open)
    dims[*open] = {};
  c.setShape(dims);
  c.keepContents();
}

static void inferFlatten(ShapeContext &c) {
  Type input = c.in(0);
  int64_t axis = c.integer("axis", 1);
  if (!input.hasRank())
    return c.setShape({axis == 0 ? Dim(1) : Dim(), Dim()});
  size_t split = axis == input.rank() ? axis : c.axis(axis, input.rank());
  c.setShape({product(input.dims().take_front(split)), product(input.dims().drop_front(split))});
  c.keepContents();
}

static void inferSqueeze(ShapeContext &c) {
  Type input = c.in(0);
  c.expectRank(1, "the list of axes", 1);
  std::optional<Shape> listed = c.listOrAttribute(1, "axes");
  if (!listed || !input.hasRank())
    return;
  std::optional<Ints> axes = toInts(*listed);
  if (!axes)
    return c.setRank(input.rank() - listed->size());
  // With no axes, the rank depends on which dynamic extents turn out to be 1.
  if (axes->empty() && !input.isStatic())
    return;
  for (int64_t &axis : *axes)
    axis = c.axis(axis, input.rank());
  Shape dims;
  for (auto [axis, dim] : llvm::enumerate(input.dims())) {
    if (axes->empty() ? !dim.is(1) : !llvm::is_contained(*axes, int64_t(axis)))
      dims.push_back(dim);
    else if (dim.valueOr(1) != 1)
      c.fail(Fault::Shape, "cannot squeeze axis {} of {}: its extent is {}, not 1", axis,
             input.dims(), dim);
  }
  c.setShape(dims);
  c.keepContents();
}

static void unsqueeze(ShapeContext &c, const std::optional<Shape> &listed) {
  Type input = c.in(0);
  if (!listed || !input.hasRank() || listed->size() > limits::rank)
    return;
  int64_t rank = input.rank() + listed->size();
  std::optional<Ints> known = toInts(*listed);
  if (!known)
    return c.setRank(rank);
  Ints axes = c.axes(*known, rank);
  llvm::sort(axes);
  Shape dims(input.dims());
  for (int64_t axis : axes)
    dims.insert(dims.begin() + axis, 1);
  c.setShape(dims);
  c.keepContents();
}

static void inferUnsqueeze(ShapeContext &c) { unsqueeze(c, c.listOrAttribute(1, "axes")); }
static void inferExpandDims(ShapeContext &c) { unsqueeze(c, Shape{c.scalar(1)}); }

static void inferTranspose(ShapeContext &c) {
  Type input = c.in(0);
  Ints permutation(c.ints("perm"));
  if (permutation.empty() && !input.hasRank())
    return;
  if (permutation.empty())
    llvm::append_range(permutation, llvm::reverse(llvm::seq<int64_t>(0, input.rank())));
  int64_t rank = permutation.size();
  if (input.hasRank() && rank != input.rank())
    return c.fail(Fault::Attribute, "the permutation {} has {} entries, but input has rank {}",
                  permutation, rank, input.rank());
  SmallVector<bool, 8> isTaken(rank);
  Shape dims;
  for (int64_t axis : permutation) {
    if (axis < 0 || axis >= rank || std::exchange(isTaken[axis], true))
      return c.fail(Fault::Attribute, "{} is not a permutation of the axes 0 to {}", permutation,
                    rank - 1);
    dims.push_back(input.dim(axis));
  }
  c.setShape(dims);
  if (std::optional<Contents> known = c.isSmall() ? c.contents(0) : std::nullopt)
    c.computeContents([&](Index index) {
      Ints source(rank);
      for (auto [axis, position] : llvm::zip(permutation, index))
        source[axis] = position;
      return known->at(source);
    });
}

static void inferExpand(ShapeContext &c) {
  std::optional<Shape> target = c.list(1, "the target shape");
  if (!target || !c.in(0).hasRank())
    return;
  if (llvm::any_of(*target, [](Dim dim) { return dim.valueOr(0) < 0; }))
    return c.fail(Fault::Operand, "the target shape {} has a negative extent", *target);
  c.setShape(c.broadcast(c.in(0).dims(), *target));
  if (std::optional<Contents> known = c.isSmall() ? c.contents(0) : std::nullopt)
    c.computeContents([&](Index index) { return known->at(index); });
}

static void inferTile(ShapeContext &c) {
  Type input = c.in(0);
  std::optional<Shape> repeats = c.version() >= 6 ? c.list(1, "the list of repeats") : std::nullopt;
  if (!repeats)
    return c.setRank(input.rank());
  if (input.hasRank() && int64_t(repeats->size()) != input.rank())
    return c.fail(Fault::Shape, "there are {} repeats, but input has rank {}", repeats->size(),
                  input.rank());
  Shape dims;
  for (auto [axis, count] : llvm::enumerate(*repeats)) {
    if (count.valueOr(0) < 0)
      return c.fail(Fault::Operand, "the repeats {} hold a negative count", *repeats);
    dims.push_back(input.dim(axis) * count);
  }
  c.setShape(dims);
  if (std::optional<Contents> known = c.isSmall() ? c.contents(0) : std::nullopt)
    c.computeContents([&](Index index) {
      Ints source(index);
      for (auto [position, dim] : llvm::zip(source, known->dims))
        position %= dim.valueOr(1);
      return known->at(source);
    });
}

static void inferDepthToSpace(ShapeContext &c) {
  Type input = c.in(0);
  Dim block = c.positive("blocksize");
  c.expectRank(0, "input", 4);
  Dim channels = c.divide(input.dim(1), block * block,
                          "input has {} channels, which blocks of {} elements do not divide");
  c.setShape({input.dim(0), channels, input.dim(2) * block, input.dim(3) * block});
}

static void inferSpaceToDepth(ShapeContext &c) {
  Type input = c.in(0);
  Dim block = c.positive("blocksize");
  c.expectRank(0, "input", 4);
  c.setShape({input.dim(0), input.dim(1) * block * block,
              c.divide(input.dim(2), block, "the height is {}, which blocks of {} do not divide"),
              c.divide(input.dim(3), block, "the width is {}, which blocks of {} do not divide")});
}

static void inferReverseSequence(ShapeContext &c) {
  int64_t batchAxis = c.integer("batch_axis", 1);
  int64_t timeAxis = c.integer("time_axis", 0);
  if (std::min(batchAxis, timeAxis) != 0 || std::max(batchAxis, timeAxis) != 1)
    c.fail(Fault::Attribute,
           "the batch and time axes are {} and {}, but must be 0 and 1 in some order", batchAxis,
           timeAxis);
  c.expectMinRank(0, "input", 2);
  c.expectShape(1, "the list of lengths", c.in(0).dim(batchAxis));
  c.expectWithin(1, "a length", 0, c.in(0).dim(timeAxis));
  inferSameShape(c);
}

static void inferTrilu(ShapeContext &c) {
  c.expectMinRank(0, "input", 2);
  c.expectOneElement(1, "the diagonal's offset");
  inferSameShape(c);
}

static void inferUnfold(ShapeContext &c) {
  if (!c.expectMinRank(0, "input", 1))
    return;
  Shape dims(c.in(0).dims());
  Dim size = c.positive("size");
  Dim &extent = dims[c.axis(c.integer("dim", -1), dims.size())];
  extent = floorDiv(extent - size, c.positive("step")) + 1;
  dims.push_back(size);
  c.setShape(dims);
}

ArrayRef<ShapeRule> shapes::rearrangeRules() {
  static constexpr ShapeRule rules[] = {
      {"Reshape", inferReshape},
      {"Flatten", inferFlatten},
      {"Squeeze", inferSqueeze},
      {"Unsqueeze", inferUnsqueeze},
      {"Transpose", inferTranspose},
      {"Expand", inferExpand},
      {"Tile", inferTile},
      {"DepthToSpace", inferDepthToSpace},
      {"SpaceToDepth", inferSpaceToDepth},
      {"ReverseSequence", inferReverseSequence},
      {"Trilu", inferTrilu},
      {"ExpandDims", inferExpandDims, microsoft},
      {"Trilu", inferTrilu, microsoft},
      {"UnfoldTensor", inferUnfold, microsoft},
  };
  return rules;
}
