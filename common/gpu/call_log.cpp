#include "gpu/call_log.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "gpu/driver.hpp"
#include "gpu/errors.hpp"

namespace lab::gpu {
namespace {

using trace::Action;

int current_gpu() {
  CUdevice gpu = 0;
  LAB_ASK_DRIVER(cuCtxGetDevice, &gpu);
  return gpu;
}

trace::Device describe_gpu(CUdevice gpu) {
  trace::Device card;
  std::array<char, 256> name{};
  if (LAB_ASK_DRIVER(cuDeviceGetName, name.data(), name.size(), gpu)) card.name = name.data();
  const auto read = [&](int& value, CUdevice_attribute attribute) {
    LAB_ASK_DRIVER(cuDeviceGetAttribute, &value, attribute, gpu);
  };
  read(card.copy_engines, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
  read(card.multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  read(card.threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  read(card.compute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  return card;
}

Arguments arguments_of(const Function& function, const void* parameters) {
  Arguments arguments = function.decode(parameters);
  if (arguments.stream && *arguments.stream == nullptr) {
    arguments.stream = function.per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }
  return arguments;
}

/// Errors after which the context is dead, because a kernel went wrong.
bool is_kernel_fault(CUresult result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT || result == CUDA_ERROR_ASSERT ||
         (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

std::string describe_fault(CUresult fault) {
  const char* cause = "an unknown error";
  LAB_ASK_DRIVER(cuGetErrorString, fault, &cause);
  return fmt::format(
      "A kernel failed ({}), so every later CUDA call failed too. Run the program under compute-sanitizer to find the "
      "line.",
      cause);
}

/// A tight polling loop would fill the trace in a second, so it is kept as one long query.
bool extend_query(trace::Call& last, const trace::Call& next) {
  constexpr double longest_pause_us = 20;
  if (last.action != Action::query || next.action != Action::query || last.stream != next.stream ||
      last.event != next.event || last.thread != next.thread || host_us_between(last, next) > longest_pause_us) {
    return false;
  }
  last.end_us = next.end_us;
  last.recorder_us = 0;
  return true;
}

/// Empty if the call has succeeded. "Not ready" is a query's answer, and any other call's failure.
std::string_view error_of(const Function& function, int code) {
  // The runtime's watched functions return a cudaError_t, which numbers these two as the driver does.
  if (code == CUDA_SUCCESS || (code == CUDA_ERROR_NOT_READY && function.name.ends_with("Query"))) return {};
  return error_name(code, function.decode == nullptr);
}

}  // namespace

void CallLog::restart() {
  const std::scoped_lock lock(mutex_);
  seen_ = {.recording = {.framework = trace::loaded_framework()}, .thread_numbers = {{getpid(), 0}}};
  if (CUdevice gpu = 0; LAB_ASK_DRIVER(cuCtxGetDevice, &gpu)) seen_.recording.gpus[gpu] = describe_gpu(gpu);
}

OpenCall& CallLog::open_call() {
  static thread_local OpenCall call;
  return call;
}

bool CallLog::enter(const Function& function) {
  OpenCall& open = open_call();
  if (open.depth == 0) open = {.recorded = {.call = {.name = function.name, .start_us = clock_us_()}}};
  return ++open.depth == 1;
}

// All the bookkeeping happens here and not on entry, so that it never delays the work that the call submits.
OpenCall* CallLog::leave(const Function& function, const void* parameters, const void* result,
                         std::uint32_t correlation) {
  OpenCall& open = open_call();
  if (open.depth == 0) return nullptr;  // It began before the recorder was watching.
  trace::Call& call = open.recorded.call;
  const int code = *static_cast<const int*>(result);
  call.end_us = clock_us_();
  if (function.decode != nullptr || open.driver_calls == 0) open.recorded.correlation = correlation;
  if (function.decode != nullptr) {
    ++open.driver_calls;
    note_driver_call(function, parameters, static_cast<CUresult>(code));
    // Inside a runtime call that took part of the call's time, which is moved to the gap after it.
    if (open.depth > 1) call.recorder_us += clock_us_() - call.end_us;
  }
  if (--open.depth > 0) return nullptr;
  call.error = error_of(function, code);
  call.end_us -= call.recorder_us;
  return &open;
}

void CallLog::note_driver_call(const Function& function, const void* parameters, CUresult result) {
  OpenCall& open = open_call();
  RecordedCall& recorded = open.recorded;
  trace::Call& call = recorded.call;
  if (is_kernel_fault(result)) fault_ = result;
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) return;
  const Arguments& arguments = open.arguments = arguments_of(function, parameters);
  if (arguments.stream && is_capturing(*arguments.stream)) return;

  const std::scoped_lock lock(mutex_);
  if (arguments.new_stream != nullptr) seen_.stream_ids[{arguments.new_stream, {}}] = add_stream(arguments.new_stream);
  if (arguments.new_event != nullptr) seen_.event_ids[arguments.new_event] = add_event();
  if (arguments.timed_from != nullptr && result == CUDA_SUCCESS) {
    recorded.elapsed = {
        .start = event_id(arguments.timed_from), .stop = event_id(arguments.event), .ms = arguments.elapsed_ms};
  }
  if (function.action == Action::other) return;
  call.action = result == CUDA_ERROR_NOT_READY ? Action::query : function.action;
  if (arguments.stream) call.stream = stream_id(*arguments.stream);
  if (arguments.event != nullptr) call.event = event_id(arguments.event);
  if (arguments.executable != nullptr) call.event = event_id(arguments.executable);  // One launch follows another.
  // A runtime call that the driver carries out in pieces has no single source or target.
  recorded.source = open.driver_calls == 1 ? arguments.source : trace::Range{};
  recorded.target = open.driver_calls == 1 ? arguments.target : trace::Range{};
  note_memory(call, arguments.memory);
}

void CallLog::note_memory(trace::Call& call, trace::Range memory) {
  call.memory = memory;
  if (memory.end > memory.begin) {
    seen_.allocations[memory.begin] = memory.end;
  } else if (const auto freed = seen_.allocations.extract(memory.begin)) {
    call.memory.end = freed.mapped();
  } else if (memory.begin == 0 && (call.action == Action::free || call.action == Action::unpin)) {
    call.action = Action::other;  // cudaFree(0) is an idiom for starting CUDA, and waits for nothing.
  }
}

void CallLog::keep(RecordedCall recorded) {
  if (open_call().driver_calls == 0 && recorded.call.error.empty()) return;
  const std::scoped_lock lock(mutex_);
  Recording& recording = seen_.recording;
  if (recording.calls.size() >= trace::most_calls) recording.cut_short = true;
  if (recording.cut_short) return;
  recorded.call.thread = thread_number();
  if (!recording.calls.empty() && extend_query(recording.calls.back().call, recorded.call)) return;
  recorded.gpu = gpu_of(recorded.call);
  if (!recording.gpus.contains(recorded.gpu)) recording.gpus[recorded.gpu] = describe_gpu(recorded.gpu);
  recorded.call.stack = stack_index();
  trace::Call& call = recording.calls.emplace_back(std::move(recorded)).call;
  call.recorder_us = clock_us_() - call.end_us;
}

void CallLog::keep(RecordedAccess access, const trace::Stack& native) {
  const std::scoped_lock lock(mutex_);
  Recording& recording = seen_.recording;
  const std::uint32_t python = seen_.python_stacks.index_of_current();
  access.access.thread = thread_number();
  access.access.stack = recording.stacks.size();
  recording.stacks.push_back({native, seen_.python_stacks.stacks()[python]});
  recording.accesses.push_back(access);
}

trace::Frames CallLog::current_frames() {
  const std::scoped_lock lock(mutex_);
  const std::uint32_t index = stack_index();
  return seen_.recording.stacks[index].frames();
}

/// A stream or an event belongs to one GPU, whichever is current when a call names it.
int CallLog::gpu_of(const trace::Call& call) {
  if (call.action == Action::sync_event || (call.action == Action::query && call.event != 0)) {
    return seen_.gpu_of_event[call.event];
  }
  const int gpu =
      call.stream == trace::default_stream ? current_gpu() : seen_.recording.streams[call.stream - 1].device;
  if (call.action == Action::record_event) seen_.gpu_of_event[call.event] = gpu;
  return gpu;
}

std::uint32_t CallLog::stack_index() {
  const std::uint32_t python = seen_.python_stacks.index_of_current();
  // A framework's native stacks are many and deep, and none of their frames is the user's.
  const bool python_only = python != 0 && !seen_.recording.framework.empty();
  const std::uint32_t native = python_only ? 0 : seen_.native_stacks.index_of_current();
  std::vector<RecordedStack>& stacks = seen_.recording.stacks;
  const auto [entry, is_new] = seen_.stack_indices.try_emplace({native, python}, stacks.size());
  if (is_new) stacks.push_back({seen_.native_stacks.stacks()[native], seen_.python_stacks.stacks()[python]});
  return entry->second;
}

trace::ThreadId CallLog::thread_number() {
  static thread_local const pid_t thread = gettid();
  return seen_.thread_numbers.try_emplace(thread, seen_.thread_numbers.size()).first->second;
}

trace::StreamId CallLog::add_stream(CUstream stream) {
  unsigned flags = 0;
  int priority = 0;
  if (stream != CU_STREAM_PER_THREAD) {
    LAB_ASK_DRIVER(cuStreamGetFlags, stream, &flags);
    LAB_ASK_DRIVER(cuStreamGetPriority, stream, &priority);
  }
  seen_.recording.streams.push_back({.id = static_cast<trace::StreamId>(seen_.recording.streams.size() + 1),
                                     .blocking = (flags & CU_STREAM_NON_BLOCKING) == 0,
                                     .priority = priority,
                                     .device = current_gpu()});
  return seen_.recording.streams.back().id;
}

trace::StreamId CallLog::stream_of(const Function& function, const void* parameters) {
  const std::scoped_lock lock(mutex_);
  return stream_id(arguments_of(function, parameters).stream.value_or(CU_STREAM_LEGACY));
}

trace::StreamId CallLog::stream_id(CUstream stream) {
  if (stream == CU_STREAM_LEGACY) return trace::default_stream;
  trace::StreamId& id =
      seen_.stream_ids[{stream, stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()}];
  if (id == trace::default_stream) id = add_stream(stream);
  return id;
}

trace::Stream CallLog::stream(trace::StreamId id) const {
  const std::scoped_lock lock(mutex_);
  return seen_.recording.streams.at(id - 1);
}

trace::EventId CallLog::add_event() {
  seen_.gpu_of_event.push_back(current_gpu());
  return seen_.gpu_of_event.size() - 1;
}

trace::EventId CallLog::event_id(const void* event) {
  trace::EventId& id = seen_.event_ids[event];
  if (id == 0) id = add_event();
  return id;
}

Recording CallLog::take() {
  const std::scoped_lock lock(mutex_);
  // Other threads may still be in a call, which then finds its streams, but is not kept.
  Recording recording = std::exchange(seen_.recording, {.streams = seen_.recording.streams, .cut_short = true});
  recording.framework = trace::loaded_framework();
  if (const CUresult fault = fault_.exchange(CUDA_SUCCESS); fault != CUDA_SUCCESS) {
    recording.kernel_failure = describe_fault(fault);
  }
  if (trace::is_unknown_python()) {
    recording.notes.emplace_back(
        "No lines of Python are named. That needs an ordinary build of CPython 3.10 to 3.14, with its global lock.");
  }
  return recording;
}

}  // namespace lab::gpu
