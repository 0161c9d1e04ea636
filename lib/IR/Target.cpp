// A profile is stored as dialects. "onnxruntime-1.26" has a row for the IR version and one for each
// domain, whose ranges end after the highest version. "onnxruntime-1.26/onnx" has a row for each
// operator, whose types are those of all its kernels: "T" belongs to the first, "T@1" to the
// second, and "T@body" says where the function body runs.

#include "modelgraph/IR/Target.h"

#include "llvm/Support/VersionTuple.h"

using namespace mg;

static constexpr StringLiteral runtimeName = "onnxruntime";

TypeBinding mg::bindTypeVariables(const Node &node) {
  const OpSchema *schema = node.schema();
  if (!schema)
    return {};
  TypeBinding binding(schema->types.size());
  auto bind = [&](std::span<const PortSchema> ports, ArrayRef<Value *> values) {
    for (auto [index, value] : llvm::enumerate(values)) {
      const PortSchema *port = OpSchema::portAt(ports, index);
      if (!value || !port || port->typeVariable < 0 || port->heterogeneous)
        continue;
      Type &bound = binding[port->typeVariable];
      if (bound.isUnknown() || (bound.isTensor() && bound.element() == ElementType::Unknown))
        bound = value->type();
    }
  };
  bind(schema->operands, node.operands());
  bind(schema->results, node.results());
  return binding;
}

Target::Target(const Dialect &limits) : limits(&limits) {
  for (const Dialect *dialect : allDialects())
    if (dialect != &limits && dialect->name.split('/').first == limits.name)
      kernelTables.push_back(dialect);
}

ArrayRef<Target> Target::all() {
  static const std::vector<Target> targets = [] {
    std::vector<Target> found;
    for (const Dialect *dialect : allDialects())
      if (dialect->name.starts_with(runtimeName) && !dialect->name.contains('/'))
        found.push_back(Target(*dialect));
    std::ranges::sort(found, std::less(), [](const Target &target) {
      llvm::VersionTuple version;
      (void)version.tryParse(target.version());
      return version;
    });
    return found;
  }();
  return targets;
}

const Target *Target::find(StringRef name) {
  for (const Target &target : all())
    if (target.name() == name)
      return &target;
  return name == runtimeName ? &newest() : nullptr;
}

int64_t Target::highestIrVersion() const { return limits->find("ir_version")->until - 1; }

std::optional<int64_t> Target::highestOpset(StringRef dialect) const {
  const OpSchema *row = kernelsOf(dialect) ? limits->find(dialect) : nullptr;
  return row ? std::optional(row->until - 1) : std::nullopt;
}

const Dialect *Target::kernelsOf(StringRef dialect) const {
  for (const Dialect *table : kernelTables)
    if (table->name.drop_front(name().size() + 1) == dialect)
      return table;
  return nullptr;
}

const OpSchema *Target::rowOf(const Operator &op) const {
  const Dialect *table = kernelsOf(op.dialect);
  return table ? table->find(op.name, op.version) : nullptr;
}

static StringRef variableOf(const TypeSet &set) { return set.name.split('@').first; }
static StringRef kernelOf(const TypeSet &set) { return set.name.split('@').second; }

/// The first kernel of \p row that takes \p binding.
static std::optional<StringRef> findKernel(const OpSchema &row, const OpSchema &schema,
                                           ArrayRef<Type> binding) {
  auto fits = [&](const TypeSet &set) {
    for (auto [variable, type] : llvm::zip(schema.types, binding))
      if (variable.name == variableOf(set))
        return set.allows(type);
    return true;
  };
  for (ArrayRef<TypeSet> rest(row.types.data(), row.types.size()); !rest.empty();) {
    StringRef kernel = kernelOf(rest.front());
    auto sets = rest.take_while([&](const TypeSet &set) { return kernelOf(set) == kernel; });
    if (llvm::all_of(sets, fits))
      return kernel;
    rest = rest.drop_front(sets.size());
  }
  return std::nullopt;
}

Target::Support Target::support(const Operator &op, ArrayRef<Type> binding) const {
  const OpSchema *row = rowOf(op);
  if (!row)
    return Support::Missing;
  if (row->types.empty() || !op.schema)
    return Support::Kernel;
  if (std::optional<StringRef> kernel = findKernel(*row, *op.schema, binding))
    return *kernel == "body" ? Support::Expanded : Support::Kernel;
  TypeBinding widened(binding);
  for (Type &type : widened)
    if (type.isTensor() && type.element() == ElementType::F16)
      type = type.withElement(ElementType::F32);
  return findKernel(*row, *op.schema, widened) ? Support::ViaF32 : Support::WrongTypes;
}

SmallVector<ElementType> Target::elementTypes(const Operator &op, StringRef variable) const {
  uint64_t mask = 0;
  if (const OpSchema *row = rowOf(op))
    for (const TypeSet &set : row->types)
      mask |= variableOf(set) == variable ? set.tensors : 0;
  SmallVector<ElementType> types;
  for (; mask != 0; mask &= mask - 1)
    types.push_back(ElementType(llvm::countr_zero(mask)));
  return types;
}
