#include <cuda_runtime.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <map>

#include "scenarios.hpp"
#include "trace/backend.hpp"
#include "trace/file.hpp"

namespace lab::trace {
namespace {

class Recorder : public testing::Test {
 protected:
  void SetUp() override {
    static const std::optional<std::string> no_tracing = backend::prepare_tracing();
    int cards = 0;
    if (cudaGetDeviceCount(&cards) != cudaSuccess || cards == 0) GTEST_SKIP() << "This machine has no CUDA GPU.";
    if (no_tracing) GTEST_SKIP() << *no_tracing;
  }

  static Trace record(std::string_view scenario) {
    backend::start_trace();
    scenarios::run(scenario);
    return backend::stop_trace();
  }
};

class Injection : public Recorder {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }

  /// Runs a scenario in a program of its own, and expects it to end by `signal`, or else with status 0.
  Trace inject(std::string scenario, int signal = 0) {
    std::array arguments{std::getenv("SUBJECT"), scenario.data(), static_cast<char*>(nullptr)};
    const char* library = std::getenv("INJECT_LIBRARY");
    if (arguments[0] == nullptr || library == nullptr) throw std::runtime_error("Run this through meson test.");
    setenv("CUDA_INJECTION64_PATH", library, 1);
    setenv("OVERLAP_LAB_TRACE", path_.c_str(), 1);
    pid_t child = 0;
    int status = -1;
    if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0) waitpid(child, &status, 0);
    unsetenv("CUDA_INJECTION64_PATH");
    EXPECT_EQ(WIFSIGNALED(status) ? WTERMSIG(status) : status, signal);
    return read_trace(path_);
  }

 private:
  std::filesystem::path path_ = testing::TempDir() + "injected " + std::to_string(getpid()) + ".json";
};

std::vector<Call> calls_of(const Trace& trace, Action action) {
  std::vector<Call> calls;
  std::ranges::copy_if(trace.calls, std::back_inserter(calls), [&](const Call& call) { return call.action == action; });
  return calls;
}

std::vector<Kind> kinds_of(const Trace& trace) {
  std::vector<Kind> kinds;
  std::ranges::transform(trace.operations, std::back_inserter(kinds), &Operation::kind);
  return kinds;
}

std::uint64_t size_of(const Range& range) { return range.end - range.begin; }

void expect_pipeline(const Trace& trace) {
  ASSERT_EQ(kinds_of(trace), (std::vector{Kind::upload, Kind::kernel, Kind::kernel, Kind::kernel, Kind::download}));
  EXPECT_FALSE(trace.device.name.empty() || trace.device.simulated);
  EXPECT_GT(trace.device.multiprocessors, 0);
  EXPECT_GE(trace.device.compute_major, 5);
  ASSERT_EQ(trace.streams.size(), 2U);
  EXPECT_TRUE(trace.streams[0].blocking);
  EXPECT_FALSE(trace.streams[1].blocking);

  const StreamId first = trace.streams[0].id;
  const StreamId second = trace.streams[1].id;
  const std::vector<std::tuple<std::string_view, Action, StreamId>> expected{
      {"cudaMemcpyAsync", Action::enqueue, first},
      {"cudaLaunchKernel", Action::enqueue, first},
      {"cudaEventRecord", Action::record_event, first},
      {"cudaStreamWaitEvent", Action::wait_event, second},
      {"cudaLaunchKernel", Action::enqueue, second},
      {"cudaStreamSynchronize", Action::sync_stream, second},
      {"cudaLaunchKernel", Action::enqueue, default_stream},
      {"cudaMemcpy", Action::blocking_copy, default_stream},
      {"cudaDeviceSynchronize", Action::sync_device, default_stream}};
  const Operation& upload = trace.operations.front();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Call& call = trace.calls.at(upload.call + i);
    EXPECT_EQ(std::tie(call.name, call.action, call.stream), expected[i]);
    EXPECT_EQ(describe(call.site), "scenarios.cu:" + std::to_string(scenarios::pipeline_line + i));
  }
  EXPECT_NE(trace.calls[upload.call + 2].event, 0U);
  EXPECT_EQ(trace.calls[upload.call + 2].event, trace.calls[upload.call + 3].event);

  EXPECT_EQ(upload.bytes, 1U << 20);
  EXPECT_FALSE(upload.pageable);
  EXPECT_TRUE(trace.operations.back().pageable);
  EXPECT_EQ(upload.reads, std::vector{calls_of(trace, Action::pin).at(0).memory});
  EXPECT_EQ(upload.writes, std::vector{calls_of(trace, Action::allocate).at(0).memory});
  const Operation& kernel = trace.operations[1];
  EXPECT_EQ(kernel.name, "lab::scenarios::increment");
  EXPECT_EQ(trace.operations[2].name, "lab::scenarios::fill<int>");
  EXPECT_EQ(std::tie(kernel.shape.blocks, kernel.shape.threads_per_block, kernel.shape.shared_bytes),
            std::tuple(3U, 32U, 16U));
  EXPECT_FALSE(kernel.touches_known);
  EXPECT_GE(kernel.start_us, upload.end_us);
}

