#include "race/judge.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "race/untimed.hpp"

namespace lab::race {
namespace {

using trace::Action;
using trace::Kind;
using trace::Range;

constexpr Range buffer{4000, 9000};

/// Writes a trace by hand. Call number n is on line n + 1. Stream 3 is non-blocking.
class Judge : public testing::Test {
 protected:
  void call(Action action, trace::StreamId stream = 0, trace::EventId event = 0, Range memory = {}) {
    run.calls.push_back({action, "a call", {"mine.cu", static_cast<int>(run.calls.size()) + 1}, stream, event, memory});
  }
  trace::Operation& issue(trace::StreamId stream, Kind kind, Range reads, Range writes,
                          Action action = Action::enqueue) {
    call(action, stream);
    return run.operations.emplace_back(trace::Operation{.kind = kind,
                                                        .call = run.calls.size() - 1,
                                                        .stream = stream,
                                                        .touches_known = true,
                                                        .reads = {reads},
                                                        .writes = {writes}});
  }
  void cpu_touches(Range range, bool write) { run.host_accesses.push_back({run.calls.size(), write, range}); }
  [[nodiscard]] std::size_t races() const { return judge(run).races.size(); }

  trace::Trace run{.streams = {{1, true}, {2, true}, {3, false}}};
};

TEST_F(Judge, AtomicsRaceOnlyWithPlainAccesses) {
  issue(1, Kind::kernel, {}, {}).atomics = {buffer};
  issue(2, Kind::kernel, {}, {}).atomics = {buffer};
  EXPECT_EQ(races(), 0);
  issue(2, Kind::download, buffer, {});
  EXPECT_EQ(races(), 1);
}

TEST_F(Judge, TellsNeighboursApartInHugeBuffers) {
  constexpr std::uint64_t terabyte = std::uint64_t{1} << 40U;
  issue(1, Kind::kernel, {}, {1, terabyte + 1});
  issue(2, Kind::kernel, {}, {terabyte + 1, 2 * terabyte});
  EXPECT_EQ(races(), 0);
  issue(2, Kind::download, {terabyte, terabyte + 1}, {});
  EXPECT_EQ(races(), 1);
}

TEST_F(Judge, NamesBothSidesAndTheMissingWait) {
  issue(1, Kind::kernel, {}, buffer).name = "fill";
  issue(2, Kind::download, {8999, 9500}, {});
  const std::vector<trace::Race> found = judge(run).races;
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].first.what, "kernel fill in stream 1");
  EXPECT_TRUE(found[0].first.write);
  EXPECT_EQ(found[0].second.what, "download in stream 2");
  EXPECT_EQ(found[0].second.site.line, 2);
  EXPECT_TRUE(found[0].fix.starts_with("Record an event in stream 1 after mine.cu:1")) << found[0].fix;
}

TEST_F(Judge, LeavesSharedReadsAndNeighboursAlone) {
  issue(1, Kind::kernel, buffer, {0, 100});
  issue(2, Kind::kernel, buffer, {100, 200});
  EXPECT_EQ(races(), 0);
}

TEST_F(Judge, FollowsEventsAndTheDefaultStream) {
  issue(1, Kind::kernel, {}, buffer);
  call(Action::record_event, 1, 1);
  call(Action::wait_event, 2, 1);
  issue(2, Kind::kernel, {}, buffer);
  issue(0, Kind::kernel, {}, buffer);
  EXPECT_EQ(races(), 0);
  issue(3, Kind::kernel, buffer, {});
  EXPECT_EQ(races(), 1);
}

TEST_F(Judge, TheCpuMustWaitForTheRightStream) {
  issue(1, Kind::download, {}, buffer);
  call(Action::sync_stream, 2);
  cpu_touches(buffer, false);
  EXPECT_EQ(races(), 1);
  run.calls.back().stream = 1;
  EXPECT_EQ(races(), 0);
}

