#include "modelgraph/IR/Specs/Complex.h"

#include "modelgraph/IR/Specs/Axes.h"
#include "modelgraph/IR/Specs/Checks.h"

#include "llvm/ADT/Sequence.h"

using namespace mg;

ElementType mg::partType(ElementType complex) {
  return complex == ElementType::Complex128 ? ElementType::F64 : ElementType::F32;
}

Value *mg::joinComplex(OnnxBuilder &b, ComplexParts parts) {
  bool isDouble = parts.real->element() == ElementType::F64;
  Type type =
      parts.real->type().withElement(isDouble ? ElementType::Complex128 : ElementType::Complex64);
  return b.foreignOp(complexDomain, "Join", {parts.real, parts.imaginary}, type).front();
}

ComplexParts mg::splitComplex(OnnxBuilder &b, Value *complex) {
  if (!isComplex(complex->element()))
    b.fail(complex->element() == ElementType::Unknown ? Fault::Unsupported : Fault::Type,
           "{} must be complex", complex->type());
  Type type = complex->type().withElement(partType(complex->element()));
  Values parts = b.foreignOp(complexDomain, "Split", {complex}, {type, type});
  return {parts[0], parts[1]};
}

ComplexParts mg::unpair(OnnxBuilder &b, Value *pairs) {
  auto part = [&](int64_t index) {
    return b.op("Gather", {pairs, b.integer(index)}, {{"axis", -1}});
  };
  return {part(0), part(1)};
}

Value *mg::realFourierTransform(OnnxBuilder &b, Value *input, Value *lengths) {
  int64_t rank = b.rankOf(input);
  checkShape(b, lengths, "the lengths of the transform", {Dim()});
  int64_t count = b.requireStatic(lengths->dim(0), "the number of transformed axes");
  if (count < 1 || count > rank)
    b.fail(Fault::Shape, "cannot transform {} axes of {}", count, input->type());
  for (int64_t length : lengths->constantInts().value_or(Ints()))
    if (length < 1)
      b.fail(Fault::Operand, "the length of the transform is {}, but must be positive", length);
  if (b.failed())
    return b.placeholder();

  // Negative padding cuts.
  int64_t first = rank - count;
  Value *growth = b.sub(lengths, b.extents(input, first, rank));
  if (growth->constantInts() != Ints(count, 0))
    input = b.op("Pad", {input, b.concat({b.ints(Ints(count, 0)), growth}, 0), nullptr,
                         b.ints(axisRange(first, rank))});
  Value *spectrum =
      b.op("DFT", {b.unsqueeze(input, {rank}), nullptr, b.integer(rank - 1)}, {{"onesided", 1}});
  for (int64_t axis : llvm::seq(first, rank - 1))
    if (!spectrum->dim(axis).is(1))
      spectrum = b.op("DFT", {spectrum, nullptr, b.integer(axis)});
  return spectrum;
}
