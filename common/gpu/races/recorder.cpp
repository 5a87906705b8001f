/// @file
/// The recorder of `explain --races`. It stands in for ../recorder.cpp, and records touched bytes in place of times.
///
/// It lets one CUDA call through at a time, and waits for that call's work. So it knows whose marks the table holds.
/// No race can really happen in such a run. Races follow later from the calls, by CUDA's ordering rules.
#include "gpu/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "base/text.hpp"
#include "gpu/call_log.hpp"
#include "gpu/inject.hpp"
#include "gpu/races/cpu_watch.hpp"
#include "gpu/races/graph_order.hpp"
#include "gpu/races/launch.hpp"
#include "gpu/races/unfollowed.hpp"

namespace lab::gpu {
namespace {

using trace::Action;
using trace::Kind;
using trace::Operation;

constexpr double patience_s = 20;
constexpr std::string_view about_waiting =
    "--races runs one operation at a time, so it cannot check work that waits in this way. The simulator can: run "
    "`./lab explain --sim h200` on the .cu file.";

double clock_us() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

const Function& function_of(Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const char* name) {
  // Never destroyed: programs call CUDA while they exit.
  static thread_local auto& known = *new std::map<std::pair<Sanitizer_CallbackDomain, Sanitizer_CallbackId>, Function>;
  const auto [entry, is_new] = known.try_emplace({domain, id});
  if (is_new) entry->second = domain == SANITIZER_CB_DOMAIN_DRIVER_API ? driver_function(name) : runtime_function(name);
  return entry->second;
}

class RaceRecorder {
 public:
  static RaceRecorder& instance() {
    static auto& recorder = *new RaceRecorder;
    return recorder;
  }

  SanitizerResult start() {
    log_.restart();
    Sanitizer_SubscriberHandle subscriber = nullptr;
    SanitizerResult result = sanitizerSubscribe(&subscriber, on_callback, this);
    for (const auto domain :
         {SANITIZER_CB_DOMAIN_RUNTIME_API, SANITIZER_CB_DOMAIN_DRIVER_API, SANITIZER_CB_DOMAIN_RESOURCE,
          SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CB_DOMAIN_MEMCPY}) {
      if (result == SANITIZER_SUCCESS) result = sanitizerEnableDomain(1, subscriber, domain);
    }
    return result;
  }

  Parts stop() {
    trace::Trace trace = assemble(log_.take());
    trace.untimed = true;
    for (trace::Call& call : trace.calls) call.start_us = call.end_us = call.recorder_us = 0;
    trace.elapsed_times.clear();
    trace.host_accesses_known = CpuWatch::is_supported;
    trace.partly_watched = partly_kept_ > 0 || unseen_kernels_ > 0 || has_unknown_graph_;
    if (partly_kept_ > 0) {
      trace.notes.push_back(
          fmt::format("The kernels of {} made accesses so scattered, or so many, that only some of them were checked.",
                      counted(partly_kept_, "call")));
    }
    if (unseen_kernels_ > 0) {
      trace.notes.push_back(fmt::format("The check leaves out {} that came through a function that it does not watch.",
                                        counted(unseen_kernels_, "kernel")));
    }
    if (has_unknown_graph_) {
      trace.notes.emplace_back(
          "A graph has nodes for other graphs, events or allocations, which this check does not follow. Its branches "
          "were not checked against each other.");
    }
    if (!refusal_.empty()) {
      trace.ending = trace::Ending::unsupported;
      trace.ending_message = refusal_;
      trace.ending_site = refused_at_;
    }
    return {{0, std::move(trace)}};
  }

 private:
  static void on_callback(void* self, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void* data) {
    static thread_local bool is_inside = false;  // The recorder's own calls come here too.
    if (std::exchange(is_inside, true)) return;
    RaceRecorder& recorder = *static_cast<RaceRecorder*>(self);
    if (domain == SANITIZER_CB_DOMAIN_RESOURCE) {
      recorder.on_resource(id, data);
    } else if (domain != SANITIZER_CB_DOMAIN_RUNTIME_API && domain != SANITIZER_CB_DOMAIN_DRIVER_API) {
      recorder.on_work(domain, id, data);
    } else {
      const auto& call = *static_cast<const Sanitizer_CallbackData*>(data);
      const Function& function = function_of(domain, id, call.functionName);
      if (!function.name.empty()) {
        call.callbackSite == SANITIZER_API_ENTER ? recorder.enter(function, call) : recorder.leave(function, call);
      }
    }
    is_inside = false;
  }

