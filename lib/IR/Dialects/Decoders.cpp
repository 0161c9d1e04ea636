// Binds the decode and same_as columns of metadata/ to code. A missing decoder fails the link.

#include "modelgraph/IR/Dialects/OpReader.h"

using namespace mg;

#define DECODER(dialect, group, function)                                                          \
  namespace mg::group {                                                                            \
  Values function(OpReader &, OnnxBuilder &);                                                      \
  }
#include "Decoders.inc"

namespace {

struct Binding {
  StringRef dialect;
  StringRef name;
  Decoder decoder;
};

constexpr std::initializer_list<Binding> bindings = {
#define DECODER(dialect, group, function) {dialect, #function, group::function},
#include "Decoders.inc"
};

} // namespace

/// Operands go by position, and attributes that the ONNX operator also has go by name.
static Values decodeSameAs(OpReader &op, OnnxBuilder &b) {
  const Node &node = op.node();
  StringRef name = node.schema()->sameAs;
  Values operands;
  for (const Value *operand : node.operands())
    operands.push_back(operand ? op.real(*operand) : nullptr);

  AttrVector attrs;
  const OpSchema &target = *b.model().getOperator(onnxDialect, name, OnnxBuilder::opset).schema;
  for (const AttrSchema &known : target.attributes) {
    if (!node.schema()->findAttribute(known.name))
      continue;
    if (Attribute value = op.attribute(known.name))
      attrs.push_back({known.name, value});
  }
  return b.ops(name, operands, op.numResults(), attrs);
}

Decoder mg::findDecoder(const Operator &op) {
  if (!op.schema)
    return nullptr;
  if (!op.schema->sameAs.empty())
    return decodeSameAs;
  for (const Dialect *dialect = findDialect(op.dialect); dialect;
       dialect = findDialect(dialect->extends))
    for (const Binding &binding : bindings)
      if (binding.name == op.schema->decoder && binding.dialect == dialect->name)
        return binding.decoder;
  return nullptr;
}
