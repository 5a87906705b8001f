#include "race/untimed.hpp"

#include <fmt/format.h>

#include <algorithm>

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

}  // namespace

void judge_untimed(trace::Trace& trace) {
  Judgement judgement = judge(trace);
  trace.races = std::move(judgement.races);
  trace.races_checked = judgement.unchecked_operations == 0 && trace.host_accesses_known && !trace.partly_watched &&
                        std::ranges::none_of(trace.operations, wrote_unseen);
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
