// A symbolic dimension is a polynomial with integer coefficients over atoms: symbols, and the
// quotients, minima and maxima that do not simplify. One canonical form, interned, makes equality
// a comparison of pointers.

#include "modelgraph/IR/Dim.h"

#include "modelgraph/Support/Format.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MathExtras.h"

#include <deque>
#include <map>
#include <numeric>

using namespace mg;

namespace {

/// Past this many symbols and operators an expression tells a reader nothing, and printing it could
/// take exponential time.
constexpr unsigned maxWeight = 48;

struct Atom {
  enum class Kind : uint8_t { Symbol, Quotient, Min, Max };
  Kind kind;
  StringRef name;
  Dim left;
  Dim right;
  unsigned weight = 1;
  bool nonNegative = true;
};

/// The ids of the atoms that a term multiplies, sorted.
using Factors = SmallVector<uint32_t, 2>;

struct Term {
  Factors factors;
  int64_t coefficient;

  bool operator<(const Term &other) const {
    return std::tie(factors, coefficient) < std::tie(other.factors, other.coefficient);
  }
};

/// In canonical form: sorted by factors, so that the constant comes first, and without zeros.
using Polynomial = SmallVector<Term, 3>;

} // namespace

class mg::DimExpr {
public:
  DimContext::Pool *pool = nullptr;
  const Polynomial *terms = nullptr;
  uint32_t id = 0;
  unsigned weight = 0;
};

class mg::DimContext::Pool {
public:
  Dim intern(Polynomial terms);
  Dim compound(Atom::Kind kind, Dim left, Dim right);
  Dim ofAtom(uint32_t id) { return intern({{{id}, 1}}); }

  /// The layers of a network repeat the same few computations.
  Dim remember(char operation, Dim left, Dim right, function_ref<Dim()> compute) {
    std::tuple key(operation, keyOf(left), keyOf(right));
    if (auto known = results.find(key); known != results.end())
      return known->second;
    Dim result = compute();
    return results[key] = result;
  }

  std::deque<Atom> atoms;
  llvm::StringMap<Dim> symbols;
  uint64_t numFresh = 0;

private:
  using Operand = std::pair<uint32_t, int64_t>;
  static Operand keyOf(Dim dim) { return {dim.expr() ? dim.expr()->id : 0, dim.valueOr(0)}; }

  llvm::DenseMap<std::tuple<char, Operand, Operand>, Dim> results;
  std::map<Polynomial, DimExpr> expressions;
  std::map<std::tuple<Atom::Kind, Operand, Operand>, uint32_t> compounds;
};

using Pool = DimContext::Pool;

static Polynomial termsOf(Dim dim) {
  if (dim.isSymbolic())
    return *dim.expr()->terms;
  return dim.is(0) ? Polynomial() : Polynomial{{{}, dim.valueOr(0)}};
}

static Pool &poolOf(Dim a, Dim b) { return *(a.isSymbolic() ? a : b).expr()->pool; }

static unsigned weightOf(Dim dim) { return dim.isSymbolic() ? dim.expr()->weight : 0; }

/// The atom that \p dim consists of, or null.
static const Atom *loneAtom(Dim dim) {
  if (!dim.isSymbolic() || dim.expr()->terms->size() != 1)
    return nullptr;
  const Term &term = dim.expr()->terms->front();
  bool isLone = term.coefficient == 1 && term.factors.size() == 1;
  return isLone ? &dim.expr()->pool->atoms[term.factors[0]] : nullptr;
}

Dim Pool::intern(Polynomial terms) {
  std::sort(terms.begin(), terms.end());
  Polynomial merged;
  for (Term &term : terms) {
    if (merged.empty() || merged.back().factors != term.factors)
      merged.push_back(std::move(term));
    else if (llvm::AddOverflow(merged.back().coefficient, term.coefficient,
                               merged.back().coefficient))
      return {};
  }
  llvm::erase_if(merged, [](const Term &term) { return term.coefficient == 0; });
  if (merged.empty() || merged.back().factors.empty())
    return merged.empty() ? 0 : merged.back().coefficient;

  unsigned weight = 0;
  for (const Term &term : merged) {
    if (term.coefficient == INT64_MIN)
      return {};
    for (uint32_t factor : term.factors)
      weight += atoms[factor].weight;
  }
  if (weight > maxWeight)
    return {};
  auto [entry, isNew] = expressions.try_emplace(std::move(merged));
  if (isNew)
    entry->second = {this, &entry->first, uint32_t(expressions.size()), weight};
  return Dim(entry->second);
}

