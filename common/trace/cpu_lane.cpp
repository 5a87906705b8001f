#include "trace/cpu_lane.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <span>
#include <string>

namespace lab::trace {
namespace {

/// A shorter pause between two calls is only the loop around them.
constexpr double least_own_code_us = 2;
/// Issuing work takes a few microseconds. A pageable copy or a loop of queries that takes this long is waiting.
constexpr double least_wait_us = 20;
/// Any call that takes this long blocks the CPU: a launch into a full queue, say, or one that loads its kernel.
constexpr double slow_call_us = 100;

/// What one thread did, in order.
struct Doings {
  std::vector<const Call*> calls;
  std::vector<const ThreadOrder*> orders;
};

std::map<ThreadId, Doings> doings_of(const Trace& trace) {
  std::map<ThreadId, Doings> threads;
  for (const Call& call : trace.calls) threads[call.thread].calls.push_back(&call);
  for (const ThreadOrder& order : trace.thread_orders) threads[order.thread].orders.push_back(&order);
  return threads;
}

/// The last query of the loop that starts at `first`. The longer a loop has run, the longer it may pause.
std::size_t end_of_polling(std::span<const Call* const> calls, std::size_t first) {
  constexpr double longest_pause = 1.0 / 32;
  std::size_t last = first;
  while (calls[last]->action == Action::query && last + 1 < calls.size() && is_query(*calls[last + 1])) {
    const double so_far_us = calls[last]->end_us - calls[first]->start_us;
    if (host_us_between(*calls[last], *calls[last + 1]) > least_own_code_us + (longest_pause * so_far_us)) break;
    ++last;
  }
  return last;
}

std::string_view with_note(const Call& call, const char* note) {
  return intern(std::string(call.name) + " (" + note + ")");
}

/// What to say blocks the CPU for `us` in `call`, which issued `operations`. Empty if nothing does.
std::string_view blocker_of(const Call& call, double us, std::span<const Operation> operations,
                            const Environment& environment) {
  const auto issued = [&](Kind kind) { return std::ranges::count(operations, kind, &Operation::kind) > 0; };
  if (is_query(call)) return us >= least_wait_us ? with_note(call, "polling") : "";
  if (environment.launch_blocking && issued(Kind::kernel)) return with_note(call, "CUDA_LAUNCH_BLOCKING");
  if (std::ranges::any_of(operations, &Operation::pageable) && call.action != Action::blocking_copy) {
    return us >= least_wait_us || issued(Kind::download) ? with_note(call, "pageable") : "";
  }
  constexpr std::array memory_calls{Action::allocate, Action::free, Action::pin, Action::unpin};
  const bool blocks = is_sync(call.action) || std::ranges::count(memory_calls, call.action) > 0 ||
                      (call.action == Action::blocking_copy && !issued(Kind::device_copy)) || us >= slow_call_us;
  return blocks ? call.name : "";
}

/// The index of the harness's wait, after which it only asks for errors. The number of calls if the trace lacks it.
std::size_t harness_wait_in(std::span<const Call* const> calls) {
  std::size_t end = calls.size();
  while (end > 0 && calls[end - 1]->action == Action::other) --end;
  return end > 0 && calls[end - 1]->action == Action::sync_device ? end - 1 : calls.size();
}

/// Goes on from the end of `lane` until `end_ms`.
void extend(std::vector<CpuSpan>& lane, CpuState state, double end_ms, std::string_view call = {}) {
  const double start_ms = lane.empty() ? 0 : lane.back().end_ms;
  if (end_ms <= start_ms) return;
  if (state == CpuState::issuing && !lane.empty() && lane.back().state == state) {
    lane.back().end_ms = end_ms;
  } else {
    lane.push_back({state, start_ms, end_ms, call});
  }
}

std::vector<CpuSpan> lane_of(const Trace& trace, const Doings& doings, LastWait last_wait) {
  const std::span<const Call* const> calls = doings.calls;
  const auto ms = [&](double us) { return (us - trace.calls.front().start_us) / 1000; };
  const std::size_t harness_wait = last_wait == LastWait::harness ? harness_wait_in(calls) : calls.size();
  std::vector<CpuSpan> lane;
  std::span<const ThreadOrder* const> orders = doings.orders;
  const auto add_waits = [&](double until_us) {
    for (; !orders.empty() && orders.front()->end_us <= until_us; orders = orders.subspan(1)) {
      const ThreadOrder& order = *orders.front();
      if (order.end_us <= order.start_us) continue;
      extend(lane, CpuState::own_code, ms(order.start_us));
      extend(lane, CpuState::blocked, ms(order.end_us),
             order.follows == order.thread ? "a wait for a host function" : "a wait for another thread");
    }
  };
  for (std::size_t first = 0, next = 0; first < harness_wait; first = next) {
    next = end_of_polling(calls, first) + 1;
    const Call& call = *calls[first];
    const Call& last = *calls[next - 1];
    const std::span<const Operation> issued = operations_of(trace, &call - trace.calls.data());
    const std::string_view blocker = blocker_of(call, last.end_us - call.start_us, issued, trace.environment);

    double end_us = last.end_us;
    if (next < calls.size()) {
      const bool pauses = host_us_between(last, *calls[next]) >= least_own_code_us;
      end_us = pauses ? end_us + last.recorder_us : std::max(end_us, calls[next]->start_us);
    }
    add_waits(call.start_us);
    extend(lane, CpuState::own_code, ms(call.start_us));
    extend(lane, blocker.empty() ? CpuState::issuing : CpuState::blocked, ms(end_us), blocker);
  }
  if (harness_wait < calls.size()) {
    add_waits(calls[harness_wait]->start_us);
    extend(lane, CpuState::own_code, ms(calls[harness_wait]->start_us));
    extend(lane, CpuState::returned, ms(calls[harness_wait]->end_us));
  } else {
    add_waits(std::numeric_limits<double>::infinity());
  }
  return lane;
}

/// Takes off the time before a thread was started.
void cut_start(std::vector<CpuSpan>& lane, const Trace& trace, const Doings& doings) {
  double start_us = doings.calls.front()->start_us;
  if (!doings.orders.empty()) start_us = std::min(start_us, doings.orders.front()->start_us);
  const double start_ms = (start_us - trace.calls.front().start_us) / 1000;
  std::erase_if(lane, [&](const CpuSpan& span) { return span.end_ms <= start_ms; });
  if (!lane.empty()) lane.front().start_ms = std::max(lane.front().start_ms, start_ms);
}

}  // namespace

std::string_view name_of(CpuState state) {
  constexpr std::array names{"own_code", "issuing", "blocked", "returned"};
  return names.at(static_cast<std::size_t>(state));
}

std::string_view label_of(CpuState state) {
  constexpr std::array labels{"own code", "issuing", "blocked", "free (the code has returned)"};
  return labels.at(static_cast<std::size_t>(state));
}

std::vector<CpuSpan> cpu_lane_of(const Trace& trace, LastWait last_wait) {
  return trace.calls.empty() ? std::vector<CpuSpan>() : lane_of(trace, doings_of(trace)[0], last_wait);
}

std::vector<ThreadLane> thread_lanes_of(const Trace& trace) {
  std::vector<ThreadLane> lanes;
  for (const auto& [thread, doings] : doings_of(trace)) {
    if (thread == 0 || doings.calls.empty()) continue;
    lanes.push_back({thread, lane_of(trace, doings, LastWait::program)});
    cut_start(lanes.back().spans, trace, doings);
  }
  return lanes;
}

}  // namespace lab::trace
