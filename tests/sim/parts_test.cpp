/// @file
/// The simulator's data structures, against plain ones that are obviously right.
#include <gtest/gtest.h>

#include <algorithm>
#include <bitset>
#include <random>
#include <set>

#include "sim/memory.hpp"
#include "sim/race/footprint.hpp"
#include "sim/spin_detector.hpp"

namespace lab::sim {
namespace {

struct BothMasks {
  ByteMask mask;
  std::bitset<page_bytes> bits;
};

BothMasks random_mask(std::mt19937& random) {
  BothMasks both;
  const unsigned longest = 1U << random() % 13;
  for (unsigned runs = 1 + random() % (random() % 2 == 0 ? 3 : 40); runs > 0; --runs) {
    const unsigned begin = random() % page_bytes;
    const unsigned end = std::min<unsigned>(page_bytes, begin + 1 + random() % longest);
    both.mask.add(begin, end);
    for (unsigned byte = begin; byte < end; ++byte) both.bits.set(byte);
  }
  if (random() % 2 == 0) both.mask.simplify();
  return both;
}

bool holds(const std::vector<Range>& ranges, Range wanted) {
  return std::ranges::any_of(ranges, [&](Range range) { return contains(range, wanted); });
}

TEST(ByteMask, AgreesWithABitset) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const BothMasks a = random_mask(random);
    const BothMasks b = random_mask(random);
    ASSERT_EQ(a.mask.count(), a.bits.count());
    ASSERT_EQ(a.mask.overlaps(b.mask), (a.bits & b.bits).any());
    ASSERT_EQ(a.mask.covers(b.mask), (b.bits & ~a.bits).none());
  }
}

TEST(Footprint, CountsEachByteOnceAndLosesNoneInASummary) {
  std::mt19937 random(2);
  Footprint footprint;
  std::vector<Range> added;
  std::set<std::uint64_t> distinct;
  for (int access = 0; access < 3000; ++access) {
    const std::uint64_t begin = random() % (std::uint64_t{1} << (12 + access % 16));
    added.push_back({begin, begin + 1 + random() % 40});
    footprint.add(added.back(), Mode::write, 0);
    for (std::uint64_t byte = begin; byte < added.back().end; ++byte) distinct.insert(byte);
  }
  std::size_t counted = 0;
  for (const Footprint::Piece& piece : footprint.pieces()) counted += piece.mask.count();
  EXPECT_EQ(counted, distinct.size());
  std::vector<Range> reads;
  std::vector<Range> writes;
  footprint.summarise(reads, writes);
  EXPECT_TRUE(reads.empty());
  EXPECT_LE(writes.size(), 32U);
  for (const Range& range : added) ASSERT_TRUE(holds(writes, range));
}

TEST(Memory, KnowsWhatLiesWhere) {
  Memory memory(1000);
  const std::uint64_t begin = address_of(memory.allocate(600, Space::device));
  EXPECT_EQ(memory.allocate(600, Space::device), nullptr);
  EXPECT_EQ(memory.region_at(begin + 599).space, Space::device);
  EXPECT_EQ(memory.region_at(begin + 600).space, Space::past_end);
  EXPECT_EQ(memory.region_at(begin - 1).space, Space::pageable);
  EXPECT_FALSE(memory.adopt({begin - 1, begin + 1}, Space::registered));
  memory.release(begin);
  EXPECT_EQ(memory.region_at(begin).space, Space::freed);
  EXPECT_EQ(memory.free_bytes(), 1000U);
}

TEST(SpinDetector, FindsALoopOverManyFlagsButNotASweep) {
  std::vector<int> flags(1000);
  SpinDetector detector;
  const auto sweep_repeats = [&] {
    return std::ranges::count_if(flags, [&](int& flag) { return detector.repeats({&flag, sizeof flag}); }) > 0;
  };
  EXPECT_FALSE(sweep_repeats());
  EXPECT_TRUE(sweep_repeats() || sweep_repeats());
}

}  // namespace
}  // namespace lab::sim
