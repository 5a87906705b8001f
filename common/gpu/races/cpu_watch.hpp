/// @file
/// Notices when the CPU touches pinned memory that GPU work may still be using, by protecting its pages. No CUDA here.
#pragma once

#include <csignal>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "trace/symbols.hpp"
#include "trace/trace.hpp"

namespace lab::gpu {

/// A process has at most one, and never destroys it. It needs an x86-64 CPU, and does nothing on another.
class CpuWatch {
 public:
  /// Hears of an access to watched bytes, in the thread that made it. The stack begins at that instruction.
  using Report = std::function<void(std::uint64_t address, bool write, const trace::Stack& stack)>;

#ifdef __x86_64__
  static constexpr bool is_supported = true;
#else
  static constexpr bool is_supported = false;
#endif

  explicit CpuWatch(Report report);

  /// Makes pinned memory known. Memory that was `registered` shares its first and last page with other data.
  void add_memory(trace::Range memory, bool registered);
  /// Call it before that memory is freed.
  void remove_memory(std::uint64_t begin);
  /// Whether an address is in such memory.
  [[nodiscard]] bool is_pinned(std::uint64_t address) const;

  /// Watches `bytes` for the sake of some work in `stream`, if they are pinned. If the GPU only reads them, so may the
  /// CPU.
  void watch(trace::Range bytes, bool gpu_writes, trace::StreamId stream, std::uint64_t work);
  /// Ends the watches of all work that `is_over`.
  void release(const std::function<bool(std::uint64_t work)>& is_over);

  /// Opens the watches of one stream's work until leave_call(), so that a host function behind that work can hand those
  /// bytes to a system call.
  void open(trace::StreamId stream);

  /// This thread enters a CUDA call. Its accesses are now the driver's, and are not reported.
  static void enter_call();
  /// It leaves the call. Each watch reports one access, and is then open until this is called.
  void leave_call();

 private:
  using Key = std::tuple<std::uint64_t, std::uint64_t, bool, trace::StreamId>;  ///< The arguments of watch().
  struct Watch {
    trace::Range bytes;
    trace::Range pages;
    bool gpu_writes = false;
    std::uint64_t work = 0;
    bool open = false;
  };
  struct Memory {
    trace::Range bytes;
    bool registered = false;
  };

  static void on_fault(int signal, siginfo_t* info, void* context);
  static void on_step(int signal, siginfo_t* info, void* context);
  bool handle_fault(std::uint64_t address, ucontext_t& context);
  [[nodiscard]] const Memory* memory_at(std::uint64_t address) const;
  void protect(trace::Range pages) const;

  Report report_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Memory> memory_;  ///< By its end.
  std::map<Key, Watch> watches_;
  std::vector<trace::Range> opened_;  ///< Pages that leave_call() has to protect again.
  int steps_ = 0;                     ///< Since then.
};

}  // namespace lab::gpu
