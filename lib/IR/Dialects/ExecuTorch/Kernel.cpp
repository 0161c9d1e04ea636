#include "Kernel.h"

#include "modelgraph/IR/Specs/Arithmetic.h"
#include "modelgraph/IR/Specs/MatMul.h"

using namespace mg;
using namespace mg::executorch;

static bool isVulkan(const Node &node) { return node.op().dialect == "vulkan"; }

Kernel::Kernel(OpReader &op, OnnxBuilder &b) : name(op.node().op().name), op(op), b(b) {
  if (isVulkan(op.node()) && name.count('.') == 2)
    name = name.split('.').second;
  name = name.split('.').first;
}

bool Kernel::isComputed(StringRef argument) const {
  int position = op.node().schema()->findOperand(argument);
  return position >= 0 && op.node().operand(position);
}

bool Kernel::has(StringRef argument) { return isComputed(argument) || op.attribute(argument); }

Value *Kernel::tensor(StringRef argument, int64_t rank) {
  Value *value = tensor(argument);
  if (b.rankOf(value) != rank)
    b.fail(Fault::Shape, "{} {} must have rank {}", argument, value->type(), rank);
  return value;
}

Values Kernel::list(StringRef argument) {
  size_t first = op.node().schema()->findOperand(argument);
  Values values;
  for (size_t index = first; index < op.node().operands().size(); ++index) {
    const Value *item = op.node().operand(index);
    values.push_back(item ? op.scope().lookup(*item) : nullptr);
  }
  return values;
}

Value *Kernel::matching(StringRef argument, const Value *other) {
  Value *value = optional(argument);
  // Vulkan keeps constants in the device's precision.
  if (value && !isVulkan(op.node()) && elementsConflict(value->type(), other->type()))
    b.fail(Fault::Type, "{} is {}, but must have the element type of {}", argument, value->type(),
           other->type());
  return value ? b.cast(value, other->element()) : nullptr;
}

Value *Kernel::optional(StringRef argument, ElementType element) {
  if (isComputed(argument))
    return b.cast(tensor(argument), element);
  Attribute literal = op.attribute(argument);
  if (!literal)
    return nullptr;
  if (element == ElementType::Bool)
    return b.scalar(element, literal.real() != 0);
  if (literal.kind() == Attribute::Kind::Float || !isInteger(element))
    return b.scalar(element, literal.real());
  return b.constant(b.model().intTensor(Type::scalar(element), literal.integer()));
}

Value *Kernel::value(StringRef argument, ElementType element) {
  if (Value *given = optional(argument, element))
    return given;
  b.fail(Fault::Attribute, "argument '{}' is missing", argument);
  return b.placeholder();
}

Value *Kernel::sizes(StringRef argument) {
  return isComputed(argument) ? atLeastVector(b, op.indices(argument)) : b.ints(integers(argument));
}

Value *Kernel::sizes(StringRef argument, int64_t fallback) {
  return has(argument) ? sizes(argument) : b.ints(fallback);
}

double Kernel::real(StringRef argument, double fallback) {
  if (isComputed(argument))
    return b.requireReal(tensor(argument), argument);
  return has(argument) ? op.number(argument) : fallback;
}

int64_t Kernel::integer(StringRef argument) {
  return isComputed(argument) ? b.requireInt(tensor(argument), argument) : op.integer(argument);
}

Ints Kernel::integers(StringRef argument) {
  if (isComputed(argument))
    return b.requireInts(tensor(argument), argument);
  Attribute literal = op.attribute(argument);
  return literal.kind() == Attribute::Kind::Ints ? Ints(literal.ints())
                                                 : Ints{op.integer(argument)};
}

Ints Kernel::perAxis(StringRef argument, size_t count) {
  Ints values = integers(argument);
  if (values.size() != count && values.size() != 1)
    b.fail(Fault::Attribute, "{} has {}, but must have 1 or {}", argument,
           plural(values.size(), "value"), count);
  values.resize(count, values.empty() ? 1 : values.front());
  return values;
}

int64_t Kernel::axis(int64_t dim, const Value *of) {
  return b.normalizeAxis(dim, std::max<int64_t>(b.rankOf(of), 1));
}

/// 0 for bool, 1 for integers and 2 for floats.
static int category(ElementType element) {
  return element == ElementType::Bool ? 0 : isInteger(element) ? 1 : 2;
}

static ElementType promote(ElementType a, ElementType b) {
  if (category(a) != category(b))
    return category(a) > category(b) ? a : b;
  if (a == b || bitWidth(a) != bitWidth(b))
    return bitWidth(a) > bitWidth(b) ? a : b;
  return isFloat(a) ? ElementType::F32 : bitWidth(a) == 8 ? ElementType::I16 : ElementType::I64;
}

ElementType Kernel::promoted(ArrayRef<StringRef> arguments) {
  // Numbers and rank-0 tensors count only where they are of a higher category.
  std::optional<ElementType> tensors;
  ElementType scalars = ElementType::Bool;
  for (StringRef argument : arguments) {
    Attribute::Kind kind = op.attribute(argument).kind();
    if (!isComputed(argument))
      scalars = promote(scalars, kind == Attribute::Kind::Float ? ElementType::F32
                                 : kind == Attribute::Kind::Int ? ElementType::I64
                                                                : ElementType::Bool);
    else if (const Value *value = tensor(argument); value->rank() == 0)
      scalars = promote(scalars, value->element());
    else
      tensors = promote(tensors.value_or(ElementType::Bool), value->element());
  }
  return tensors && category(*tensors) >= category(scalars) ? *tensors : scalars;
}

ElementType Kernel::resultElement(ElementType fallback) const {
  ElementType declared = op.declaredResult().element();
  return declared == ElementType::Unknown ? fallback : declared;
}

bool Kernel::isUsed(size_t result) const {
  const Value *value = op.node().result(result);
  return value && value->hasUses();
}

Values Kernel::finish(ArrayRef<Value *> results) {
  Values cast;
  for (auto [index, value] : llvm::enumerate(results))
    cast.push_back(value ? op.castToResult(value, index) : nullptr);
  return cast;
}

Value *executorch::attend(OnnxBuilder &b, Value *query, Value *key, Value *value, Value *scale,
                          Value *mask) {
  MatMulSpec scores{.left = b.mul(query, scale), .right = key, .transposeRight = true};
  return b.op("MatMul", {b.op("Softmax", {applyIfGiven(b, "Add", build(b, scores), mask)}), value});
}
