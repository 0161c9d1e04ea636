#include "modelgraph/IR/Attribute.h"

#include "modelgraph/IR/Graph.h"

#include <bit>

using namespace mg;
using Kind = Attribute::Kind;

Type Attribute::type() const {
  const Type *stored = pointer<Type>(Kind::Type);
  return stored ? *stored : Type();
}

bool Attribute::operator==(const Attribute &other) const {
  auto sameFloat = [isNarrow = single || other.single](double x, double y) {
    return isNarrow ? std::bit_cast<uint32_t>(float(x)) == std::bit_cast<uint32_t>(float(y))
                    : std::bit_cast<uint64_t>(x) == std::bit_cast<uint64_t>(y);
  };
  auto sameEntry = [](const NamedAttr &x, const NamedAttr &y) {
    return x.name == y.name && x.value == y.value;
  };
  if (kind() != other.kind())
    return false;
  switch (kind()) {
  case Kind::None:
  case Kind::Bool:
  case Kind::Int:
    return integer() == other.integer();
  case Kind::Float:
    return sameFloat(real(), other.real());
  case Kind::String:
  case Kind::Enum:
  case Kind::Ref:
    return text() == other.text();
  case Kind::Ints:
    return ints() == other.ints();
  case Kind::Floats:
    return std::ranges::equal(floats(), other.floats(), sameFloat);
  case Kind::List:
    return list() == other.list();
  case Kind::Dict:
    return std::ranges::equal(dict(), other.dict(), sameEntry);
  case Kind::Type:
    return type() == other.type();
  case Kind::Tensor:
  case Kind::Graph:
    break;
  }
  return data == other.data;
}

StringRef mg::toString(Kind kind) {
  static constexpr StringLiteral names[] = {
      "nothing",  "a boolean",  "an integer",         "a float",
      "a string", "a choice",   "a list of integers", "a list of floats",
      "a list",   "a table",    "a tensor",           "a type",
      "a graph",  "a reference"};
  static_assert(std::size(names) == unsigned(Kind::Ref) + 1);
  return names[unsigned(kind)];
}

std::string mg::toString(const Attribute &attribute) {
  switch (attribute.kind()) {
  case Kind::Bool:
    return attribute.integer() ? "true" : "false";
  case Kind::Int:
    return format("{}", attribute.integer());
  case Kind::Float:
    return attribute.isSinglePrecision() ? format("{}", float(attribute.real()))
                                         : format("{}", attribute.real());
  case Kind::String:
    return format("'{}'", attribute.text());
  case Kind::Enum:
    return attribute.text().str();
  case Kind::Ints:
    return toString(attribute.ints());
  case Kind::Tensor:
    return toString(attribute.tensor()->type());
  case Kind::Type:
    return toString(attribute.type());
  default:
    return toString(attribute.kind()).str();
  }
}
