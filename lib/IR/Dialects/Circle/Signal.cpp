// The audio front end of TensorFlow Lite Micro's signal library, bit for bit. The buffers that its
// kernels keep between calls are variables. Cells that a kernel leaves unwritten may hold anything.

#include "Circle/FixedPoint.h"
#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Complex.h"
#include "modelgraph/IR/Specs/ControlFlow.h"
#include "modelgraph/IR/Specs/Indexing.h"
#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Placement.h"
#include "modelgraph/IR/Specs/Segments.h"

#include <cmath>

using namespace mg;
using namespace mg::circle;

static int64_t bounded(OpReader &op, OnnxBuilder &b, StringRef name, int64_t least,
                       int64_t greatest = INT32_MAX) {
  int64_t value = op.integer(name);
  if (value < least || value > greatest)
    b.fail(Fault::Attribute, "{} is {}, but must be from {} to {}", name, value, least, greatest);
  return std::clamp(value, least, greatest);
}

static int64_t bitCount(OpReader &op, OnnxBuilder &b, StringRef name) {
  return bounded(op, b, name, 0, 31);
}

static Value *wideVector(OpReader &op, OnnxBuilder &b, StringRef name) {
  checkShape(b, op.stored(name), name, {Dim()});
  return op.indices(name);
}

static Value *saturate(OnnxBuilder &b, Value *value) {
  return b.cast(b.op("Clip", {value, b.like(value, INT16_MIN), b.like(value, INT16_MAX)}),
                ElementType::I16);
}

namespace {

/// Something that the kernel of one node remembers, which starts as zeros.
class Memory {
public:
  Memory(OpReader &op, OnnxBuilder &b, StringRef role, ElementType element, ArrayRef<Dim> dims)
      : op(op), name(format("{}_{}", role, op.node().id())) {
    Ints extents;
    for (Dim dim : dims)
      extents.push_back(b.requireStatic(dim, "the size of its state"));
    value = b.failed() ? b.placeholder()
                       : op.scope().readVariable(name, b.model().staticType(element, extents));
  }
  void keep(Value *next) const { op.scope().writeVariable(name, next); }

  Value *value;

private:
  OpReader &op;
  std::string name;
};

} // namespace

/// Puts the last \p length samples of earlier calls before \p input, along its last axis.
static Value *withHistory(OpReader &op, OnnxBuilder &b, Value *input, int64_t length) {
  if (b.rankOf(input) == 0)
    b.fail(Fault::Shape, "input {} must have at least one axis", input->type());
  if (length == 0 || b.failed())
    return input;
  Shape dims(input->dims());
  dims.back() = length;
  Memory history(op, b, "history", input->element(), dims);
  Value *joined = b.concat({history.value, input}, -1);
  history.keep(b.slice(joined, -1, -length, INT64_MAX));
  return joined;
}

/// How many steps the earlier calls took, when each takes \p steps.
static Value *countSteps(OpReader &op, OnnxBuilder &b, int64_t steps) {
  Memory count(op, b, "steps", ElementType::I64, {});
  count.keep(b.add(count.value, b.integer(steps)));
  return count.value;
}

