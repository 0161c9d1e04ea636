#pragma once

#include "modelgraph/Support/LLVM.h"

#include <concepts>

namespace mg {

class Attrs;
class Graph;
class Tensor;
class Type;
struct NamedAttr;

/// A constant property of a node, value, graph or model. Like StringRef it owns nothing:
/// Model::clone() makes one that lasts.
///
/// Accessors are total, because attributes come from untrusted files: the wrong kind reads as 0,
/// null or empty.
class Attribute {
public:
  enum class Kind : uint8_t {
    None,
    Bool,
    Int,
    Float,
    String, ///< Any bytes.
    Enum,   ///< A named choice, such as SAME.
    Ints,
    Floats,
    List,
    Dict,
    Tensor,
    Type,
    Graph,
    Ref, ///< In a function body, the name of one of the caller's attributes.
  };

  constexpr Attribute() = default;
  template <std::integral T>
  constexpr Attribute(T value)
      : attrKind(std::same_as<T, bool> ? Kind::Bool : Kind::Int), intValue(int64_t(value)) {}
  constexpr Attribute(double value) : attrKind(Kind::Float), floatValue(value) {}
  constexpr Attribute(float value) : attrKind(Kind::Float), single(true), floatValue(value) {}
  constexpr Attribute(StringRef text) : Attribute(Kind::String, text.data(), text.size()) {}
  constexpr Attribute(const char *text) : Attribute(StringRef(text)) {}
  constexpr Attribute(const Tensor *tensor) : Attribute(Kind::Tensor, tensor, 0) {}
  constexpr Attribute(Graph *graph) : Attribute(Kind::Graph, graph, 0) {}
  Attribute(ArrayRef<int64_t> values) : Attribute(Kind::Ints, values.data(), values.size()) {}
  Attribute(const SmallVectorImpl<int64_t> &values) : Attribute(ArrayRef<int64_t>(values)) {}

  static constexpr Attribute ofInts(const int64_t *values, size_t count) {
    return {Kind::Ints, values, count};
  }
  /// \p single says that the source held 32-bit floats, which print with fewer digits.
  static constexpr Attribute ofFloats(const double *values, size_t count, bool single) {
    Attribute attribute(Kind::Floats, values, count);
    attribute.single = single;
    return attribute;
  }
  static constexpr Attribute ofList(const Attribute *items, size_t count) {
    return {Kind::List, items, count};
  }
  static constexpr Attribute ofEnum(StringRef name) {
    return {Kind::Enum, name.data(), name.size()};
  }
  static Attribute ofRef(StringRef name) { return {Kind::Ref, name.data(), name.size()}; }
  static Attribute ofFloats(ArrayRef<double> values, bool single = false) {
    return ofFloats(values.data(), values.size(), single);
  }
  static Attribute ofList(ArrayRef<Attribute> items) { return ofList(items.data(), items.size()); }
  static Attribute ofDict(Attrs entries);
  static Attribute ofType(const Type *type) { return {Kind::Type, type, 0}; }

  Kind kind() const { return attrKind; }
  explicit operator bool() const { return attrKind != Kind::None; }
  bool isSinglePrecision() const { return single; }

  /// An Int or a Bool.
  int64_t integer() const { return attrKind == Kind::Int || attrKind == Kind::Bool ? intValue : 0; }
  /// A Float, an Int or a Bool.
  double real() const { return attrKind == Kind::Float ? floatValue : double(integer()); }
  /// A String, an Enum or a Ref.
  StringRef text() const {
    bool isText = attrKind == Kind::String || attrKind == Kind::Enum || attrKind == Kind::Ref;
    return isText ? StringRef(static_cast<const char *>(data), size) : StringRef();
  }
  ArrayRef<int64_t> ints() const { return array<int64_t>(Kind::Ints); }
  ArrayRef<double> floats() const { return array<double>(Kind::Floats); }
  ArrayRef<Attribute> list() const { return array<Attribute>(Kind::List); }
  Attrs dict() const;
  const Tensor *tensor() const { return pointer<Tensor>(Kind::Tensor); }
  Type type() const;
  Graph *graph() const { return const_cast<Graph *>(pointer<Graph>(Kind::Graph)); }

  /// Compares contents, with floats at the lower of their precisions. Tensors and graphs count by
  /// identity.
  bool operator==(const Attribute &other) const;

private:
  constexpr Attribute(Kind kind, const void *data, size_t size)
      : attrKind(kind), size(uint32_t(size)), data(data) {}
  template <typename T> const T *pointer(Kind wanted) const {
    return attrKind == wanted ? static_cast<const T *>(data) : nullptr;
  }
  template <typename T> ArrayRef<T> array(Kind wanted) const {
    return {pointer<T>(wanted), attrKind == wanted ? size : 0};
  }

  Kind attrKind = Kind::None;
  bool single = false;
  uint32_t size = 0;
  union {
    int64_t intValue = 0;
    double floatValue;
    const void *data;
  };
};

/// Look-ups by name are the inner loop of every decoder. The linker merges equal literals, so most
/// calls are settled without comparing the text.
inline bool isSameName(StringRef a, StringRef b) {
  return a.size() == b.size() && (a.data() == b.data() || a.empty() || (a[0] == b[0] && a == b));
}

struct NamedAttr {
  StringRef name;
  Attribute value;
};

/// A view of attributes in their stored order. Lists are short, so look-up is a scan.
class Attrs : public ArrayRef<NamedAttr> {
public:
  using ArrayRef::ArrayRef;
  Attrs() = default;
  Attrs(ArrayRef<NamedAttr> entries) : ArrayRef(entries) {}

  /// None if absent.
  Attribute get(StringRef name) const {
    for (const NamedAttr &entry : *this)
      if (isSameName(entry.name, name))
        return entry.value;
    return {};
  }
};

/// Collects attributes before they are given to a node.
using AttrVector = SmallVector<NamedAttr, 8>;

inline Attribute Attribute::ofDict(Attrs entries) {
  return {Kind::Dict, entries.data(), entries.size()};
}
inline Attrs Attribute::dict() const { return array<NamedAttr>(Kind::Dict); }

/// "an integer", "a list of floats": for messages.
StringRef toString(Attribute::Kind kind);
/// A short form of the value, for messages.
std::string toString(const Attribute &attribute);

} // namespace mg