TEST_F(Recorder, SeesOnlyWhatHappensDuringEachTrace) {
  for (int i = 0; i < 2; ++i) {
    scenarios::run("memory");
    expect_pipeline(record("pipeline"));
  }
}

TEST_F(Recorder, StartingAgainThrowsTheWarmUpAway) {
  backend::start_trace();
  scenarios::run("memory");
  expect_pipeline(record("pipeline"));
}

TEST_F(Recorder, SeesAGraphFromBeforeTheTraceEveryTime) {
  scenarios::run("kept-graph");
  for (int i = 0; i < 3; ++i) {
    const Trace trace = record("kept-graph");
    ASSERT_EQ(kinds_of(trace), std::vector(3, Kind::kernel));
    EXPECT_EQ(trace.operations[2].after, std::vector{1U});
  }
}

TEST_F(Recorder, SeesMemsetsRowsAndStreamOrderedMemory) {
  const Trace trace = record("memory");
  ASSERT_EQ(kinds_of(trace), (std::vector{Kind::memset, Kind::device_copy, Kind::download, Kind::memset}));
  const Range scratch = calls_of(trace, Action::allocate_async).at(0).memory;
  EXPECT_EQ(size_of(scratch), 4096U);
  EXPECT_EQ(calls_of(trace, Action::free_async).at(0).memory, scratch);
  EXPECT_EQ(trace.operations[0].writes, std::vector{scratch});
  EXPECT_EQ(trace.operations[1].reads, std::vector{scratch});
  EXPECT_EQ(trace.operations[2].bytes, 4 * 256U);
  EXPECT_EQ(size_of(trace.operations[2].reads.at(0)), (3 * 1024U) + 256);
  EXPECT_EQ(trace.operations[3].stream, default_stream);
  EXPECT_EQ(trace.operations[3].writes, std::vector{calls_of(trace, Action::free).at(0).memory});
}

TEST_F(Recorder, SeesAGraphRunAndNotItsCapture) {
  const Trace trace = record("graph");
  EXPECT_TRUE(calls_of(trace, Action::enqueue).empty());
  EXPECT_TRUE(calls_of(trace, Action::record_event).empty());
  const std::vector<std::vector<std::uint32_t>> edges{{}, {0}, {0}, {1, 2}};
  ASSERT_EQ(trace.operations.size(), 8U);
  for (std::size_t i = 0; i < 8; ++i) {
    EXPECT_EQ(trace.calls[trace.operations[i].call].action, Action::launch_graph);
    EXPECT_EQ(trace.operations[i].after, edges[i % 4]);
  }
}

TEST_F(Recorder, SeesHostFunctions) {
  EXPECT_EQ(kinds_of(record("host-function")), std::vector(2, Kind::host_function));
}

TEST_F(Recorder, EndsAPollingLoopWithASync) {
  const Trace trace = record("polling");
  EXPECT_FALSE(calls_of(trace, Action::query).empty());
  EXPECT_EQ(calls_of(trace, Action::sync_stream).size(), 1U);
}

