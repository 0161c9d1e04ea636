// What a shape function sees of its node. Nothing here trusts the node: an operand that is absent
// reads as an unknown type, and a result that is absent ignores what it is given.
#pragma once

#include "modelgraph/IR/Model.h"
#include "modelgraph/IR/Problem.h"
#include "modelgraph/Support/Limits.h"

namespace mg::shapes {

using Index = ArrayRef<int64_t>;
using Reals = SmallVector<double, 4>;

inline constexpr Dim zero = 0;

/// A small tensor whose elements are whole numbers, as far as they are known.
struct Contents {
  Shape elements;
  ArrayRef<Dim> dims;

  /// The element at \p index, which may be one into a broadcast of this tensor.
  Dim at(Index index) const;
};

/// Also reads a float constant, whose fractional elements are unknown.
std::optional<Contents> contentsOf(const Value *value);
/// The elements of a short list of numbers that is a constant or is put together from constants.
std::optional<Reals> realsOf(const Value *value);

class ShapeContext {
public:
  ShapeContext(Node &node, Attrs attrs, FaultSink &sink)
      : node(node), model(node.graph().model()), attrs(attrs), sink(sink) {}

  Node &node;
  Model &model;
  /// The stored attributes, with references to a caller's replaced.
  Attrs attrs;

  /// The operator set version that introduced the node's schema.
  int version() const { return node.schema()->since; }
  bool is(StringRef name) const { return node.op().name == name; }

  // Operands.

  size_t numOperands() const { return node.operands().size(); }
  bool has(size_t operand) const { return node.operand(operand) != nullptr; }
  /// In a function, an operand with no type may be one that the call omits.
  bool mayBeOmitted(size_t operand) const { return has(operand) && in(operand).isUnknown(); }
  Type in(size_t operand) const {
    const Value *value = node.operand(operand);
    if (!value)
      return {};
    return value->rank() > limits::rank ? Type::unranked(value->element()) : value->type();
  }
  std::optional<Contents> contents(size_t operand) const {
    return contentsOf(node.operand(operand));
  }
  /// The only element of an operand, or unknown.
  Dim scalar(size_t operand) const;
  /// The elements of a vector of known length, each of which may be unknown.
  std::optional<Shape> list(size_t operand, StringRef role);
  /// A list that older versions take as the attribute \p name. It is empty if it is omitted.
  std::optional<Shape> listOrAttribute(size_t operand, StringRef name);
  /// The same, if every element is a known number.
  std::optional<Ints> intsOrAttribute(size_t operand, StringRef name);

  // Attributes.

  /// The stored attribute, else the schema's default, else None.
  Attribute attr(StringRef name) const;
  int64_t integer(StringRef name, int64_t fallback = 0) const {
    Attribute value = attr(name);
    return value ? value.integer() : fallback;
  }
  /// Unknown if the attribute is absent or is not above 0.
  Dim size(StringRef name) const { return integer(name) > 0 ? Dim(integer(name)) : Dim(); }
  ArrayRef<int64_t> ints(StringRef name) const { return attr(name).ints(); }
  StringRef text(StringRef name) const { return attr(name).text(); }
  bool hasAttribute(StringRef name) const { return bool(attrs.get(name)); }

  // Checks. Each returns something harmless when it fails.

