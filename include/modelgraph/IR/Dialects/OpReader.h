#pragma once

#include "modelgraph/IR/Specs/OnnxBuilder.h"

#include "llvm/ADT/SmallBitVector.h"

namespace mg {

class Variables;

/// What a decoder may ask of the pass that runs it.
class LoweringScope {
public:
  /// The ONNX value that now holds the stored form of a native one.
  virtual Value *lookup(const Value &native) = 0;
  /// Later readers of \p native get \p stored.
  virtual void assign(const Value &native, Value *stored) = 0;
  /// Lowers the nodes of \p graph at the builder's position, and returns its outputs. Both are in
  /// stored form. Problems inside it are reported on its own nodes. Afterwards lookup() still finds
  /// its values.
  virtual Values inlineGraph(Graph &graph, ArrayRef<Value *> arguments) = 0;
  /// The state that an IfSpec or a WhileSpec has to carry.
  virtual Variables &variables() = 0;

  // Variables that operators refer to by name, from any graph.

  /// One that was never written holds zeros of type \p expected.
  virtual Value *readVariable(StringRef name, Type expected) = 0;
  virtual void writeVariable(StringRef name, Value *stored) = 0;
  /// Lowers a graph that runs once, before the first call. What it writes is the initial state.
  virtual void initialize(Graph &graph) = 0;
  /// Facts that one operator leaves for another, such as the contents of a table. Null at first.
  virtual Value *&shared(StringRef key) = 0;

protected:
  ~LoweringScope() = default;
};

/// One native node, as its decoder sees it: operands are already ONNX values, and attributes have
/// their schema's defaults. Names are those of the operator's row in metadata/.
///
/// A bad read is reported to the builder and gives a harmless stand-in of the shape asked for. An
/// attribute with a value other than its default that the decoder never reads stops the conversion.
class OpReader {
public:
  OpReader(const Node &node, LoweringScope &scope, OnnxBuilder &builder);

  const Node &node() const { return source; }
  LoweringScope &scope() const { return lowering; }

  // Operands as real numbers: quantised ones are dequantised, and f16 weights are widened unless
  // the node computes in f16.

  Value *operand(StringRef name);
  /// Also checks the rank. An unknown rank is taken to be \p rank.
  Value *operand(StringRef name, int64_t rank);
  /// Null if omitted.
  Value *optionalOperand(StringRef name);
  /// Every operand from the variadic one called \p name on.
  Values variadicOperand(StringRef name);
  Value *real(const Value &native);

  // Operands in other forms.

  /// Axes, shapes and indices: as i64, whatever integer type they have.
  Value *indices(StringRef name);
  /// As stored, without dequantisation.
  Value *stored(StringRef name);
  /// The native value, for its quantisation or its data. Null if omitted.
  const Value *native(StringRef name) const;
  bool has(StringRef name) const { return native(name) != nullptr; }
  /// Gives a mutated operand its new value, quantising it if need be.
  void update(StringRef name, Value *value);

  // Attributes.

  /// None if it is absent and has no default.
  Attribute attribute(StringRef name);
  int64_t integer(StringRef name);
  int64_t positive(StringRef name);
  bool flag(StringRef name) { return integer(name) != 0; }
  double number(StringRef name);
  StringRef text(StringRef name) { return attribute(name).text(); }
  Ints integers(StringRef name) { return Ints(attribute(name).ints()); }
  /// Always returns \p count entries.
  Ints integers(StringRef name, size_t count);
  /// What \p table gives for an Enum or String attribute. Any other value is unsupported.
  template <typename T, size_t Size>
  T choice(StringRef name, const std::pair<StringLiteral, T> (&table)[Size]) {
    Attribute value = attribute(name);
    for (const auto &[spelling, meaning] : table)
      if (spelling == value.text())
        return meaning;
    builder.fail(Fault::Unsupported, "{} = {} is not supported", name, value);
    return table[0].second;
  }
  /// Marks attributes that have no effect in the case at hand.
  void ignore(ArrayRef<StringRef> names);

  // Results.

  size_t numResults() const { return source.results().size(); }
  /// Unknown if the file states none.
  Type declaredResult(size_t index = 0) const;
  /// Casts \p value to the declared element type of a result that is not quantised, if any.
  Value *castToResult(Value *value, size_t index = 0);

  /// Reports an attribute that matters and was not read. The driver calls it after the decoder.
  void finish();

private:
  size_t position(StringRef name) const;
  const Value *require(StringRef name);
  bool computesInHalf();

  const Node &source;
  LoweringScope &lowering;
  OnnxBuilder &builder;
  llvm::SmallBitVector wasRead;
  std::optional<bool> isHalf;
};

/// The only code that knows a native operator's conventions. It returns a value for each result:
/// reals, which the driver quantises where the result's type says so, or else the stored form. A
/// result that nothing reads may be null or left off.
using Decoder = Values (*)(OpReader &op, OnnxBuilder &b);

/// The function that the decode or same_as column of an operator stands for, or null.
Decoder findDecoder(const Operator &op);

} // namespace mg
