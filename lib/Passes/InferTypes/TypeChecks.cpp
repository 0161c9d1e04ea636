#include "TypeChecks.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"
#include "modelgraph/Support/Limits.h"

#include <bit>

using namespace mg;

std::string mg::spellKind(Type type) {
  return type.isTensor() ? toString(type.element()).str() : toString(type);
}

static std::string spell(const TypeSet &set) {
  SmallVector<StringRef> choices;
  for (uint64_t mask = set.tensors; mask != 0; mask &= mask - 1)
    choices.push_back(toString(ElementType(std::countr_zero(mask))));
  if (set.sequences)
    choices.push_back("a sequence");
  if (set.optionalTensors || set.optionalSequences)
    choices.push_back("an optional");
  if (set.others)
    choices.push_back("a map");
  std::string text;
  for (auto [index, choice] : llvm::enumerate(choices))
    text += format("{}{}", index == 0 ? "" : index + 1 == choices.size() ? " or " : ", ", choice);
  return text;
}

static void checkPorts(const Node &node, std::span<const PortSchema> ports,
                       ArrayRef<Value *> values, FaultSink &sink, bool allowsAnyType = false) {
  const OpSchema &schema = *node.schema();
  // Most nodes have one type variable, and tensors of one element type that it allows.
  ElementType element = values.empty() || !values[0] ? ElementType::Unknown : values[0]->element();
  if (schema.types.size() == 1 && schema.types[0].allows(element) &&
      llvm::all_of(values, [&](const Value *value) {
        return value && value->type().kind() == Type::Kind::Tensor && value->element() == element;
      }))
    return;
  SmallVector<const Value *, 4> bound(schema.types.size());
  for (auto [index, value] : llvm::enumerate(values)) {
    const PortSchema *port = OpSchema::portAt(ports, index);
    if (!value || !port || port->typeVariable < 0)
      continue;
    Type type = value->type();
    if (const TypeSet &set = schema.types[port->typeVariable]; !allowsAnyType && !set.allows(type))
      return sink.fail(Fault::Type, "{} is {}, but the '{}' of {} must be {}", describe(*value),
                       spellKind(type), port->name, displayName(node), spell(set));
    const Value *&first = bound[port->typeVariable];
    if (port->heterogeneous ||
        (type.element() == ElementType::Unknown && type.contained().isUnknown()))
      continue;
    if (!first)
      first = value;
    else if (elementsConflict(first->type(), type))
      return sink.fail(Fault::Type, "{} is {} and {} is {}, but {} needs them to have one type",
                       describe(*first), spellKind(first->type()), describe(*value),
                       spellKind(type), displayName(node));
  }
}

void mg::checkOperandTypes(const Node &node, FaultSink &sink) {
  checkPorts(node, node.schema()->operands, node.operands(), sink);
}

void mg::checkOperandsAgree(const Node &node, FaultSink &sink) {
  checkPorts(node, node.schema()->operands, node.operands(), sink, /*allowsAnyType=*/true);
}

void mg::checkResultTypes(const Node &node, FaultSink &sink) {
  // Runtimes treat a Constant as an initializer, which may have any type at any version.
  const Value *result = node.result();
  bool isInherited = result && node.operand(0) && result->element() == node.operand(0)->element();
  if (!isInherited && !node.attrs().empty() && !node.isOnnx("Constant"))
    checkPorts(node, node.schema()->results, node.results(), sink);
}

/// Names are left to the rules that know how a model uses them.
static bool extentsConflict(Type declared, Type actual) {
  if (declared.isUnknown() || actual.isUnknown())
    return false;
  if (!declared.hasRank() || !actual.hasRank())
    return extentsConflict(declared.contained(), actual.contained());
  return !std::ranges::equal(declared.dims(), actual.dims(), [](Dim stated, Dim found) {
    return stated.valueOr(-1) < 0 || !found.isStatic() || stated == found;
  });
}

void mg::checkDeclared(const Value &value, Type actual, function_ref<std::string()> source,
                       FaultSink &sink) {
  Type declared = value.declaredType();
  // A value may stand in for an optional that holds one, and the other way round.
  bool elementsDiffer = elementsConflict(withoutOptional(declared), withoutOptional(actual));
  if (elementsDiffer || extentsConflict(withoutOptional(declared), withoutOptional(actual)))
    sink.fail(elementsDiffer ? Fault::DeclaredType : Fault::DeclaredShape,
              "{} is declared as {}, but {} {}", describe(value), declared, source(), actual);
}

bool mg::isPlaceholder(Dim dim) { return llvm::is_contained({"?", "None", "-1"}, dim.symbol()); }

static bool isAnonymous(Dim dim) {
  return dim.isSymbolic() ? isPlaceholder(dim) : dim.valueOr(-1) < 0;
}

/// No one symbol fits the items of a sequence, so there \p prefix is empty.
static Type renamed(Model &model, Type type, StringRef prefix) {
  if (type.kind() == Type::Kind::Sequence)
    return model.sequenceType(renamed(model, type.contained(), {}));
  if (type.kind() == Type::Kind::Optional)
    return model.optionalType(renamed(model, type.contained(), prefix));
  if (type.rank() > limits::rank)
    return Type::unranked(type.element());
  if (llvm::none_of(type.dims(), isAnonymous))
    return type;
  Shape dims(type.dims());
  for (Dim &dim : dims)
    if (isAnonymous(dim))
      dim = prefix.empty() ? Dim() : model.freshSymbol(prefix);
  return type.withShapeOf(model.tensorType(type.element(), dims));
}

Type mg::nameExtents(const Value &value, Type type) {
  constexpr size_t longestPrefix = 40;
  bool isShort = !value.name.empty() && value.name.size() <= longestPrefix;
  return renamed(value.graph().model(), type, isShort ? value.name : "dim");
}

void mg::fillFromDeclared(Value &value) {
  Type declared = value.declaredType();
  Type type = value.type();
  if (type.isUnknown())
    return value.setType(nameExtents(value, declared));
  if (!type.isTensor() || !declared.isTensor())
    return;
  if (type.element() == ElementType::Unknown)
    type = type.withElement(declared.element());
  value.setType(type.hasRank() ? type : type.withShapeOf(nameExtents(value, declared)));
}
