#include "Common.h"

#include "modelgraph/IR/Specs/Detection.h"
#include "modelgraph/IR/Specs/PriorBox.h"

#include <cmath>

namespace mg::mslite {

Values decodeDetectionPostProcess(OpReader &op, OnnxBuilder &b) {
  DetectionSpec detection{op.operand("encodings", 3), op.operand("scores", 3),
                          op.operand("anchors", 2)};
  // The attribute lists height, width, x and y.
  ArrayRef<double> scale = op.attribute("scale").floats();
  if (scale.size() < 4) {
    b.fail(Fault::Attribute, "scale has {}, but must have 4", plural(scale.size(), "value"));
    return {};
  }
  detection.scales = {scale[3], scale[2], scale[0], scale[1]};
  detection.numClasses = op.positive("num_classes");
  detection.maxDetections = op.positive("max_detections");
  detection.classesPerDetection = op.positive("max_classes_per_detection");
  op.ignore({"detections_per_class"});
  if (op.flag("use_regular_nms"))
    detection.detectionsPerClass = op.positive("detections_per_class");
  detection.scoreThreshold = op.number("nms_score_threshold");
  detection.overlapThreshold = op.number("nms_iou_threshold");
  Detections found = build(b, detection);
  return {found.boxes, found.classes, found.scores, found.count};
}

Values decodeNonMaxSuppression(OpReader &op, OnnxBuilder &b) {
  auto limit = [&](StringRef name, ElementType element) {
    return isGiven(op, name) ? oneElement(b, b.cast(op.operand(name), element), name) : nullptr;
  };
  Value *boxes = op.operand("boxes");
  Value *scores = op.operand("scores");
  // TensorFlow's form has one image and one class, and gives only the indices of the boxes.
  bool isPlain = b.rankOf(boxes) == 2;
  if (b.rankOf(scores) < 3)
    scores = b.unsqueeze(scores, scores->rank() == 2 ? Ints{0} : Ints{0, 1});
  Value *leastScore = limit("score_threshold", ElementType::F32);
  Value *selected =
      b.op("NonMaxSuppression",
           {isPlain ? b.unsqueeze(boxes, {0}) : boxes, scores, limit("max_count", ElementType::I64),
            limit("overlap_threshold", ElementType::F32),
            leastScore ? leastScore : b.reals(ElementType::F32, 0.0)},
           {{"center_point_box", op.integer("center_point_box")}});
  if (isPlain)
    selected = b.op("Gather", {selected, b.integer(2)}, {{"axis", 1}});
  return {asIndexResult(op, b, selected)};
}

/// The ratios other than 1, without repeats, each followed by its inverse under flip.
static SmallVector<double> readAspectRatios(OpReader &op, OnnxBuilder &b) {
  constexpr size_t runtimeLimit = 8;
  ArrayRef<double> stated = op.attribute("aspect_ratios").floats();
  if (stated.size() > runtimeLimit)
    b.fail(Fault::Attribute, "it has {} aspect ratios, but the runtime takes {}", stated.size(),
           runtimeLimit);
  bool flips = op.flag("flip");
  SmallVector<double> ratios = {1};
  for (double ratio : stated.take_front(runtimeLimit)) {
    if (llvm::any_of(ratios, [&](double known) { return std::abs(known - ratio) < 1e-6; }))
      continue;
    ratios.push_back(ratio);
    if (flips)
      ratios.push_back(1 / ratio);
  }
  ratios.erase(ratios.begin());
  return ratios;
}

Values decodePriorBox(OpReader &op, OnnxBuilder &b) {
  Value *features = op.operand("features", 4);
  Value *image = op.has("image") ? op.operand("image", 4) : features;
  SmallVector<double, 2> steps;
  for (auto [axis, suffix] : {std::pair(0, "h"), {1, "w"}}) {
    auto cells = b.requireStatic(features->dim(axis + 1), "the size of the feature map");
    int64_t pixels = op.integer(format("image_size_{}", suffix));
    double step = op.number(format("step_{}", suffix));
    if (!(step > 0) && pixels <= 0)
      pixels = b.requireStatic(image->dim(axis + 1), "the size of the image");
    steps.push_back(step > 0 ? step : double(pixels) / double(cells));
  }
  PriorBoxSpec priors;
  priors.cells = b.extents(features, 1, 3);
  priors.step = b.reals(ElementType::F32, steps);
  // The runtime measures against the cells, even where they do not span the image.
  priors.image = b.mul(priors.step, b.cast(priors.cells, ElementType::F32));
  auto minSizes = llvm::to_vector_of<double>(op.integers("min_sizes"));
  auto maxSizes = llvm::to_vector_of<double>(op.integers("max_sizes"));
  SmallVector<double> ratios = readAspectRatios(op, b);
  priors.minSizes = minSizes;
  priors.maxSizes = maxSizes;
  priors.aspectRatios = ratios;
  priors.variances = op.attribute("variances").floats();
  priors.offset = op.number("offset");
  priors.clip = op.flag("clip");
  // The shape is NHWC, but the data keeps Caffe's order.
  return {b.reshape(build(b, priors), {1, -1, 1, 2})};
}

} // namespace mg::mslite
