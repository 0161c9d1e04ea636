#include "ShapeContext.h"

#include "modelgraph/IR/Specs/OnnxShapes.h"

#include "llvm/ADT/StringExtras.h"

#include <bit>

using namespace mg;
using namespace mg::shapes;

namespace {

/// The shape functions of a dialect, in the order of its schemas.
class FunctionTable {
public:
  explicit FunctionTable(StringRef dialectName);

  ShapeFunction find(const OpSchema *schema) const {
    bool isOwn = !std::less()(schema, schemas.data()) &&
                 std::less()(schema, schemas.data() + schemas.size());
    return isOwn ? functions[schema - schemas.data()] : nullptr;
  }

private:
  std::span<const OpSchema> schemas;
  std::vector<ShapeFunction> functions;
};

} // namespace

FunctionTable::FunctionTable(StringRef dialectName) {
  const Dialect *dialect = findDialect(dialectName);
  if (!dialect)
    return;
  schemas = dialect->operators;
  functions.resize(schemas.size());
  const ArrayRef<ShapeRule> families[] = {
#define FAMILY(name) name##Rules(),
#include "Families.def"
  };
  for (ArrayRef<ShapeRule> family : families)
    for (const ShapeRule &rule : family)
      if (rule.dialect == dialectName)
        for (StringRef name : llvm::split(rule.names, ' '))
          for (const OpSchema &schema : dialect->versionsOf(name))
            functions[&schema - schemas.data()] = rule.infer;
}

static ShapeFunction findFunction(const Operator &op) {
  if (op.isOnnx) {
    static const FunctionTable standard(onnxDialect);
    return standard.find(op.schema);
  }
  static const FunctionTable others[] = {FunctionTable(microsoft), FunctionTable(ml),
                                         FunctionTable(preview), FunctionTable(training)};
  for (const FunctionTable &table : others)
    if (ShapeFunction function = table.find(op.schema))
      return function;
  return nullptr;
}

/// What the schema alone says of a result: the element type of its type variable.
static Type impliedType(const Node &node, size_t result) {
  const OpSchema &schema = *node.schema();
  const PortSchema *port = OpSchema::portAt(schema.results, result);
  if (!port || port->typeVariable < 0)
    return {};
  const TypeSet &set = schema.types[port->typeVariable];
  if (set.sequences || set.optionalTensors || set.optionalSequences || set.others)
    return {};
  if (std::has_single_bit(set.tensors))
    return Type::unranked(ElementType(std::countr_zero(set.tensors)));
  for (size_t index = 0; index < node.operands().size() && !port->heterogeneous; ++index) {
    const PortSchema *source = OpSchema::portAt(schema.operands, index);
    const Value *operand = node.operand(index);
    if (source && source->typeVariable == port->typeVariable && operand &&
        operand->type().isTensor() && operand->element() != ElementType::Unknown)
      return Type::unranked(operand->element());
  }
  return Type::unranked(ElementType::Unknown);
}

void mg::inferOnnxNode(Node &node, FaultSink &sink) { inferOnnxNode(node, node.attrs(), sink); }

void mg::inferOnnxNode(Node &node, Attrs attrs, FaultSink &sink) {
  if (!node.schema())
    return;
  for (auto [index, result] : llvm::enumerate(node.results())) {
    if (!result)
      continue;
    result->clearFacts();
    result->setType(impliedType(node, index));
  }
  if (ShapeFunction infer = findFunction(node.op())) {
    ShapeContext context(node, attrs, sink);
    infer(context);
  }
}
