/// @file
/// What a run did: the host's CUDA calls and the GPU operations that they issued.
///
/// The real card's recorder and the simulator both write this, and everything that draws or explains a run reads it.
/// Times are microseconds since the trace began.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lab::trace {

/// Returns a copy of `text` that lives as long as the program. Every string_view in a trace is a literal or one of
/// these, so that a million operations share a handful of names.
std::string_view intern(std::string_view text);

/// A line of source code.
struct Site {
  std::string_view file;  ///< Empty where it is not known.
  int line = 0;
  bool operator==(const Site&) const = default;
};

/// One call under way, in the user's own code.
struct Frame {
  Site site;
  std::string_view function;  ///< Empty where it is not known.
  bool operator==(const Frame&) const = default;
};

using Frames = std::vector<Frame>;  ///< A stack, innermost frame first.
using StackId = std::uint32_t;      ///< One more than an index in Trace::stacks; 0 is no stack.
using ThreadId = std::uint32_t;     ///< The main thread is 0. The others count from 1.

/// The addresses [begin, end). Host and device memory share one address space.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool operator==(const Range&) const = default;
};

using StreamId = std::uint32_t;  ///< Streams are numbered from 1 in the order of their creation.
using EventId = std::uint32_t;   ///< Events too; 0 is no event.

/// The legacy default stream. A per-thread default stream is numbered like any other blocking stream.
inline constexpr StreamId default_stream = 0;

/// A stream other than the legacy default one.
struct Stream {
  StreamId id = 0;
  bool blocking = true;  ///< Whether it orders itself against the legacy default stream.
  int priority = 0;      ///< As in CUDA, the smaller number is the higher priority.
  int device = 0;        ///< The number of its GPU.
};

/// What a call means for ordering and time. Several CUDA functions share each action.
enum class Action : std::uint8_t {
  enqueue,         ///< Puts operations into `stream`, in order: a launch, an asynchronous copy, any memset.
  blocking_copy,   ///< cudaMemcpy and its relatives without "Async".
  launch_graph,    ///< Its operations are ordered among themselves by Operation::after alone.
  record_event,    ///< Binds `event` to the work issued to `stream` so far.
  wait_event,      ///< Makes later work in `stream` follow what `event` holds now.
  sync_stream,     ///< Also a cudaStreamQuery that answered "done".
  sync_event,      ///< Also a cudaEventQuery that answered "done".
  sync_device,     ///< cudaDeviceSynchronize.
  query,           ///< A query that answered "not ready".
  allocate,        ///< cudaMalloc.
  free,            ///< cudaFree.
  allocate_async,  ///< cudaMallocAsync.
  free_async,      ///< cudaFreeAsync.
  pin,             ///< cudaMallocHost, cudaHostAlloc, cudaHostRegister.
  unpin,           ///< cudaFreeHost, cudaHostUnregister.
  other,           ///< Takes host time and orders nothing.
};

/// Whether such a call does nothing but wait for the card.
inline bool is_sync(Action action) {
  return action == Action::sync_stream || action == Action::sync_event || action == Action::sync_device;
}

/// Whether such a call hands the program a buffer, at Call::memory.
inline bool gives_memory(Action action) {
  return action == Action::allocate || action == Action::allocate_async || action == Action::pin;
}

/// One call of the CUDA API by the host.
struct Call {
  Action action = Action::other;
  std::string_view name;  ///< "cudaMemcpyAsync", "cudaLaunchKernel", ...
  Site site;
  StreamId stream = default_stream;
  EventId event = 0;
  Range memory;  ///< What an allocating or freeing call gave or took.
  double start_us = 0;
  double end_us = 0;       ///< The gap from here to the next call's start is the host's own work.
  double recorder_us = 0;  ///< How much of that gap was really a real card's recorder at work.
  ThreadId thread = 0;
  StackId stack = 0;       ///< Its innermost frame is `site`.
  std::string_view error;  ///< "cudaErrorInvalidValue", ...; empty if it succeeded. A failed call orders nothing.
  /// How long it took to load a kernel for its first use, with any wait for the running kernels. Only the simulator
  /// knows.
  double loading_us = 0;
};

/// What the simulator knows about a failed call, beyond its error.
struct FailureDetails {
  std::size_t call = 0;        ///< Its index.
  std::string_view reason;     ///< The cause. Of several sentences, the last is the fix. It may be empty.
  std::string_view kernel;     ///< For a launch.
  std::string_view next_call;  ///< The CUDA function that its thread called next, even one that no trace lists.
};

