#include "modelgraph/IR/Specs/Detection.h"

#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/ControlFlow.h"
#include "modelgraph/IR/Specs/Padding.h"

#include <cmath>

using namespace mg;

static constexpr double infinity = std::numeric_limits<double>::infinity();

static Value *gatherRows(OnnxBuilder &b, Value *data, Value *rows) {
  return b.op("Gather", {data, rows});
}

static Value *gatherColumn(OnnxBuilder &b, Value *matrix, int64_t column) {
  return b.op("Gather", {matrix, b.integer(column)}, {{"axis", 1}});
}

/// The intersection over union of box \p index, an i64[1], with each of \p boxes.
static Value *overlaps(OnnxBuilder &b, Value *boxes, Value *index) {
  Values corners = {b.slice(boxes, 1, 0, 2), b.slice(boxes, 1, 2, 4)};
  Value *low = b.op("Min", corners);
  Value *high = b.op("Max", corners);
  auto area = [&](Value *from, Value *to) {
    return b.reduce("ReduceProd", b.op("Relu", {b.sub(to, from)}), {1}, false);
  };
  Value *sharedLow = b.op("Max", {low, gatherRows(b, low, index)});
  Value *shared = area(sharedLow, b.op("Min", {high, gatherRows(b, high, index)}));
  Value *areas = area(low, high);
  Value *joint = b.sub(b.add(areas, gatherRows(b, areas, index)), shared);
  return b.div(shared, b.op("Max", {joint, b.like(joint, std::numeric_limits<float>::min())}));
}

/// ONNX has no soft suppression, so this is a loop that keeps one box each time.
static Selection suppressSoftly(OnnxBuilder &b, const SuppressionSpec &spec) {
  Value *dropped = b.like(spec.scores, -infinity);
  Value *least = spec.scoreThreshold ? spec.scoreThreshold : dropped;
  Value *zero = b.like(spec.softSigma, 0);
  Value *isSoft = b.op("Greater", {spec.softSigma, zero});
  Value *rate = b.op("Where", {isSoft, b.div(b.like(zero, -0.5), spec.softSigma), zero});

  auto anyLeft = [&](ArrayRef<Value *> carried) {
    Value *best =
        b.reduce("ReduceMax", b.concat({carried[0], b.reshape(dropped, {1})}, 0), 0, true);
    return b.op("And", {b.op("Greater", {best, least}),
                        b.op("Less", {b.extent(carried[1], 0), spec.maxCount})});
  };
  auto keepBest = [&](ArrayRef<Value *> carried) -> Values {
    Value *scores = carried[0];
    Value *best = b.op("ArgMax", {scores});
    Value *overlap = overlaps(b, spec.boxes, best);
    Value *decayed = b.mul(scores, b.op("Exp", {b.mul(rate, b.mul(overlap, overlap))}));
    Value *drops = b.op("Or", {b.op(spec.dropsAtThreshold ? "GreaterOrEqual" : "Greater",
                                    {overlap, spec.overlapThreshold}),
                               b.op("LessOrEqual", {scores, least})});
    Value *rest = b.op("ScatterElements",
                       {b.op("Where", {drops, dropped, decayed}), best, b.reshape(dropped, {1})});
    return {rest, b.concat({carried[1], best}, 0),
            b.concat({carried[2], gatherRows(b, scores, best)}, 0)};
  };
  Variables none;
  Values initial = {spec.scores, b.ints({}), b.reals(spec.scores->element(), {})};
  Values results = build(b, WhileSpec{initial, {}, anyLeft, keepBest}, none);
  return {results[1], results[2]};
}

Selection mg::build(OnnxBuilder &b, const SuppressionSpec &suppression) {
  SuppressionSpec spec = suppression;
  checkShape(b, spec.boxes, "the boxes", {Dim(), 4});
  checkShape(b, spec.scores, "the scores", {spec.boxes->dim(0)});
  bool isSoft = spec.softSigma && spec.softSigma->constantReal().value_or(1) > 0;
  spec.maxCount = b.cast(oneElement(b, spec.maxCount, "the count"), ElementType::I64);
  spec.overlapThreshold = oneElement(b, spec.overlapThreshold, "the overlap threshold");
  spec.scoreThreshold = oneElement(b, spec.scoreThreshold, "the score threshold");
  spec.softSigma = oneElement(b, spec.softSigma, "sigma");
  if (isSoft)
    return suppressSoftly(b, spec);

  Value *overlap = spec.overlapThreshold;
  if (spec.dropsAtThreshold) {
    // ONNX drops a box above the threshold, so it gets the float just below. Nothing is below 0,
    // where the first box drops all others.
    Value *isPositive = b.op("Greater", {overlap, b.like(overlap, 0)});
    spec.maxCount =
        b.op("Where", {isPositive, spec.maxCount, b.op("Min", {spec.maxCount, b.ints(1)})});
    overlap = b.mul(overlap, b.like(overlap, std::nextafter(1.0F, 0.0F)));
  }
  overlap = b.op("Clip", {overlap, b.like(overlap, 0), b.like(overlap, 1)});
  Value *kept =
      b.op("NonMaxSuppression", {b.unsqueeze(spec.boxes, {0}), b.unsqueeze(spec.scores, {0, 1}),
                                 spec.maxCount, overlap, spec.scoreThreshold});
  Value *indices = gatherColumn(b, kept, 2);
  return {indices, gatherRows(b, spec.scores, indices)};
}