TEST_F(Judge, OnlyABlockingUploadIsDoneWithItsPageableSource) {
  issue(0, Kind::upload, buffer, {}, Action::blocking_copy).pageable = true;
  cpu_touches(buffer, true);
  EXPECT_EQ(races(), 0);
  run.calls.back().action = Action::enqueue;
  EXPECT_EQ(races(), 1);
}

TEST_F(Judge, AStreamOrderedFreeIsAWriteAndANewOwnerStartsAfresh) {
  issue(1, Kind::kernel, buffer, {});
  call(Action::free_async, 2, 0, buffer);
  call(Action::allocate, 0, 0, buffer);
  issue(3, Kind::kernel, {}, buffer);
  EXPECT_EQ(races(), 1);
}

TEST_F(Judge, CountsWhatItCouldNotCheck) {
  issue(1, Kind::kernel, {}, buffer).touches_known = false;
  issue(2, Kind::kernel, {}, buffer);
  EXPECT_EQ(races(), 0);
  EXPECT_EQ(judge(run).unchecked_operations, 1);
}

TEST_F(Judge, ARunThatWasSeenOnlyInPartDoesNotCountAsChecked) {
  const auto is_checked = [](trace::Trace trace) {
    judge_untimed(trace);
    return trace.races_checked;
  };
  run.host_accesses_known = true;
  issue(1, Kind::kernel, buffer, buffer).shape = {.blocks = 8, .threads_per_block = 256};
  EXPECT_TRUE(is_checked(run));
  run.partly_watched = true;
  EXPECT_FALSE(is_checked(run));
  run.partly_watched = false;
  run.operations.front().writes = {};
  EXPECT_FALSE(is_checked(run));
}

TEST_F(Judge, AReadAfterAHostFunctionIsOnlyAPossibleRace) {
  run.host_accesses_known = true;
  issue(1, Kind::download, {}, buffer);
  issue(1, Kind::host_function, {}, {});
  issue(2, Kind::download, {}, {1, 9});
  cpu_touches(buffer, false);
  cpu_touches({1, 9}, false);
  EXPECT_EQ(races(), 2);
  judge_untimed(run);
  ASSERT_EQ(run.races.size(), 1);
  EXPECT_EQ(run.races[0].first.site.line, 3);
  EXPECT_TRUE(run.notes.at(0).starts_with("A possible race: download in stream 1"));
  EXPECT_FALSE(run.races_checked);
}

TEST_F(Judge, AHostFunctionThatADamagedTraceGivesToTheWrongCallOrdersNothing) {
  issue(1, Kind::kernel, {}, buffer);
  issue(1, Kind::host_function, {}, {}, Action::allocate);
  issue(2, Kind::download, buffer, {});
  EXPECT_EQ(judge(run, {.host_functions = true}).races.size(), 1);
}

TEST_F(Judge, AFrameworksQueryExcusesReuseButNotAMissingWaitForAnUpload) {
  const auto certain_and_possible = [&](const char* framework) {
    trace::Trace trace = run;
    trace.framework = framework;
    judge_untimed(trace);
    const auto is_possible = [](const std::string& note) { return note.starts_with("A possible race"); };
    return std::pair<int, int>(trace.races.size(), std::ranges::count_if(trace.notes, is_possible));
  };
  issue(1, Kind::upload, {1, 9}, buffer);
  call(Action::record_event, 1, 1);
  call(Action::sync_event, 0, 1);
  run.calls.back().name = "cudaEventQuery";
  cpu_touches({1, 9}, true);
  EXPECT_EQ(certain_and_possible("PyTorch"), std::pair(0, 0));
  issue(2, Kind::kernel, buffer, {});
  EXPECT_EQ(certain_and_possible("PyTorch"), std::pair(0, 1));
  call(Action::pin, 0, 0, {20, 30});
  run.calls.back().site = run.calls.at(2).site;
  EXPECT_EQ(certain_and_possible("PyTorch"), std::pair(1, 0));
  EXPECT_EQ(certain_and_possible(""), std::pair(0, 0));
}

}  // namespace
}  // namespace lab::race
