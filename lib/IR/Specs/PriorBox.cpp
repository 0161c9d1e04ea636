#include "modelgraph/IR/Specs/PriorBox.h"

#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Placement.h"

#include <cmath>

using namespace mg;

static constexpr size_t maxBoxesPerCell = 4096;

/// [boxes, 4]: the corners of the boxes of one cell, from its centre.
static Value *cornersAroundCentre(OnnxBuilder &b, const PriorBoxSpec &priors) {
  SmallVector<double> corners;
  auto add = [&](double width, double height) {
    corners.append({-width / 2, -height / 2, width / 2, height / 2});
  };
  for (auto [index, size] : llvm::enumerate(priors.minSizes)) {
    add(size, size);
    if (!priors.maxSizes.empty()) {
      double mean = std::sqrt(size * priors.maxSizes[index]);
      add(mean, mean);
    }
    for (double ratio : priors.aspectRatios)
      add(size * std::sqrt(ratio), size / std::sqrt(ratio));
  }
  return b.reshape(b.reals(ElementType::F32, corners), {int64_t(corners.size() / 4), 4});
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

  auto reals = [&](ArrayRef<double> values) { return b.reals(ElementType::F32, values); };
  auto centres = [&](size_t axis) {
    Value *cells = b.cast(countUpTo(b, b.integer(priors.cells[axis])), ElementType::F32);
    return affine(b, cells, priors.step[axis], priors.offset * priors.step[axis]);
  };
  Value *rows = b.mul(b.unsqueeze(centres(0), {1, 2, 3}), reals({0, 1, 0, 1}));
  Value *columns = b.mul(b.unsqueeze(centres(1), {1, 2}), reals({1, 0, 1, 0}));
  auto [height, width] = priors.image;
  Value *boxes = b.div(b.add(b.add(rows, columns), cornersAroundCentre(b, priors)),
                       reals({width, height, width, height}));
  if (priors.clip)
    boxes = activate(b, boxes, Activation::clamp(0, 1));
  Value *variances = b.op("Expand", {reals(priors.variances), b.shapeOf(boxes)});
  return b.reshape(b.concat({boxes, variances}, 0), {2, -1});
}
