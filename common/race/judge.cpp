#include "race/judge.hpp"

#include <algorithm>
#include <array>

#include "race/race_check.hpp"
#include "race/race_log.hpp"

namespace lab::race {
namespace {

using trace::Action;

/// Moves a trace's addresses closer together. The check takes time for each page, and only the order of the ranges'
/// ends matters to it.
class Squeezer {
 public:
  explicit Squeezer(const trace::Trace& trace) {
    const auto add = [&](Range range) { ends_.insert(ends_.end(), {range.begin, range.end}); };
    for (const trace::Call& call : trace.calls) add(call.memory);
    for (const trace::HostAccess& access : trace.host_accesses) add(access.range);
    for (const trace::Operation& operation : trace.operations) {
      for (const auto* ranges : {&operation.reads, &operation.writes, &operation.atomics}) {
        std::ranges::for_each(*ranges, add);
      }
    }
    std::ranges::sort(ends_);
    ends_.erase(std::unique(ends_.begin(), ends_.end()), ends_.end());
    for (std::size_t i = 1; i < ends_.size(); ++i) {
      moved_.push_back(moved_.back() + std::min(ends_[i] - ends_[i - 1], page_bytes / 16));
    }
  }

  [[nodiscard]] Range operator()(Range range) const { return {moved(range.begin), moved(range.end)}; }
  [[nodiscard]] std::vector<Range> operator()(std::vector<Range> ranges) const {
    for (Range& range : ranges) range = (*this)(range);
    return ranges;
  }

 private:
  [[nodiscard]] std::uint64_t moved(std::uint64_t end) const {
    return moved_[std::ranges::lower_bound(ends_, end) - ends_.begin()];
  }

  std::vector<std::uint64_t> ends_;
  std::vector<std::uint64_t> moved_{0};
};

/// An upload may read pageable memory during its call, and so before the earlier work in its stream has run.
bool cpu_reads_source(const trace::Call& call, const trace::Operation& operation) {
  return call.action != Action::launch_graph && operation.kind == trace::Kind::upload && operation.pageable;
}

/// Carries out a node at once. The order of issue is one in which the work could have run.
void run(RaceCheck& check, const model::Node& node, const trace::Call& call, const Squeezer& squeezed) {
  check.issued(node);
  if (call.action == Action::record_event) check.bind_event(call.event);
  Origin origin{.what = call.name, .site = call.site, .stream = node.stream, .stack = call.stack};
  if (call.action == Action::allocate_async || call.action == Action::free_async) {
    // A stream-ordered allocation or free counts as a write to all of the memory.
    check.check(check.start(node.id, origin), std::array{squeezed(call.memory)}, Mode::write);
  } else if (const trace::Operation* const operation = node.operation;
             operation != nullptr && operation->touches_known && !is_prefetch(*operation)) {
    origin.what = trace::name_of(operation->kind);
    constexpr std::size_t longest_name = 40;  // A library's templates run to several lines.
    origin.name =
        operation->name.substr(0, operation->name.size() > longest_name ? operation->name.find('<') : longest_name);
    origin.pageable = operation->pageable && call.action == Action::enqueue;
    const Actor& actor = check.start(node.id, origin);
    // Only the blocking call promises to be done with its source.
    const bool is_read = call.action == Action::blocking_copy && cpu_reads_source(call, *operation);
    if (!is_read) check.check(actor, squeezed(operation->reads), Mode::read);
    check.check(actor, squeezed(operation->writes), Mode::write);
    check.check(actor, squeezed(operation->atomics), Mode::atomic_write);
  }
  check.ended(node.id);
}

}  // namespace

Judgement judge(const trace::Trace& trace, const Waits& waits) {
  const Squeezer squeezed(trace);
  RaceLog log;
  RaceCheck check([&](const Touch& a, const Touch& b) { log.add(a, b); });
  model::Ordering ordering;
  for (const trace::Stream& stream : trace.streams) ordering.add_stream(stream);

  std::vector<trace::HostAccess> accesses = trace.host_accesses;
  std::ranges::stable_sort(accesses, {}, &trace::HostAccess::before_call);
  auto access = accesses.begin();
  for (std::size_t index = 0; index <= trace.calls.size(); ++index) {
    for (; access != accesses.end() && access->before_call == index; ++access) {
      if (check.is_quiet()) continue;
      Actor cpu = check.host();
      cpu.origin = std::make_shared<Origin>(
          Origin{.what = cpu.origin->what, .issued = cpu.origin->issued, .stack = access->stack});
      check.check(cpu, std::array{squeezed(access->range)}, access->write ? Mode::write : Mode::read);
    }
    if (index == trace.calls.size()) break;

    const trace::Call& call = trace.calls[index];
    if (waits.left_out && waits.left_out(call)) continue;
    if (gives_memory(call.action) && call.name != "cudaHostRegister") check.forget(squeezed(call.memory));
    const std::span<const trace::Operation> operations = operations_of(trace, index);
    const model::Promise promise = ordering.add(call, operations);
    for (const model::Node& node : promise.nodes) run(check, node, call, squeezed);
    for (const model::NodeId node : promise.host_follows) check.host_follows(node);
    for (const model::Node& node : promise.nodes) {
      const bool is_host_function = node.operation != nullptr && node.operation->kind == trace::Kind::host_function;
      if (waits.host_functions && is_host_function) check.host_follows(node.id);
    }
    for (const trace::Operation& operation : operations) {
      if (cpu_reads_source(call, operation)) check.check_call(call, squeezed(operation.reads), Mode::read);
    }
    check.drop_unreachable_nodes();
  }
  const auto unchecked = std::ranges::count(trace.operations, false, &trace::Operation::touches_known);
  const trace::Lines lines(trace);
  return {log.races(lines, [&](const Touch& touch) { return lines.frames(touch.origin->stack); }),
          static_cast<std::size_t>(unchecked)};
}

}  // namespace lab::race
