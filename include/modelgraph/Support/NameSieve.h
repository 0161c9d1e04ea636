#pragma once

#include "modelgraph/Support/HashedName.h"

#include "llvm/Support/MathExtras.h"

#include <vector>

namespace mg {

/// Nearly all names in a graph are unique. Two bitmaps that stay in the cache show that for most of
/// them, so that only the rest need a hash table.
class NameSieve {
public:
  /// The result of add(), to ask with later.
  using Slot = uint32_t;

  explicit NameSieve(size_t expected)
      : mask(llvm::NextPowerOf2(16 * expected) - 1), once(size_t(mask) + 1),
        twice(size_t(mask) + 1) {}

  Slot add(StringRef name) {
    Slot slot = slotOf(name);
    (once[slot] ? twice : once)[slot] = true;
    return slot;
  }
  /// False if the name was added at most once.
  bool mayRepeat(Slot slot) const { return twice[slot]; }
  bool mayRepeat(StringRef name) const { return mayRepeat(slotOf(name)); }

private:
  Slot slotOf(StringRef name) const { return hashed(name).hash() & mask; }

  Slot mask;
  std::vector<bool> once;
  std::vector<bool> twice;
};

} // namespace mg
