#include "gpu/races/cpu_watch.hpp"

#include <execinfo.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace lab::gpu {
namespace {

using trace::Range;

constexpr std::uint64_t page_bytes = 4096;
/// An access beside the watched bytes of a page costs two signals. After so many, the page stays open.
constexpr int most_steps = 1024;

CpuWatch* the_watch = nullptr;
struct sigaction earlier_on_fault;
struct sigaction earlier_on_step;
thread_local bool is_in_call = false;
thread_local Range stepping_in;  ///< Pages that are open for one instruction.

#ifdef __x86_64__
bool is_write(const ucontext_t& context) { return (context.uc_mcontext.gregs[REG_ERR] & 2) != 0; }
std::uintptr_t instruction_of(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }
/// With this flag, the CPU raises SIGTRAP after the next instruction.
void set_trap_flag(ucontext_t& context, bool on) {
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  flags = on ? flags | 0x100 : flags & ~0x100;
}
#else
bool is_write(const ucontext_t& /*context*/) { return false; }
std::uintptr_t instruction_of(const ucontext_t& /*context*/) { return 0; }
void set_trap_flag(ucontext_t& /*context*/, bool /*on*/) {}
#endif

std::uint64_t round_down(std::uint64_t address) { return address / page_bytes * page_bytes; }
std::uint64_t round_up(std::uint64_t address) { return round_down(address + page_bytes - 1); }
bool holds(Range range, std::uint64_t address) { return range.begin <= address && address < range.end; }

void allow(Range pages, int what) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (pages.begin < pages.end) mprotect(reinterpret_cast<void*>(pages.begin), pages.end - pages.begin, what);
}

/// The program may have set a handler of its own since the last time.
void handle(int signal, void (*handler)(int, siginfo_t*, void*), struct sigaction& earlier) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  struct sigaction before{};
  if (sigaction(signal, &action, &before) == 0 && before.sa_sigaction != handler) earlier = before;
}

trace::Stack stack_from(std::uintptr_t instruction) {
  std::array<void*, 64> frames{};
  trace::Stack stack;
  for (void* const frame : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
    const auto address = reinterpret_cast<std::uintptr_t>(frame);
    // The other frames hold the instruction after a call, so this one must look the same.
    if (!stack.empty() || address == instruction) stack.push_back(address + (stack.empty() ? 1 : 0));
  }
  return stack;
}

}  // namespace

CpuWatch::CpuWatch(Report report) : report_(std::move(report)) {
  the_watch = this;
  stack_from(0);  // The first backtrace() loads a library.
}

void CpuWatch::add_memory(Range memory, bool registered) {
  const std::scoped_lock lock(mutex_);
  memory_[memory.end] = {memory, registered};
}

void CpuWatch::remove_memory(std::uint64_t begin) {
  const std::scoped_lock lock(mutex_);
  const Memory* const memory = memory_at(begin);
  if (memory == nullptr) return;
  const Range bytes = memory->bytes;
  memory_.erase(bytes.end);
  for (const Range pages : std::exchange(opened_, {})) protect(pages);  // Later, they may be somebody else's.
  if (std::erase_if(watches_, [&](const auto& entry) { return holds(bytes, entry.second.bytes.begin); }) > 0) {
    protect({round_down(bytes.begin), round_up(bytes.end)});
  }
}

const CpuWatch::Memory* CpuWatch::memory_at(std::uint64_t address) const {
  const auto found = memory_.upper_bound(address);
  return found != memory_.end() && holds(found->second.bytes, address) ? &found->second : nullptr;
}

bool CpuWatch::is_pinned(std::uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  return memory_at(address) != nullptr;
}

void CpuWatch::watch(Range bytes, bool gpu_writes, trace::StreamId stream, std::uint64_t work) {
  const std::scoped_lock lock(mutex_);
  const Memory* const memory = memory_at(bytes.begin);
  if (memory == nullptr || !is_supported) return;
  bytes.end = std::min(bytes.end, memory->bytes.end);
  // A system call fails on a protected page. So where a large chunk shares a page with the next, which the program may
  // be reading a file into, that page is left out.
  const bool is_small = bytes.end - bytes.begin < page_bytes;
  const auto widens = [&](bool at_the_edge) { return !memory->registered && (is_small || at_the_edge); };
  const Range pages{
      widens(bytes.begin == memory->bytes.begin) ? round_down(bytes.begin) : round_up(bytes.begin),
      widens(round_up(bytes.end) == round_up(memory->bytes.end)) ? round_up(bytes.end) : round_down(bytes.end)};
  if (pages.begin >= pages.end) return;
  const Watch watch{bytes, pages, gpu_writes, work};
  if (!watches_.insert_or_assign({bytes.begin, bytes.end, gpu_writes, stream}, watch).second) return;
  handle(SIGSEGV, on_fault, earlier_on_fault);
  handle(SIGTRAP, on_step, earlier_on_step);
  protect(pages);
}

