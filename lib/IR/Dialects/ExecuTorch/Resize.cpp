#include "Kernel.h"

#include "modelgraph/IR/Specs/NearestCells.h"
#include "modelgraph/IR/Specs/Resize.h"

#include <cmath>

namespace mg::executorch {

/// The f32 scale with which Resize gives \p to cells and places them by \p factor, if there is one.
static std::optional<double> fitScale(double factor, Dim from, Dim to) {
  if (!from.isStatic() || !to.isStatic())
    return factor;
  if (from == to) // The kernels then copy.
    return 1;
  auto cells = double(from.valueOr(0));
  auto size = double(to.valueOr(0));
  auto scale = float(factor);
  // Runtimes take the product in either precision, and neither may cross a whole number.
  for (int nudges = 0; nudges < 4; ++nudges) {
    bool isShort = scale * cells < size;
    if (!isShort && scale * float(cells) < size + 1)
      return scale;
    scale = std::nextafter(scale, isShort ? HUGE_VALF : 0);
  }
  return std::nullopt;
}

Values decodeUpsample(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  Value *x = k.tensor(k.has("input") ? "input" : "self", 4);
  SmallVector<double, 2> factors(op.attribute("scale_factors").floats());
  if (k.has("scales_h") && k.has("scales_w"))
    factors = {op.number("scales_h"), op.number("scales_w")};
  bool hasSizes = k.has("output_size");
  if ((!hasSizes || !factors.empty()) &&
      (factors.size() != 2 || !(factors[0] > 0 && factors[1] > 0)))
    b.fail(Fault::Attribute, "it needs an output size, or two positive scale factors");
  if (b.failed())
    return {};

  Value *sizes =
      hasSizes ? k.sizes("output_size") : scaledSizes(b, {x}, factors, SizeRule::TruncateF64);
  if (k.name == "upsample_nearest2d")
    return k.finish(build(b, NearestCellsSpec{{x}, sizes, factors}));

  bool isAligned = op.flag("align_corners");
  ResizeSpec resize{.input = {x}, .sizes = sizes, .method = ResizeSpec::Method::Linear};
  resize.coordinates =
      isAligned ? ResizeSpec::Coordinates::AlignCorners : ResizeSpec::Coordinates::HalfPixel;
  resize.antialias = k.name.ends_with("_aa");
  if (resize.antialias && isAligned)
    b.inexpressible("ONNX centres its antialiasing filter differently with aligned corners");
  if (factors.empty() || isAligned)
    return k.finish(build(b, resize));

  // Without aligned corners, a factor also places the samples, whatever the size is rounded to.
  Shape target = sizes->contents().value_or(Shape());
  target.resize(2);
  std::optional<double> height = fitScale(factors[0], x->dim(2), target[0]);
  std::optional<double> width = fitScale(factors[1], x->dim(3), target[1]);
  if (height && width) {
    resize.sizes = nullptr;
    resize.scales = b.reals(ElementType::F32, {*height, *width});
  } else {
    b.inexpressible("its scales do not give its output size, and ONNX takes only one of the two");
  }
  return k.finish(build(b, resize));
}

Values decodeGridSample(OpReader &op, OnnxBuilder &b) {
  Kernel k(op, b);
  auto choose = [&](StringRef name, std::array<StringRef, 3> choices) {
    int64_t number = op.integer(name);
    if (number < 0 || number > 2)
      b.fail(Fault::Attribute, "{} is {}, but must be 0, 1 or 2", name, number);
    return choices[b.failed() ? 0 : number];
  };
  Value *x = k.tensor("input", 4);
  return k.finish(b.op("GridSample", {x, k.matching("grid", x)},
                       {{"mode", choose("interpolation_mode", {"linear", "nearest", "cubic"})},
                        {"padding_mode", choose("padding_mode", {"zeros", "border", "reflection"})},
                        {"align_corners", op.flag("align_corners")}}));
}

} // namespace mg::executorch