  KernelWatch& kernels_of(CUcontext context) { return contexts_.try_emplace(context, context).first->second; }

  void on_resource(Sanitizer_CallbackId id, const void* data) {
    const std::scoped_lock lock(contexts_mutex_);
    if (id == SANITIZER_CBID_RESOURCE_MODULE_LOADED) {
      const auto& loaded = *static_cast<const Sanitizer_ResourceModuleData*>(data);
      kernels_of(loaded.context).patch(loaded.module);
    } else if (id == SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_FINISHED) {
      kernels_of(static_cast<const Sanitizer_ResourceContextData*>(data)->context);  // Before any capture can begin.
    } else if (id == SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_FINISHED) {
      contexts_.erase(static_cast<const Sanitizer_ResourceContextData*>(data)->context);
    } else if (id == SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE) {
      cpu_.remove_memory(static_cast<const Sanitizer_ResourceMemoryData*>(data)->address);
    }
  }

  void on_work(Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void* data) {
    const bool is_launch = domain == SANITIZER_CB_DOMAIN_LAUNCH && id == SANITIZER_CBID_LAUNCH_BEGIN;
    const auto add_kernel = [&](const Sanitizer_LaunchData& kernel) {
      const std::scoped_lock lock(contexts_mutex_);
      KernelWatch& watch = kernels_of(kernel.context);
      cannot_watch_ |= !watch.is_ready();
      launch_.add_kernel(kernel, watch);
    };
    if (CallLog::open_call().depth == 0) {
      unseen_kernels_ += is_launch ? 1 : 0;
    } else if (is_launch) {
      add_kernel(*static_cast<const Sanitizer_LaunchData*>(data));
    } else if (domain == SANITIZER_CB_DOMAIN_MEMCPY) {
      launch_.add_copy(*static_cast<const Sanitizer_MemcpyData*>(data));
    } else if (domain == SANITIZER_CB_DOMAIN_GRAPHS && id == SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN) {
      const auto& node = *static_cast<const Sanitizer_GraphNodeLaunchData*>(data);
      launch_.add_node(node);
      if (node.nodeType == CU_GRAPH_NODE_TYPE_KERNEL) add_kernel(node.launchData);
    }
  }

  /// An access by a thread that is in no CUDA call. It is taken for a host function's while one may be running.
  void on_access(std::uint64_t address, bool write, const trace::Stack& stack) {
    const trace::Range range{address, address + 1};
    const std::scoped_lock lock(host_function_mutex_);
    if (host_function_) {
      (write ? host_function_->writes : host_function_->reads).push_back(range);
    } else {
      log_.keep(RecordedAccess{{.write = write, .range = range}, clock_us()}, stack);
    }
  }

  void enter(const Function& function, const Sanitizer_CallbackData& data) {
    if (CallLog::open_call().depth == 0) {
      turn_.lock();
      launch_ = {};
      CpuWatch::enter_call();
    }
    log_.enter(function);
    const bool is_host_function = function.name == "cuLaunchHostFunc" || function.name == "cuStreamAddCallback";
    if (is_host_function) cpu_.open(log_.stream_of(function, data.functionParams));
    if (is_host_function || function.action == Action::launch_graph) {
      const std::scoped_lock lock(host_function_mutex_);
      host_function_.emplace();
    }
  }

  void leave(const Function& function, const Sanitizer_CallbackData& data) {
    OpenCall* const ended = log_.leave(function, data.functionParams, data.functionReturnValue, 0);
    if (ended == nullptr) return;
    const Arguments& arguments = ended->arguments;
    const trace::Call& call = ended->recorded.call;
    if (arguments.instantiated != nullptr) is_plain_[arguments.executable] = is_plain(arguments.instantiated);
    if (call.action == Action::pin) cpu_.add_memory(call.memory, call.name.ends_with("Register"));
    if (call.action == Action::unpin) cpu_.remove_memory(call.memory.begin);
    if (cannot_watch_) {
      refuse(
          "The check cannot watch the kernels. Either the GPU has less than 260 MiB of free memory, or the check was "
          "built for another GPU or moved. Free some memory, or delete the folder build-real.");
    }
    if (call.action <= Action::launch_graph) {
      wait_for(arguments.stream.value_or(nullptr));
      Launch::Work work = launch_.finish(*ended, data.context, is_plain_[arguments.executable]);
      partly_kept_ += work.is_whole ? 0 : 1;
      has_unknown_graph_ |= !work.is_in_order;
      ended->recorded.operations = std::move(work.operations);
    }
    end_host_function(ended->recorded.operations);
    watch_cpu(ended->recorded);
    log_.keep(std::move(ended->recorded));
    cpu_.leave_call();
    turn_.unlock();
  }