namespace mg::circle {

Values decodeSignalWindow(OpReader &op, OnnxBuilder &b) {
  Value *product = b.mul(op.indices("input"), wideVector(op, b, "weights"));
  return {saturate(b, FixedPoint(b).shiftDown(product, bitCount(op, b, "shift")))};
}

Values decodeSignalFftAutoScale(OpReader &op, OnnxBuilder &b) {
  FixedPoint math(b);
  Value *input = wideVector(op, b, "input");
  Value *largest = b.reduce("ReduceMax", b.op("Abs", {input}), {0}, false);
  Value *bits = math.max(b.sub(b.integer(15), math.bitLength(largest)), b.integer(0));
  return {b.cast(b.mul(input, math.power(bits)), ElementType::I16), b.cast(bits, ElementType::I32)};
}

Values decodeSignalEnergy(OpReader &op, OnnxBuilder &b) {
  auto [real, imaginary] = unpair(b, b.reshape(wideVector(op, b, "input"), {-1, 2}));
  Values squares = {square(b, real), square(b, imaginary)};
  Value *bins = countUpTo(b, b.extent(real, 0));
  Value *zero = b.integer(0);
  FixedPoint math(b);
  Value *energy = b.add(squares[0], squares[1]);
  energy = math.ifLess(bins, b.integer(op.integer("start_index")), zero, energy);
  energy = math.ifLess(bins, b.integer(op.integer("end_index")), energy, zero);
  return {b.cast(energy, ElementType::U32)};
}

/// Each band adds its weighted bins to one channel, and its "unweighted" bins to the next. The
/// first channel is dropped.
Values decodeSignalFilterBank(OpReader &op, OnnxBuilder &b) {
  Value *input = wideVector(op, b, "input");
  Value *weights = wideVector(op, b, "weights");
  Value *unweights = wideVector(op, b, "unweights");
  int64_t channels = bounded(op, b, "num_channels", 1);
  auto perBand = [&](StringRef name) {
    checkShape(b, op.stored(name), name, {channels + 1});
    return b.requireInts(op.stored(name), name);
  };
  Ints binStarts = perBand("channel_frequency_starts");
  Ints weightStarts = perBand("channel_weight_starts");
  Ints widths = perBand("channel_widths");
  auto numWeights = int64_t(b.requireInts(op.stored("weights"), "weights").size());
  Ints bins;
  Ints taps;
  Ints bands;
  int64_t band = 0;
  for (auto [bin, tap, width] : llvm::zip(binStarts, weightStarts, widths)) {
    if (std::min(bin, tap) < 0 || tap + width > numWeights)
      b.fail(Fault::Operand, "band {} reads outside its {} weights", band, numWeights);
    if (int64_t(taps.size()) + width > numWeights)
      b.fail(Fault::Unsupported, "its bands share weights");
    for (int64_t offset = 0; offset < width && !b.failed(); ++offset) {
      // A band is padded with zero weights, which may lie past the last bin.
      bins.push_back(std::min(bin + offset, input->dim(0).valueOr(INT64_MAX) - 1));
      taps.push_back(tap + offset);
      bands.push_back(band);
    }
    ++band;
  }
  Value *energies = b.op("Gather", {input, b.ints(bins)});
  auto sumBands = [&](Value *factors) {
    Value *terms = b.mul(energies, b.op("Gather", {factors, b.ints(taps)}));
    return reduceSegments(b, terms, b.ints(bands), b.ints(channels + 1), Combiner::Add);
  };
  Value *own = b.slice(sumBands(weights), 0, 1, INT64_MAX);
  return {b.cast(b.add(own, b.slice(sumBands(unweights), 0, 0, -1)), ElementType::U64)};
}

Values decodeSignalFilterBankSquareRoot(OpReader &op, OnnxBuilder &b) {
  FixedPoint math(b);
  Value *input = wideVector(op, b, "input");
  // The float root is within 1 of the true one, and an integer test then rounds to nearest.
  Value *root = b.cast(b.op("Sqrt", {b.cast(input, ElementType::F64)}), ElementType::I64);
  Value *next = math.plus(root, 1);
  root = math.ifLess(b.mul(root, next), input, next, root);
  root =
      math.ifLess(input, b.integer(int64_t(1) << 32), math.min(root, b.integer(UINT16_MAX)), root);
  Value *scale = math.power(oneScalar(b, op.indices("scale_bits"), "scale_bits"));
  return {b.cast(b.div(root, scale), ElementType::U32)};
}

Values decodeSignalSpectralSubtraction(OpReader &op, OnnxBuilder &b) {
  FixedPoint math(b);
  Value *input = wideVector(op, b, "input");
  int64_t channels = bounded(op, b, "num_channels", 1);
  checkShape(b, input, "input", {channels});
  int64_t smoothingBits = bitCount(op, b, "smoothing_bits");
  int64_t bits = bitCount(op, b, "spectral_subtraction_bits");
  Value *parity = b.op("Mod", {countUpTo(b, b.integer(channels)), b.integer(2)});
  auto alternating = [&](StringRef name) {
    return b.op("Gather",
                {b.ints({op.integer(name), op.integer(format("alternate_{}", name))}), parity});
  };

  Memory memory(op, b, "noise_estimate", ElementType::U32, {channels});
  Value *signal = math.wrap(math.times(input, int64_t(1) << smoothingBits), ElementType::U32);
  Value *fresh = b.mul(signal, alternating("smoothing"));
  Value *old = b.mul(b.cast(memory.value, ElementType::I64), alternating("one_minus_smoothing"));
  Value *noise = math.wrap(math.shiftDown(b.add(fresh, old), bits), ElementType::U32);
  Value *clamped = math.min(noise, signal);
  noise = b.cast(op.flag("clamping") ? clamped : noise, ElementType::U32);
  memory.keep(noise);

  Value *least = math.shiftDown(math.times(input, op.integer("min_signal_remaining")), bits);
  Value *rest = math.shiftDown(b.sub(signal, clamped), smoothingBits);
  return {b.cast(math.max(rest, math.wrap(least, ElementType::U32)), ElementType::U32), noise};
}

/// The gain is a function of the noise, with one parabola in the table for each power of two.
Values decodeSignalPcan(OpReader &op, OnnxBuilder &b) {
  FixedPoint math(b);
  Value *noise = wideVector(op, b, "noise_estimate");
  Value *table = wideVector(op, b, "gain_lut");
  Value *three = b.integer(3);
  Value *large = math.max(noise, three);
  Value *top = math.plus(math.bitLength(large), -1);
  Value *position = math.fraction(large, top, 10);
  auto coefficient = [&](int64_t degree) {
    return b.op("Gather", {table, math.plus(math.times(top, 4), degree - 2)});
  };
  Value *slope = math.shiftDown(b.mul(coefficient(2), position), 5);
  slope = b.add(slope, math.times(coefficient(1), 32));
  Value *gain = math.shiftRounded(b.mul(slope, position), 15);
  gain = math.wrap(b.add(gain, coefficient(0)), ElementType::I16);
  gain = math.ifLess(noise, three, b.op("Gather", {table, math.min(noise, three)}), gain);

  Value *product = b.mul(wideVector(op, b, "input"), math.wrap(gain, ElementType::U32));
  Value *ratio = math.wrap(math.shiftDown(product, bitCount(op, b, "snr_shift")), ElementType::U32);
  constexpr int64_t ratioBits = 12;
  constexpr int64_t outputBits = 6;
  Value *quiet = math.shiftDown(square(b, ratio), 2 + 2 * ratioBits - outputBits);
  Value *loud = math.plus(math.shiftDown(ratio, ratioBits - outputBits), -(1 << outputBits));
  return {b.cast(math.ifLess(ratio, b.integer(2 << ratioBits), quiet, loud), ElementType::U32)};
}

/// A natural logarithm with 16 bits of fraction: the position of the leading bit, the bits after
/// it, and a correction from a table.
Values decodeSignalFilterBankLog(OpReader &op, OnnxBuilder &b) {
  constexpr int64_t bits = 16;
  constexpr int64_t unit = 1 << bits;
  constexpr int64_t segments = 128;
  Ints corrections;
  for (int64_t segment = 0; segment <= segments; ++segment) {
    double share = double(segment) / segments;
    corrections.push_back(std::lround(unit * (std::log2(1 + share) - share)));
  }
  FixedPoint math(b);
  Value *input = math.times(wideVector(op, b, "input"),
                            int64_t(1) << bitCount(op, b, "input_correction_bits"));
  input = math.max(math.wrap(input, ElementType::U32), b.integer(1));
  Value *top = math.plus(math.bitLength(input), -1);
  Value *fraction = math.fraction(input, top, bits);
  Value *segment = b.div(fraction, b.integer(unit / segments));
  Value *before = b.op("Gather", {b.ints(corrections), segment});
  Value *rise = b.sub(b.op("Gather", {b.ints(corrections), math.plus(segment, 1)}), before);
  Value *offset = b.op("Mod", {fraction, b.integer(unit / segments)});
  Value *correction = b.add(before, math.shiftDown(b.mul(rise, offset), bits));
  Value *binary = b.add(b.add(math.times(top, unit), fraction), correction);
  Value *natural = math.shiftRounded(math.times(binary, std::lround(unit * M_LN2)), bits);
  Value *scaled = math.plus(math.times(natural, op.integer("output_scale")), unit / 2);
  return {saturate(b, math.shiftDown(math.wrap(scaled, ElementType::U32), bits))};
}

Values decodeSignalDelay(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  Value *joined = withHistory(op, b, input, bounded(op, b, "delay_length", 0));
  return {b.op("Slice", {joined, b.ints(0), b.extent(input, -1), b.ints(-1)})};
}

Values decodeSignalFramer(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  int64_t step = bounded(op, b, "frame_step", 1);
  int64_t size = bounded(op, b, "frame_size", step);
  int64_t samples = b.requireStatic(input->dim(-1), "the number of samples");
  if (samples % step != 0)
    b.fail(Fault::Shape, "{} samples are not a multiple of frame_step {}", samples, step);
  // Without zeros to start from, the first steps only fill the buffer.
  int64_t waits = op.flag("prefill") ? 0 : (size - 1) / step;
  Value *joined = withHistory(op, b, input, op.flag("prefill") ? size - step : waits * step);
  Value *isValid =
      waits == 0 ? b.scalar(ElementType::Bool, 1)
                 : b.op("GreaterOrEqual", {countSteps(op, b, samples / step), b.integer(waits)});
  return {slidingWindows(b, joined, -1, b.integer(size), step), isValid};
}

/// Joins neighbouring frames. The first frame also stands for those before it.
Values decodeSignalStacker(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  int64_t channels = bounded(op, b, "num_channels", 1, INT16_MAX);
  int64_t right = bounded(op, b, "stacker_right_context", 0, INT16_MAX);
  int64_t frames = bounded(op, b, "stacker_left_context", 0, INT16_MAX) + right + 1;
  int64_t step = bounded(op, b, "stacker_step", 1, frames);
  checkShape(b, input, "input", {channels});
  Value *calls = countSteps(op, b, 1);
  Memory stacked(op, b, "frames", input->element(), {frames * channels});
  Value *older = b.op("Where", {b.op("Equal", {calls, b.integer(0)}),
                                b.op("Tile", {input, b.ints(frames)}), stacked.value});
  Value *output = b.concat({b.slice(older, 0, channels, INT64_MAX), input}, 0);
  stacked.keep(output);
  Value *since = b.sub(calls, b.integer(right));
  Value *isDue = b.op("Equal", {b.op("Mod", {since, b.integer(step)}), b.integer(0)});
  return {output, b.op("And", {isDue, b.op("GreaterOrEqual", {since, b.integer(0)})})};
}

Values decodeSignalOverlapAdd(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  int64_t rank = b.rankOf(input);
  if (rank < 2)
    b.fail(Fault::Shape, "input {} must have at least two axes", input->type());
  int64_t step = bounded(op, b, "frame_step", 1, std::max<int64_t>(input->dim(-1).valueOr(1), 1));
  if (b.failed())
    return {};
  Shape dims(input->dims());
  dims.erase(dims.end() - 2);
  Memory buffer(op, b, "overlap", input->element(), dims);
  auto addFrame = [&](ArrayRef<Value *> pending, ArrayRef<Value *> frame) -> Values {
    Value *sum = isFloat(input->element()) ? b.add(pending[0], frame[0])
                                           : saturate(b, b.add(b.cast(pending[0], ElementType::I32),
                                                               b.cast(frame[0], ElementType::I32)));
    return {padEnd(b, b.slice(sum, -1, step, INT64_MAX), -1, b.ints(step)),
            b.slice(sum, -1, 0, step)};
  };
  Values results =
      build(b, ScanSpec{{buffer.value}, {moveAxes(b, input, rank - 2, 1, 0)}, false, addFrame});
  buffer.keep(results[0]);
  return {flattenFrom(b, moveAxes(b, results[1], 0, 1, rank - 2), rank - 2)};
}

} // namespace mg::circle
