// Dimensions and their arithmetic. Nothing here fails: overflow, division by zero and expressions
// that grow too large all give an unknown dimension.
#pragma once

#include "modelgraph/Support/LLVM.h"

#include <memory>

namespace mg {

class DimExpr;

/// An integer that is static, symbolic or unknown. It is the extent of an axis, or an element of a
/// small integer tensor that shape inference follows, and in that role it may be negative.
class Dim {
public:
  constexpr Dim() = default;
  constexpr Dim(int64_t value) : number(value), state(State::Static) {}
  explicit Dim(const DimExpr &expr) : expression(&expr), state(State::Symbolic) {}

  bool isUnknown() const { return state == State::Unknown; }
  bool isStatic() const { return state == State::Static; }
  bool isSymbolic() const { return state == State::Symbolic; }

  bool is(int64_t value) const { return isStatic() && number == value; }
  std::optional<int64_t> constant() const {
    return isStatic() ? std::optional(number) : std::nullopt;
  }
  int64_t valueOr(int64_t fallback) const { return isStatic() ? number : fallback; }
  /// Expressions are canonical and interned, so equal ones have the same address.
  const DimExpr *expr() const { return isSymbolic() ? expression : nullptr; }
  /// The name if this is a lone symbol, otherwise empty.
  StringRef symbol() const;
  /// Whether this is at least 0 for every value of its symbols, which stand for extents.
  bool isNonNegative() const;

  /// Compares representations, so two unknown dimensions are equal. See provablyEqual().
  friend bool operator==(Dim a, Dim b) {
    return a.state == b.state &&
           (a.isSymbolic() ? a.expression == b.expression : a.number == b.number);
  }

private:
  enum class State : uint8_t { Unknown, Static, Symbolic };
  union {
    int64_t number = 0;
    const DimExpr *expression;
  };
  State state = State::Unknown;
};

using Shape = SmallVector<Dim, 6>;

Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator*(Dim a, Dim b);
Dim floorDiv(Dim a, Dim b);
Dim ceilDiv(Dim a, Dim b);
/// The remainder of floorDiv(), with the sign of \p b.
Dim floorMod(Dim a, Dim b);
Dim minDim(Dim a, Dim b);
Dim maxDim(Dim a, Dim b);
Dim product(ArrayRef<Dim> dims);

inline bool provablyEqual(Dim a, Dim b) { return !a.isUnknown() && a == b; }
/// Whether the two differ for every value of their symbols.
bool provablyDiffer(Dim a, Dim b);
/// The more informative of two dimensions that must be equal.
Dim bestOf(Dim a, Dim b);

/// Replaces each symbol in \p dim by what \p lookup gives for it.
Dim substitute(Dim dim, function_ref<Dim(Dim symbol)> lookup);

Shape toShape(ArrayRef<int64_t> extents);
/// The numbers, if every dimension is static.
std::optional<Ints> toInts(ArrayRef<Dim> dims);

/// "3", "?", "N" or "2*N + 1".
std::string toString(Dim dim);
/// "[N,3,?]".
std::string toString(ArrayRef<Dim> dims);

/// Owns the symbols and expressions of one model.
class DimContext {
public:
  DimContext();
  ~DimContext();

  Dim symbol(StringRef name);
  /// A symbol that no other has the name of, for an extent that depends on data.
  Dim freshSymbol(StringRef prefix);

  class Pool;

private:
  std::unique_ptr<Pool> pool;
};

} // namespace mg
