#include "modelgraph/IR/Specs/Detection.h"
#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Padding.h"

using namespace mg;

/// Returns the indices and the scores, both padded to the greatest count, and the count.
static Values suppress(OpReader &op, OnnxBuilder &b, Value *softSigma) {
  SuppressionSpec spec;
  spec.boxes = op.operand("boxes", 2);
  spec.scores = op.operand("scores", 1);
  spec.maxCount = oneElement(b, op.indices("max_output_size"), "max_output_size");
  spec.overlapThreshold = op.operand("iou_threshold");
  spec.scoreThreshold = op.operand("score_threshold");
  spec.dropsAtThreshold = true;
  spec.softSigma = softSigma;
  if (int64_t count = spec.maxCount->constantInt().value_or(0); count < 0)
    b.fail(Fault::Operand, "max_output_size is {}, but must not be negative", count);
  Selection kept = build(b, spec);
  return {b.cast(padTo(b, kept.indices, 0, spec.maxCount), ElementType::I32),
          padTo(b, kept.scores, 0, spec.maxCount),
          b.cast(b.op("Size", {kept.indices}), ElementType::I32)};
}

namespace mg::circle {

Values decodeNonMaxSuppressionV4(OpReader &op, OnnxBuilder &b) {
  Values results = suppress(op, b, nullptr);
  return {results[0], results[2]};
}

Values decodeNonMaxSuppressionV5(OpReader &op, OnnxBuilder &b) {
  return suppress(op, b, op.operand("soft_nms_sigma"));
}

Values decodeDetectionPostProcess(OpReader &op, OnnxBuilder &b) {
  // A FlexBuffer may hold any number as an integer or as a float.
  auto count = [&](StringRef name) {
    double value = op.number(name);
    return value >= 0 && value <= INT32_MAX ? int64_t(value) : -1;
  };
  DetectionSpec spec;
  spec.encodings = op.operand("box_encodings", 3);
  spec.scores = op.operand("class_predictions", 3);
  spec.anchors = op.operand("anchors", 2);
  spec.scales = {op.number("y_scale"), op.number("x_scale"), op.number("h_scale"),
                 op.number("w_scale")};
  spec.numClasses = count("num_classes");
  spec.maxDetections = count("max_detections");
  spec.classesPerDetection = count("max_classes_per_detection");
  if (op.attribute("use_regular_nms").real() != 0)
    spec.detectionsPerClass =
        op.attribute("detections_per_class") ? count("detections_per_class") : 100;
  spec.scoreThreshold = op.number("nms_score_threshold");
  spec.overlapThreshold = op.number("nms_iou_threshold");
  for (const NamedAttr &attr : op.node().attrs())
    op.ignore(attr.name); // The kernel looks up only the keys above.
  Detections found = build(b, spec);
  return {found.boxes, found.classes, found.scores, found.count};
}

} // namespace mg::circle
