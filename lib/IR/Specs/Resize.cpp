#include "modelgraph/IR/Specs/Resize.h"

#include "modelgraph/IR/Specs/Arithmetic.h"

#include <cmath>

using namespace mg;

/// The factors that give \p sizes exactly, which spare a dynamic image its shape arithmetic.
static Value *wholeFactors(OnnxBuilder &b, const Value *x, const Value *sizes) {
  std::optional<Shape> target = sizes->contents();
  if (!target)
    return nullptr;
  SmallVector<double> factors = {1, 1};
  for (auto [from, to] : llvm::zip(x->dims().drop_front(2), *target)) {
    Dim factor = floorDiv(to, from);
    if (factor.valueOr(0) < 1 || !provablyEqual(factor * from, to))
      return nullptr;
    factors.push_back(double(factor.valueOr(1)));
  }
  return b.reals(ElementType::F32, factors);
}

Value *mg::build(OnnxBuilder &b, const ResizeSpec &resize) {
  static constexpr StringLiteral methods[] = {"nearest", "linear", "cubic"};
  static constexpr StringLiteral coordinates[] = {"asymmetric", "align_corners", "half_pixel"};
  int64_t rank = b.rankOf(resize.input.value);
  Value *amounts = resize.sizes ? resize.sizes : resize.scales;
  if (rank < 3 || provablyDiffer(amounts->type().numElements(), rank - 2))
    b.fail(Fault::Shape, "{} sizes do not fit the spatial axes of {}",
           amounts->type().numElements(), resize.input.value->type());
  Value *x = toChannelsFirst(b, resize.input);
  if (b.failed())
    return b.placeholder();
  amounts = b.reshape(amounts, {rank - 2});

  Value *sizes = nullptr;
  Value *scales = nullptr;
  if (resize.sizes) {
    scales = x->type().isStatic() ? nullptr : wholeFactors(b, x, amounts);
    sizes = scales ? nullptr : b.concat({b.extents(x, 0, 2), amounts}, 0);
  } else if (auto known =
                 resize.scales->constant() ? resize.scales->constant()->toReals() : std::nullopt) {
    known->insert(known->begin(), {1, 1});
    scales = b.reals(ElementType::F32, *known);
  } else {
    scales = b.concat({b.reals(ElementType::F32, {1, 1}), amounts}, 0);
  }

  AttrVector attrs = {
      {"mode", StringRef(methods[unsigned(resize.method)])},
      {"coordinate_transformation_mode", StringRef(coordinates[unsigned(resize.coordinates)])}};
  if (resize.antialias)
    attrs.append({{"antialias", true}, {"exclude_outside", true}});
  if (resize.method == ResizeSpec::Method::Cubic)
    attrs.push_back({"cubic_coeff_a", resize.cubicCoefficient});
  if (resize.method == ResizeSpec::Method::Nearest)
    attrs.push_back({"nearest_mode", resize.rounding == ResizeSpec::Rounding::Floor
                                         ? "floor"
                                         : "round_prefer_ceil"});
  return fromChannelsFirst(b, b.op("Resize", {x, nullptr, scales, sizes}, attrs),
                           resize.input.layout);
}

static Value *scaledExtent(OnnxBuilder &b, Value *x, int64_t axis, double factor, SizeRule rule) {
  bool isDouble = rule == SizeRule::TruncateF64;
  bool rounds = rule == SizeRule::RoundF32;
  // Shape inference can follow the first two cases.
  if (std::optional<int64_t> cells = x->dim(axis).constant(); cells && *cells <= INT32_MAX) {
    double size = isDouble ? double(*cells) * factor : float(*cells) * float(factor);
    return b.ints(int64_t(rounds ? std::round(size) : size));
  }
  Value *extent = b.extent(x, axis);
  if (factor == std::trunc(factor))
    return b.mul(extent, b.integer(int64_t(factor)));
  Value *size =
      affine(b, b.cast(extent, isDouble ? ElementType::F64 : ElementType::F32), factor, 0);
  return b.cast(rounds ? roundHalfAway(b, size) : size, ElementType::I64);
}

Value *mg::scaledSizes(OnnxBuilder &b, Image input, ArrayRef<double> factors, SizeRule rule) {
  for (double factor : factors)
    if (!(factor > 0 && factor < INT32_MAX))
      b.fail(Fault::Attribute, "the scale is {}, but must be a positive 32-bit number",
             float(factor));
  if (b.failed())
    return b.placeholder();
  int64_t first = input.layout == Layout::ChannelsLast ? 1 : 2;
  return b.concat({scaledExtent(b, input.value, first, factors[0], rule),
                   scaledExtent(b, input.value, first + 1, factors[1], rule)},
                  0);
}
