/// @file
/// Turns the callbacks of NVIDIA's tool libraries, CUPTI and the Sanitizer API, into a list of the program's calls.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>

#include "gpu/api.hpp"
#include "gpu/recording.hpp"
#include "trace/python.hpp"
#include "trace/stacks.hpp"

namespace lab::gpu {

/// The outermost watched call that a thread is in. A runtime call has the driver's calls nested in it.
struct OpenCall {
  int depth = 0;
  RecordedCall recorded;
  int driver_calls = 0;
  Arguments arguments;  ///< Of the latest of those that succeeded.
};

/// The calls of all threads, with their streams and events numbered.
class CallLog {
 public:
  explicit CallLog(double (*clock_us)()) : clock_us_(clock_us) {}

  /// Forgets all that it has seen.
  void restart();

  /// This thread enters a watched function.
  /// @return whether that is the outermost.
  bool enter(const Function& function);
  /// It leaves one. `result` points to what the function returns.
  /// @return the thread's outermost call if that has now ended, or else null.
  OpenCall* leave(const Function& function, const void* parameters, const void* result, std::uint32_t correlation);
  /// This thread's outermost call, with a depth of 0 if it has ended.
  static OpenCall& open_call();

  /// Adds a call that has just ended, unless it did nothing.
  void keep(RecordedCall recorded);
  /// Adds an access by this thread. `native` is where it was made.
  void keep(RecordedAccess access, const trace::Stack& native);
  /// The user's frames in this thread's stack. It is slow.
  trace::Frames current_frames();

  /// The stream of a driver call that has one, from its arguments.
  trace::StreamId stream_of(const Function& function, const void* parameters);
  /// A stream that a call has used, other than the legacy default one.
  [[nodiscard]] trace::Stream stream(trace::StreamId id) const;

  /// Hands over all that it has seen.
  Recording take();

 private:
  struct Seen {
    Recording recording;
    trace::StackTable native_stacks;
    trace::PythonStacks python_stacks;
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> stack_indices{{{0, 0}, 0}};  ///< By those two.
    /// The per-thread default streams share a handle, and differ by thread.
    std::map<std::pair<CUstream, std::thread::id>, trace::StreamId> stream_ids;
    std::unordered_map<const void*, trace::EventId> event_ids;
    std::vector<int> gpu_of_event{0};                              ///< On which it was last recorded.
    std::unordered_map<pid_t, trace::ThreadId> thread_numbers;     ///< By the system's number.
    std::unordered_map<std::uint64_t, std::uint64_t> allocations;  ///< The end of each, by its beginning.
  };

  void note_driver_call(const Function& function, const void* parameters, CUresult result);
  void note_memory(trace::Call& call, trace::Range memory);
  int gpu_of(const trace::Call& call);
  std::uint32_t stack_index();
  trace::ThreadId thread_number();
  trace::StreamId add_stream(CUstream stream);
  trace::StreamId stream_id(CUstream stream);
  trace::EventId add_event();
  trace::EventId event_id(const void* event);

  double (*clock_us_)();
  std::atomic<CUresult> fault_ = CUDA_SUCCESS;
  mutable std::mutex mutex_;  ///< Guards seen_.
  Seen seen_;
};

}  // namespace lab::gpu
