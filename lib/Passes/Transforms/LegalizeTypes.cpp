// Decoders use ONNX operators on whatever element types a model has. Where the operator's schema or
// ONNX Runtime lacks one, the node is computed in a type that gives the same result.

#include "InferTypes/TypeChecks.h"
#include "Transforms/Decompose.h"
#include "Transforms/Evaluate.h"
#include "Transforms/Operators.h"
#include "Transforms/Transforms.h"

#include "modelgraph/IR/Target.h"

using namespace mg;
using Support = Target::Support;
using Elements = SmallVector<ElementType>;

namespace {

/// Which other types give an operator's exact result. A wider type of the same kind always does.
enum Tolerance : uint8_t {
  /// It does no arithmetic, so integers survive as floats that hold them.
  Floats = 1,
  /// It works modulo 2^n, so an unsigned type survives as the signed one of its width.
  Wrapping = 2,
  /// A type is a part of its meaning.
  Fixed = 4,
};

} // namespace

static unsigned toleranceOf(const Node &node) {
  static const OpTable<unsigned> table = {
      {"Abs ArgMax ArgMin Clip GlobalMaxPool Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual "
       "Max MaxPool MaxUnpool Min ReduceMax ReduceMin Relu Sign TopK Unique",
       Floats},
      {"Add CumProd CumSum Einsum MatMul Mul Neg ReduceProd ReduceSum Sub", Wrapping},
      {"Equal NonZero OneHot Shape Size Trilu", Floats | Wrapping},
      {"BitCast Cast CastLike DequantizeLinear DynamicQuantizeLinear EyeLike QLinearConv "
       "QLinearMatMul QuantizeLinear RandomNormalLike RandomUniformLike",
       Fixed}};
  return movedOperands(node).empty() ? table.lookup(node) : Floats | Wrapping;
}

/// The types that may stand in for \p element, itself and then the cheapest first.
static Elements standInsFor(ElementType element, unsigned tolerance) {
  using enum ElementType;
  Elements types = {element};
  for (ElementType other : {U8, I8, I16, I32, U32, I64, U64, F32, F64})
    if (other != element && isLossless(element, other) &&
        (isFloat(element) || !isFloat(other) || (tolerance & Floats) != 0))
      types.push_back(other);
  if (element == U64 && (tolerance & Wrapping) != 0)
    types.push_back(I64);
  return types;
}

/// The type variable that the value at \p position shares with others, or -1.
static int variableAt(std::span<const PortSchema> ports, size_t position) {
  const PortSchema *port = OpSchema::portAt(ports, position);
  return port && !port->heterogeneous ? port->typeVariable : -1;
}

static bool fitsSchema(const Node &node, ArrayRef<Type> binding) {
  return llvm::all_of(llvm::zip(node.schema()->types, binding),
                      [](const auto &pair) { return std::get<0>(pair).allows(std::get<1>(pair)); });
}

/// Where two i64 have equal upper halves, ONNX Runtime 1.26's vector code compares the lower halves
/// as signed numbers. One element is no vector, and extents are too small for it to matter.
static bool misorders(const Node &node, ArrayRef<Type> binding) {
  static const OpTable<bool> orders = {{"Clip Max Min ReduceMax ReduceMin Sign", true}};
  if (!orders.lookup(node) || binding.front().element() != ElementType::I64 ||
      !node.graph().model().isLowered() || node.result()->contents())
    return false;
  return llvm::any_of(node.operands(), [](const Value *operand) {
    return operand && !operand->type().numElements().is(1);
  });
}

/// The runtime's casts around f16 are relied on, so that the model stays f16 for other hardware.
static bool runsWell(const Node &node, ArrayRef<Type> binding) {
  if (!fitsSchema(node, binding) || misorders(node, binding))
    return false;
  Support support = Target::oldest().support(node.op(), binding);
  if (support != Support::Expanded)
    return Target::runs(support);
  // That a function body loads for other types does not show that it is right for them.
  ElementType element = node.operand(0) ? binding.front().element() : ElementType::F32;
  return element == ElementType::F32 || element == ElementType::F16 ||
         element == ElementType::Unknown;
}

/// Tries the combinations of \p choices for the variables from \p first on.
static bool search(const Node &node, ArrayRef<Elements> choices, size_t first,
                   TypeBinding &binding) {
  if (first == choices.size())
    return runsWell(node, binding);
  if (choices[first].empty())
    return search(node, choices, first + 1, binding);
  return llvm::any_of(choices[first], [&](ElementType element) {
    binding[first] = Type::unranked(element);
    return node.schema()->types[first].allows(element) && search(node, choices, first + 1, binding);
  });
}

