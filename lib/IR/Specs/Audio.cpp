#include "modelgraph/IR/Specs/Audio.h"

#include "modelgraph/IR/Specs/Activation.h"
#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/Checks.h"
#include "modelgraph/IR/Specs/Complex.h"
#include "modelgraph/IR/Specs/Indexing.h"
#include "modelgraph/IR/Specs/Placement.h"

#include <bit>
#include <cmath>
#include <numbers>

using namespace mg;

static Value *realsUpTo(OnnxBuilder &b, Value *count) {
  return b.cast(countUpTo(b, count), ElementType::F32);
}

Value *mg::build(OnnxBuilder &b, const SpectrogramSpec &spectrogram) {
  int64_t window = spectrogram.window;
  if (window < 2 || window > INT32_MAX || spectrogram.stride < 1)
    b.fail(Fault::Attribute, "the window is {} and the stride {}, but must be at least 2 and 1",
           window, spectrogram.stride);
  checkShape(b, spectrogram.samples, "the samples", {Dim(), Dim()});
  if (b.failed())
    return b.placeholder();

  Value *frames = slidingWindows(b, b.transpose(spectrogram.samples, {1, 0}), 1, b.integer(window),
                                 spectrogram.stride);
  Value *angles =
      affine(b, realsUpTo(b, b.integer(window)), 2 * std::numbers::pi / double(window), 0);
  frames = b.mul(frames, affine(b, b.op("Cos", {angles}), -0.5, 0.5));
  Value *pairs = realFourierTransform(b, frames, b.ints(int64_t(std::bit_ceil(uint64_t(window)))));
  return b.reduce(spectrogram.squared ? "ReduceSumSquare" : "ReduceL2", pairs, {3}, false);
}

static constexpr double melScale = 1127;
static constexpr double melKnee = 700;

/// [bins, bands]: triangles that are evenly spaced in mels, and each reach their neighbours' peaks.
static Value *melFilters(OnnxBuilder &b, const MfccSpec &mfcc) {
  auto toMel = [](double hertz) { return melScale * std::log1p(hertz / melKnee); };
  double lowest = toMel(mfcc.lowestFrequency);
  double spacing = (toMel(mfcc.highestFrequency) - lowest) / (double(mfcc.bands) + 1);
  Value *count = b.extent(mfcc.spectrogram, 2);
  Value *bins = b.unsqueeze(realsUpTo(b, count), {1});
  Value *rate = b.cast(oneScalar(b, mfcc.sampleRate, "the sample rate"), ElementType::F32);
  Value *binWidth = b.div(rate, affine(b, b.cast(count, ElementType::F32), 2, -2));
  Value *logs = b.op("Log", {affine(b, b.mul(bins, binWidth), 1 / melKnee, 1)});
  Value *place = affine(b, logs, melScale / spacing, -lowest / spacing - 1);
  Value *distance = b.op("Abs", {b.sub(place, realsUpTo(b, b.integer(mfcc.bands)))});
  Value *weights = activate(b, affine(b, distance, -1, 1), Activation::relu());

  // TensorFlow starts with the bin after the one that is nearest to the lowest frequency.
  Value *first =
      b.op("Floor", {affine(b, b.div(b.like(bins, mfcc.lowestFrequency), binWidth), 1, 1.5)});
  return b.op("Where", {b.op("Less", {bins, first}), b.like(bins, 0), weights});
}

Value *mg::build(OnnxBuilder &b, const MfccSpec &mfcc) {
  if (mfcc.coefficients < 1 || mfcc.coefficients > mfcc.bands)
    b.fail(Fault::Attribute, "{} cannot give {}", plural(mfcc.bands, "band"),
           plural(mfcc.coefficients, "coefficient"));
  if (!(mfcc.lowestFrequency >= 0 && mfcc.lowestFrequency < mfcc.highestFrequency))
    b.fail(Fault::Attribute, "the frequencies from {} to {} are not a range", mfcc.lowestFrequency,
           mfcc.highestFrequency);
  checkShape(b, mfcc.spectrogram, "the spectrogram", {Dim(), Dim(), Dim()});
  if (b.failed())
    return b.placeholder();

  Value *energies = b.op("MatMul", {b.op("Sqrt", {mfcc.spectrogram}), melFilters(b, mfcc)});
  Value *logs = b.op("Log", {b.op("Max", {energies, b.like(energies, 1e-12)})});
  // The type-II discrete cosine transform.
  double step = std::numbers::pi / double(mfcc.bands);
  Value *phases = affine(b, realsUpTo(b, b.integer(mfcc.bands)), step, step / 2);
  Value *angles = b.mul(b.unsqueeze(phases, {1}), realsUpTo(b, b.integer(mfcc.coefficients)));
  return b.op("MatMul",
              {logs, affine(b, b.op("Cos", {angles}), std::sqrt(2 / double(mfcc.bands)), 0)});
}
