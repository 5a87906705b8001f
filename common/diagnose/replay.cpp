#include <algorithm>

#include "diagnose/program.hpp"
#include "model/machine.hpp"

namespace lab::diagnose {
namespace {

using trace::Action;

/// Above every event of the program's own.
trace::EventId event_after(StepId step) { return (trace::EventId{1} << 31U) + step; }

/// Hands the model each kernel's traced duration, and notes when the work begins and ends.
class Replay : public model::Executor {
 public:
  explicit Replay(const Program& program) : machine_(program.card, program.environment, *this) {
    for (const trace::Stream& stream : program.streams) machine_.ordering().add_stream(stream);
  }

  /// A call that the program did not make, and so costs nothing.
  void add_order(Action action, trace::StreamId stream, StepId step) {
    machine_.call({.action = action, .stream = stream, .event = event_after(step)}, {}, 0);
  }

  void work_on_host(double us) { machine_.advance(us); }

  void call(const Step& step) {
    step_ = &step;
    operations_.clear();
    for (const trace::Operation& traced : step.operations) {
      operations_.push_back({.kind = traced.kind,
                             .bytes = static_cast<std::uint64_t>(static_cast<double>(traced.bytes) * step.fraction),
                             .pageable = traced.pageable && !step.pinned,
                             .shape = traced.shape,
                             .after = traced.after});
    }
    machine_.call({.action = step.action, .stream = step.stream, .event = step.call->event}, operations_, step.cost_us);
  }

  double finish_us() {
    machine_.call({.action = Action::sync_device});
    return std::max(0.0, last_end_us_ - first_start_us_);
  }

 private:
  void issued(const model::Node& node) override {
    demands_.resize(node.id + 1);
    if (node.operation == nullptr) return;
    demands_[node.id] = step_->demands[node.operation - operations_.data()];
    demands_[node.id]->duration_us *= step_->fraction;
  }
  void started(model::NodeId node, double now_us) override {
    if (demands_[node]) first_start_us_ = std::min(first_start_us_, now_us);
  }
  model::Demand run(model::NodeId node, double /*now_us*/) override { return demands_[node].value_or(model::Demand{}); }
  void ended(model::NodeId node, double now_us) override {
    if (demands_[node]) last_end_us_ = now_us;
  }

  model::Machine machine_;
  const Step* step_ = nullptr;
  std::vector<trace::Operation> operations_;
  std::vector<std::optional<model::Demand>> demands_;  ///< By node; none for a marker.
  double first_start_us_ = model::never;
  double last_end_us_ = 0;
};

}  // namespace

double replay_us(const Program& program) {
  std::vector<trace::StreamId> stream_of(program.steps.size());
  std::vector<bool> awaited(program.steps.size());
  for (const Step& step : program.steps) {
    stream_of[step.id] = step.stream;
    for (const StepId need : step.host_needs) awaited[need] = true;
    for (const Need& need : step.needs) {
      if (stream_of[need.step] != step.stream) awaited[need.step] = true;
    }
  }

  Replay replay(program);
  for (const Step& step : program.steps) {
    for (const StepId need : step.host_needs) replay.add_order(Action::sync_event, step.stream, need);
    replay.work_on_host(step.host_us);
    for (const Need& need : step.needs) {
      if (stream_of[need.step] != step.stream) replay.add_order(Action::wait_event, step.stream, need.step);
    }
    replay.call(step);
    if (step.works() && awaited[step.id]) replay.add_order(Action::record_event, step.stream, step.id);
  }
  return replay.finish_us();
}

}  // namespace lab::diagnose
