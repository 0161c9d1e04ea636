// Operator schemas: constant tables that the build compiles from metadata/. docs/metadata.md
// describes the YAML.
#pragma once

#include "modelgraph/IR/Attribute.h"
#include "modelgraph/IR/Type.h"

#include <span>

namespace mg {

/// The types that a type variable may take. Each mask has one bit for each ElementType.
struct TypeSet {
  StringRef name;
  uint64_t tensors = 0;
  uint64_t sparseTensors = 0;
  uint64_t sequences = 0;
  uint64_t optionalTensors = 0;
  uint64_t optionalSequences = 0;
  /// Maps, sequences of maps and opaque types, which are not told apart.
  bool others = false;

  bool allows(ElementType element) const { return (tensors >> unsigned(element) & 1) != 0; }
  /// What is unknown about \p type is assumed to fit.
  bool allows(Type type) const;
};

/// An operand or a result.
struct PortSchema {
  enum class Count : uint8_t { One, Optional, ZeroOrMore, OneOrMore };

  StringRef name;
  Count count = Count::One;
  /// An index into OpSchema::types, or -1.
  int8_t typeVariable = -1;
  /// Whether each value may take another type from the set, rather than share the variable's.
  bool heterogeneous = false;

  bool isVariadic() const { return count == Count::ZeroOrMore || count == Count::OneOrMore; }
  bool isRequired() const { return count == Count::One || count == Count::OneOrMore; }
};

struct AttrSchema {
  StringRef name;
  /// None accepts any kind.
  Attribute::Kind kind = Attribute::Kind::None;
  /// For a List, the kind of its items.
  Attribute::Kind itemKind = Attribute::Kind::None;
  bool required = false;
  /// It has no bearing on results, so a decoder need not read it.
  bool ignored = false;
  Attribute defaultValue;
  /// The texts that a String or Enum may hold. Empty allows any.
  std::span<const StringRef> choices;
  /// How a format without a schema language of its own stores it.
  StringRef wire;
};

struct OpSchema {
  enum Trait : uint8_t {
    Effects = 1,        ///< It changes state, so it is live even if no result is used.
    Random = 2,         ///< Equal operands may give different results.
    OpenAttributes = 4, ///< It takes attributes beyond those listed.
    Nonstandard = 8,    ///< Exporters write it, but the standard kernel libraries lack it.
  };

  StringRef name;
  /// The schema holds for operator set versions from #since up to, but not including, #until.
  int32_t since = 0;
  int32_t until = INT32_MAX;
  /// The operator's number in its file format, where metadata gives one.
  int32_t code = INT32_MIN;
  uint8_t traits = 0;
  std::span<const PortSchema> operands;
  std::span<const PortSchema> results;
  std::span<const AttrSchema> attributes;
  std::span<const TypeSet> types;
  /// The FlatBuffer table that holds its attributes.
  StringRef options;

  // What a native operator means.
  /// The name of its decoder in lib/IR/Dialects.
  StringRef decoder;
  /// The ONNX operator that takes the same operands and attributes.
  StringRef sameAs;
  /// Why it is not converted. A decoder beside it only checks shapes.
  StringRef unsupported;

  bool has(Trait trait) const { return (traits & trait) != 0; }
  const AttrSchema *findAttribute(StringRef attrName) const {
    for (const AttrSchema &attribute : attributes)
      if (isSameName(attribute.name, attrName))
        return &attribute;
    return nullptr;
  }
  /// The position of the operand called \p portName, or -1.
  int findOperand(StringRef portName) const {
    for (const PortSchema &port : operands)
      if (isSameName(port.name, portName))
        return int(&port - operands.data());
    return -1;
  }
  /// The port that the value at \p index belongs to, or null if there are too many values.
  static const PortSchema *portAt(std::span<const PortSchema> ports, size_t index) {
    if (index < ports.size())
      return &ports[index];
    return !ports.empty() && ports.back().isVariadic() ? &ports.back() : nullptr;
  }
};

/// A namespace of operators: a format's own, an ONNX domain, or a delegate's.
struct Dialect {
  StringRef name;
  /// The dialect whose operators this one also has, or empty.
  StringRef extends;
  /// Sorted by name, then by version.
  std::span<const OpSchema> operators;

  /// Every version of an operator, oldest first.
  std::span<const OpSchema> versionsOf(StringRef opName) const;
  /// The schema in force at \p version. With no version, the newest.
  const OpSchema *find(StringRef opName, std::optional<int64_t> version = {}) const;
};

ArrayRef<const Dialect *> allDialects();
const Dialect *findDialect(StringRef name);

/// ONNX's default domain, which files spell "" or "ai.onnx".
inline constexpr StringLiteral onnxDialect = "onnx";

} // namespace mg
