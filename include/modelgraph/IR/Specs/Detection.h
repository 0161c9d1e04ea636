// Non-maximum suppression, and the post-process of single-shot detectors. A box is two opposite
// corners.
#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

#include <array>

namespace mg {

/// Keeps the best box, drops those that overlap it too much, and repeats.
struct SuppressionSpec {
  /// f32[n, 4].
  Value *boxes = nullptr;
  /// f32[n].
  Value *scores = nullptr;
  /// These have one element each. A box must score above #scoreThreshold, unless that is null.
  Value *maxCount = nullptr;
  Value *overlapThreshold = nullptr;
  Value *scoreThreshold = nullptr;
  /// Whether an intersection over union that equals the threshold drops a box.
  bool dropsAtThreshold = false;
  /// If given and positive, a kept box scales the other scores by exp(-overlap^2 / (2 * sigma)).
  Value *softSigma = nullptr;
};

/// The kept boxes, best first: i64[k] and f32[k].
struct Selection {
  Value *indices = nullptr;
  Value *scores = nullptr;
};

Selection build(OnnxBuilder &b, const SuppressionSpec &suppression);

/// The post-process of TensorFlow's Object Detection API, for one image.
struct DetectionSpec {
  /// [1, n, 4 or more]: y, x, height and width, relative to the anchors.
  Value *encodings = nullptr;
  /// [1, n, classes]. Leading columns beyond #numClasses are background.
  Value *scores = nullptr;
  /// [n, 4]: y and x of the centre, height and width.
  Value *anchors = nullptr;
  /// What the four encodings are divided by.
  std::array<double, 4> scales = {1, 1, 1, 1};
  int64_t numClasses = 1;
  int64_t maxDetections = 1;
  int64_t classesPerDetection = 1;
  /// If set, each class is suppressed on its own and keeps at most this many boxes. Otherwise a
  /// box competes with its best score.
  std::optional<int64_t> detectionsPerClass;
  /// A score that equals it is kept.
  double scoreThreshold = 0;
  double overlapThreshold = 0.5;
};

/// All are f32, with m = maxDetections * classesPerDetection rows and zeros in the unused ones.
struct Detections {
  /// [1, m, 4]: least y and x, then greatest y and x.
  Value *boxes = nullptr;
  /// [1, m].
  Value *classes = nullptr;
  Value *scores = nullptr;
  /// [1].
  Value *count = nullptr;
};

Detections build(OnnxBuilder &b, const DetectionSpec &detection);

} // namespace mg
