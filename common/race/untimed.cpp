#include "race/untimed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "race/judge.hpp"

namespace lab::race {
namespace {

/// A kernel of any size writes something. If nothing was seen, it has used instructions that cannot be watched.
bool wrote_unseen(const trace::Operation& operation) {
  constexpr std::uint64_t fewest_threads = 128;  // Smaller launches may only be meant to load the kernel.
  return operation.kind == trace::Kind::kernel && operation.touches_known && operation.writes.empty() &&
         operation.atomics.empty() && operation.shape.blocks * operation.shape.threads_per_block >= fewest_threads;
}

/// `sentence` gets the number of such operations, and the place of the first.
template <class Test>
void note_about(trace::Trace& trace, Test passes, fmt::format_string<std::string, std::string> sentence) {
  const auto first = std::ranges::find_if(trace.operations, passes);
  if (first == trace.operations.end()) return;
  const trace::Call& call = trace.calls[first->call];
  trace.notes.push_back(fmt::format(sentence, counted(std::ranges::count_if(trace.operations, passes), "GPU operation"),
                                    fmt::format("{} at {}", call.name, describe(call.site))));
}

/// The races that are not among the trace's own when `waits` count.
std::vector<trace::Race> further_races(const trace::Trace& trace, const Waits& waits) {
  std::vector<trace::Race> races = judge(trace, waits).races;
  std::erase_if(races, [&](const trace::Race& race) {
    return std::ranges::any_of(trace.races, [&](const trace::Race& known) {
      return known.first.site == race.first.site && known.second.site == race.second.site;
    });
  });
  return races;
}

/// Those in which an upload's data is read with no wait but the queries that `left_out` picks. Such a run is so slow
/// that every query answers "done". Other races do not count, since a query rightly lets an allocator reuse memory.
std::vector<trace::Race> uploads_saved_by(const trace::Trace& trace,
                                          const std::function<bool(const trace::Call&)>& left_out) {
  if (trace.framework.empty() || std::ranges::none_of(trace.calls, left_out)) return {};
  std::vector<trace::Race> races = further_races(trace, {.host_functions = true, .left_out = left_out});
  std::erase_if(races, [](const trace::Race& race) {
    return !race.first.what.starts_with(name_of(trace::Kind::upload)) || race.second.write;
  });
  return races;
}

/// A framework's allocator of pinned memory asks whether earlier uploads have finished, but does not wait for them. Its
/// queries come from the lines that also allocate such memory.
void add_races_behind_the_allocator(trace::Trace& trace) {
  std::vector<trace::Site> lines;
  for (const trace::Call& call : trace.calls) {
    if (call.action == trace::Action::pin && std::ranges::count(lines, call.site) == 0) lines.push_back(call.site);
  }
  const auto is_allocators = [&](const trace::Call& call) {
    return is_query(call) && std::ranges::count(lines, call.site) > 0;
  };
  for (trace::Race& race : uploads_saved_by(trace, is_allocators)) {
    // Where a library does all of it within one of the user's lines, the query may be that library's own wait.
    if (race.first.site != race.second.site) trace.races.push_back(std::move(race));
  }
}

/// Adds notes on the races that depend on what the CPU's code does, which such a run cannot see.
/// @return whether there are any.
bool note_possible_races(trace::Trace& trace) {
  const std::size_t before = trace.notes.size();
  const auto note = [&](const std::vector<trace::Race>& races, std::string_view doubt) {
    if (races.empty()) return;
    trace.notes.push_back(
        fmt::format("{}: {} {}",
                    races.size() == 1 ? "A possible race" : fmt::format("The first of {} possible races", races.size()),
                    describe_accesses(races.front()), doubt));
  };
  if (std::ranges::count(trace.operations, trace::Kind::host_function, &trace::Operation::kind) > 0) {
    note(further_races(trace, {}),
         "But a host function runs between them. If the CPU waits for a signal from that function, there is no race. "
         "This check cannot see such a signal.");
  }
  note(uploads_saved_by(trace, trace::is_query),
       "But a query between them found the upload finished. If your own code polls like that, there is no race. If "
       "not, the query was the framework's: make the later stream wait for the upload's stream.");
  return trace.notes.size() > before;
}

}  // namespace

void judge_untimed(trace::Trace& trace) {
  Judgement judgement = judge(trace, {.host_functions = true});
  trace.races = std::move(judgement.races);
  add_races_behind_the_allocator(trace);
  const bool has_doubts = note_possible_races(trace);
  trace.races_checked = !has_doubts && judgement.unchecked_operations == 0 && trace.host_accesses_known &&
                        !trace.partly_watched && std::ranges::none_of(trace.operations, wrote_unseen);
  note_about(
      trace, [](const trace::Operation& operation) { return !operation.touches_known; },
      "The check leaves out {} whose bytes are unknown, starting with {}.");
  note_about(trace, wrote_unseen,
             "The check saw no write by {}, starting with {}. From the H100 on, many matrix products move their data "
             "with the Tensor Memory Accelerator, which it cannot see. A race on that data would be missed.");
  if (!trace.host_accesses_known && !trace.operations.empty()) {
    trace.notes.emplace_back("The CPU's own accesses were not checked. That needs an x86-64 CPU.");
  }
  if (!trace.races.empty() && trace.stacks.empty() && trace.framework.empty()) {
    trace.notes.emplace_back("To have the lines named, build the program with nvcc -g.");
  }
  trace.notes.emplace_back(
      "This check does not see the CPU use pageable or managed memory, or a kernel read constant memory or a texture. "
      "docs/races.md lists all of its blind spots.");
}

}  // namespace lab::race
