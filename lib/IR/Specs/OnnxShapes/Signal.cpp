// Fourier transforms and their windows.

#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

static Dim halfSpectrum(Dim length) { return floorDiv(length, 2) + 1; }

static void expectComponents(ShapeContext &c) {
  Dim count = c.in(0).dim(-1);
  if (count.isStatic() && !count.is(1) && !count.is(2))
    c.fail(Fault::Shape,
           "the signal's last axis has {} elements, but must have 1 (real) or 2 (complex)", count);
}

static void inferDft(ShapeContext &c) {
  if (!c.expectMinRank(0, "the signal", 2))
    return;
  expectComponents(c);
  c.expectOneElement(1, "the length");
  c.expectOneElement(2, "the axis");
  Shape dims(c.in(0).dims());
  bool isOneSided = c.integer("onesided") != 0;
  bool givesReal = isOneSided && c.integer("inverse") != 0;
  Dim axis = c.has(2) ? c.scalar(2) : c.integer("axis", -2);
  if (axis.isStatic()) {
    Dim &extent = dims[c.axis(axis.valueOr(0), dims.size())];
    if (&extent == &dims.back())
      c.fail(Fault::Attribute,
             "axis {} holds the real and imaginary parts, so it cannot be transformed", axis);
    extent = c.has(1) ? c.scalar(1) : givesReal ? (extent - 1) * 2 : extent;
    if (isOneSided && !givesReal)
      extent = halfSpectrum(extent);
  } else if (isOneSided || c.has(1)) {
    dims = Shape(dims.size());
  }
  dims.back() = givesReal ? 1 : 2;
  c.setShape(dims);
}

static void inferStft(ShapeContext &c) {
  Type signal = c.in(0);
  // ONNX Runtime also takes a real signal without its last axis.
  if (c.expectRank(0, "the signal", 2, 3) && signal.rank() == 3)
    expectComponents(c);
  c.expectRank(2, "the window", 1);
  Dim frame = c.same(c.in(2).dim(0), c.scalar(3), "the window has {} elements, but a frame has {}");
  for (auto [operand, role] : {std::pair(1, "the frame step"), {3, "the frame length"}}) {
    c.expectOneElement(operand, role);
    c.expectWithin(operand, role, 1, Dim());
  }
  if ((frame - signal.dim(1)).valueOr(0) > 0)
    c.fail(Fault::Shape, "a frame has {} samples, but the signal has only {}", frame,
           signal.dim(1));
  c.setShape({signal.dim(0), floorDiv(signal.dim(1) - frame, c.scalar(1)) + 1,
              c.integer("onesided", 1) ? halfSpectrum(frame) : frame, 2});
}

static void inferWindow(ShapeContext &c) {
  c.setElementFrom("output_datatype", ElementType::F32);
  c.expectOneElement(0, "the size");
  c.setShape(c.scalar(0));
}

static void inferMelWeights(ShapeContext &c) {
  c.setElementFrom("output_datatype", ElementType::F32);
  c.expectWithin(2, "the sample rate", 1, Dim());
  c.setShape({halfSpectrum(c.scalar(1)), c.scalar(0)});
}

static void inferRfft(ShapeContext &c) {
  if (!c.expectMinRank(0, "the signal", 1))
    return;
  Shape dims(c.in(0).dims());
  if (c.integer("onesided", 1))
    dims.back() = halfSpectrum(dims.back());
  dims.push_back(2);
  c.setShape(dims);
}

static void inferIrfft(ShapeContext &c) {
  if (!c.expectMinRank(0, "the spectrum", 2))
    return;
  Shape dims(c.in(0).dims().drop_back());
  if (c.integer("onesided", 1))
    dims.back() = (dims.back() - 1) * 2;
  c.setShape(dims);
}

static void inferTimeWarping(ShapeContext &c) { c.setShape({2, Dim()}); }

ArrayRef<ShapeRule> shapes::signalRules() {
  static constexpr ShapeRule rules[] = {
      {"DFT", inferDft},
      {"STFT", inferStft},
      {"BlackmanWindow HammingWindow HannWindow", inferWindow},
      {"MelWeightMatrix", inferMelWeights},
      {"Rfft", inferRfft, microsoft},
      {"Irfft", inferIrfft, microsoft},
      {"DynamicTimeWarping", inferTimeWarping, microsoft},
  };
  return rules;
}