/// Returns [n, 4] corners.
static Value *decodeBoxes(OnnxBuilder &b, const DetectionSpec &spec) {
  Value *scaled = b.div(b.slice(b.squeeze(spec.encodings, {0}), 1, 0, 4),
                        b.reals(spec.encodings->element(), spec.scales));
  Value *anchorSizes = b.slice(spec.anchors, 1, 2, 4);
  Value *offsets = b.mul(b.slice(scaled, 1, 0, 2), anchorSizes);
  Value *centres = b.add(offsets, b.slice(spec.anchors, 1, 0, 2));
  Value *growth = b.op("Exp", {b.slice(scaled, 1, 2, 4)});
  Value *halves = b.mul(growth, b.mul(anchorSizes, b.like(anchorSizes, 0.5)));
  return b.concat({b.sub(centres, halves), b.add(centres, halves)}, 1);
}

/// ONNX keeps the scores above its threshold.
static Value *inclusiveThreshold(OnnxBuilder &b, double threshold) {
  return b.reals(ElementType::F32, std::nextafter(float(threshold), -float(infinity)));
}

/// Both of these return rows without the batch axis and without padding.
static Detections suppressEachClass(OnnxBuilder &b, const DetectionSpec &spec, Value *boxes,
                                    Value *scores, int64_t perClass) {
  Value *byClass = b.unsqueeze(b.transpose(scores, {1, 0}), {0});
  Value *kept = b.op("NonMaxSuppression", {b.unsqueeze(boxes, {0}), byClass, b.ints(perClass),
                                           b.reals(ElementType::F32, spec.overlapThreshold),
                                           inclusiveThreshold(b, spec.scoreThreshold)});
  Value *count = b.op("Min", {b.extent(kept, 0), b.ints(spec.maxDetections)});
  Values best = b.ops("TopK", {b.op("GatherND", {byClass, kept}), count}, 2);
  kept = gatherRows(b, kept, best[1]);
  return {gatherRows(b, boxes, gatherColumn(b, kept, 2)), gatherColumn(b, kept, 1), best[0], count};
}

static Detections suppressBestClasses(OnnxBuilder &b, const DetectionSpec &spec, Value *boxes,
                                      Value *scores) {
  SuppressionSpec suppression;
  suppression.boxes = boxes;
  suppression.scores = b.reduce("ReduceMax", scores, {1}, false);
  suppression.maxCount = b.ints(spec.maxDetections);
  suppression.overlapThreshold = b.reals(ElementType::F32, spec.overlapThreshold);
  suppression.scoreThreshold = inclusiveThreshold(b, spec.scoreThreshold);
  Value *kept = build(b, suppression).indices;

  int64_t classes = std::min(spec.classesPerDetection, spec.numClasses);
  Values best = b.ops("TopK", {gatherRows(b, scores, kept), b.ints(classes)}, 2);
  Value *repeated =
      b.op("Tile", {b.unsqueeze(gatherRows(b, boxes, kept), {1}), b.ints({1, classes, 1})});
  // A box has its rows even where there are too few classes to fill them.
  auto toRows = [&](Value *value, ArrayRef<int64_t> shape) {
    if (classes < spec.classesPerDetection)
      value = padEnd(b, value, 1, b.ints(spec.classesPerDetection - classes));
    return b.reshape(value, shape);
  };
  return {toRows(repeated, {-1, 4}), toRows(best[1], {-1}), toRows(best[0], {-1}),
          b.extent(kept, 0)};
}

Detections mg::build(OnnxBuilder &b, const DetectionSpec &detection) {
  Dim count = detection.encodings->dim(1);
  checkShape(b, detection.encodings, "the box encodings", {1, Dim(), Dim()});
  checkShape(b, detection.scores, "the scores", {1, count, Dim()});
  checkShape(b, detection.anchors, "the anchors", {count, 4});
  if (detection.encodings->dim(2).valueOr(4) < 4)
    b.fail(Fault::Shape, "box encodings {} need four numbers each", detection.encodings->type());
  if (detection.scores->dim(2).valueOr(INT64_MAX) < detection.numClasses)
    b.fail(Fault::Shape, "scores {} are too few for {} classes", detection.scores->type(),
           detection.numClasses);
  int64_t rows = (Dim(detection.maxDetections) * detection.classesPerDetection).valueOr(-1);
  if (detection.numClasses <= 0 || detection.classesPerDetection <= 0 || rows < 0)
    b.fail(Fault::Attribute, "cannot give {} detections with {} of {} classes each",
           detection.maxDetections, detection.classesPerDetection, detection.numClasses);
  if (!(detection.overlapThreshold >= 0 && detection.overlapThreshold <= 1))
    b.fail(Fault::Attribute, "the overlap threshold is {}, but must be between 0 and 1",
           detection.overlapThreshold);
  if (b.failed())
    return {b.placeholder(), b.placeholder(), b.placeholder(), b.placeholder()};

  Value *boxes = decodeBoxes(b, detection);
  Value *scores = b.slice(b.squeeze(detection.scores, {0}), 1, -detection.numClasses, INT64_MAX);
  Detections found =
      detection.detectionsPerClass
          ? suppressEachClass(b, detection, boxes, scores, *detection.detectionsPerClass)
          : suppressBestClasses(b, detection, boxes, scores);
  auto finish = [&](Value *value) {
    return b.unsqueeze(padTo(b, b.cast(value, ElementType::F32), 0, b.ints(rows)), {0});
  };
  return {finish(found.boxes), finish(found.classes), finish(found.scores),
          b.cast(found.count, ElementType::F32)};
}