Dim Pool::compound(Atom::Kind kind, Dim left, Dim right) {
  if (kind != Atom::Kind::Quotient && keyOf(left) < keyOf(right))
    std::swap(left, right);
  auto [entry, isNew] = compounds.try_emplace({kind, keyOf(left), keyOf(right)}, atoms.size());
  if (isNew) {
    bool nonNegative = kind == Atom::Kind::Max ? left.isNonNegative() || right.isNonNegative()
                                               : left.isNonNegative() && right.isNonNegative();
    atoms.push_back({kind, {}, left, right, 1 + weightOf(left) + weightOf(right), nonNegative});
  }
  return ofAtom(entry->second);
}

DimContext::DimContext() : pool(std::make_unique<Pool>()) {}
DimContext::~DimContext() = default;

Dim DimContext::symbol(StringRef name) {
  auto [entry, isNew] = pool->symbols.try_emplace(name);
  if (isNew) {
    pool->atoms.push_back({Atom::Kind::Symbol, entry->first(), {}, {}});
    entry->second = pool->ofAtom(pool->atoms.size() - 1);
  }
  return entry->second;
}

Dim DimContext::freshSymbol(StringRef prefix) {
  while (true)
    if (std::string name = format("{}_{}", prefix, pool->numFresh++); !pool->symbols.contains(name))
      return symbol(name);
}

StringRef Dim::symbol() const {
  const Atom *atom = loneAtom(*this);
  return atom ? atom->name : StringRef();
}

bool Dim::isNonNegative() const {
  if (!isSymbolic())
    return valueOr(-1) >= 0;
  return llvm::all_of(*expression->terms, [&](const Term &term) {
    return term.coefficient > 0 && llvm::all_of(term.factors, [&](uint32_t factor) {
             return expression->pool->atoms[factor].nonNegative;
           });
  });
}

Dim mg::operator+(Dim a, Dim b) {
  if (a.isUnknown() || b.isUnknown())
    return {};
  if (int64_t sum = 0; a.isStatic() && b.isStatic())
    return llvm::AddOverflow(a.valueOr(0), b.valueOr(0), sum) ? Dim() : sum;
  if (a.is(0) || b.is(0))
    return a.is(0) ? b : a;
  return poolOf(a, b).remember('+', a, b, [&] {
    Polynomial terms = termsOf(a);
    terms.append(termsOf(b));
    return poolOf(a, b).intern(std::move(terms));
  });
}

Dim mg::operator-(Dim a, Dim b) { return provablyEqual(a, b) ? 0 : a + b * -1; }

static Dim multiplyOut(Dim a, Dim b) {
  Polynomial terms;
  for (const Term &left : termsOf(a)) {
    for (const Term &right : termsOf(b)) {
      Term &term = terms.emplace_back();
      if (llvm::MulOverflow(left.coefficient, right.coefficient, term.coefficient))
        return {};
      std::merge(left.factors.begin(), left.factors.end(), right.factors.begin(),
                 right.factors.end(), std::back_inserter(term.factors));
    }
  }
  return poolOf(a, b).intern(std::move(terms));
}

Dim mg::operator*(Dim a, Dim b) {
  if (a.is(0) || b.is(0))
    return 0;
  if (a.isUnknown() || b.isUnknown())
    return {};
  if (int64_t result = 0; a.isStatic() && b.isStatic())
    return llvm::MulOverflow(a.valueOr(0), b.valueOr(0), result) ? Dim() : result;
  if (a.is(1) || b.is(1))
    return a.is(1) ? b : a;
  return poolOf(a, b).remember('*', a, b, [&] { return multiplyOut(a, b); });
}

