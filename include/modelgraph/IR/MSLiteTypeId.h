// MindSpore's numbers for element types. Tensors hold them, and so do operands and attributes.
#pragma once

#include "modelgraph/IR/ElementType.h"

namespace mg::mslite {

/// Unknown for the numbers past float64, whose meaning depends on the release.
inline ElementType fromTypeId(int64_t id) {
  using enum ElementType;
  constexpr int64_t stringId = 12;
  constexpr int64_t boolId = 30;
  // Each family starts with a type of no stated width, which has 32 bits.
  constexpr ElementType numbers[] = {Bool, I32, I8,  I16, I32, I64, U32, U8,
                                     U16,  U32, U64, F32, F16, F32, F64};
  if (id >= boolId && id < boolId + int64_t(std::size(numbers)))
    return numbers[id - boolId];
  return id == stringId ? String : Unknown;
}

} // namespace mg::mslite
