#include "ShapeContext.h"

using namespace mg;
using namespace mg::shapes;

Attribute ShapeContext::attr(StringRef name) const {
  if (Attribute stored = attrs.get(name))
    return stored;
  const AttrSchema *known = node.schema()->findAttribute(name);
  return known ? known->defaultValue : Attribute();
}

Dim ShapeContext::scalar(size_t operand) const {
  std::optional<Contents> known = contents(operand);
  return known && known->elements.size() == 1 ? known->elements.front() : Dim();
}

std::optional<Shape> ShapeContext::list(size_t operand, StringRef role) {
  // ONNX Runtime takes a scalar for most lists of one.
  if (!expectRank(operand, role, 0, 1))
    return std::nullopt;
  if (std::optional<Contents> known = contents(operand))
    return std::move(known->elements);
  int64_t length = in(operand).numElements().valueOr(-1);
  if (length < 0 || length > limits::propagatedElements)
    return std::nullopt;
  return Shape(length);
}

std::optional<Shape> ShapeContext::listOrAttribute(size_t operand, StringRef name) {
  return has(operand) ? list(operand, name) : toShape(attrs.get(name).ints());
}

std::optional<Ints> ShapeContext::intsOrAttribute(size_t operand, StringRef name) {
  std::optional<Shape> elements = listOrAttribute(operand, name);
  return elements ? toInts(*elements) : std::nullopt;
}

Dim ShapeContext::same(Dim a, Dim b, Pattern<const Dim &, const Dim &> pattern) {
  if (a == b)
    return a;
  if (provablyDiffer(a, b))
    fail(Fault::Shape, pattern, a, b);
  return bestOf(a, b);
}

size_t ShapeContext::axis(int64_t axis, int64_t rank) {
  if (axis >= -rank && axis < rank)
    return axis < 0 ? axis + rank : axis;
  fail(Fault::Attribute, "axis {} is out of range for rank {}", axis, rank);
  return 0;
}

Ints ShapeContext::axes(ArrayRef<int64_t> list, int64_t rank) {
  Ints normalized;
  for (int64_t entry : list) {
    int64_t index = axis(entry, rank);
    if (llvm::is_contained(normalized, index))
      fail(Fault::Attribute, "axes {} name axis {} twice", list, index);
    if (failed())
      return {};
    normalized.push_back(index);
  }
  return normalized;
}

bool ShapeContext::expectRank(size_t operand, StringRef role, int64_t least, int64_t most) {
  Type type = in(operand);
  if (!type.hasRank() || (type.rank() >= least && type.rank() <= most))
    return type.hasRank();
  fail(Fault::Shape, "{} has shape {}, but must have rank {}", role, type.dims(),
       least == most          ? format("{}", least)
       : most == limits::rank ? format("{} or more", least)
       : most == least + 1    ? format("{} or {}", least, most)
                              : format("{} to {}", least, most));
  return false;
}

void ShapeContext::expectShape(size_t operand, StringRef role, ArrayRef<Dim> dims) {
  Type type = in(operand);
  if (type.hasRank() && !std::ranges::equal(type.dims(), dims, std::not_fn(provablyDiffer)))
    fail(Fault::Shape, "{} has shape {}, but must have shape {}", role, type.dims(), dims);
}

void ShapeContext::expectOneElement(size_t operand, StringRef role) {
  ArrayRef<Dim> dims = in(operand).dims();
  if (llvm::any_of(dims, [](Dim dim) { return dim.valueOr(1) != 1; }))
    fail(Fault::Shape, "{} has shape {}, but must have one element", role, dims);
}

void ShapeContext::expectBroadcastsTo(size_t operand, StringRef role, ArrayRef<Dim> dims) {
  ArrayRef<Dim> own = in(operand).dims();
  bool fits = own.size() <= dims.size();
  for (auto [from, to] : llvm::zip(llvm::reverse(own), llvm::reverse(dims)))
    fits &= from.valueOr(1) == 1 || !provablyDiffer(from, to);
  if (!fits)
    fail(Fault::Shape, "{} has shape {}, which does not broadcast to {}", role, own, dims);
}

void ShapeContext::expectWithin(size_t operand, StringRef role, int64_t least, Dim most) {
  std::optional<Contents> known = contents(operand);
  for (Dim element : known ? known->elements : Shape()) {
    if (element.valueOr(least) < least)
      fail(Fault::Operand, "{} is {}, but must be at least {}", role, element, least);
    else if (element.valueOr(INT64_MIN) > most.valueOr(INT64_MAX))
      fail(Fault::Operand, "{} is {}, but must be at most {}", role, element, most);
  }
}