void CpuWatch::release(const std::function<bool(std::uint64_t)>& is_over) {
  const std::scoped_lock lock(mutex_);
  std::vector<Range> freed;
  std::erase_if(watches_, [&](const auto& entry) {
    const Watch& watch = entry.second;
    if (!is_over(watch.work)) return false;
    if (freed.empty() || freed.back().end < watch.pages.begin || watch.pages.begin < freed.back().begin) {
      freed.push_back(watch.pages);
    }
    freed.back().end = std::max(freed.back().end, watch.pages.end);
    return true;
  });
  for (const Range pages : freed) protect(pages);
}

/// Gives `pages` the protection that the watches ask for.
void CpuWatch::protect(Range pages) const {
  allow(pages, PROT_READ | PROT_WRITE);
  for (const bool gpu_writes : {false, true}) {
    for (const auto& [key, watch] : watches_) {
      if (watch.open || watch.gpu_writes != gpu_writes) continue;
      allow({std::max(pages.begin, watch.pages.begin), std::min(pages.end, watch.pages.end)},
            gpu_writes ? PROT_NONE : PROT_READ);
    }
  }
}

void CpuWatch::open(trace::StreamId stream) {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, watch] : watches_) {
    if (std::get<3>(key) != stream) continue;
    watch.open = true;
    protect(opened_.emplace_back(watch.pages));
  }
}

void CpuWatch::enter_call() { is_in_call = true; }

void CpuWatch::leave_call() {
  is_in_call = false;
  const std::scoped_lock lock(mutex_);
  steps_ = 0;
  if (opened_.empty()) return;
  for (auto& entry : watches_) entry.second.open = false;
  for (const Range pages : std::exchange(opened_, {})) protect(pages);
}

// Unlike most signal handlers, this may lock and allocate. The signal comes from an access to pinned memory, and
// neither the allocator nor the recorder makes one.
bool CpuWatch::handle_fault(std::uint64_t address, ucontext_t& context) {
  const bool write = is_write(context);
  const Range page{round_down(address), round_down(address) + page_bytes};
  std::unique_lock lock(mutex_);
  bool is_ours = memory_at(address) != nullptr;  // Another thread may have released the page since.
  bool is_hit = false;
  for (auto& [key, watch] : watches_) {
    is_ours |= holds(watch.pages, address);
    if (watch.open || !holds(watch.bytes, address) || !(write || watch.gpu_writes)) continue;
    is_hit = watch.open = true;
    protect(opened_.emplace_back(watch.pages));
  }
  if (!is_ours) return false;
  if (is_hit) {
    lock.unlock();
    if (!is_in_call) report_(address, write, stack_from(instruction_of(context)));
    return true;
  }
  allow(page, PROT_READ | PROT_WRITE);
  if (++steps_ <= most_steps && stepping_in.end == 0) {
    stepping_in = page;
    set_trap_flag(context, true);
  } else {
    opened_.push_back(page);
  }
  return true;
}

void CpuWatch::on_fault(int signal, siginfo_t* info, void* context) {
  const int error = errno;
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  if (info->si_code != SEGV_ACCERR || !the_watch->handle_fault(address, *static_cast<ucontext_t*>(context))) {
    // A real crash. It happens again when this returns, and then goes where it would have gone.
    sigaction(signal, &earlier_on_fault, nullptr);
    if (info->si_code <= 0) raise(signal);
  }
  errno = error;
}

void CpuWatch::on_step(int signal, siginfo_t* /*info*/, void* context) {
  if (stepping_in.end == 0) {
    sigaction(signal, &earlier_on_step, nullptr);
    raise(signal);
    return;
  }
  set_trap_flag(*static_cast<ucontext_t*>(context), false);
  const std::scoped_lock lock(the_watch->mutex_);
  the_watch->protect(std::exchange(stepping_in, {}));
}

}  // namespace lab::gpu
