#include "trace/file.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <stdexcept>

#include "base/files.hpp"

namespace lab::trace {
namespace {

namespace fs = std::filesystem;

class TraceFile : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  [[nodiscard]] std::string text() const {
    std::ifstream in(path);
    return {std::istreambuf_iterator<char>(in), {}};
  }

  static std::string error_of_reading(const fs::path& file) {
    try {
      read_trace(file);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "no error";
  }

  fs::path folder = fs::path(testing::TempDir()) / ("trace tést " + std::to_string(getpid()));
  fs::path path = folder / "trace.json";
};

Trace trace_with_every_field() {
  const Site site{"a \"b\"\\é.cu", 7};
  const Range high{0xFFFF'FFFF'0000'0001, 0xFFFF'FFFF'FFFF'FFFF};
  return {.device = {"K20c", true, 2, 13, 2048, 3},
          .environment = {true, 4},
          .streams = {{1, false, -2, 1}, {2, true}},
          .calls = {{Action::launch_graph, "cudaGraphLaunch", site, 1, 3, high, 0.1, 1e9 / 3, 0.5, 2, 1,
                     "cudaErrorUnknown", 6.5}},
          .operations = {{Kind::upload},
                         {Kind::host_function,
                          0,
                          2,
                          "k",
                          9,
                          true,
                          {1, 2, 3},
                          true,
                          {0},
                          true,
                          {high},
                          {{1, 2}},
                          2.5,
                          3.25,
                          true,
                          true,
                          0.5,
                          0.25,
                          {{3, 4}},
                          0xFFFF'FFFF}},
          .host_accesses_known = true,
          .host_accesses = {{1, true, high, 2, 1}},
          .races_checked = true,
          .races = {{{"the host", site, true, {{site, "main"}}}, {"kernel k", {"other.cu", 8}, true}, "Wait.", 5}},
          .ending = Ending::too_long,
          .ending_message = "line\nbreak",
          .ending_site = site,
          .stacks = {{{site, "main"}}},
          .thread_orders = {{2, 1, 3, 1, 0.5, 4}},
          .ranges = {{"load", 2, 1.5, 6}},
          .notes = {"A note."},
          .page_faults = {{Kind::download, 2, site, 4096, 7, 8.5}},
          .is_excerpt = true,
          .clock_reads_known = true,
          .clock_reads = {{1, 2, 1, 4.5, 3}},
          .elapsed_times = {{1, 2, 1, 3, 4, 0.75}},
          .failures = {{0, "A reason.", "k", "cudaFree"}},
          .host_function_calls = {{.name = "cudaFree"}},
          .imported = true,
          .framework = "PyTorch",
          .untimed = true,
          .partly_watched = true};
}

TEST_F(TraceFile, KeepsEveryField) {
  const Trace written = trace_with_every_field();
  write_trace(written, path);
  const Trace read = read_trace(path);

  const auto fields = [](const Trace& trace) {
    const auto& [device, environment, streams, calls, operations, known, accesses, checked, races, ending, message,
                 site, stacks, orders, ranges, notes, faults, excerpt, clocks_known, clocks, elapsed, failures, refused,
                 imported, framework, untimed, partly] = trace;
    const auto& [read_before, reader, read_stack, read_at, read_count] = clocks.at(0);
    const auto& [asked_before, asker, asked_stack, first_event, second_event, answer] = elapsed.at(0);
    const auto& [failed, reason, failed_kernel, next_call] = failures.at(0);
    const auto& [direction, faulting_stream, launch, moved, stalled, resumed] = faults.at(0);
    const auto& [waiter, before, follows, after_call, from, until] = orders.at(0);
    const auto& [label, ranged_thread, pushed, popped] = ranges.at(0);
    const auto& [card, simulated, engines, multiprocessors, threads, major] = device;
    const auto& [action, name, line, stream, event, memory, called, returned, recorder, thread, stack, error, loading] =
        calls.at(0);
    const auto& [kind, call, on, kernel, bytes, pageable, shape, estimated, after, touches, reads, writes, start, end,
                 sampled, unfinished, alone, share, atomics, fingerprint] = operations.at(1);
    const Race& race = races.at(0);
    return std::make_tuple(
        std::tie(card, simulated, engines, multiprocessors, threads, environment.launch_blocking,
                 environment.max_connections, streams.at(0).blocking, streams.at(1).id, streams.at(1).blocking),
        std::tie(action, name, line, stream, event, memory, called, returned, recorder, operations.at(0).kind),
        std::tie(kind, call, on, kernel, bytes, pageable, shape.blocks, shape.threads_per_block, shape.shared_bytes),
        std::tie(estimated, after, touches, reads, writes, start, end),
        std::tie(known, accesses.at(0).before_call, accesses.at(0).write, accesses.at(0).range, ending, message, site),
        std::tie(checked, race.first.what, race.first.site, race.first.write, race.second.what, race.second.site),
        std::tie(race.second.write, race.fix, race.count),
        std::tie(streams.at(0).priority, streams.at(0).device, thread, stack, error, sampled, accesses.at(0).thread),
        std::tie(stacks, notes, waiter, before, follows, after_call, from, until, label, ranged_thread, pushed, popped),
        std::tie(direction, faulting_stream, launch, moved, stalled, resumed, loading, unfinished, alone, share),
        std::tie(excerpt, clocks_known, read_before, reader, read_stack, read_at, read_count, race.first.stack),
        std::tie(asked_before, asker, asked_stack, first_event, second_event, answer),
        std::tie(failed, reason, failed_kernel, next_call, refused.at(0).name, imported, framework),
        std::tie(untimed, partly, major, atomics, fingerprint, accesses.at(0).stack));
  };
  EXPECT_TRUE(fields(read) == fields(written)) << text();
}

TEST_F(TraceFile, KeepsAnEmptyTraceAndALongOne) {
  for (const std::size_t count : {0, 100'000}) {
    Trace trace;
    for (std::size_t i = 0; i < count; ++i) {
      trace.calls.push_back({.name = "cudaLaunchKernel", .site = {"mine.cu", 3}, .start_us = 1.5, .end_us = 2.5});
      trace.operations.push_back({.call = i, .name = "scale", .shape = {4, 256}, .start_us = 3.5, .end_us = 4.5});
    }
    write_trace(trace, path);
    const Trace read = read_trace(path);
    EXPECT_EQ(read.calls.size(), count);
    EXPECT_EQ(read.operations.size(), count);
  }
}

TEST_F(TraceFile, ReplacesBytesThatAreNotUtf8) {
  write_trace({.calls = {{.site = {"caf\xE9.cu", 1}}}}, path);
  EXPECT_EQ(read_trace(path).calls.at(0).site.file, "caf\uFFFD.cu");
}

TEST_F(TraceFile, ReadsAByteOrderMarkCrlfAndUnknownKeys) {
  write_file_atomically(path, "\xEF\xBB\xBF{\"format\":1,\r\n\"later\":[{}],\"ending\":\"crash\"}\r\n");
  EXPECT_EQ(read_trace(path).ending, Ending::crash);
}

TEST_F(TraceFile, RefusesEveryTruncation) {
  write_trace(trace_with_every_field(), path);
  const std::string whole = text();
  for (std::size_t size = 0; size + 1 < whole.size(); ++size) {
    write_file_atomically(path, whole.substr(0, size));
    EXPECT_NE(error_of_reading(path).find("cut short"), std::string::npos) << size;
  }
}

TEST_F(TraceFile, NamesWhatIsWrongInOneLine) {
  const std::string head = R"({"format":1,"ending":"finished",)";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[]", "no format"},
      {R"({"format":2})", "format is not 1"},
      {R"({"format":1,"lesson":"03"})", "no ending"},
      {head + R"("calls":3})", "wrong type"},
      {head + R"("calls":[3]})", "not an object"},
      {head + R"("calls":[{"action":"dance"}]})", "unknown name"},
      {head + R"("calls":[{"stream":-1}]})", "out of range"},
      {head + R"("operations":[{"call":0}]})", "no call"},
      {head + R"("calls":[{}],"operations":[{"after":[1]}]})", "outside its graph"},
      {head + R"("host_accesses":[{"before_call":1}]})", "before no call"},
  };
  for (const auto& [content, cause] : cases) {
    write_file_atomically(path, content);
    const std::string error = error_of_reading(path);
    EXPECT_NE(error.find(cause), std::string::npos) << content << ": " << error;
    EXPECT_EQ(error.find('\n'), std::string::npos);
  }
  EXPECT_NE(error_of_reading(folder / "missing").find("No such file"), std::string::npos);
  EXPECT_NE(error_of_reading(folder).find("directory"), std::string::npos);
}

TEST_F(TraceFile, AFailedWriteLeavesNothingBehind) {
  EXPECT_THROW(write_file_atomically(folder / "missing" / "file", "text"), std::runtime_error);
  fs::create_directory(path);
  EXPECT_THROW(write_file_atomically(path, "text"), std::runtime_error);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(TraceFile, WritesThroughALink) {
  write_file_atomically(path, "old");
  fs::create_symlink(path, folder / "link");
  write_file_atomically(folder / "link", "new");
  EXPECT_EQ(text(), "new");
}

}  // namespace
}  // namespace lab::trace
