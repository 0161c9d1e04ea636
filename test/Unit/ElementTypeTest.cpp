#include "modelgraph/IR/ElementType.h"

#include <gtest/gtest.h>

#include <cmath>

using namespace mg;

TEST(ElementType, EveryNarrowNumberSurvivesADouble) {
  constexpr ElementType types[] = {
#define ELEMENT_TYPE(name, spelling, category, bits, onnx) ElementType::name,
#include "modelgraph/IR/ElementTypes.def"
  };
  for (ElementType type : types) {
    if (bitWidth(type) > 16 || !(isFloat(type) || isInteger(type)))
      continue;
    for (uint64_t bits = 0; bits >> bitWidth(type) == 0; ++bits) {
      uint8_t array[8] = {};
      storeBits(type, array, 1, bits);
      double value = loadReal(type, array, 1);
      if (std::isnan(value))
        continue;
      storeReal(type, array, 2, value);
      ASSERT_EQ(loadBits(type, array, 2), bits) << toString(type).str();
      ASSERT_EQ(loadBits(type, array, 0) | loadBits(type, array, 3), 0U) << toString(type).str();
    }
  }
}
