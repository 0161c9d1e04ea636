// The heads of SSD, YOLOv2 and Faster R-CNN. A box is its least x and y, then its greatest.

#include "Tengine/Common.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Detection.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/PriorBox.h"
#include "modelgraph/IR/Specs/Slicing.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <cmath>

namespace mg::tengine {

constexpr ElementType f32 = ElementType::F32;

/// 0, 1, ... up to the one element of \p count, along \p axis of a tensor of \p rank.
static Value *positions(OnnxBuilder &b, Value *count, int64_t axis, int64_t rank) {
  return alongAxis(b, b.cast(countUpTo(b, count), f32), axis, rank);
}

static Value *boxRows(OnnxBuilder &b, ArrayRef<double> corners) {
  return b.reshape(b.reals(f32, corners), {-1, 4});
}

/// Boxes [n, 4] from their centres and sizes [n, 2].
static Value *fromCentres(OnnxBuilder &b, Value *centres, Value *sizes) {
  Value *half = affine(b, sizes, 0.5, 0);
  return b.concat({b.sub(centres, half), b.add(centres, half)}, 1);
}

/// Moves \p boxes by shares of their size, and scales them by exponentials. A box that counts its
/// pixels is \p extra wider than its corners are apart.
static std::pair<Value *, Value *> applyDeltas(OnnxBuilder &b, Value *boxes, Value *deltas,
                                               double extra) {
  Values corners = splitEvenly(b, boxes, 1, 2);
  Values changes = splitEvenly(b, deltas, 1, 2);
  Value *sizes = affine(b, b.sub(corners[1], corners[0]), 1, extra);
  Value *centres = b.add(b.add(corners[0], affine(b, sizes, 0.5, 0)), b.mul(changes[0], sizes));
  return {centres, b.mul(sizes, b.op("Exp", {changes[1]}))};
}

/// The greatest \p limit of \p scores along their last axis, and their positions. 0 or less is no
/// limit.
static Values best(OnnxBuilder &b, Value *scores, int64_t limit) {
  Value *count = b.extent(scores, -1);
  return b.ops("TopK", {scores, limit > 0 ? b.op("Min", {count, b.ints(limit)}) : count}, 2);
}

Values decodePriorBox(OpReader &op, OnnxBuilder &b) {
  auto wholePixels = [&](StringRef name) {
    return llvm::map_to_vector(op.attribute(name).floats(),
                               [](double size) { return std::trunc(size); });
  };
  auto least = wholePixels("min_size");
  auto greatest = wholePixels("max_size");
  Value *map = toChannelsFirst(b, image(op, "features"));
  Ints size = integers(op, {"img_h", "img_w"});
  SmallVector<double> step = {op.number("step_h"), op.number("step_w")};

  PriorBoxSpec priors;
  priors.cells = b.extents(map, 2, 4);
  priors.image = b.cast(llvm::is_contained(size, 0) ? b.extents(toChannelsFirst(b, image(op)), 2, 4)
                                                    : b.ints(size),
                        f32);
  priors.step = llvm::is_contained(step, 0) ? b.div(priors.image, b.cast(priors.cells, f32))
                                            : b.reals(f32, step);
  priors.offset = op.number("offset");
  priors.minSizes = least;
  priors.maxSizes = greatest;
  priors.aspectRatios = op.attribute("aspect_ratio").floats();
  priors.addsTurnedBoxes = op.flag("flip");
  priors.variances = op.attribute("variance").floats();
  priors.clip = op.flag("clip");
  Value *batch = b.concat({b.extent(map, 0), b.ints({1, 1, 1})}, 0);
  return {b.op("Expand", {b.unsqueeze(build(b, priors), {0, 3}), batch})};
}

/// Each row is a class, a score and a box. Class 0 is the background.
Values decodeDetectionOutput(OpReader &op, OnnxBuilder &b) {
  Value *priors = op.operand("priors", 4);
  if (provablyDiffer(op.operand("locations")->dim(0), 1))
    b.fail(Fault::Unsupported, "the runtime reads only the first image of a batch");
  Values planes = unstack(b, b.reshape(priors, {2, -1, 4}), 0, 2);
  auto [centres, sizes] =
      applyDeltas(b, planes[0], b.mul(b.reshape(op.operand("locations"), {-1, 4}), planes[1]), 0);
  Value *boxes = fromCentres(b, centres, sizes);
  Value *table = b.reshape(op.operand("confidences"),
                           b.concat({b.extent(boxes, 0), b.ints(op.positive("num_classes"))}, 0));
  Value *scores = b.slice(b.transpose(table, {1, 0}), 0, 1, INT64_MAX);

  Values candidates = best(b, scores, op.integer("nms_top_k"));
  Value *hopeless = b.fill(f32, finiteRange(f32).first, b.shapeOf(scores));
  scores = b.op("ScatterElements", {hopeless, candidates[1], candidates[0]}, {{"axis", 1}});
  Value *kept =
      b.op("NonMaxSuppression", {b.unsqueeze(boxes, {0}), b.unsqueeze(scores, {0}),
                                 b.extent(boxes, 0), b.reals(f32, op.number("nms_threshold")),
                                 b.reals(f32, op.number("confidence_threshold"))});
  Value *pairs = b.slice(kept, 1, 1, 3);
  Values winners = best(b, b.op("GatherND", {scores, pairs}), op.integer("keep_top_k"));
  Values columns = splitEvenly(b, b.op("Gather", {pairs, winners[1]}), 1, 2);
  Value *rows = b.concat({affine(b, b.cast(columns[0], f32), 1, 1), b.unsqueeze(winners[0], {1}),
                          b.op("GatherND", {boxes, columns[1]})},
                         1);
  return {b.unsqueeze(rows, {0, 3})};
}

Values decodeRegion(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, image(op));
  int64_t coordinates = op.positive("coords");
  int64_t classes = op.positive("num_classes");
  Value *shape =
      b.concat({b.extent(x, 0), b.ints({op.positive("num_box"), coordinates + 1 + classes}),
                b.extents(x, 2, 4)},
               0);
  Values parts =
      splitBySizes(b, b.reshape(x, shape), 2, b.ints({2, coordinates - 2, 1, classes}), 4);
  Value *y = b.concat({b.op("Sigmoid", {parts[0]}), parts[1], b.op("Sigmoid", {parts[2]}),
                       b.op("Softmax", {parts[3]}, {{"axis", 2}})},
                      2);
  return {fromChannelsFirst(b, b.reshape(y, b.shapeOf(x)), layoutOf(op))};
}

