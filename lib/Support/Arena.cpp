#include "modelgraph/Support/Arena.h"

#include <algorithm>

using namespace mg;

Arena::~Arena() {
  for (void *slab : slabs)
    ::operator delete(slab);
}

void Arena::grow(size_t size) {
  size = std::max(size, slabSize);
  next = static_cast<char *>(slabs.emplace_back(::operator new(size)));
  end = next + size;
  __asan_poison_memory_region(next, size);
  // Doubling keeps slabs few, and the cap keeps the unused end of the last one small.
  slabSize = std::min<size_t>(2 * slabSize, 32 << 20);
}
