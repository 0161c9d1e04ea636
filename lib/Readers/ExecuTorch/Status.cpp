#include "ExecuTorch/Status.h"

#include "modelgraph/Support/Limits.h"

using namespace mg;
using namespace mg::executorch;

bool Status::charge(uint64_t elements) {
  if (!failed())
    check(budget.charge(elements));
  return !failed();
}

Ints Status::checkSizes(Ints sizes) {
  if (sizes.size() > limits::rank)
    fail("a tensor has {} dimensions, more than the limit of {}", sizes.size(), limits::rank);
  else if (llvm::any_of(sizes, [](int64_t size) { return size < 0; }))
    fail("a tensor has the negative sizes {}", ArrayRef(sizes));
  return failed() ? Ints() : sizes;
}
