// Large blocks ask for huge pages. Otherwise page faults take a third of the time for a large
// graph, and longer than transposing for a large tensor. Only the tools do this, since a library
// should leave its host's allocator alone.

#include "llvm/Support/Compiler.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MathExtras.h"

#include <cstdlib>
#include <malloc.h>
#include <new>
#include <sys/mman.h>

#if !LLVM_ADDRESS_SANITIZER_BUILD

static constexpr size_t hugePage = size_t(2) << 20;
static constexpr size_t largeBlock = hugePage / 2;

// Left to itself, malloc raises this threshold and keeps freed tables, which costs a third more
// memory.
[[maybe_unused]] static const int returnsLargeBlocks = ::mallopt(M_MMAP_THRESHOLD, largeBlock);

// Merging fast bins takes a sixth of the time for a model in a text encoding.
[[maybe_unused]] static const int hasNoFastBins = ::mallopt(M_MXFAST, 0);

static void *allocate(size_t size, size_t alignment) {
  bool isLarge = size >= largeBlock && size < SIZE_MAX / 2;
  if (isLarge)
    alignment = hugePage;
  void *block = alignment <= alignof(max_align_t)
                    ? std::malloc(size)
                    : std::aligned_alloc(alignment, llvm::alignTo(size, alignment));
  if (!block)
    llvm::report_bad_alloc_error("out of memory");
  if (isLarge)
    ::madvise(block, llvm::alignTo(size, alignment), MADV_HUGEPAGE);
  return block;
}

// The standard operator delete calls free().
void *operator new(size_t size) { return allocate(size, 1); }
void *operator new(size_t size, std::align_val_t alignment) {
  return allocate(size, size_t(alignment));
}

#endif
