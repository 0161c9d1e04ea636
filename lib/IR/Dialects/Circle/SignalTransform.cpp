// The Fourier transforms of TensorFlow Lite Micro's signal library. A spectrum is stored as reals
// and imaginaries in turn.

#include "Circle/FixedPoint.h"
#include "modelgraph/IR/Dialects/OpReader.h"
#include "modelgraph/IR/Specs/Complex.h"
#include "modelgraph/IR/Specs/Padding.h"
#include "modelgraph/IR/Specs/Slicing.h"

#include <bit>
#include <cmath>
#include <numbers>

using namespace mg;
using namespace mg::circle;

namespace {

/// KISS FFT in fixed point. Later stages amplify the quiet bins, where one step of rounding is a
/// large error, so every butterfly rounds as the library's does. The result is divided by the
/// length.
class IntegerFft {
public:
  IntegerFft(OnnxBuilder &b, ElementType element)
      : b(b), math(b), element(element), bits(bitWidth(element) - 1) {}

  /// From [n, length] to [n, length / 2 + 1], where the length is a power of two.
  ComplexParts transformReal(Value *signals, int64_t length);

private:
  using Phase = std::function<double(int64_t index)>;
  static ComplexParts each(ComplexParts z, function_ref<Value *(Value *)> function) {
    return {function(z.real), function(z.imaginary)};
  }
  ComplexParts add(ComplexParts x, ComplexParts y) {
    return {b.add(x.real, y.real), b.add(x.imaginary, y.imaginary)};
  }
  ComplexParts subtract(ComplexParts x, ComplexParts y) {
    return {b.sub(x.real, y.real), b.sub(x.imaginary, y.imaginary)};
  }
  int64_t one() const { return (int64_t(1) << bits) - 1; }
  ComplexParts divide(ComplexParts z, int64_t divisor) {
    return each(
        z, [&](Value *part) { return math.shiftRounded(math.times(part, one() / divisor), bits); });
  }
  Value *table(int64_t count, double (*function)(double), const Phase &phase);
  ComplexParts rotate(ComplexParts z, int64_t count, const Phase &phase);
  ComplexParts combine(ComplexParts z, int64_t radix, int64_t groups, int64_t length);

  OnnxBuilder &b;
  FixedPoint math;
  ElementType element;
  int64_t bits;
};

} // namespace

Value *IntegerFft::table(int64_t count, double (*function)(double), const Phase &phase) {
  auto fill = [=, scale = double(one())](MutableBytes bytes) {
    for (int64_t index = 0; index < count; ++index)
      storeReal(ElementType::I64, bytes.data(), index,
                std::floor(0.5 + scale * function(phase(index))));
    return Error::success();
  };
  return b.constant(b.model().computedTensor(b.model().staticType(ElementType::I64, count), fill));
}

/// Turns each of the \p count cells along the last axis by its phase.
ComplexParts IntegerFft::rotate(ComplexParts z, int64_t count, const Phase &phase) {
  Value *cosines = table(count, [](double angle) { return std::cos(angle); }, phase);
  Value *sines = table(count, [](double angle) { return std::sin(angle); }, phase);
  ComplexParts straight = each(z, [&](Value *part) { return b.mul(part, cosines); });
  ComplexParts crossed = each(z, [&](Value *part) { return b.mul(part, sines); });
  return each({b.sub(straight.real, crossed.imaginary), b.add(straight.imaginary, crossed.real)},
              [&](Value *part) { return math.wrap(math.shiftRounded(part, bits), element); });
}

/// Joins transforms of \p length, [n, radix * groups, length], into [n, groups, radix * length].
ComplexParts IntegerFft::combine(ComplexParts z, int64_t radix, int64_t groups, int64_t length) {
  z = divide(z, radix);
  SmallVector<ComplexParts, 4> terms;
  for (int64_t term = 0; term < radix; ++term) {
    ComplexParts rows =
        each(z, [&](Value *part) { return b.slice(part, 1, term * groups, (term + 1) * groups); });
    double step = -2 * std::numbers::pi * double(term) / double(radix * length);
    terms.push_back(term == 0 ? rows
                              : rotate(rows, length, [=](int64_t k) { return step * double(k); }));
  }
  ComplexParts evenSum = add(terms[0], terms[radix / 2]);
  ComplexParts evenDifference = subtract(terms[0], terms[radix / 2]);
  SmallVector<ComplexParts, 4> results = {evenSum, evenDifference};
  if (radix == 4) {
    ComplexParts oddSum = add(terms[1], terms[3]);
    ComplexParts turned = {b.sub(terms[1].imaginary, terms[3].imaginary),
                           b.sub(terms[3].real, terms[1].real)};
    results = {add(evenSum, oddSum), add(evenDifference, turned), subtract(evenSum, oddSum),
               subtract(evenDifference, turned)};
  }
  auto join = [&](Value *ComplexParts::*part) {
    Values pieces;
    for (const ComplexParts &result : results)
      pieces.push_back(result.*part);
    return math.wrap(b.concat(pieces, 2), element);
  };
  return {join(&ComplexParts::real), join(&ComplexParts::imaginary)};
}

