#include "Common.h"

#include "modelgraph/IR/MSLiteTypeId.h"
#include "modelgraph/IR/Specs/Padding.h"

using namespace mg;

Activation mslite::fusedActivation(OpReader &op) {
  static constexpr std::pair<StringLiteral, Activation> table[] = {
      {"NO_ACTIVATION", Activation::none()},
      {"RELU", Activation::relu()},
      {"RELU6", Activation::clamp(0, 6)}};
  return op.choice("activation_type", table);
}

bool mslite::isGiven(const OpReader &op, StringRef name) {
  const Value *value = op.native(name);
  return value && !(value->constant() && value->constant()->type().numElements().is(0));
}

Value *mslite::intVector(OpReader &op, OnnxBuilder &b, StringRef name) {
  Value *value = b.cast(op.stored(name), ElementType::I64);
  if (value->rank() == 1)
    return value;
  std::optional<Ints> known = value->constantInts();
  return known ? b.ints(*known) : b.reshape(value, {-1});
}

Value *mslite::pairsAttribute(OpReader &op, OnnxBuilder &b, StringRef name) {
  Ints counts;
  for (Attribute row : op.attribute(name).dict().get("data").list())
    llvm::append_range(counts, row.dict().get("data").ints());
  if (counts.empty() || counts.size() % 2 != 0)
    b.fail(Fault::Attribute, "{} has {}, but must hold pairs", name,
           plural(counts.size(), "value"));
  return constantPairs(b, counts);
}

ElementType mslite::elementOfTypeId(OnnxBuilder &b, int64_t id) {
  ElementType element = fromTypeId(id);
  if (element == ElementType::Unknown)
    b.fail(Fault::Unsupported, "type number {} is not supported", id);
  return element;
}

Value *mslite::asIndexResult(OpReader &op, OnnxBuilder &b, Value *value, size_t index) {
  bool isWide = op.declaredResult(index).element() == ElementType::I64;
  return b.cast(value, isWide ? ElementType::I64 : ElementType::I32);
}

bool mslite::isPrimitive(const Node *node, StringRef name) {
  return node && node->op().dialect == "mslite" && node->op().name == name;
}
