#include "Kernel.h"

#include "modelgraph/IR/Specs/NearestCells.h"
#include "modelgraph/IR/Specs/Resize.h"

#include <cmath>

namespace mg::executorch {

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

  auto sizes = [&] {
    return hasSizes ? k.sizes("output_size") : scaledSizes(b, {x}, factors, SizeRule::TruncateF64);
  };
  if (k.name == "upsample_nearest2d")
    return k.finish(build(b, NearestCellsSpec{{x}, sizes(), factors}));

  ResizeSpec resize;
  resize.input = {x};
  resize.antialias = k.name.ends_with("_aa");
  resize.method = ResizeSpec::Method::Linear;
  resize.coordinates = op.flag("align_corners") ? ResizeSpec::Coordinates::AlignCorners
                                                : ResizeSpec::Coordinates::HalfPixel;
  bool isWhole = llvm::all_of(factors, [](double factor) { return factor == std::trunc(factor); });
  bool isAligned = resize.coordinates == ResizeSpec::Coordinates::AlignCorners;
  if (resize.antialias && isAligned)
    b.inexpressible("ONNX centres its antialiasing filter differently with aligned corners");
  // Without aligned corners, a factor also places the samples, whatever the size is rounded to.
  if (factors.empty() || (isAligned && !isWhole))
    resize.sizes = sizes();
  else
    resize.scales = b.reals(ElementType::F32, factors);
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
