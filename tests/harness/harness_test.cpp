#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "harness/checking.hpp"
#include "harness/error.hpp"
#include "harness/matrix.hpp"
#include "harness/options.hpp"
#include "harness/statistics.hpp"
#include "harness/units.hpp"
#include "kernels/scramble.cuh"

namespace lab {
namespace {

TEST(Statistics, AnOutlierMovesNeitherMedianNorSpread) {
  EXPECT_EQ(median({9, 1000, 10, 8, 11}), 10);
  EXPECT_DOUBLE_EQ(spread({9, 1000, 10, 8, 11}), 0.1);
}

TEST(Statistics, PairingSeesASmallGapThroughLargeDrift) {
  const Samples slow{11, 22, 33, 44, 55};
  const Samples fast{10, 20, 30, 40, 50};
  EXPECT_DOUBLE_EQ(paired_ratio(slow, fast), 1.1);
  EXPECT_FALSE(are_tied(slow, fast));
}

TEST(Statistics, NoiseOrATinyGapIsATie) {
  EXPECT_TRUE(are_tied({10, 13, 8, 12, 9}, {11, 10, 10, 10, 8}));
  EXPECT_TRUE(are_tied({100}, {101}));
  EXPECT_FALSE(are_tied({100}, {103}));
}

TEST(Statistics, NoisyRoundsAreNotSteady) {
  EXPECT_TRUE(is_steady({100, 100.1, 99.9, 100, 100}));
  EXPECT_FALSE(is_steady({100, 110, 90, 105, 95}));
}

TEST(Units, SizesAreReadAsPeopleWriteThem) {
  for (const char* text : {"1048576", "1MiB", "1 MiB", "1m", "1MB", "1024k", "1048576 B", "1.048576e6"}) {
    EXPECT_EQ(parse_bytes(text), MiB) << text;
  }
  for (const char* text : {"", "MiB", "1 MiBs", "1,5M", "0x10", "nan", "inf", "1e999", "1 2"}) {
    EXPECT_EQ(parse_bytes(text), std::nullopt) << text;
  }
}

TEST(Options, RefuseWhatIsOutOfRangeOrNotWhole) {
  const Option chunks = chunks_option("", 4);
  EXPECT_EQ(parse_value(chunks, "16"), 16);
  for (const char* text : {"0", "-1", "2.5", "99999", "four"}) EXPECT_THROW(parse_value(chunks, text), Error) << text;
}

TEST(Checking, InputsDependOnTheSeedAlone) {
  std::vector<std::uint32_t> first(1000);
  std::vector<std::uint32_t> second(1000);
  fill_random(first, 0);
  fill_random(second, 0);
  EXPECT_EQ(first, second);
  EXPECT_GT(std::set(first.begin(), first.end()).size(), 990);
  fill_random(second, 1);
  EXPECT_NE(first, second);
}

TEST(Checking, ToleranceCatchesANanAndASmallErrorInTheLastElement) {
  const std::vector<double> expected{1, -1, 1};
  EXPECT_FALSE(compare_within(std::vector{1.0005F, -1.F, 1.F}, expected, 1e-3));
  EXPECT_EQ(compare_within(std::vector{1.F, -1.F, 1.002F}, expected, 1e-3).value_or(Mismatch{}).index, 2);
  EXPECT_EQ(compare_within(std::vector{1.F, NAN, 1.F}, expected, 1e-3).value_or(Mismatch{}).index, 1);
}

TEST(Checking, TheClosedFormEqualsTheLoop) {
  std::uint32_t x = 12345;
  for (int rounds = 0; rounds < 5000; ++rounds, x = Step{}(x)) ASSERT_EQ(steps(rounds)(12345), x) << rounds;
}

TEST(Checking, TheHostProductIsRowMajor) {
  EXPECT_EQ(multiply_on_host(std::vector{1., 2.}, std::vector{1., 2., 3., 4., 5., 6.}, {1, 2, 3}),
            (std::vector{9., 12., 15.}));
}

}  // namespace
}  // namespace lab
