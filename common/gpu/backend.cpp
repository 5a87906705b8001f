#include "trace/backend.hpp"

#include <chrono>
#include <cstdlib>

#include "gpu/recorder.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
static void nvtxRangePushA(const char* /*name*/) {}
static void nvtxRangePop() {}
#endif

namespace lab::backend {

bool simulated() { return false; }

double now_us() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void charge_host_time(double /*us*/) {}

void set_timing_only(bool /*on*/) {}

std::optional<std::string> prepare_tracing() {
  // A tool named here attaches at the first CUDA call. Subscribing before that would take CUPTI away from it.
  if (const char* tool = std::getenv("CUDA_INJECTION64_PATH"); tool != nullptr && *tool != '\0') {
    return "Another tool is watching this run (CUDA_INJECTION64_PATH is set), and CUPTI serves one at a time. Run "
           "without it to get timelines.";
  }
  return gpu::attach_recorder();
}

void start_trace() { gpu::start_recording(); }

trace::Trace stop_trace() { return gpu::stop_recording(); }

void push_range(const char* name) { nvtxRangePushA(name); }

void pop_range() { nvtxRangePop(); }

}  // namespace lab::backend
