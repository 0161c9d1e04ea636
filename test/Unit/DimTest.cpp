#include "modelgraph/IR/Dim.h"

#include <gtest/gtest.h>

#include <random>

using namespace mg;

TEST(Dim, Simplifies) {
  DimContext context;
  Dim n = context.symbol("N");
  Dim m = context.symbol("M");
  EXPECT_EQ(toString(floorDiv(n * m * 6, m * 2)), "3*N");
  EXPECT_EQ(toString(floorDiv((n + 1) * (m + 2), m + 2)), "N + 1");
  EXPECT_EQ(toString(ceilDiv(ceilDiv(n, 2), 2)), "floor((N + 3)/4)");
  EXPECT_EQ(toString(maxDim(n + 1, n)), "N + 1");
  EXPECT_TRUE(provablyDiffer(n + 1, n));
  EXPECT_FALSE(provablyDiffer(n * 2, n));
}

TEST(Dim, OverflowAndDivisionByZeroAreUnknown) {
  EXPECT_TRUE((Dim(INT64_MAX) + 1).isUnknown());
  EXPECT_TRUE((Dim(INT64_MAX) * 2).isUnknown());
  EXPECT_TRUE(floorDiv(INT64_MIN, -1).isUnknown());
  EXPECT_TRUE(floorDiv(1, 0).isUnknown());
}

/// Simplifying and then substituting gives what the numbers themselves give.
TEST(Dim, SimplificationKeepsTheValue) {
  constexpr std::array operations = {+[](Dim a, Dim b) { return a + b; },
                                     +[](Dim a, Dim b) { return a - b; },
                                     +[](Dim a, Dim b) { return a * b; },
                                     floorDiv,
                                     ceilDiv,
                                     floorMod,
                                     minDim,
                                     maxDim};
  std::mt19937 random(1);
  int compared = 0;
  for (int round = 0; round < 5000; ++round) {
    DimContext context;
    Dim n = context.symbol("N");
    std::vector<std::pair<Dim, Dim>> pool = {{n, int64_t(random() % 30)},
                                             {context.symbol("M"), int64_t(random() % 30)}};
    for (int step = 0; step < 6; ++step) {
      Dim number = int64_t(random() % 12) - 3;
      auto left = pool[pool.size() - 1 - random() % 2];
      auto right = random() % 3 == 0 ? pool[random() % pool.size()] : std::pair(number, number);
      auto *operation = operations[random() % operations.size()];
      pool.emplace_back(operation(left.first, right.first), operation(left.second, right.second));
      auto [symbolic, expected] = pool.back();
      Dim actual = substitute(symbolic, [&](Dim symbol) { return pool[symbol != n].second; });
      if (actual.isUnknown() || expected.isUnknown())
        break;
      ASSERT_EQ(actual.constant(), expected.constant()) << toString(symbolic);
      ++compared;
    }
  }
  EXPECT_GT(compared, 20000);
}
