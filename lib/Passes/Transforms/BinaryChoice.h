#pragma once

#include "modelgraph/Support/LLVM.h"

#include <vector>

namespace mg {

/// Chooses yes or no for each of some variables, at the least total cost, by a minimum cut.
class BinaryChoice {
public:
  explicit BinaryChoice(unsigned numVariables) : numVariables(numVariables) {}

  /// \p cost is paid once if any of \p causes is \p choice, unless \p waiver is \p choice too.
  void addCost(int64_t cost, bool choice, ArrayRef<unsigned> causes,
               std::optional<unsigned> waiver = {});

  /// All are no unless something else is strictly cheaper. The time is linear in the costs given:
  /// a cut that would take longer is given up for the better of all yes and all no.
  std::vector<bool> solve() const;

private:
  struct Term {
    int64_t cost;
    bool choice;
    SmallVector<unsigned, 2> causes;
    std::optional<unsigned> waiver;
  };

  int64_t costIfAll(bool choice) const;

  unsigned numVariables;
  std::vector<Term> terms;
};

} // namespace mg
