#include "modelgraph/IR/Specs/PriorBox.h"

#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Layout.h"
#include "modelgraph/IR/Specs/Placement.h"

#include <cmath>

using namespace mg;

static constexpr size_t maxBoxesPerCell = 4096;

/// The boxes of one cell, as [boxes, 4]: their corners from its centre, and for each coordinate the
/// side of the image that it is measured against.
static std::pair<Value *, Value *> boxesOfCell(OnnxBuilder &b, const PriorBoxSpec &priors) {
  SmallVector<double> corners;
  Ints sides;
  auto add = [&](double width, double height, bool isTurned = false) {
    corners.append({-width / 2, -height / 2, width / 2, height / 2});
    sides.append({!isTurned, isTurned, !isTurned, isTurned});
  };
  for (auto [index, size] : llvm::enumerate(priors.minSizes)) {
    add(size, size);
    if (!priors.maxSizes.empty()) {
      double mean = std::sqrt(size * priors.maxSizes[index]);
      add(mean, mean);
    }
    for (double ratio : priors.aspectRatios) {
      add(size * std::sqrt(ratio), size / std::sqrt(ratio));
      if (priors.addsTurnedBoxes)
        add(size / std::sqrt(ratio), size * std::sqrt(ratio), /*isTurned=*/true);
    }
  }
  return {b.reshape(b.reals(ElementType::F32, corners), {-1, 4}),
          b.reshape(b.ints(sides), {-1, 4})};
}

Value *mg::cellCorners(OnnxBuilder &b, Value *cells) {
  auto along = [&](int64_t axis, ArrayRef<double> coordinates) {
    Value *indices = b.cast(countUpTo(b, b.slice(cells, 0, axis, axis + 1)), ElementType::F32);
    return b.mul(alongAxis(b, indices, axis, 4), b.reals(ElementType::F32, coordinates));
  };
  return b.add(along(0, {0, 1, 0, 1}), along(1, {1, 0, 1, 0}));
}

Value *mg::build(OnnxBuilder &b, const PriorBoxSpec &priors) {
  size_t sizes = priors.minSizes.size();
  if (sizes == 0 || (!priors.maxSizes.empty() && priors.maxSizes.size() != sizes))
    b.fail(Fault::Attribute, "it has {}, but {}", plural(sizes, "least size"),
           plural(priors.maxSizes.size(), "greatest size"));
  if (priors.variances.size() != 1 && priors.variances.size() != 4)
    b.fail(Fault::Attribute, "it has {}, but needs 1 or 4",
           plural(priors.variances.size(), "variance"));
  if (llvm::any_of(priors.aspectRatios, [](double ratio) { return !(ratio > 0); }))
    b.fail(Fault::Attribute, "its aspect ratios must be positive");
  if (sizes * (priors.aspectRatios.size() + 2) > maxBoxesPerCell)
    b.fail(Fault::Unsupported, "it has more than {} boxes for each cell", maxBoxesPerCell);
  if (b.failed())
    return b.placeholder();

  auto [corners, sides] = boxesOfCell(b, priors);
  Value *centres = b.mul(affine(b, cellCorners(b, priors.cells), 1, priors.offset),
                         b.op("Gather", {priors.step, b.ints({1, 0, 1, 0})}));
  Value *boxes = b.div(b.add(centres, corners), b.op("Gather", {priors.image, sides}));
  if (priors.clip)
    boxes = activate(b, boxes, Activation::clamp(0, 1));
  Value *variances =
      b.op("Expand", {b.reals(ElementType::F32, priors.variances), b.shapeOf(boxes)});
  return b.reshape(b.concat({boxes, variances}, 0), {2, -1});
}