/// \p divisor is positive.
static Dim divideByNumber(Dim dividend, int64_t divisor) {
  // (d*q + r) / d = q + r / d, so only remainders stay under the division.
  Pool &pool = *dividend.expr()->pool;
  Polynomial whole;
  Polynomial rest;
  int64_t common = divisor;
  for (const Term &term : termsOf(dividend)) {
    int64_t quotient = term.factors.empty() ? llvm::divideFloorSigned(term.coefficient, divisor)
                       : term.coefficient % divisor == 0 ? term.coefficient / divisor
                                                         : 0;
    int64_t remainder = term.factors.empty() ? llvm::mod(term.coefficient, divisor)
                                             : term.coefficient - quotient * divisor;
    whole.push_back({term.factors, quotient});
    rest.push_back({term.factors, remainder});
    if (!term.factors.empty())
      common = std::gcd(common, remainder);
  }
  if (common == divisor)
    return pool.intern(std::move(whole));
  int64_t offset = 0;
  for (Term &term : rest) {
    term.coefficient /= common;
    if (term.factors.empty())
      offset = term.coefficient;
  }
  divisor /= common;
  Dim remainder = pool.intern(std::move(rest));

  // (x / c + k) / d = (x + k*c) / (c*d), which keeps a chain of strided layers short.
  const Atom *inner = loneAtom(remainder - offset);
  Dim quotient = inner && inner->kind == Atom::Kind::Quotient && inner->right.valueOr(0) > 0
                     ? floorDiv(inner->left + inner->right * offset, inner->right * divisor)
                     : pool.compound(Atom::Kind::Quotient, remainder, divisor);
  return pool.intern(std::move(whole)) + quotient;
}

/// The quotient by long division, or unknown if that leaves a remainder.
static Dim divideExactly(Dim dividend, Dim divisor) {
  auto leadingTerm = [](Dim dim) {
    Polynomial terms = termsOf(dim);
    return *llvm::max_element(terms, [](const Term &a, const Term &b) {
      return a.factors.size() != b.factors.size() ? a.factors.size() < b.factors.size()
                                                  : b.factors < a.factors;
    });
  };
  Term lead = leadingTerm(divisor);
  Dim quotient = 0;
  for (unsigned step = 0; step < maxWeight && dividend.isSymbolic(); ++step) {
    Term top = leadingTerm(dividend);
    Term part{{}, top.coefficient / lead.coefficient};
    std::set_difference(top.factors.begin(), top.factors.end(), lead.factors.begin(),
                        lead.factors.end(), std::back_inserter(part.factors));
    if (top.coefficient % lead.coefficient != 0 ||
        part.factors.size() + lead.factors.size() != top.factors.size())
      return {};
    Dim next = divisor.expr()->pool->intern({part});
    quotient = quotient + next;
    dividend = dividend - next * divisor;
  }
  return dividend.is(0) ? quotient : Dim();
}

Dim mg::floorDiv(Dim a, Dim b) {
  if (a.isUnknown() || b.isUnknown() || b.is(0))
    return {};
  if (b.is(1))
    return a;
  if (b.valueOr(0) < 0)
    return floorDiv(a * -1, b * -1);
  if (a.isStatic() && b.isStatic())
    return llvm::divideFloorSigned(a.valueOr(0), b.valueOr(1));
  return poolOf(a, b).remember('/', a, b, [&] {
    if (b.isStatic())
      return divideByNumber(a, b.valueOr(1));
    Dim exact = divideExactly(a, b);
    return exact.isUnknown() ? poolOf(a, b).compound(Atom::Kind::Quotient, a, b) : exact;
  });
}

Dim mg::ceilDiv(Dim a, Dim b) {
  if (a.isSymbolic() && b.valueOr(0) > 0)
    return floorDiv(a + b - 1, b);
  return floorDiv(a * -1, b) * -1;
}

Dim mg::floorMod(Dim a, Dim b) { return a - floorDiv(a, b) * b; }

static Dim extremum(Atom::Kind kind, Dim a, Dim b) {
  if (a.isUnknown() || b.isUnknown())
    return {};
  bool wantsMax = kind == Atom::Kind::Max;
  if (a.isStatic() && b.isStatic())
    return (a.valueOr(0) > b.valueOr(0)) == wantsMax ? a : b;
  for (auto [high, low] : {std::pair(a, b), std::pair(b, a)}) {
    // Taking the same extremum again changes nothing.
    if (const Atom *atom = loneAtom(high); atom && atom->kind == kind)
      if (atom->left == low || atom->right == low)
        return high;
    if ((high - low).isNonNegative())
      return wantsMax ? high : low;
  }
  return poolOf(a, b).compound(kind, a, b);
}