static SmallVector<double> generateAnchors(OpReader &op, OnnxBuilder &b) {
  ArrayRef<double> ratios = op.attribute("ratios").floats();
  ArrayRef<double> scales = op.attribute("anchor_scales").floats();
  double base = op.number("basesize");
  double centre = (base - 1) / 2;
  if (ratios.size() * scales.size() > Tensor::smallSize) {
    b.fail(Fault::Unsupported, "it has more than {} anchors for each cell", Tensor::smallSize);
    return {};
  }
  SmallVector<double> corners;
  for (double ratio : ratios) {
    double width = std::round(std::sqrt(base * base / ratio));
    double height = std::round(width * ratio);
    for (double scale : scales) {
      double x = (width * scale - 1) / 2;
      double y = (height * scale - 1) / 2;
      corners.append({centre - x, centre - y, centre + x, centre + y});
    }
  }
  return corners;
}

Values decodeRpn(OpReader &op, OnnxBuilder &b) {
  Value *deltas = toChannelsFirst(b, image(op, "deltas"));
  auto byCell = [&](Value *map, ArrayRef<int64_t> shape) {
    return b.reshape(b.transpose(map, {0, 2, 3, 1}), shape);
  };
  Value *anchors =
      b.add(affine(b, cellCorners(b, b.extents(deltas, 2, 4)), op.number("feat_stride"), 0),
            boxRows(b, generateAnchors(op, b)));
  auto [centres, sizes] = applyDeltas(b, b.reshape(anchors, {-1, 4}), byCell(deltas, {-1, 4}), 1);
  // The first half of the score channels is the background's.
  Value *scores = byCell(splitEvenly(b, toChannelsFirst(b, image(op, "scores")), 1, 2)[1], {-1});

  // The height, width and scale of the image.
  Value *info = b.reshape(op.operand("image_size"), {-1});
  Value *limits = truncate(b, b.op("Gather", {info, b.ints({1, 0, 1, 0})}));
  Value *boxes = b.op("Min", {b.op("Relu", {fromCentres(b, centres, sizes)}), limits});
  Value *leastSize = affine(b, b.slice(info, 0, 2, 3), op.number("min_size"), 0);
  Value *isLarge =
      b.op("GreaterOrEqual", {b.reduce("ReduceMin", sizes, {1}, /*keepDims=*/false), leastSize});
  Values candidates =
      best(b, b.op("Compress", {scores, isLarge}, {{"axis", 0}}), op.integer("per_nms_topn"));
  boxes = b.op("Gather", {b.op("Compress", {boxes, isLarge}, {{"axis", 0}}), candidates[1]});

  int64_t limit = op.integer("post_nms_topn");
  Selection kept =
      build(b, SuppressionSpec{.boxes = b.add(boxes, b.reals(f32, {0, 0, 1, 1})),
                               .scores = candidates[0],
                               .maxCount = limit > 0 ? b.ints(limit) : b.extent(boxes, 0),
                               .overlapThreshold = b.reals(f32, op.number("nms_thresh")),
                               .dropsAtThreshold = true});
  return {b.unsqueeze(b.op("Gather", {boxes, kept.indices}), {0, 3})};
}

static Value *readRois(OpReader &op, OnnxBuilder &b) {
  return b.reshape(op.operand("rois"), {-1, 4});
}