ComplexParts IntegerFft::transformReal(Value *signals, int64_t length) {
  // Even and odd samples are the two parts of a complex signal of half the length.
  int64_t half = length / 2;
  ComplexParts z = unpair(b, b.reshape(b.cast(signals, ElementType::I64), {-1, half, 1, 2}));
  for (int64_t done = 1; done < half;) {
    int64_t radix = std::countr_zero(uint64_t(half / done)) % 2 == 1 ? 2 : 4;
    z = combine(z, radix, half / done / radix, done);
    done *= radix;
  }

  // Bins k and half - k then give those of the real signal.
  z = each(z, [&](Value *part) { return b.squeeze(part, {1}); });
  int64_t pairs = half / 2;
  ComplexParts first = divide(each(z, [&](Value *part) { return b.slice(part, 1, 0, 1); }), 2);
  ComplexParts low =
      divide(each(z, [&](Value *part) { return b.slice(part, 1, 1, pairs + 1); }), 2);
  ComplexParts high = each(z, [&](Value *part) { return b.slice(part, 1, -1, -pairs - 1, -1); });
  high = divide({high.real, math.wrap(b.op("Neg", {high.imaginary}), element)}, 2);
  auto wrap = [&](Value *part) { return math.wrap(part, element); };
  ComplexParts sum = each(add(low, high), wrap);
  ComplexParts turned = rotate(each(subtract(low, high), wrap), pairs, [=](int64_t k) {
    return -std::numbers::pi * (double(k + 1) / double(half) + 0.5);
  });
  ComplexParts rising = each(
      add(sum, turned), [&](Value *part) { return b.slice(math.shiftDown(part, 1), 1, 0, -1); });
  ComplexParts falling =
      each({b.sub(sum.real, turned.real), b.sub(turned.imaginary, sum.imaginary)},
           [&](Value *part) { return reverse(b, math.shiftDown(part, 1), 1); });
  Value *zero = math.times(first.real, 0);
  return {b.concat({b.add(first.real, first.imaginary), rising.real, falling.real,
                    b.sub(first.real, first.imaginary)},
                   1),
          b.concat({zero, rising.imaginary, falling.imaginary, zero}, 1)};
}

static int64_t fftLength(OpReader &op, OnnxBuilder &b) {
  int64_t length = op.positive("fft_length");
  if (length % 2 == 0 && length <= INT32_MAX)
    return length;
  b.fail(Fault::Attribute, "fft_length is {}, but must be an even 32-bit number", length);
  return 2;
}

/// Gives \p rows the leading axes of \p like, and a last axis of \p width.
static Value *unflatten(OnnxBuilder &b, Value *rows, Value *like, int64_t width) {
  return b.reshape(rows, b.concat({b.extents(like, 0, b.rankOf(like) - 1), b.ints(width)}, 0));
}

namespace mg::circle {

Values decodeSignalRfft(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  int64_t length = fftLength(op, b);
  if (input->rank() == 0 || input->dim(-1).valueOr(0) > length)
    b.fail(Fault::Shape, "input {} must have a last axis of at most {}", input->type(), length);
  if (isFloat(input->element()))
    return {unflatten(b, realFourierTransform(b, input, b.ints(length)), input, length + 2)};
  if (length < 4 || !std::has_single_bit(uint64_t(length)) || !isInteger(input->element()))
    b.fail(Fault::Unsupported, "its integer transform is converted only for powers of two from 4");
  if (b.failed())
    return {};
  Value *padded = padTo(b, b.cast(input, ElementType::I64), -1, b.ints(length));
  auto [real, imaginary] = IntegerFft(b, input->element()).transformReal(padded, length);
  return {
      b.cast(unflatten(b, stack(b, {real, imaginary}, 2), input, length + 2), input->element())};
}

Values decodeSignalIrfft(OpReader &op, OnnxBuilder &b) {
  Value *input = op.stored("input");
  int64_t length = fftLength(op, b);
  if (input->rank() == 0 || provablyDiffer(input->dim(-1), length + 2))
    b.fail(Fault::Shape, "input {} must have a last axis of {}", input->type(), length + 2);
  if (!isFloat(input->element()))
    b.inexpressible("its integer transform is not converted");
  // The negative frequencies are the conjugates of the positive ones.
  Value *bins = b.reshape(b.cast(input, ElementType::F32), {-1, length / 2 + 1, 2});
  Value *mirrored = b.mul(b.slice(bins, 1, -2, 0, -1), b.reals(ElementType::F32, {1, -1}));
  Value *signals =
      b.op("DFT", {b.concat({bins, mirrored}, 1), nullptr, b.integer(1)}, {{"inverse", 1}});
  return {b.cast(unflatten(b, b.slice(signals, 2, 0, 1), input, length), input->element())};
}

} // namespace mg::circle
