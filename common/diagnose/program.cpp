#include "diagnose/program.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/quantile.hpp"
#include "diagnose/threads.hpp"
#include "diagnose/thresholds.hpp"
#include "trace/lines.hpp"

namespace lab::diagnose {
namespace {

using trace::Action;
using trace::Kind;

/// Takes from the front of `rest` the items that belong to calls up to `call`.
template <class Item>
std::span<const Item> take(std::span<const Item>& rest, std::size_t Item::* index, std::size_t call) {
  const auto end = std::ranges::find_if(rest, [&](const Item& item) { return item.*index > call; });
  const std::span<const Item> taken(rest.begin(), end);
  rest = rest.subspan(taken.size());
  return taken;
}

bool may_wait(const Step& step, const trace::Environment& environment) {
  return step.is_sync() || step.action == Action::blocking_copy ||
         std::ranges::any_of(step.operations, &trace::Operation::pageable) ||
         (environment.launch_blocking && step.is(Kind::kernel));
}

/// Separates what each call cost from the time that it spent waiting for the card.
void set_costs(std::span<Step> steps, const trace::Environment& environment) {
  std::unordered_map<std::string_view, std::vector<double>> durations;
  for (const Step& step : steps) durations[step.call->name].push_back(step.call->end_us - step.call->start_us);
  std::unordered_map<std::string_view, double> usual_us;
  for (auto& [name, all] : durations) usual_us[name] = quantile(std::move(all), 0.25);

  double busy_until_us = 0;
  for (Step& step : steps) {
    const trace::Call& call = *step.call;
    const double duration_us = std::max(0.0, call.end_us - call.start_us);
    if (step.action == Action::free || step.action == Action::unpin) {
      step.cost_us = std::clamp(call.end_us - busy_until_us, 0.0, duration_us);
    } else if (!may_wait(step, environment)) {
      // A real driver holds the host once about a thousand operations are queued.
      const bool held =
          step.works() && busy_until_us > call.end_us && duration_us > held_call_ratio * usual_us[call.name];
      step.cost_us = held ? std::max(0.0, usual_us[call.name]) : duration_us;
    }
    busy_until_us = std::max(busy_until_us, step.end_us());
  }
}

/// Gives each kernel the page faults that it waited for.
void set_faults(std::span<Step> steps, std::span<const trace::PageFaults> all) {
  if (all.empty()) return;
  std::map<std::pair<trace::StreamId, double>, Step*> kernels;  // By their end.
  for (Step& step : steps) {
    if (step.is(Kind::kernel)) kernels[{step.stream, step.end_us()}] = &step;
  }
  for (const trace::PageFaults& faults : all) {
    const auto kernel = kernels.upper_bound({faults.stream, faults.start_us});
    if (faults.kind != Kind::upload || kernel == kernels.end() || kernel->first.first != faults.stream) continue;
    Step& step = *kernel->second;
    step.faults_us =
        std::clamp(faults.end_us - step.operations.front().start_us, 0.0, step.demands.front().duration_us);
    step.fault_bytes = faults.bytes;
  }
}

}  // namespace

bool Step::is_marker() const {
  return action == Action::record_event || action == Action::wait_event || action == Action::allocate_async ||
         action == Action::free_async;
}

trace::Call Step::as_edited() const {
  return {
      .action = action, .name = call->name, .site = site, .stream = stream, .event = call->event, .thread = thread()};
}

trace::Operation Step::as_edited(const trace::Operation& traced) const {
  const auto part = [&](std::uint64_t whole) {
    return static_cast<std::uint64_t>(static_cast<double>(whole) * fraction);
  };
  return {.kind = traced.kind,
          .name = traced.name,
          .bytes = part(traced.bytes),
          .pageable = traced.pageable && !pinned,
          .shape = {part(traced.shape.blocks), traced.shape.threads_per_block, traced.shape.shared_bytes},
          .after = traced.after};
}

model::Demand Step::demand(std::size_t index, const model::Card& card) const {
  model::Demand whole = demands[index];
  if (fraction >= 1 && !prefetched) return whole;
  const double load_us = whole.duration_us * whole.share * fraction;
  const double working_us = whole.duration_us - (prefetched ? faults_us : 0);
  // A part of a kernel that leaves the GPU's arithmetic idle still takes as long as one wave of its blocks.
  const double wave = (1 - whole.share) / model::waves_of(card, operations[index].shape);
  whole.duration_us = std::max(card.kernel_us, working_us * std::max(fraction, wave));
  whole.share = whole.duration_us > 0 ? std::min(1.0, load_us / whole.duration_us) : 0;
  return whole;
}

Origin origin_of(const Step& step) {
  Origin origin{step.site.file, step.site.line, step.call->name};
  if (step.action == Action::launch_graph) {
    origin.what = "graph";
  } else if (step.works()) {
    origin.what = trace::name_of(step.operations.front().kind);
    origin.kernel = step.operations.front().name;
  }
  return origin;
}

double Step::work_us() const {
  double sum = 0;
  for (const trace::Operation& operation : operations) sum += operation.end_us - operation.start_us;
  return sum * fraction;
}

double Step::end_us() const {
  double last = 0;
  for (const trace::Operation& operation : operations) last = std::max(last, operation.end_us);
  return last;
}

void Step::remove() {
  action = Action::other;
  operations = {};
  cost_us = 0;
}

bool Program::has_threads() const {
  return std::ranges::any_of(steps, [&](const Step& step) { return step.thread() != steps.front().thread(); });
}

std::vector<model::Demand> demands_of(const trace::Trace& trace, const model::Card& card) {
  // A real GPU's trace does not say how hard a kernel worked. Taking it to saturate every multiprocessor that has one
  // of its blocks never promises too much from running kernels side by side.
  std::vector<model::Demand> demands;
  std::map<double, double> load_changes;
  std::map<trace::StreamId, double> free_from_us;
  for (const trace::Operation& operation : trace.operations) {
    const double share = std::min(1.0, static_cast<double>(operation.shape.blocks) / card.multiprocessors);
    demands.push_back({std::max(0.0, operation.end_us - operation.start_us), share});
    const double ready_us =
        std::max(std::exchange(free_from_us[operation.stream], operation.end_us), trace.calls[operation.call].end_us);
    // The thread that runs host functions may have to be woken first, which no edit makes faster.
    if (const double late_us = operation.start_us - ready_us;
        operation.kind == Kind::host_function && !trace.device.simulated && late_us < longest_wake_up_us) {
      demands.back().duration_us += std::max(0.0, late_us);
    }
    if (operation.kind != Kind::kernel) continue;
    load_changes[operation.start_us] += share;
    load_changes[operation.end_us] -= share;
  }

  // Kernels that shared the card took longer than they would alone. This clock runs at their pace.
  std::map<double, double> progress;
  double load = 0;
  double clock_us = 0;
  for (const auto& [time_us, change] : load_changes) {
    if (!progress.empty()) clock_us += (time_us - progress.rbegin()->first) / std::max(1.0, load);
    progress.emplace_hint(progress.end(), time_us, clock_us);
    load += change;
  }
  for (std::size_t i = 0; i < demands.size(); ++i) {
    const trace::Operation& operation = trace.operations[i];
    if (operation.kind != Kind::kernel) continue;
    demands[i].duration_us = std::max(0.0, progress[operation.end_us] - progress[operation.start_us]);
    if (operation.alone_us > 0) {
      demands[i] = {operation.alone_us, operation.share, operation.share > model::saturated_share};
    }
  }
  return demands;
}

std::vector<Step> steps_of(const trace::Trace& trace, std::span<const model::Demand> demands) {
  const trace::Lines lines(trace);
  std::vector<Step> steps;
  std::span<const trace::Operation> operations = trace.operations;
  std::span<const trace::HostAccess> accesses = trace.host_accesses;
  std::map<trace::ThreadId, std::pair<const trace::Call*, double>> threads;  // The latest call, and the work since.
  for (std::size_t i = 0; i < trace.calls.size(); ++i) {
    const trace::Call& call = trace.calls[i];
    auto& [latest, host_us] = threads[call.thread];
    const trace::Call* const before = std::exchange(latest, &call);
    const bool polling = before != nullptr && before->action == Action::query && before->name == call.name;
    if (before != nullptr && !polling) host_us += host_us_between(*before, call);
    if (call.action == Action::query) continue;

    Step step{.id = static_cast<StepId>(steps.size()),
              .call = &call,
              .site = lines.to_edit(call),
              .action = call.action,
              .stream = call.stream,
              .operations = take(operations, &trace::Operation::call, i),
              .host_accesses = take(accesses, &trace::HostAccess::before_call, i),
              .host_us = std::exchange(host_us, 0)};
    step.demands = demands.subspan(step.operations.data() - trace.operations.data(), step.operations.size());
    // A query that succeeds at once has waited for nothing, and would not wait in a faster program either.
    if (step.is_sync() && !polling && is_query(call)) step.action = Action::other;
    if (step.works() && step.action > Action::launch_graph) step.action = Action::enqueue;
    steps.push_back(std::move(step));
  }
  // The host reads its results after the last call too.
  static const trace::Call exit;
  steps.push_back({.id = static_cast<StepId>(steps.size()), .call = &exit, .host_accesses = accesses});
  set_costs(steps, trace.environment);
  set_faults(steps, trace.page_faults);
  find_thread_orders(steps, trace);
  return steps;
}

Program program_of(std::span<const Step> steps, const trace::Trace& trace, const model::Card& card) {
  Program program{.card = card, .environment = trace.environment, .steps = {steps.begin(), steps.end()}};
  if (!trace.device.simulated) program.graph_gap_us = traced_graph_gap_us;
  program.framework = framework_named(trace.framework);
  program.ranges = trace.ranges;
  const StepId first = steps.front().id;
  std::set<trace::StreamId> used;
  for (Step& step : program.steps) {
    step.id -= first;
    std::erase_if(step.needs, [&](const Need& need) { return need.step < first; });
    std::erase_if(step.host_needs, [&](StepId need) { return need < first; });
    std::erase_if(step.follows, [&](const Follow& follow) { return follow.step < first; });
    for (Follow& follow : step.follows) follow.step -= first;
    for (Need& need : step.needs) need.step -= first;
    for (StepId& need : step.host_needs) need -= first;
    used.insert(step.stream);
  }
  if (program.has_threads()) start_threads(program);
  for (const trace::StreamId id : used) {
    const auto stream = std::ranges::lower_bound(trace.streams, id, {}, &trace::Stream::id);
    if (stream != trace.streams.end() && stream->id == id && (!stream->blocking || stream->priority != 0)) {
      program.streams.push_back(*stream);
    }
  }
  return program;
}

}  // namespace lab::diagnose