TEST_F(Recorder, GivesEachThreadItsOwnDefaultStream) {
  const Trace trace = record("threads");
  std::map<StreamId, int> operations;
  for (const Operation& operation : trace.operations) ++operations[operation.stream];
  ASSERT_EQ(trace.streams.size(), 2U);
  for (const Stream& stream : trace.streams) {
    EXPECT_EQ(std::pair(operations[stream.id], stream.blocking), std::pair(51, true));
  }
  EXPECT_EQ(trace.calls.at(trace.operations.back().call).name, "cuMemsetD32");
  EXPECT_TRUE(std::ranges::is_sorted(trace.calls, {}, &Call::start_us));
  std::map<ThreadId, int> issued;
  for (const Operation& operation : trace.operations) ++issued[trace.calls[operation.call].thread];
  EXPECT_EQ(issued, (std::map<ThreadId, int>{{1, 51}, {2, 51}}));
}

TEST_F(Recorder, KeepsFailedCallsPrioritiesAndStacks) {
  const Trace trace = record("mistakes");
  std::vector<Call> failed;
  std::ranges::copy_if(trace.calls, std::back_inserter(failed), [](const Call& call) { return !call.error.empty(); });
  ASSERT_EQ(failed.size(), 2U);
  EXPECT_EQ(std::pair(failed[0].name, failed[0].action),
            std::pair(std::string_view("cudaLaunchKernel"), Action::other));
  EXPECT_EQ(std::pair(failed[1].name, failed[1].action), std::pair(std::string_view("cudaFree"), Action::other));
  EXPECT_EQ(failed[1].error, "cudaErrorInvalidValue");
  EXPECT_EQ(failed[1].site.line, failed[0].site.line + 1);
  const Frames& frames = trace.stacks.at(failed[0].stack - 1);
  ASSERT_GE(frames.size(), 2U);
  EXPECT_TRUE(frames[0].function.ends_with("mistakes")) << frames[0].function;
  EXPECT_TRUE(frames[1].function.ends_with("run")) << frames[1].function;
  const auto urgent = std::ranges::find(trace.streams, trace.operations.back().stream, &Stream::id);
  ASSERT_NE(urgent, trace.streams.end());
  EXPECT_EQ(urgent->priority, -1);
}

TEST_F(Injection, TracesAnUnmodifiedProgram) {
  const Trace trace = inject("pipeline");
  expect_pipeline(trace);
  EXPECT_EQ(trace.ending, Ending::finished);
}

TEST_F(Injection, BlamesALibrarysKernelOnItsCaller) {
  const Trace trace = inject("library");
  ASSERT_FALSE(trace.operations.empty());
  EXPECT_NE(trace.operations.back().stream, default_stream);
  EXPECT_TRUE(trace.calls[trace.operations.back().call].site.file.ends_with("scenarios.cu"));
  EXPECT_TRUE(trace.calls[trace.operations.back().call].name.starts_with("cublas"));
}

TEST_F(Injection, SurvivesADeviceReset) { expect_pipeline(inject("reset")); }

TEST_F(Injection, KeepsTheTimelineOfACrash) {
  const Trace trace = inject("crash", SIGSEGV);
  expect_pipeline(trace);
  EXPECT_EQ(trace.ending, Ending::crash);
  EXPECT_EQ(trace.ending_site.line, scenarios::crash_line);
}

TEST_F(Injection, KeepsTheTimelineOfAProgramStoppedWhileItWaits) {
  const Trace trace = inject("stopped", SIGTERM);
  expect_pipeline(trace);
  EXPECT_EQ(trace.ending, Ending::time_limit);
}

TEST_F(Injection, SaysThatAKernelFailed) {
  const Trace trace = inject("kernel-fault");
  EXPECT_EQ(trace.ending, Ending::crash);
  EXPECT_NE(trace.ending_message.find("illegal memory access"), std::string::npos) << trace.ending_message;
}

TEST_F(Injection, AnIdleProcessKeepsTheTraceOfABusyOne) {
  EXPECT_TRUE(inject("idle").operations.empty());
  inject("pipeline");
  expect_pipeline(inject("idle"));
}

}  // namespace
}  // namespace lab::trace