  /// Gives a host function what it has touched. Those of a graph are not among its operations.
  void end_host_function(std::span<Operation> operations) {
    const std::scoped_lock lock(host_function_mutex_);
    if (host_function_ && !operations.empty() && operations.front().kind == Kind::host_function) {
      operations.front().reads = std::move(host_function_->reads);
      operations.front().writes = std::move(host_function_->writes);
    }
    host_function_.reset();
  }

  /// Ends the program if the work needs something that a run of one call at a time cannot give it.
  void wait_for(CUstream stream) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;  // Otherwise a query would spoil another's capture.
    LAB_ASK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    const double start_us = clock_us();
    for (bool is_running = true; is_running;) {
      is_running = is_busy(stream);
      const Polling polling = launch_.polling();
      if (polling.address != 0 && cpu_.is_pinned(polling.address)) {
        refuse(fmt::format("{} waits for the CPU: it reads the same pinned memory over and over. {}",
                           launch_.describe(polling.kernel), about_waiting));
      }
      if (clock_us() - start_us > patience_s * 1e6) {
        refuse(
            fmt::format("{} had not finished after {} seconds. If it is only slow, use a smaller size. It may also "
                        "be waiting for the CPU, or for later work. {}",
                        launch_.describe({}), patience_s, about_waiting));
      }
    }
    LAB_ASK_DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
  }

  [[noreturn]] void refuse(std::string cause) {
    refusal_ = std::move(cause);
    if (const trace::Frames frames = log_.current_frames(); !frames.empty()) refused_at_ = frames.front().site;
    save_and_exit();
  }

  void watch_cpu(const RecordedCall& recorded) {
    const trace::Call& call = recorded.call;
    if (call.stream != trace::default_stream && streams_.insert(call.stream).second) {
      unfollowed_.add_stream(log_.stream(call.stream));
    }
    const model::NodeId work = unfollowed_.add(call, recorded.operations);
    if (is_sync(call.action) || call.action == Action::blocking_copy) {
      cpu_.release([&](model::NodeId one) { return !unfollowed_.contains(one); });
    }
    if (!unfollowed_.contains(work)) return;
    for (const Operation& operation : recorded.operations) {
      if (operation.kind == Kind::host_function) continue;
      for (const trace::Range bytes : operation.reads) cpu_.watch(bytes, false, call.stream, work);
      for (const trace::Range bytes : operation.writes) cpu_.watch(bytes, true, call.stream, work);
    }
  }

  CallLog log_{clock_us};
  CpuWatch cpu_{[this](std::uint64_t address, bool write, const trace::Stack& at) { on_access(address, write, at); }};

  std::mutex contexts_mutex_;
  std::map<CUcontext, KernelWatch> contexts_;
  std::mutex host_function_mutex_;
  std::optional<Operation> host_function_;  ///< While one may be running.
  std::atomic<std::size_t> unseen_kernels_ = 0;

  std::mutex turn_;  ///< Held for the whole of a call. It guards the rest.
  Launch launch_;
  std::map<CUgraphExec, bool> is_plain_;
  std::set<trace::StreamId> streams_;
  UnfollowedWork unfollowed_;
  std::size_t partly_kept_ = 0;
  bool has_unknown_graph_ = false;
  bool cannot_watch_ = false;
  std::string refusal_;
  trace::Site refused_at_;
};

}  // namespace

std::optional<std::string> start_recording() {
  const SanitizerResult result = RaceRecorder::instance().start();
  if (result == SANITIZER_SUCCESS) return std::nullopt;
  const char* name = "an unknown error";
  sanitizerGetResultString(result, &name);
  return fmt::format(
      "NVIDIA's Sanitizer API did not start ({}). It needs a driver that is at least as new as it is, and no other "
      "tool, such as Nsight, may be attached.",
      name);
}

Parts stop_recording() { return RaceRecorder::instance().stop(); }

}  // namespace lab::gpu