/// The program read one of the CPU's clocks. Repeats from one place, with no call between them, are one record.
struct ClockRead {
  std::size_t before_call = 0;  ///< Index of the next call of any thread; the number of calls if there is none.
  ThreadId thread = 0;
  StackId stack = 0;
  double at_us = 0;
  std::size_t count = 1;
};

/// A call of cudaEventElapsedTime that succeeded. It is not among the calls, since it neither orders nor waits.
struct ElapsedTime {
  std::size_t before_call = 0;  ///< As in ClockRead. Each event holds its latest record before that call.
  ThreadId thread = 0;
  StackId stack = 0;
  EventId start = 0;
  EventId stop = 0;
  double ms = 0;  ///< The answer.
};

/// Says that one thread's later calls come after another's earlier ones: it started or joined that thread, say.
struct ThreadOrder {
  ThreadId thread = 0;          ///< The one that waited.
  std::size_t before_call = 0;  ///< Index of the next call of any thread; the number of calls if there is none.
  ThreadId follows = 0;
  std::size_t after_call = 0;  ///< It follows that thread's calls with a lower index than this.
  double start_us = 0;         ///< From when it waited,
  double end_us = 0;           ///< and until when.
};

/// A stretch of one thread's time that the program named with NVTX.
struct NamedRange {
  std::string_view name;
  ThreadId thread = 0;
  double start_us = 0;
  double end_us = 0;
};

/// The host's own work between one call and the next.
inline double host_us_between(const Call& before, const Call& next) {
  const double us = next.start_us - before.end_us - before.recorder_us;
  return us > 0 ? us : 0;  // The calls of two threads can overlap.
}

/// What an operation does.
enum class Kind : std::uint8_t { upload, download, device_copy, memset, kernel, host_function };

/// The size of a kernel launch.
struct Shape {
  std::uint64_t blocks = 0;
  std::uint32_t threads_per_block = 0;
  std::uint32_t shared_bytes = 0;  ///< Per block.
};

/// One piece of work that a stream carried out.
struct Operation {
  Kind kind = Kind::kernel;
  std::size_t call = 0;  ///< Index of the call that issued it.
  StreamId stream = default_stream;
  std::string_view name;    ///< A kernel's name, without its parameters.
  std::uint64_t bytes = 0;  ///< Of a copy or memset.
  bool pageable = false;    ///< Whether a copy's host side is not pinned.
  Shape shape;
  bool estimated = false;  ///< A simulated kernel whose cost was not declared.
  /// In a graph: the operations of the same launch that this one follows, counted from the launch's first.
  std::vector<std::uint32_t> after;
  /// Whether `reads` and `writes` cover all that it touched. They may cover more. False for a real kernel.
  bool touches_known = false;
  std::vector<Range> reads;
  std::vector<Range> writes;
  double start_us = 0;
  double end_us = 0;
  bool sampled = false;  ///< A simulated kernel that was timed from some of its blocks. Its values were not computed.
  /// The run ended before it did, or it came after a kernel's failure. Its times mean nothing.
  bool unfinished = false;
  /// A simulated kernel's time with the GPU to itself; 0 where it is not known.
  double alone_us = 0;
  /// With `alone_us`: the part of the GPU's arithmetic or memory bandwidth that it then uses.
  double share = 0;
  /// In an untimed trace: what a kernel changed with atomic operations. These bytes are not among its `writes`.
  std::vector<Range> atomics;
  /// Of a copy: a hash of a few samples of its data, so that the same data is known at another address. 0 if unknown.
  std::uint32_t fingerprint = 0;
};

/// The name of an upload or download that is a prefetch of managed memory. Its `reads` and `writes` show which work it
/// is meant for. It changes no value, so it races with nothing.
inline constexpr std::string_view prefetch_name = "prefetch";

/// Whether it is such a prefetch.
inline bool is_prefetch(const Operation& operation) {
  return operation.kind != Kind::kernel && operation.name == prefetch_name;
}

/// A wait for pages of managed memory. It is part of a kernel's time, or of the CPU's own.
struct PageFaults {
  Kind kind = Kind::upload;          ///< An upload if a kernel waited, and a download if the CPU did.
  StreamId stream = default_stream;  ///< The kernel's.
  Site site;                         ///< Of the kernel's launch.
  std::uint64_t bytes = 0;           ///< That crossed the bus.
  double start_us = 0;
  double end_us = 0;
};

