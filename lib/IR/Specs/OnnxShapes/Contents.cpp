// Value propagation: the elements of the small tensors that models compute their shapes with.

#include "ShapeContext.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"

#include <cmath>

using namespace mg;
using namespace mg::shapes;

/// -1 unless the type is static and its elements are few enough to follow.
static int64_t smallCount(Type type) {
  int64_t count = type.hasRank() ? 1 : -1;
  for (Dim dim : type.dims()) {
    int64_t extent = dim.valueOr(-1);
    if (extent < 0 || extent > limits::propagatedElements)
      return -1;
    count *= extent;
    if (count > limits::propagatedElements)
      return -1;
  }
  return count;
}

/// Whether storing \p value as an \p element leaves it as it is. Extents are taken to fit 32 bits.
static bool holdsExactly(ElementType element, Dim value) {
  if (element == ElementType::I64)
    return true;
  if (!value.isStatic())
    return element == ElementType::I32 || element == ElementType::F32 ||
           element == ElementType::F64;
  auto number = double(value.valueOr(0));
  switch (element) {
  case ElementType::Bool:
    return number == 0 || number == 1;
  case ElementType::BF16:
    return std::abs(number) <= 0x1p8;
  case ElementType::F16:
    return std::abs(number) <= 0x1p11;
  case ElementType::F32:
    return std::abs(number) <= 0x1p24;
  case ElementType::F64:
    return std::abs(number) < 0x1p53;
  default:
    return isInteger(element) && number >= finiteRange(element).first &&
           number <= finiteRange(element).second;
  }
}

static Dim wholeNumber(double value) {
  bool isWhole = std::abs(value) < 0x1p53 && value == std::trunc(value);
  return isWhole && !(value == 0 && std::signbit(value)) ? Dim(int64_t(value)) : Dim();
}

const Tensor *mg::knownData(const Value &value) {
  return value.graph().kind == Graph::Kind::Function ? value.tensor() : value.constant();
}

Dim Contents::at(Index index) const {
  if (index.size() < dims.size())
    return {};
  int64_t offset = 0;
  for (auto [dim, position] : llvm::zip(dims, index.take_back(dims.size()))) {
    int64_t extent = dim.valueOr(0);
    if (extent != 1 && (position < 0 || position >= extent))
      return {};
    offset = offset * extent + (extent == 1 ? 0 : position);
  }
  return elements[offset];
}

std::optional<Contents> shapes::contentsOf(const Value *value) {
  int64_t count = value ? smallCount(value->type()) : -1;
  if (count < 0)
    return std::nullopt;
  std::optional<Shape> elements = value->contents();
  if (!elements && knownData(*value) && isFloat(value->element()))
    if (std::optional<Reals> reals = knownData(*value)->toReals(count))
      elements = Shape(llvm::map_range(*reals, wholeNumber));
  if (!elements || int64_t(elements->size()) != count)
    return std::nullopt;
  if (value->element() == ElementType::U64)
    for (Dim &element : *elements)
      element = element.isNonNegative() ? element : Dim();
  return Contents{std::move(*elements), value->dims()};
}

static std::optional<Reals> leafRealsOf(const Value *value) {
  if (const Tensor *data = value ? knownData(*value) : nullptr)
    return data->toReals(limits::propagatedElements);
  std::optional<Ints> whole = value ? value->constantInts() : std::nullopt;
  return whole ? std::optional(Reals(whole->begin(), whole->end())) : std::nullopt;
}

std::optional<Reals> shapes::realsOf(const Value *value) {
  if (std::optional<Reals> reals = leafRealsOf(value))
    return reals;
  const Node *node = value ? value->definingNode() : nullptr;
  if (!node || !node->isOnnx("Concat") || value->rank() != 1 || smallCount(value->type()) < 0)
    return std::nullopt;
  Reals all;
  for (const Value *part : node->operands()) {
    std::optional<Reals> reals = leafRealsOf(part);
    if (!reals)
      return std::nullopt;
    all.append(*reals);
  }
  return all;
}

bool ShapeContext::isSmall(size_t result) const {
  return !failed() && smallCount(out(result)) >= 0;
}

void ShapeContext::setContents(ArrayRef<Dim> elements, size_t result) {
  if (failed() || smallCount(out(result)) != int64_t(elements.size()))
    return;
  Value &value = *node.result(result);
  Shape exact(elements);
  for (Dim &element : exact)
    element = holdsExactly(value.element(), element) ? element : Dim();
  value.setContents(exact);
}

void ShapeContext::computeContents(function_ref<Dim(Index)> element, size_t result) {
  if (!isSmall(result))
    return;
  ArrayRef<Dim> dims = out(result).dims();
  Shape elements(smallCount(out(result)));
  Ints index(dims.size());
  for (Dim &next : elements) {
    next = element(index);
    for (size_t axis = dims.size(); axis-- > 0 && dims[axis].is(++index[axis]);)
      index[axis] = 0;
  }
  setContents(elements, result);
}

void ShapeContext::keepContents() {
  if (!isSmall())
    return;
  // A short constant stays one, since it may hold fractions such as the scales of a Resize.
  const Tensor *tensor = has(0) ? knownData(*node.operand(0)) : nullptr;
  if (tensor && isFloat(tensor->element()) && tensor->element() == out().element() &&
      int64_t(tensor->numElements()) == smallCount(out()))
    node.result()->setTensor(model.retypeTensor(*tensor, out()));
  else if (std::optional<Contents> known = contents(0))
    setContents(known->elements);
}
