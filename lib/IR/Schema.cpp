#include "modelgraph/IR/Schema.h"

using namespace mg;

bool TypeSet::allows(Type type) const {
  auto holds = [](uint64_t mask, Type tensor) {
    if (tensor.element() == ElementType::Unknown)
      return mask != 0;
    return (mask >> unsigned(tensor.element()) & 1) != 0;
  };
  Type item = type.contained();
  switch (type.kind()) {
  case Type::Kind::Unknown:
    return true;
  case Type::Kind::Tensor:
    return holds(tensors, type) || (type.element() == ElementType::Unknown && sparseTensors != 0);
  case Type::Kind::SparseTensor:
    // Runtimes densify a sparse operand of a dense operator.
    return holds(sparseTensors | tensors, type);
  case Type::Kind::Sequence:
    if (item.isUnknown())
      return sequences != 0 || others;
    return item.isTensor() ? holds(sequences, item) : others;
  case Type::Kind::Optional:
    if (item.kind() == Type::Kind::Sequence)
      return holds(optionalSequences, item.contained());
    return holds(optionalTensors | (item.isUnknown() ? optionalSequences : 0), item);
  case Type::Kind::Map:
  case Type::Kind::Opaque:
    break;
  }
  return others;
}

std::span<const OpSchema> Dialect::versionsOf(StringRef opName) const {
  auto versions = std::ranges::equal_range(operators, opName, std::less(),
                                           [](const OpSchema &op) -> StringRef { return op.name; });
  if (versions.empty() && !extends.empty())
    return findDialect(extends)->versionsOf(opName);
  return {versions.begin(), versions.end()};
}

const OpSchema *Dialect::find(StringRef opName, std::optional<int64_t> version) const {
  for (const OpSchema &schema : llvm::reverse(versionsOf(opName)))
    if (!version || (schema.since <= *version && (*version < schema.until)))
      return &schema;
  return nullptr;
}

const Dialect *mg::findDialect(StringRef name) {
  for (const Dialect *dialect : allDialects())
    if (dialect->name == name)
      return dialect;
  return nullptr;
}