/// Bytes that the host's own code touched between two calls.
struct HostAccess {
  std::size_t before_call = 0;  ///< Index of the next call; the number of calls if there is none.
  bool write = false;
  Range range;
  ThreadId thread = 0;
  StackId stack = 0;  ///< Only in an untimed trace.
};

/// One side of a race.
struct Access {
  std::string what;  ///< "kernel scale in stream 1", "the host", ...
  Site site;         ///< The line to edit.
  bool write = false;
  Frames stack;  ///< It holds `site`, or is empty.
};

/// Two accesses to the same bytes, one a write, that nothing orders. Repeats from the same two lines are one race.
struct Race {
  Access first;  ///< The one that the program issued first.
  Access second;
  std::string fix;  ///< The missing wait, as advice.
  std::size_t count = 1;
};

/// The card that a trace was made on.
struct Device {
  std::string name;
  bool simulated = false;
  int copy_engines = 0;
  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  int compute_major = 0;  ///< 9 for compute capability 9.0; 0 if it is not known.
};

/// The environment variables that change how work is scheduled.
struct Environment {
  bool launch_blocking = false;  ///< CUDA_LAUNCH_BLOCKING
  int max_connections = 0;       ///< CUDA_DEVICE_MAX_CONNECTIONS; 0 where it is not set.

  /// Reads them from this process's environment.
  static Environment current();
};

/// A trace with more operations than this is cut, and ends as too long.
inline constexpr std::size_t most_operations = 1'000'000;
/// So is one with more calls, since a loop of queries issues no operation.
inline constexpr std::size_t most_calls = 4 * most_operations;

/// Why a trace ends where it does.
enum class Ending : std::uint8_t { finished, deadlock, unsupported, crash, time_limit, too_long };

/// A whole run, or the part of one between two points at which the card was idle.
struct Trace {
  Device device;
  Environment environment;
  std::vector<Stream> streams;
  std::vector<Call> calls;            ///< In the order in which they were made.
  std::vector<Operation> operations;  ///< In the order in which they were issued.
  bool host_accesses_known = false;
  std::vector<HostAccess> host_accesses;  ///< Only those to memory that some operation may touch.
  bool races_checked = false;
  std::vector<Race> races;
  Ending ending = Ending::finished;
  std::string ending_message;  ///< For any other ending: symptom, cause and fix.
  Site ending_site;
  std::vector<Frames> stacks;
  std::vector<ThreadOrder> thread_orders;
  std::vector<NamedRange> ranges;
  std::vector<std::string> notes;  ///< What the recorder or the simulator did not do, as sentences for the user.
  std::vector<PageFaults> page_faults;
  bool is_excerpt = false;  ///< Whether it is one job that the harness ran, and not a whole program.
  bool clock_reads_known = false;
  std::vector<ClockRead> clock_reads;      ///< In the order in which they were made.
  std::vector<ElapsedTime> elapsed_times;  ///< These too.
  std::vector<FailureDetails> failures;    ///< By call.
  std::vector<Call> host_function_calls;   ///< Those that the simulator refused, since host functions must make none.
  /// Whether another profiler recorded it. It may then begin in the middle of a run.
  bool imported = false;
  std::string framework;  ///< "PyTorch" or "CuPy", if the recorder knows that the program uses it.
  /// Whether it is from `explain --races`. It then has no times, and lists only bytes that really were touched.
  bool untimed = false;
  bool partly_watched = false;  ///< Whether such a run lacks some of its kernels' bytes or orders. A note says which.
};

/// Whether it only asks if some work has finished, whatever the answer was.
inline bool is_query(const Call& call) {
  return call.action == Action::query || (is_sync(call.action) && call.name.ends_with("Query"));
}

/// The operations that call number `call` issued.
std::span<const Operation> operations_of(const Trace& trace, std::size_t call);

/// "upload", "kernel", ...
std::string_view name_of(Kind kind);

/// "lesson.cu:42", or "an unknown line".
std::string describe(const Site& site);

/// A sentence that names both accesses and their lines.
std::string describe_accesses(const Race& race);

/// That sentence, and then the missing wait.
std::string describe(const Race& race);

}  // namespace lab::trace
