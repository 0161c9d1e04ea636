#include "LowerToOnnx/Lowerer.h"

#include "modelgraph/IR/Specs/Quantization.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace mg;
using Kind = Attribute::Kind;

static bool allOfKinds(ArrayRef<Attribute> items, ArrayRef<Kind> kinds) {
  return llvm::all_of(items,
                      [&](Attribute item) { return llvm::is_contained(kinds, item.kind()); });
}

/// \p items as one of ONNX's lists, or None if they are mixed or nested.
static Attribute toFlatList(Model &model, ArrayRef<Attribute> items) {
  if (allOfKinds(items, {Kind::Bool, Kind::Int}))
    return model.clone(llvm::map_to_vector(items, std::mem_fn(&Attribute::integer)));
  if (allOfKinds(items, {Kind::Bool, Kind::Int, Kind::Float}))
    return model.clone(
        Attribute::ofFloats(llvm::map_to_vector(items, std::mem_fn(&Attribute::real))));
  if (allOfKinds(items, {Kind::String, Kind::Enum}))
    return model.clone(Attribute::ofList(
        llvm::map_to_vector(items, [](Attribute item) { return Attribute(item.text()); })));
  return {};
}

/// ONNX has no nested attributes, so their parts get dotted names.
static void flatten(OnnxBuilder &b, StringRef name, Attribute value, AttrVector &flat) {
  Model &model = b.model();
  switch (value.kind()) {
  case Kind::None:
    return;
  case Kind::Graph:
  case Kind::Ref:
    return b.inexpressible("attribute '{}' is {}, which cannot be passed through", name,
                           value.kind());
  case Kind::Dict:
    for (const NamedAttr &entry : value.dict())
      flatten(b, format("{}.{}", name, entry.name), entry.value, flat);
    return;
  case Kind::List:
    if (Attribute list = toFlatList(model, value.list()))
      return flat.push_back({model.save(name), list});
    for (auto [index, item] : llvm::enumerate(value.list()))
      flatten(b, format("{}.{}", name, index), item, flat);
    return;
  default:
    flat.push_back({model.save(name.empty() ? "value" : name), value});
  }
}

Values mg::passThrough(const Node &node, StringRef domain, LoweringScope &scope, OnnxBuilder &b) {
  if (dialectOfDomain(domain) == onnxDialect || domain.starts_with("ai.onnx.")) {
    b.fail(Fault::Unsupported, "domain '{}' is reserved for ONNX's own operators", domain);
    return {};
  }
  // Quantised values cross as reals, since their parameters would otherwise be lost.
  OpReader reader(node, scope, b);
  Values operands;
  for (const Value *operand : node.operands()) {
    operands.push_back(operand ? reader.real(*operand) : nullptr);
    if (operand && operand->element() == ElementType::Resource)
      b.inexpressible("ONNX has no type for resource {}", describe(*operand));
  }
  SmallVector<Type> types;
  for (const Value *result : node.results()) {
    Type type = result ? result->declaredType() : Type();
    types.push_back(isQuantized(type) ? type.withElement(ElementType::F32) : plain(type));
  }
  if (types.empty())
    b.inexpressible("it has no results, so a runtime would drop it");
  AttrVector attrs;
  for (const NamedAttr &attr : node.attrs())
    flatten(b, attr.name, attr.value, attrs);
  return b.foreignOp(domain, node.op().name, operands, types, attrs);
}
