#pragma once

#include "llvm/Support/Alignment.h"
#include "llvm/Support/Compiler.h"

#include <utility>
#include <vector>

namespace mg {

/// A bump allocator that, unlike LLVM's, can take back its latest allocations.
class Arena {
public:
  Arena() = default;
  Arena(const Arena &) = delete;
  Arena &operator=(const Arena &) = delete;
  ~Arena();

  /// Uninitialised room for objects that need no destructor.
  template <typename T> T *allocate(size_t count = 1) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignment);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
    size_t size = count * sizeof(T);
    size_t step = llvm::alignToPowerOf2(size + redZone, alignment);
    if (step > size_t(end - next))
      grow(step);
    __asan_unpoison_memory_region(next, size);
    return reinterpret_cast<T *>(std::exchange(next, next + step));
  }

  struct Mark {
    char *next;
    char *end;
  };
  Mark mark() const { return {next, end}; }
  /// Reuses what was allocated since \p mark, unless a new slab was begun.
  void rewind(Mark mark) {
    if (mark.end != end)
      return;
    __asan_poison_memory_region(mark.next, next - mark.next);
    // Memory that stays poisoned lets the sanitizer catch every later use.
    if (!LLVM_ADDRESS_SANITIZER_BUILD)
      next = mark.next;
  }

private:
  static constexpr size_t alignment = 8;
  static constexpr size_t redZone = LLVM_ADDRESS_SANITIZER_BUILD;

  void grow(size_t size);

  char *next = nullptr;
  char *end = nullptr;
  size_t slabSize = 16 * 1024;
  std::vector<void *> slabs;
};

} // namespace mg
