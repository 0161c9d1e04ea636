#include "modelgraph/IR/Dialects/OpReader.h"

#include "modelgraph/IR/Specs/Quantization.h"

using namespace mg;

OpReader::OpReader(const Node &node, LoweringScope &scope, OnnxBuilder &builder)
    : source(node), lowering(scope), builder(builder), wasRead(node.attrs().size()) {}

size_t OpReader::position(StringRef name) const {
  int index = source.schema()->findOperand(name);
  assert(index >= 0 && "the decoder and its metadata row disagree");
  return index;
}

const Value *OpReader::native(StringRef name) const { return source.operand(position(name)); }

const Value *OpReader::require(StringRef name) {
  const Value *value = native(name);
  if (!value)
    builder.fail(Fault::Arity, "operand '{}' is missing", name);
  return value;
}

bool OpReader::computesInHalf() {
  auto isHalfActivation = [&](const Value *value) {
    return value && value->kind() != Value::Kind::Constant && value->element() == ElementType::F16;
  };
  if (!isHalf)
    isHalf = llvm::any_of(source.operands(), isHalfActivation) ||
             llvm::any_of(source.results(), isHalfActivation);
  return *isHalf;
}

Value *OpReader::real(const Value &native) {
  Value *value = lowering.lookup(native);
  Type type = storedType(native);
  if (native.kind() == Value::Kind::Constant && type.element() == ElementType::F16 &&
      !computesInHalf())
    return builder.cast(value, ElementType::F32);
  return isQuantized(type) ? dequantize(builder, value, type) : value;
}

Value *OpReader::operand(StringRef name) {
  const Value *value = require(name);
  return value ? real(*value) : builder.placeholder();
}

Value *OpReader::operand(StringRef name, int64_t rank) {
  Value *value = operand(name);
  if (value->rank() == rank)
    return value;
  Type ranked = builder.model().tensorType(value->element(), Shape(rank));
  if (value->type().hasRank()) {
    builder.fail(Fault::Shape, "{} {} has rank {}, but must have rank {}", name, value->type(),
                 value->rank(), rank);
    return builder.placeholder(ranked);
  }
  Value *assumed = builder.op("Identity", {value});
  assumed->setType(ranked);
  return assumed;
}

Value *OpReader::optionalOperand(StringRef name) { return has(name) ? operand(name) : nullptr; }

Values OpReader::variadicOperand(StringRef name) {
  Values values;
  for (size_t index = position(name); index < source.operands().size(); ++index) {
    const Value *value = source.operand(index);
    if (!value)
      builder.fail(Fault::Arity, "operand {} is missing", index);
    values.push_back(value ? real(*value) : builder.placeholder());
  }
  return values;
}

Value *OpReader::stored(StringRef name) {
  const Value *value = require(name);
  return value ? lowering.lookup(*value) : builder.placeholder();
}

Value *OpReader::indices(StringRef name) {
  Value *value = stored(name);
  if (value->element() != ElementType::Unknown && !isInteger(value->element()))
    builder.fail(Fault::Type, "{} is {}, but must hold integers", name, value->type());
  return builder.cast(value, ElementType::I64);
}

void OpReader::update(StringRef name, Value *value) {
  if (const Value *target = require(name))
    lowering.assign(*target, toStored(builder, value, storedType(*target)));
}

Attribute OpReader::attribute(StringRef name) {
  for (auto [index, entry] : llvm::enumerate(source.attrs()))
    if (isSameName(entry.name, name))
      wasRead.set(index);
  return source.attr(name);
}

int64_t OpReader::integer(StringRef name) {
  Attribute value = attribute(name);
  if (!value)
    builder.fail(Fault::Attribute, "attribute '{}' is missing", name);
  return value.integer();
}

int64_t OpReader::positive(StringRef name) {
  int64_t value = integer(name);
  if (value <= 0)
    builder.fail(Fault::Attribute, "{} is {}, but must be positive", name, value);
  return std::max<int64_t>(value, 1);
}

double OpReader::number(StringRef name) {
  Attribute value = attribute(name);
  if (!value)
    builder.fail(Fault::Attribute, "attribute '{}' is missing", name);
  return value.real();
}

Ints OpReader::integers(StringRef name, size_t count) {
  Ints values = integers(name);
  if (values.size() != count)
    builder.fail(Fault::Attribute, "{} has {}, but must have {}", name,
                 plural(values.size(), "value"), count);
  values.resize(count, 1);
  return values;
}

void OpReader::ignore(ArrayRef<StringRef> names) {
  for (StringRef name : names)
    attribute(name);
}

Type OpReader::declaredResult(size_t index) const {
  const Value *result = source.result(index);
  return result ? result->declaredType() : Type();
}

Value *OpReader::castToResult(Value *value, size_t index) {
  Type type = declaredResult(index);
  if (type.element() == ElementType::Unknown || (isQuantized(type) && isFloat(value->element())))
    return value;
  return builder.cast(value, type.element());
}

void OpReader::finish() {
  for (auto [index, entry] : llvm::enumerate(source.attrs())) {
    if (wasRead[index])
      continue;
    const AttrSchema *known = source.schema()->findAttribute(entry.name);
    if (!known || !(known->ignored || known->defaultValue == entry.value))
      builder.fail(Fault::Unsupported, "{} = {} is not supported", entry.name, entry.value);
  }
}
