#include "diagnose/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

namespace lab::diagnose {
namespace {

using edit::Move;
using trace::Action;
using trace::Kind;

std::string at(const Origin& origin) {
  return origin.file.empty() ? "" : " at " + trace::describe({origin.file, origin.line});
}

std::string describe(const Origin& origin) {
  return origin.what.empty() ? std::string(origin.call) + at(origin) : fmt::format("the {}{}", origin.what, at(origin));
}

/// "a, b and c", with each item once.
std::string list(const std::vector<std::string>& items) {
  constexpr std::size_t most_items = 12;
  std::vector<std::string> distinct;
  std::set<std::string_view> seen;
  for (const std::string& item : items) {
    if (seen.insert(item).second) distinct.push_back(item);
  }
  if (distinct.size() > most_items) {
    distinct[most_items - 1] = fmt::format("{} more like them", distinct.size() - most_items + 1);
    distinct.resize(most_items);
  }
  std::string text;
  for (std::size_t i = 0; i < distinct.size(); ++i) {
    text += (i == 0 ? "" : i + 1 == distinct.size() ? " and " : ", ") + distinct[i];
  }
  return text;
}

/// The first of `steps` from each place in the program, of those that pass the test.
template <class Test>
std::vector<const Step*> places(const Steps& steps, const Program& program, Test passes) {
  std::vector<const Step*> firsts;
  std::set<Origin> seen;
  for (const StepId id : steps) {
    const Step& step = program.steps[id];
    if (passes(step) && seen.insert(origin_of(step)).second) firsts.push_back(&step);
  }
  return firsts;
}

/// The same as a list in words; empty if there are none.
template <class Test>
std::string list(const Steps& steps, const Program& program, Test passes) {
  std::vector<std::string> items;
  for (const Step* const step : places(steps, program, passes)) items.push_back(describe(*step));
  return list(items);
}

bool any(const Step& /*step*/) { return true; }

std::string list(const Steps& steps, const Program& program) { return list(steps, program, any); }

/// A sentence about `items`, or nothing if there are none.
std::string about(const std::string& items, fmt::format_string<const std::string&> sentence) {
  return items.empty() ? "" : fmt::format(sentence, items);
}

Steps all_of(const std::vector<Steps>& groups) {
  Steps all;
  for (const Steps& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

std::string words(const edit::Drop& drop, const Program& program) {
  const auto those = [&](auto test) { return list(drop.steps, program, test); };
  const auto comes_back = [](const Step& step) { return step.is(Kind::download) || step.carries_back; };
  return about(those([](const Step& step) { return step.is_sync(); }),
               "Remove {}. Keep one wait at the end, before the CPU uses the results. ") +
         about(those([](const Step& step) { return step.action == Action::wait_event; }),
               "Remove {}. Synchronize every stream before the CPU uses the results. ") +
         about(those(comes_back),
               "Leave the data on the GPU, and pass its device pointer to the next kernel: skip {} wherever the data "
               "only comes back. Download only the final result. ") +
         about(those([&](const Step& step) { return step.works() && !comes_back(step); }),
               "Do {} only once, since its data does not change. ");
}

std::string words(const edit::Hoist& hoist, const Program& program) {
  const auto uses_pool = [](const Step& step) { return step.action == Action::allocate_async; };
  return about(list(hoist.steps, program, std::not_fn(uses_pool)),
               "Move {} out of the loop: create once before it, and destroy once after it. Give each stream its own "
               "buffers, because sharing one would be a race condition. ") +
         about(list(hoist.steps, program, uses_pool),
               "Raise the memory pool's release threshold (cudaMemPoolAttrReleaseThreshold), so that it keeps the "
               "memory for {}. ");
}

std::string words(const edit::Pin& pin, const Program& program) {
  return fmt::format(
      "Allocate the host memory of {} with cudaMallocHost, or pin it with cudaHostRegister. Do this once and reuse the "
      "buffers, because pinning takes longer than a copy. ",
      list(pin.steps, program));
}

std::string words(const edit::MakeAsync& make, const Program& program) {
  std::map<std::string_view, std::vector<std::string>> by_call;
  for (const Step* const step : places(make.steps, program, any)) by_call[step->call->name].push_back(describe(*step));
  std::string text;
  for (const auto& [call, copies] : by_call) text += fmt::format("Use {}Async for {}. ", call, list(copies));
  return text + "Synchronize before the CPU touches the host buffers. ";
}

std::string words(const edit::Prefetch& prefetch, const Program& program) {
  return fmt::format(
      "Just before {}, call cudaMemPrefetchAsync for the memory that it uses, in the same stream. If the CPU reads the "
      "results, prefetch them back to it too. ",
      list(prefetch.steps, program));
}

std::string words(const edit::Capture& capture, const Program& program) {
  const auto those = [&](auto test) { return list(capture.steps, program, test); };
  std::set<trace::StreamId> streams;
  for (const StepId id : capture.steps) streams.insert(program.steps[id].stream);
  return fmt::format("Capture {} in a CUDA graph once, and launch the graph in their place. ", those(any)) +
         about(those([](const Step& step) { return step.call->name.ends_with("AddCallback"); }),
               "cudaStreamAddCallback cannot be captured, so use cudaLaunchHostFunc for {}. ") +
         about(those([](const Step& step) { return step.stream == trace::default_stream; }),
               "The legacy default stream cannot be captured, so first move {} to a stream that you create. ") +
         (streams.size() > 1
              ? "Begin the capture in one stream. Make the others wait for an event from it, and make it "
                "wait for an event from each of them at the end. "
              : "") +
         "Keep every synchronize outside the capture. Building the graph takes longer than these launches, so it pays "
         "only if you launch it several times. ";
}

std::string words(const edit::Merge& merge, const Program& program) {
  const std::size_t most = std::ranges::max(merge.runs, {}, &Steps::size).size();
  return fmt::format(
      "Merge the copies: let {} move all of its pieces in one call, in place of {}. If the pieces are not next to each "
      "other, first pack them into one buffer, or use cudaMemcpy2D for evenly spaced rows. ",
      list(all_of(merge.runs), program), most);
}

std::string words(const edit::Split& split, const Program& program) {
  return fmt::format("Split the data of {} into {} chunks. ", list(all_of(split.jobs), program), split.pieces);
}

std::string beside_partners(const Move& move, const Program& program) {
  std::vector<std::string> items;
  std::set<Origin> seen;
  for (const auto& [id, stream, partner] : move.targets) {
    const Step& step = program.steps[id];
    // One call of a library can launch several kernels.
    const bool follows_itself = partner && describe(program.steps[*partner]) == describe(step);
    if (follows_itself || step.is_cublas_marker() || !seen.insert(origin_of(step)).second) continue;
    const std::string where = partner ? "the stream of " + describe(program.steps[*partner]) : "one new stream";
    items.push_back(fmt::format("{} in {}", describe(step), where));
  }
  return fmt::format("Put {}. ", list(items));
}

std::string in_turn(const Move& move, const Steps& moved, const Program& program) {
  std::map<trace::StreamId, Steps> by_stream;
  std::map<Origin, trace::StreamId> stream_of;
  bool lines_take_turns = false;
  for (const Move::Target& target : move.targets) {
    by_stream[target.stream].push_back(target.step);
    const auto known = stream_of.try_emplace(origin_of(program.steps[target.step]), target.stream).first;
    lines_take_turns |= known->second != target.stream;
  }
  std::string text = fmt::format("Create {} streams. ", by_stream.size());
  if (!lines_take_turns) {
    int number = 0;
    for (const auto& entry : by_stream) {
      text += fmt::format("Put {} in stream {}. ", list(entry.second, program), ++number);
    }
  } else if (stream_of.size() == 1) {
    text += fmt::format("Give each independent call of {} to the next stream. ", list(moved, program));
  } else {
    text +=
        fmt::format("Give each independent chunk to the next stream. For each chunk, keep {} together in one stream. ",
                    list(moved, program));
  }
  return text + "Where the CPU waited for the one stream, it must now wait for all of them. ";
}

std::string words(const Move& move, const Program& program) {
  Steps moved;
  for (const Move::Target& target : move.targets) moved.push_back(target.step);
  std::string text;
  if (move.plan == Move::Plan::by_thread) {
    text = fmt::format(
        "Give each thread a stream of its own for {}: pass cudaStreamPerThread, or a stream that the thread has "
        "created. Compiling with --default-stream per-thread does the same. ",
        list(moved, program));
  } else if (move.plan == Move::Plan::copies_aside) {
    text = fmt::format(
        "Leave the kernels where they are, and move {} to another stream. One step's copies can then run beside "
        "another step's kernels. Uploads and downloads need a stream each. ",
        list(moved, program));
  } else {
    text = move.plan == Move::Plan::in_turn ? in_turn(move, moved, program) : beside_partners(move, program);
  }
  const auto is_plain_memset = [](const Step& step) {
    return step.is(Kind::memset) && !step.call->name.ends_with("Async");
  };
  return text +
         about(list(moved, program, [](const Step& step) { return step.is_from_cublas(); }),
               "cuBLAS takes its stream from its handle, so call cublasSetStream before {}. ") +
         about(list(moved, program, is_plain_memset), "cudaMemset takes no stream, so use cudaMemsetAsync for {}. ");
}

std::string words(const edit::OwnBuffers& own, const Program& program) {
  return fmt::format(
      "Give each stream its own buffers, in place of the device buffers that are written by {}. Sharing them would be "
      "a race condition. ",
      list(own.steps, program));
}

std::string words(const edit::Reorder& reorder, const Program& /*program*/) {
  return reorder.breadth_first
             ? "Issue breadth-first (stage by stage): the first operation of every stream, then the second of every "
               "stream, and so on. "
             : "Issue depth-first (chunk by chunk): all operations of one chunk, then all operations of the next. ";
}

std::string words(const edit::Offload& offload, const Program& /*program*/) {
  return offload.workers == 1
             ? "Let that code work on one batch while the GPU works on another, with two pinned buffers in turn "
               "(double buffering). Wait only for the buffer that it needs next. "
             : fmt::format(
                   "That code takes longer than the rest of a step, so give the steps to {} threads in turn. Each "
                   "needs its own pinned buffers and its own stream. ",
                   offload.workers);
}

std::string words(const edit::SetEnvironment& set, const Program& program) {
  if (set.environment.launch_blocking != program.environment.launch_blocking) return "Unset CUDA_LAUNCH_BLOCKING. ";
  return fmt::format(
      "Set the environment variable CUDA_DEVICE_MAX_CONNECTIONS={} before the first CUDA call. It is the number of "
      "hardware queues. ",
      set.environment.max_connections);
}

// The same edits in a framework's terms. One that is not among these keeps its usual words.

template <class AnyEdit>
std::string words(const AnyEdit& edit, const Program& program, const Framework& /*framework*/) {
  return words(edit, program);
}

std::string about_any(const std::string& items, std::string_view sentence) {
  return items.empty() ? "" : fmt::format(fmt::runtime(sentence), items);
}

std::string words(const edit::Drop& drop, const Program& program, const Framework& framework) {
  Steps copies;
  Steps waits;
  Steps awaited_copies;
  for (const StepId id : drop.steps) {
    const Step& step = program.steps[id];
    if (step.action == Action::sync_stream && id > 0 && program.steps[id - 1].is(Kind::upload)) {
      awaited_copies.push_back(id - 1);
    } else {
      (step.works() ? copies : waits).push_back(id);
    }
  }
  return about_any(list(awaited_copies, program), framework.drop_wait_after_copy) +
         about_any(list(waits, program), framework.drop_wait) + about_any(list(copies, program), framework.keep_on_gpu);
}

std::string words(const edit::Hoist& hoist, const Program& program, const Framework& framework) {
  return about_any(list(hoist.steps, program), framework.hoist);
}

std::string words(const edit::Pin& pin, const Program& program, const Framework& framework) {
  return about_any(list(pin.steps, program), framework.pin);
}

std::string words(const edit::MakeAsync& make, const Program& program, const Framework& framework) {
  return about_any(list(make.steps, program), framework.make_async);
}

std::string words(const edit::Capture& capture, const Program& program, const Framework& framework) {
  return about_any(list(capture.steps, program), framework.capture);
}

std::string words(const Move& move, const Program& program, const Framework& framework) {
  return words(move, program) + std::string(framework.use_streams);
}

std::string words(const edit::Offload& offload, const Program& /*program*/, const Framework& framework) {
  return about_any(std::to_string(offload.workers), framework.use_workers);
}

}  // namespace

std::string describe(const Step& step) { return describe(origin_of(step)); }

std::string advice_for(const Edit& edit, const Program& program) {
  const Framework* const framework = program.framework;
  return std::visit(
      [&](const auto& one) { return framework != nullptr ? words(one, program, *framework) : words(one, program); },
      edit);
}

std::string advice_for(std::span<const LostOrder> orders, const Framework* framework) {
  std::string for_streams;
  std::vector<std::string> used_by_cpu;
  for (const LostOrder& order : orders) {
    if (!order.later) {
      used_by_cpu.push_back(describe(order.earlier));
      continue;
    }
    for_streams += fmt::format("{}, {} must still run after {} in another stream, {}. ",
                               for_streams.empty() ? "To avoid a race condition" : "Also", describe(*order.later),
                               describe(order.earlier),
                               order.guessed ? "if the two share any data"
                               : order.reuse ? "because it overwrites the same buffer"
                                             : "because it uses the result");
  }
  if (!for_streams.empty()) {
    for_streams += fmt::format("Record an event after the earlier one{}, and call {} before the later one. ",
                               orders.size() - used_by_cpu.size() > 1 ? " of each pair" : "",
                               framework != nullptr ? "stream.wait_event(event)" : "cudaStreamWaitEvent");
  }
  if (used_by_cpu.empty()) return for_streams;
  const bool several = used_by_cpu.size() > 1;
  return fmt::format(
      "{}The CPU later uses the {} of {}. To avoid a race condition, it must wait first: record an event after {}, and "
      "use {}. ",
      for_streams, several ? "buffers" : "buffer", list(used_by_cpu), several ? "each of those calls" : "that call",
      framework != nullptr ? "event.synchronize()" : "cudaEventSynchronize");
}

}  // namespace lab::diagnose