Dim mg::minDim(Dim a, Dim b) { return extremum(Atom::Kind::Min, a, b); }
Dim mg::maxDim(Dim a, Dim b) { return extremum(Atom::Kind::Max, a, b); }

Dim mg::product(ArrayRef<Dim> dims) {
  int64_t nonZero = 1;
  bool allNonZero = true;
  bool overflows = false;
  for (Dim dim : dims) {
    if (int64_t number = dim.valueOr(0))
      overflows |= __builtin_mul_overflow(nonZero, number, &nonZero);
    else
      allNonZero = false;
  }
  if (allNonZero && !overflows)
    return nonZero;
  Dim result = std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies());
  // A known count vouches for strides too, so a 0 must not hide an overflow among the others.
  return result.is(0) && overflows ? Dim() : result;
}

bool mg::provablyDiffer(Dim a, Dim b) {
  if (a == b)
    return false;
  return (a.isStatic() && b.isStatic()) || (a - b).valueOr(0) != 0;
}

Dim mg::bestOf(Dim a, Dim b) {
  if (a.isUnknown() || b.isUnknown())
    return a.isUnknown() ? b : a;
  return weightOf(b) < weightOf(a) ? b : a;
}

Dim mg::substitute(Dim dim, function_ref<Dim(Dim)> lookup) {
  if (!dim.isSymbolic())
    return dim;
  Pool &pool = *dim.expr()->pool;
  Dim sum = 0;
  for (const Term &term : *dim.expr()->terms) {
    Dim result = term.coefficient;
    for (uint32_t factor : term.factors) {
      const Atom &atom = pool.atoms[factor];
      Dim left = substitute(atom.left, lookup);
      Dim right = substitute(atom.right, lookup);
      result = result * (atom.kind == Atom::Kind::Symbol     ? lookup(pool.ofAtom(factor))
                         : atom.kind == Atom::Kind::Quotient ? floorDiv(left, right)
                                                             : extremum(atom.kind, left, right));
    }
    sum = sum + result;
  }
  return sum;
}

Shape mg::toShape(ArrayRef<int64_t> extents) { return {extents.begin(), extents.end()}; }

std::optional<Ints> mg::toInts(ArrayRef<Dim> dims) {
  Ints extents;
  for (Dim dim : dims) {
    if (!dim.isStatic())
      return std::nullopt;
    extents.push_back(dim.valueOr(0));
  }
  return extents;
}

static std::string spell(const Atom &atom) {
  auto grouped = [](Dim dim) {
    return dim.isStatic() || loneAtom(dim) ? toString(dim) : format("({})", dim);
  };
  if (atom.kind == Atom::Kind::Symbol)
    return atom.name.str();
  if (atom.kind == Atom::Kind::Quotient)
    return format("floor({}/{})", grouped(atom.left), grouped(atom.right));
  return format("{}({}, {})", atom.kind == Atom::Kind::Min ? "min" : "max", atom.left, atom.right);
}

std::string mg::toString(Dim dim) {
  if (!dim.isSymbolic())
    return dim.isUnknown() ? "?" : std::to_string(dim.valueOr(0));
  Polynomial terms = termsOf(dim);
  if (terms.front().factors.empty())
    std::rotate(terms.begin(), terms.begin() + 1, terms.end());
  std::string text;
  for (const Term &term : terms) {
    if (term.coefficient < 0)
      text += text.empty() ? "-" : " - ";
    else if (!text.empty())
      text += " + ";
    StringRef separator;
    if (int64_t magnitude = std::abs(term.coefficient); magnitude != 1 || term.factors.empty()) {
      text += std::to_string(magnitude);
      separator = "*";
    }
    for (uint32_t factor : term.factors)
      text.append(std::exchange(separator, "*")).append(spell(dim.expr()->pool->atoms[factor]));
  }
  return text;
}

std::string mg::toString(ArrayRef<Dim> dims) {
  std::string text = "[";
  for (Dim dim : dims)
    text.append(text.size() > 1 ? "," : "").append(toString(dim));
  return text + "]";
}