static std::optional<TypeBinding> findStandIns(const Node &node, TypeBinding binding) {
  unsigned tolerance = toleranceOf(node);
  // A sequence cannot be cast, and its type is tied to those of the tensors.
  if (tolerance == Fixed ||
      llvm::any_of(binding, [](Type type) { return !type.isUnknown() && !type.isTensor(); }))
    return std::nullopt;
  SmallVector<Elements, 4> choices(binding.size());
  for (auto [position, operand] : llvm::enumerate(node.operands()))
    if (int variable = variableAt(node.schema()->operands, position); operand && variable >= 0)
      if (ElementType element = binding[variable].element(); element != ElementType::Unknown)
        choices[variable] = standInsFor(element, tolerance);
  return search(node, choices, 0, binding) ? std::optional(binding) : std::nullopt;
}

static void computeIn(Rewriter &r, Node &node, ArrayRef<Type> binding) {
  auto elementAt = [&](std::span<const PortSchema> ports, size_t position, const Value *value) {
    int variable = variableAt(ports, position);
    ElementType element =
        value && variable >= 0 ? binding[variable].element() : ElementType::Unknown;
    return value && value->element() != element ? element : ElementType::Unknown;
  };
  for (auto [position, operand] : llvm::enumerate(Values(node.operands())))
    if (ElementType wide = elementAt(node.schema()->operands, position, operand);
        wide != ElementType::Unknown)
      node.setOperand(position, r.cast(operand, wide));
  for (auto [position, result] : llvm::enumerate(node.results())) {
    ElementType wide = elementAt(node.schema()->results, position, result);
    if (wide == ElementType::Unknown)
      continue;
    ElementType narrow = result->element();
    r.retypeResult(result, result->type().withElement(wide), [&](Value *computed) {
      return narrow == ElementType::Unknown ? computed : r.cast(computed, narrow);
    });
  }
}

/// Operands that share a type variable must agree. Mixed indices can be made to.
static void reconcileOperands(Rewriter &r, Node &node) {
  TypeBinding binding = bindTypeVariables(node);
  bool isMixed = false;
  for (auto [position, operand] : llvm::enumerate(node.operands())) {
    int variable = variableAt(node.schema()->operands, position);
    if (!operand || variable < 0 || !elementsConflict(binding[variable], operand->type()))
      continue;
    const TypeSet &set = node.schema()->types[variable];
    bool isIndex = (set.name == "Tind" || set.name == "i64") && isInteger(operand->element()) &&
                   isInteger(binding[variable].element());
    if (!isIndex)
      return r.fail(Fault::Type, "{} needs operands of one type, but is given {} and {}",
                    displayName(node), binding[variable].element(), operand->element());
    binding[variable] = Type::unranked(ElementType::I64);
    isMixed = true;
  }
  if (isMixed)
    computeIn(r, node, binding);
}

static std::string describeTypes(ArrayRef<Type> binding) {
  SmallVector<std::string> names;
  for (Type type : binding)
    if (std::string name = spellKind(type); !type.isUnknown() && !llvm::is_contained(names, name))
      names.push_back(name);
  return llvm::join(names, " and ");
}

/// An element type that the operator set lacks altogether.
static std::optional<ElementType> findAbsentType(const Graph &graph, ArrayRef<Type> binding) {
  const TypeSet &castable = graph.getOperator(onnxDialect, "Cast").schema->types.front();
  for (Type type : binding)
    if (type.isTensor() && !isComplex(type.element()) && !castable.allows(type))
      return type.element();
  return std::nullopt;
}

static void legalize(Rewriter &r, Node &node, bool insistsOnRuntime) {
  reconcileOperands(r, node);
  TypeBinding binding = bindTypeVariables(node);
  if (r.failed() || runsWell(node, binding))
    return;
  if (std::optional<ElementType> absent = findAbsentType(r.graph(), binding))
    return r.fail(Fault::Unsupported, "operator set {} has no element type {}", r.version(),
                  *absent);
  if (std::optional<TypeBinding> standIns = findStandIns(node, binding))
    return computeIn(r, node, *standIns);
  if (decompose(r, node))
    return;

  const Target &target = Target::oldest();
  if (!fitsSchema(node, binding))
    r.fail(Fault::Unsupported, "operator set {} has no {} on {}, and no wider type is exact",
           r.version(), displayName(node), describeTypes(binding));
  else if (Support support = target.support(node); insistsOnRuntime && !Target::runs(support))
    r.fail(Fault::Unsupported, "ONNX Runtime {} cannot run {} {}", target.version(),
           displayName(node),
           support == Support::Missing
               ? format("of operator set {}", r.version())
               : format("on {}, and no wider type is exact", describeTypes(binding)));
}

Problems mg::legalizeTypes(Model &model) {
  // A model that came as ONNX may be meant for another runtime.
  bool isLowered = model.isLowered();
  return rewriteNodes(model, [&](Rewriter &r, Node &node) { legalize(r, node, isLowered); });
}
