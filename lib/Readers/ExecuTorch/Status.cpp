#include "ExecuTorch/Status.h"

#include "modelgraph/Support/Limits.h"

using namespace mg;
using namespace mg::executorch;

bool Status::areSizes(ArrayRef<int64_t> sizes) {
  if (sizes.size() > limits::rank)
    fail("a tensor has {} dimensions, more than the limit of {}", sizes.size(), limits::rank);
  else if (llvm::any_of(sizes, [](int64_t size) { return size < 0; }))
    fail("a tensor has the negative sizes {}", sizes);
  return !failed();
}