  template <typename... Args>
  void fail(Fault fault, Pattern<const Args &...> pattern, const Args &...args) {
    sink.fail(fault, pattern, args...);
  }
  bool failed() const { return sink.failed(); }
  /// The better of two dimensions that must be equal. \p pattern takes the two.
  Dim same(Dim a, Dim b, Pattern<const Dim &, const Dim &> pattern);
  /// Makes a negative \p axis count from the start.
  size_t axis(int64_t axis, int64_t rank);
  /// The same for a list in which no axis may occur twice. It is empty after a failure.
  Ints axes(ArrayRef<int64_t> list, int64_t rank);
  /// Whether the operand is known to have a rank from \p least to \p most.
  bool expectRank(size_t operand, StringRef role, int64_t least, int64_t most);
  bool expectRank(size_t operand, StringRef role, int64_t rank) {
    return expectRank(operand, role, rank, rank);
  }
  bool expectMinRank(size_t operand, StringRef role, int64_t least) {
    return expectRank(operand, role, least, limits::rank);
  }
  void expectShape(size_t operand, StringRef role, ArrayRef<Dim> dims);
  void expectOneElement(size_t operand, StringRef role);
  /// The operand must stretch to \p dims without adding to them.
  void expectBroadcastsTo(size_t operand, StringRef role, ArrayRef<Dim> dims);
  /// Each known element of a short operand must be from \p least to \p most, if that is a number.
  void expectWithin(size_t operand, StringRef role, int64_t least, Dim most);
  /// The attribute, if it is given, must be from 0 to \p most.
  void expectChoice(StringRef name, int64_t most);
  /// The attribute, which must be at least 1.
  int64_t positive(StringRef name, int64_t fallback = 1);
  /// The quotient of a division that must be exact. \p pattern takes its two sides.
  Dim divide(Dim dividend, Dim divisor, Pattern<const Dim &, const Dim &> pattern);
  Shape broadcast(ArrayRef<Dim> a, ArrayRef<Dim> b);

  // Results. They start unranked, with the element types that the schema implies.

  size_t numResults() const { return node.results().size(); }
  Type out(size_t result = 0) const {
    return node.result(result) ? node.result(result)->type() : Type();
  }
  void setType(Type type, size_t result = 0) {
    if (Value *value = node.result(result))
      value->setType(type);
  }
  void setElement(ElementType element, size_t result = 0) {
    setType(out(result).withElement(element), result);
  }
  /// Takes the element type from an attribute that holds a TensorProto.DataType.
  void setElementFrom(StringRef name, ElementType fallback, size_t result = 0);
  /// Each unknown dimension becomes a fresh symbol.
  void setShape(ArrayRef<Dim> dims, size_t result = 0);
  void setShapeOf(Type type, size_t result = 0) {
    setType(type.withElement(out(result).element()), result);
  }
  /// A tensor of which only the rank is known.
  void setRank(int64_t rank, size_t result = 0);
  /// A new symbol, for an extent that several results share.
  Dim fresh();

  /// Whether the result is small enough for its elements to be followed.
  bool isSmall(size_t result = 0) const;
  /// An element that the result's type cannot hold exactly becomes unknown.
  void setContents(ArrayRef<Dim> elements, size_t result = 0);
  void computeContents(function_ref<Dim(Index)> element, size_t result = 0);
  /// For operators that keep the elements of the first operand in their order.
  void keepContents();

private:
  FaultSink &sink;
};

/// The extent that two broadcast to, or nothing if they cannot.
std::optional<Dim> broadcastDims(Dim a, Dim b);

using ShapeFunction = void (*)(ShapeContext &);

struct ShapeRule {
  /// Operator names with spaces between them.
  StringRef names;
  ShapeFunction infer;
  StringRef dialect = onnxDialect;
};

inline constexpr StringLiteral microsoft = "com.microsoft";
inline constexpr StringLiteral ml = "ai.onnx.ml";
inline constexpr StringLiteral preview = "ai.onnx.preview";
inline constexpr StringLiteral training = "ai.onnx.preview.training";

#define FAMILY(name) ArrayRef<ShapeRule> name##Rules();
#include "Families.def"

/// Each result in turn has the shape of one of \p operands.
template <size_t... operands> void inferShapesOf(ShapeContext &c) {
  size_t result = 0;
  (c.setShapeOf(c.in(operands), result++), ...);
}
/// The first result has the shape of the first operand.
void inferSameShape(ShapeContext &c);
/// A result has the shape of the first operand, with another last extent.
void setLastExtent(ShapeContext &c, Dim extent, size_t result = 0);
/// The first result has the shape that \p operands broadcast to.
void broadcastOperands(ShapeContext &c, ArrayRef<size_t> operands);

} // namespace mg::shapes