void ShapeContext::expectChoice(StringRef name, int64_t most) {
  if (int64_t value = integer(name); value < 0 || value > most)
    fail(Fault::Attribute, "{} is {}, but must be from 0 to {}", name, value, most);
}

int64_t ShapeContext::positive(StringRef name, int64_t fallback) {
  int64_t value = integer(name, fallback);
  if (value < 1)
    fail(Fault::Attribute, "{} is {}, but must be at least 1", name, value);
  return std::max<int64_t>(value, 1);
}

Dim ShapeContext::divide(Dim dividend, Dim divisor, Pattern<const Dim &, const Dim &> pattern) {
  if (floorMod(dividend, divisor).valueOr(0) != 0)
    fail(Fault::Shape, pattern, dividend, divisor);
  return floorDiv(dividend, divisor);
}

std::optional<Dim> shapes::broadcastDims(Dim a, Dim b) {
  if (a == b || b.is(1))
    return a;
  if (a.is(1))
    return b;
  if (a.isStatic() && b.isStatic())
    return std::nullopt;
  if (a.isStatic() || b.isStatic())
    return a.isStatic() ? a : b;
  // Either may be 1 at run time, so the two are not known to be equal. The larger is the result
  // unless 0 meets 1. A slice of a table, min(N, 512), is the usual case of one below the other.
  Dim least = minDim(a, b);
  if (least.isSymbolic() && (least == a || least == b))
    return least == a ? b : a;
  return maxDim(a, b);
}

Shape ShapeContext::broadcast(ArrayRef<Dim> a, ArrayRef<Dim> b) {
  Shape dims(a.size() >= b.size() ? a : b);
  for (auto [result, x, y] : llvm::zip(llvm::reverse(dims), llvm::reverse(a), llvm::reverse(b))) {
    std::optional<Dim> joint = broadcastDims(x, y);
    if (!joint)
      fail(Fault::Shape, "shapes {} and {} do not broadcast: {} meets {}", a, b, x, y);
    result = joint.value_or(Dim());
  }
  return dims;
}

void ShapeContext::setElementFrom(StringRef name, ElementType fallback, size_t result) {
  int64_t code = integer(name);
  ElementType element = code == 0 ? fallback : fromOnnxDataType(code);
  if (element == ElementType::Unknown && code != 0)
    fail(Fault::Attribute, "{} is {}, which is not an element type", name, code);
  setElement(element, result);
}

Dim ShapeContext::fresh() { return model.freshSymbol(node.op().name); }

void ShapeContext::setShape(ArrayRef<Dim> dims, size_t result) {
  Value *value = node.result(result);
  if (!value || failed() || dims.size() > limits::rank)
    return;
  Shape named;
  if (llvm::any_of(dims, [](Dim dim) { return dim.isUnknown() || dim.valueOr(0) < 0; })) {
    for (Dim dim : dims) {
      if (dim.valueOr(0) < 0)
        return fail(Fault::Shape, "the result would have the negative shape {}", dims);
      named.push_back(dim.isUnknown() ? fresh() : dim);
    }
    dims = named;
  }
  // Most results have their first operand's shape, and can share its storage.
  if (Type first = in(0); first.hasRank() && first.dims() == dims)
    return setShapeOf(first, result);
  value->setType(model.tensorType(value->element(), dims));
}

void ShapeContext::setRank(int64_t rank, size_t result) {
  if (rank >= 0 && rank <= limits::rank)
    setShape(Shape(rank), result);
}

void shapes::inferSameShape(ShapeContext &c) { c.setShapeOf(c.in(0)); }

void shapes::setLastExtent(ShapeContext &c, Dim extent, size_t result) {
  if (!c.expectMinRank(0, "input", 1))
    return;
  Shape dims(c.in(0).dims());
  dims.back() = extent;
  c.setShape(dims, result);
}

void shapes::broadcastOperands(ShapeContext &c, ArrayRef<size_t> operands) {
  Shape dims;
  bool isRanked = true;
  for (size_t operand : operands) {
    isRanked &= c.in(operand).hasRank();
    dims = c.broadcast(dims, c.in(operand).dims());
  }
  if (isRanked)
    c.setShape(dims);
}