Values decodeRoiPooling(OpReader &op, OnnxBuilder &b) {
  // ONNX starts each row with the index of its image.
  Value *rois = b.op("Pad", {readRois(op, b), b.ints({0, 1, 0, 0})});
  Value *y = b.op("MaxRoiPool", {toChannelsFirst(b, image(op)), rois},
                  {{"pooled_shape", integers(op, {"pooled_h", "pooled_w"})},
                   {"spatial_scale", op.number("spatial_scale")}});
  return {fromChannelsFirst(b, y, layoutOf(op))};
}

namespace {

/// The bins of each region along one axis, as f32[regions, bins, 1].
struct Bins {
  Bins(OnnxBuilder &b, Value *corners, int64_t column, Value *extent, int64_t count,
       function_ref<Value *(Value *)> adjustLength)
      : limit(b.cast(extent, f32)), cells(positions(b, extent, 0, 1)) {
    auto corner = [&](int64_t index) {
      return b.unsqueeze(b.slice(corners, 1, index, index + 1), {2});
    };
    size = b.div(adjustLength(b.sub(corner(column + 2), corner(column))),
                 b.scalar(f32, double(count)));
    Value *index = positions(b, b.ints(count), 0, 2);
    start = b.add(corner(column), b.mul(index, size));
    end = b.add(corner(column), b.mul(affine(b, index, 1, 1), size));
  }
  Value *clamp(OnnxBuilder &b, Value *value) const {
    return b.op("Min", {b.op("Relu", {value}), limit});
  }

  Value *limit;
  /// f32[extent].
  Value *cells;
  Value *size;
  Value *start;
  Value *end;
};

} // namespace

// Both of these average over a rectangle, which is a product of weights for its rows and columns.

Values decodePositionSensitivePooling(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, image(op));
  Ints bins = {op.positive("pooled_h"), op.positive("pooled_w")};
  Value *corners = affine(b, roundHalfAway(b, b.add(readRois(op, b), b.reals(f32, {0, 0, 1, 1}))),
                          op.number("spatial_scale"), 0);
  auto weights = [&](int64_t axis) {
    Bins bin(b, corners, 1 - axis, b.extent(x, 2 + axis), bins[axis],
             [&](Value *length) { return truncate(b, b.op("Relu", {length})); });
    Value *first = bin.clamp(b, b.op("Floor", {bin.start}));
    Value *last = bin.clamp(b, b.op("Ceil", {bin.end}));
    Value *inside =
        b.op("And", {b.op("GreaterOrEqual", {bin.cells, first}), b.op("Less", {bin.cells, last})});
    return b.div(b.cast(inside, f32), b.op("Max", {b.sub(last, first), b.scalar(f32, 1)}));
  };
  Value *maps = b.reshape(
      x, b.concat({b.ints({op.positive("output_dim"), bins[0], bins[1]}), b.extents(x, 2, 4)}, 0));
  return {fromChannelsFirst(
      b, b.op("Einsum", {maps, weights(0), weights(1)}, {{"equation", "dpqhw,rph,rqw->rdpq"}}),
      layoutOf(op))};
}

/// It takes one region, and unlike ONNX's RoiAlign cuts each bin to the image before sampling it.
Values decodeRoiAlign(OpReader &op, OnnxBuilder &b) {
  Value *x = toChannelsFirst(b, image(op));
  Value *corners = affine(b, b.slice(readRois(op, b), 0, 0, 1), op.number("spatial_scale"), 0);
  Value *one = b.scalar(f32, 1);
  auto weights = [&](int64_t axis, StringRef count) {
    Bins bin(b, corners, 1 - axis, b.extent(x, 2 + axis), op.positive(count),
             [&](Value *length) { return b.op("Max", {length, one}); });
    Value *first = bin.clamp(b, bin.start);
    Value *samples = b.op("Ceil", {b.sub(bin.clamp(b, bin.end), first)});
    Value *share =
        b.div(b.cast(b.op("Less", {bin.cells, samples}), f32), b.op("Max", {samples, one}));
    Value *places = b.add(first, b.mul(b.mul(affine(b, bin.cells, 1, 0.5), bin.size), share));
    Value *distances = b.op(
        "Abs", {b.sub(b.unsqueeze(b.op("Min", {places, b.sub(bin.limit, one)}), {3}), bin.cells)});
    return b.reduce("ReduceSum",
                    b.mul(b.op("Relu", {b.sub(one, distances)}), b.unsqueeze(share, {3})), {2},
                    /*keepDims=*/false);
  };
  Value *rows = b.op("MatMul", {weights(0, "pooled_height"), x});
  return {fromChannelsFirst(
      b, b.op("MatMul", {rows, b.transpose(weights(1, "pooled_width"), {0, 2, 1})}), layoutOf(op))};
}

Values decodeDetectionPostProcess(OpReader &op, OnnxBuilder &b) {
  Dim rows = Dim(op.positive("max_detections")) * op.positive("max_classes_per_detection");
  auto result = [&](ArrayRef<Dim> dims) { return b.placeholder(b.model().tensorType(f32, dims)); };
  return {result({1, 4, rows}), result({1, rows}), result({1, rows}), result({1})};
}

} // namespace mg::tengine
