/// @file
/// The parts of `explain --races` that need no GPU.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include "gpu/races/cpu_watch.hpp"
#include "gpu/races/graph_order.hpp"
#include "gpu/races/pages.hpp"
#include "gpu/races/unfollowed.hpp"

namespace lab::gpu {
namespace {

using trace::Operation;
using trace::Range;

TEST(Pages, GiveExactlyTheMarkedBytes) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  constexpr std::uint64_t bits_per_page = table_page_bytes / bytes_per_bit;
  for (int round = 0; round < 50; ++round) {
    std::vector<Page> pages{{.number = 8}, {.number = 7}};
    std::vector<Range> expected;
    for (std::uint64_t bit = random() % 40; bit < 2 * bits_per_page; bit += 1 + random() % 300) {
      const std::uint64_t first = bit;
      for (const auto end = std::min(2 * bits_per_page, bit + 1 + random() % (round * 99 + 1)); bit < end; ++bit) {
        pages[bit < bits_per_page ? 1 : 0].bits[bit % bits_per_page / 32] |= 1U << (bit % 32);
      }
      expected.push_back({7 * table_page_bytes + 4 * first, 7 * table_page_bytes + 4 * bit - 3});
    }
    std::vector<Operation> kernels(1);
    EXPECT_TRUE(add_touches(pages, [&](std::uint16_t kernel) { return &kernels.at(kernel); }));
    EXPECT_EQ(kernels[0].reads, expected);
  }
}

TEST(Pages, ScatteredAccessesDoNotCrowdOutAnotherBuffer) {
  std::vector<Page> pages{{.number = 1, .kernel = 1, .use = Use::write}, {.number = 9, .kernel = 1, .use = Use::write}};
  std::ranges::fill(pages[0].bits, 0x55555555U);
  std::ranges::fill(pages[1].bits, ~0U);
  std::vector<Operation> kernels(2);
  EXPECT_FALSE(add_touches(pages, [&](std::uint16_t kernel) { return &kernels.at(kernel); }));
  EXPECT_LT(kernels[1].writes.size(), 2000U);
  EXPECT_EQ(kernels[1].writes.back(), (Range{9 * table_page_bytes, 10 * table_page_bytes - 3}));
}

TEST(GraphOrder, LooksThroughEmptyNodesAndSortsTheRest) {
  std::array<char, 4> places{};
  const auto node = [&](int index) { return reinterpret_cast<CUgraphNode>(&places.at(index)); };
  const GraphEdges edges{{node(0), {}}, {node(1), {}}, {node(2), {node(0), node(1)}}, {node(3), {node(2)}}};
  std::vector<Operation> operations{{.name = "last"}, {.name = "a"}, {.name = "b"}};
  EXPECT_TRUE(order_by_edges(edges, std::array{node(3), node(0), node(1)}, operations));
  EXPECT_TRUE(operations.at(0).after.empty() && operations.at(1).after.empty());
  EXPECT_EQ(std::tie(operations.at(2).name, operations.at(2).after), std::tuple("last", std::vector{0U, 1U}));

  EXPECT_FALSE(order_by_edges({}, std::array{node(0), node(1), node(3)}, operations));
  EXPECT_EQ(operations.at(1).after, std::vector{0U});
}

TEST(UnfollowedWork, EndsWithAWaitForAnythingThatFollowsIt) {
  using trace::Action;
  UnfollowedWork work;
  const std::array<Operation, 1> kernel;
  const model::NodeId first = work.add({.action = Action::enqueue, .stream = 1}, kernel);
  work.add({.action = Action::record_event, .stream = 1, .event = 1}, {});
  const model::NodeId second = work.add({.action = Action::enqueue, .stream = 1}, kernel);
  work.add({.action = Action::wait_event, .stream = 2, .event = 1}, {});
  EXPECT_TRUE(work.contains(first));
  work.add({.action = Action::sync_stream, .stream = 2}, {});
  EXPECT_FALSE(work.contains(first));
  EXPECT_TRUE(work.contains(second));
}

class Watch : public testing::Test {
 protected:
  using Seen = std::vector<std::tuple<std::uint64_t, bool, int>>;  ///< Offset, whether it is a write, and line.
  static constexpr std::uint64_t size = 1 << 16;

  void SetUp() override {
    if (!CpuWatch::is_supported) GTEST_SKIP() << "It needs an x86-64 CPU.";
    seen.clear();
    watch.add_memory({base, base + size}, false);
  }
  void TearDown() override { watch.remove_memory(base); }

  static inline void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static inline volatile char* const bytes = static_cast<char*>(memory);
  static inline const std::uint64_t base = reinterpret_cast<std::uintptr_t>(memory);
  static inline Seen seen;
  static inline CpuWatch watch{[](std::uint64_t address, bool write, const trace::Stack& stack) {
    seen.emplace_back(address - base, write, trace::site_of(stack).line);
  }};
};

TEST_F(Watch, ReportsTheFirstAccessToADownloadWithItsLine) {
  watch.watch({base + 100, base + 104}, true, 1, 1);
  for (int i = 0; i < 100; ++i) bytes[i] = bytes[i + 104];  // In the same page, but none of its bytes.
  EXPECT_EQ(seen, Seen{});
  bytes[0] = bytes[102];
  const int line = __LINE__ - 1;
  bytes[103] = 1;
  EXPECT_EQ(seen, (Seen{{102, false, line}}));
  watch.leave_call();
  bytes[103] = 1;
  EXPECT_EQ(seen.size(), 2U);
}

TEST_F(Watch, LetsTheCpuReadWhatIsBeingUploaded) {
  watch.watch({base, base + size}, false, 1, 1);
  const char value = bytes[5000];
  bytes[6000] = value;
  EXPECT_EQ(seen, (Seen{{6000, true, __LINE__ - 1}}));
}

TEST_F(Watch, IgnoresTheDriverAndEndsWithItsWork) {
  watch.watch({base, base + size / 2}, true, 1, 1);
  watch.watch({base + size / 2, base + size}, true, 2, 2);
  CpuWatch::enter_call();
  bytes[0] = 1;
  watch.leave_call();
  watch.release([](std::uint64_t work) { return work == 1; });
  EXPECT_EQ(getentropy(memory, 16), 0);  // A system call would fail on a protected page.
  EXPECT_EQ(seen, Seen{});
  bytes[size - 1] = 1;
  EXPECT_EQ(seen.size(), 1U);
}

TEST_F(Watch, OpensOneStreamsBytesForTheTimeOfACall) {
  watch.watch({base, base + size / 2}, true, 1, 1);
  watch.watch({base + size / 2, base + size}, true, 2, 2);
  watch.open(1);
  EXPECT_EQ(getentropy(memory, 16), 0);
  bytes[size - 1] = 1;
  EXPECT_EQ(seen.size(), 1U);
  watch.leave_call();
  bytes[0] = 1;
  EXPECT_EQ(seen.size(), 2U);
}

TEST_F(Watch, LeavesARealCrashAlone) {
  watch.watch({base, base + size}, true, 1, 1);
  auto* const other = static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  EXPECT_DEATH(*other = 1, "");
}

}  // namespace
}  // namespace lab::gpu
