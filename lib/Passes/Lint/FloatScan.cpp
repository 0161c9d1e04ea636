#include "Lint/FloatScan.h"

#include "llvm/Support/Parallel.h"

#include <bit>
#include <cstring>

using namespace mg;
using namespace mg::lint;

/// A float is not finite when all these bits, which lie just below its sign, are set. They are
/// repeated for each element of a 64-bit word.
static uint64_t markerBits(ElementType element) {
  switch (element) {
  case ElementType::F64:
    return 0x7FF0'0000'0000'0000;
  case ElementType::F32:
    return 0x7F80'0000'7F80'0000;
  case ElementType::F16:
    return 0x7C00'7C00'7C00'7C00;
  case ElementType::BF16:
    return 0x7F80'7F80'7F80'7F80;
  case ElementType::F8E5M2:
    return 0x7C7C'7C7C'7C7C'7C7C;
  case ElementType::F8E4M3FN:
    return 0x7F7F'7F7F'7F7F'7F7F;
  default:
    return 0;
  }
}

bool lint::isScannable(ElementType element) { return markerBits(element) != 0; }

// The loader chooses among clones before the thread sanitizer has started, which then crashes.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define MG_WITH_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define MG_WITH_AVX2
#endif

/// Whether the \p marker bits of some element, with \p step added, carry into its sign. So one loop
/// compares magnitudes of every width.
MG_WITH_AVX2 static bool carries(const uint8_t *bytes, size_t size, uint64_t marker,
                                 uint64_t step) {
  using Block = uint64_t __attribute__((vector_size(32)));

  Block sums = {};
  Block block;
  size_t offset = 0;
#pragma GCC unroll 4
  for (; offset + sizeof block <= size; offset += sizeof block) {
    std::memcpy(&block, bytes + offset, sizeof block);
    sums |= (block & marker) + step;
  }
  block = Block{};
  std::memcpy(&block, bytes + offset, size - offset);
  sums |= (block & marker) + step;
  return ((sums[0] | sums[1] | sums[2] | sums[3]) & (marker << 1 & ~marker)) != 0;
}

bool lint::holdsNonFinite(FloatArray array) {
  uint64_t marker = markerBits(array.element);
  return marker != 0 && !array.bytes.empty() &&
         carries(array.bytes.data(), array.bytes.size(), marker, marker & ~(marker << 1));
}

bool lint::mayOverflowHalf(Bytes singles) {
  constexpr uint64_t step = 0x8000'0000 - std::bit_cast<uint32_t>(halfOverflowsAt);
  return !singles.empty() &&
         carries(singles.data(), singles.size(), 0x7FFF'FFFF'7FFF'FFFF, step << 32 | step);
}

std::vector<size_t> lint::findNonFinite(ArrayRef<FloatArray> arrays) {
  constexpr size_t pieceSize = 2 << 20;
  constexpr size_t worthThreads = 8 << 20;
  struct Piece {
    size_t array;
    Bytes bytes;
    bool isHit = false;
  };
  std::vector<Piece> pieces;
  size_t total = 0;
  for (auto [index, array] : llvm::enumerate(arrays)) {
    total += array.bytes.size();
    for (size_t offset = 0; offset < array.bytes.size(); offset += pieceSize)
      pieces.push_back({index, array.bytes.drop_front(offset).take_front(pieceSize)});
  }

  auto scan = [&](Piece &piece) {
    piece.isHit = holdsNonFinite({arrays[piece.array].element, piece.bytes});
  };
  if (total < worthThreads)
    llvm::for_each(pieces, scan);
  else
    llvm::parallelForEach(pieces, scan);

  std::vector<size_t> hits;
  for (const Piece &piece : pieces)
    if (piece.isHit && (hits.empty() || hits.back() != piece.array))
      hits.push_back(piece.array);
  return hits;
}
