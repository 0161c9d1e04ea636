// On x86, ONNX Runtime's integer kernels take unsigned activations. It converts signed ones itself
// only where one QuantizeLinear feeds one DequantizeLinear, so every layer next to a branch, a
// reshape or the model's edge would run in floats. Adding 128 to both the stored values and the
// zero point changes no real number.

#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

#include "llvm/ADT/DenseMap.h"

using namespace mg;

namespace {

class Unsigner {
public:
  explicit Unsigner(Rewriter &r) : r(r) {}

  void visit(Node &node);

private:
  /// The unsigned form of a signed value.
  struct Twin {
    Value *value = nullptr;
    Affine affine;
  };

  static Affine shifted(Affine affine) {
    return {ElementType::U8, affine.scale, affine.zeroPoint + 128};
  }
  Value *apply(StringRef name, Value *value, Affine affine) {
    return r.op(name, {value, scalar(ElementType::F32, affine.scale),
                       scalar(affine.element, double(affine.zeroPoint))});
  }
  Value *scalar(ElementType element, double number) {
    Value *&constant = constants[{unsigned(element), std::bit_cast<uint32_t>(float(number))}];
    return constant ? constant : constant = r.scalar(element, number);
  }
  Value *convert(Value *stored, Affine from, Affine to) {
    return apply("QuantizeLinear", apply("DequantizeLinear", stored, from), to);
  }
  /// The signed form again, which is dropped once no user needs it.
  Value *restore(Value *value, Affine affine);
  Value *twinOf(Value *value, Affine affine);
  void visitMove(Node &node);

  Rewriter &r;
  llvm::DenseMap<const Value *, Twin> twins;
  llvm::DenseMap<std::pair<unsigned, uint32_t>, Value *> constants;
};

} // namespace

Value *Unsigner::restore(Value *value, Affine affine) {
  Value *restored = convert(value, shifted(affine), affine);
  twins[restored] = {value, affine};
  return restored;
}

Value *Unsigner::twinOf(Value *value, Affine affine) {
  Twin &twin = twins[value];
  // A twin whose users have all gone has been erased.
  if (!twin.value || !twin.value->definingNode())
    twin = {convert(value, affine, shifted(affine)), affine};
  return twin.value;
}

void Unsigner::visitMove(Node &node) {
  SmallVector<size_t, 2> positions = pickedOperands(node);
  auto isScalar = [](const Value *value) {
    return value && value->rank() == 0 && value->constantInt();
  };
  auto canShift = [&](size_t position) {
    return twins.contains(node.operand(position)) || isScalar(node.operand(position));
  };
  if (positions.empty() || !twins.contains(node.operand(positions.front())) ||
      !llvm::all_of(positions, canShift))
    return;
  Values operands(node.operands());
  Affine affine = twins[operands[positions.front()]].affine;
  for (size_t position : positions) {
    Value *&operand = operands[position];
    operand = isScalar(operand) ? scalar(ElementType::U8, double(*operand->constantInt() + 128))
                                : twinOf(operand, affine);
  }
  Values results = r.clone(node, operands);
  for (auto [result, old] : llvm::zip(results, node.results()))
    result = old && old->hasUses() ? restore(result, affine) : nullptr;
  r.replace(node, results);
}

void Unsigner::visit(Node &node) {
  bool quantizes = node.isOnnx("QuantizeLinear");
  if (!quantizes && !node.isOnnx("DequantizeLinear"))
    return visitMove(node);
  std::optional<Affine> affine = affineOf(node);
  Value *operand = node.operand(0);
  if (!affine || affine->element != ElementType::I8 || isWeight(operand))
    return;
  if (quantizes) {
    Value *stored = apply("QuantizeLinear", operand, shifted(*affine));
    if (llvm::none_of(node.result()->uses(), [](Use &use) { return isOutputPort(use.user()); }))
      std::swap(stored->name, node.result()->name);
    r.replace(node, restore(stored, *affine));
  } else {
    r.replace(node, apply("DequantizeLinear", twinOf(operand, *affine), shifted(*affine)));
  }
}

Problems mg::makeActivationsUnsigned(Model &model) {
  if (!usesOperator(model, "DequantizeLinear"))
    return {};
  return rewriteGraphs(model, [](Rewriter &r) {
    auto isIntegerLayer = [](const Node &node) {
      // The signed Softmax kernel is fused in, but wraps a probability of 1 around to 0.
      static const OpTable<bool> layers = {{"Conv Gemm MatMul Softmax", true}};
      return layers.lookup(node) && definedBy(node.operand(0), "DequantizeLinear");
    };
    if (llvm::none_of(r.graph().nodes(), isIntegerLayer))
      return;
    Unsigner unsigner(r);
    r.forEachNode([&](Node &node) { unsigner.visit(node); });
  });
}
