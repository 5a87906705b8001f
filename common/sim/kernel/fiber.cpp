#include "sim/kernel/fiber.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes)
#endif

#ifndef LAB_SIM_UCONTEXT
/// Pushes the registers that a call must preserve, stores the stack pointer in `*from`, and does the reverse on `to`.
extern "C" void lab_sim_switch_stack(void** from, void* to);
asm(R"(
  .pushsection .text
  .globl lab_sim_switch_stack
lab_sim_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");
#endif

namespace lab::sim {
namespace {

constexpr std::size_t stack_bytes = std::size_t{8} << 20;

Fiber* running = nullptr;
void (*starting_body)() = nullptr;
#ifdef LAB_SIM_UCONTEXT
ucontext_t scheduler;
#else
void* scheduler = nullptr;
#endif

std::byte* stack_top() {
  static std::byte* const top = [] {
    constexpr std::size_t guard_bytes = std::size_t{1} << 20;
    void* const base = mmap(nullptr, guard_bytes + stack_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) throw std::bad_alloc();
    mprotect(base, guard_bytes, PROT_NONE);
    return static_cast<std::byte*>(base) + guard_bytes + stack_bytes;
  }();
  return top;
}

}  // namespace

Range Fiber::stack() { return range_of(stack_top() - stack_bytes, stack_bytes); }

void Fiber::run_body() {
  starting_body();
  running->leave();
  std::abort();
}

bool Fiber::start(void (*body)()) {
  starting_body = body;
#ifdef LAB_SIM_UCONTEXT
  getcontext(&context_);
  context_.uc_stack = {.ss_sp = stack_top() - stack_bytes, .ss_flags = 0, .ss_size = stack_bytes};
  makecontext(&context_, run_body, 0);
  context_.uc_stack = {};  // Or AddressSanitizer wipes its record of the whole stack at each switch.
#else
  // Six registers, the address that the switch returns to, and a null one at which a backtrace ends.
  const std::uintptr_t frame[8] = {0, 0, 0, 0, 0, 0, reinterpret_cast<std::uintptr_t>(&run_body), 0};
  stack_pointer_ = std::memcpy(stack_top() - sizeof frame, frame, sizeof frame);
#endif
  return enter();
}

bool Fiber::resume() {
  std::memcpy(stack_pointer_, saved_.data(), saved_.size());
  return enter();
}

bool Fiber::enter() {
  running = this;
  parked_ = false;
#ifdef LAB_SIM_UCONTEXT
  swapcontext(&scheduler, &context_);
#else
  lab_sim_switch_stack(&scheduler, stack_pointer_);
#endif
  auto* const used = static_cast<std::byte*>(stack_pointer_);
  ASAN_UNPOISON_MEMORY_REGION(used, stack_top() - used);
  if (parked_) saved_.assign(used, stack_top());
  return parked_;
}

void Fiber::park() {
  parked_ = true;
  leave();
}

void Fiber::leave() {
#ifdef LAB_SIM_UCONTEXT
  constexpr std::size_t frames_below = 1024;  // This function's and swapcontext's.
  stack_pointer_ = static_cast<std::byte*>(__builtin_frame_address(0)) - frames_below;
  swapcontext(&context_, &scheduler);
#else
  lab_sim_switch_stack(&stack_pointer_, scheduler);
#endif
}

}  // namespace lab::sim
