#include <cublas_v2.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <cuda/atomic>

#include "doctor/probes.hpp"
#include "harness/blas_check.hpp"
#include "harness/lesson.hpp"
#include "harness/measure.hpp"
#include "harness/statistics.hpp"
#include "kernels/scramble.cuh"
#include "trace/backend.hpp"

namespace lab::doctor {
namespace {

using model::Card;

constexpr size_t large = 64 * MiB;
constexpr int many = 100;

__global__ void empty() {}

/// A different kernel for each `n`, so that each has a first launch.
template <int n>
__global__ void never_launched_before() {}

/// Each load's address depends on the last one's value, so they cannot overlap.
__global__ void chase(int* words, int count, int* result) {
  int next = 0;
  for (int i = 0; i < count; ++i) {
    next += 32 + cuda::atomic_ref<int, cuda::thread_scope_system>(words[next]).load(cuda::memory_order_acquire);
  }
  *result = next;
}

__global__ void copy_with_one_block(uint32_t* out, const uint32_t* in, size_t count) {
  for (size_t i = threadIdx.x; i < count; i += blockDim.x) out[i] = in[i];
}

struct Microseconds {
  double issue;
  double total;
};

/// The median over several runs of `work`, done `times` times in each.
Microseconds time(const Work& work, int times = 1) {
  const Work repeated = [&] {
    for (int i = 0; i < times; ++i) work();
  };
  time_once(repeated);
  Samples issue;
  Samples total;
  for (int run = 0; run < (backend::simulated() ? 1 : 21); ++run) {
    const Elapsed elapsed = time_once(repeated);
    issue.push_back(1e3 * elapsed.issue_ms / times);
    total.push_back(1e3 * elapsed.total_ms / times);
  }
  return {median(issue), median(total)};
}

double gbps(size_t bytes, double us) { return static_cast<double>(bytes) / us / 1e3; }

/// What the probes work on.
struct Bench {
  DeviceBuffer<uint32_t> d_a{large / 4}, d_b{large / 4};
  PinnedBuffer<uint32_t> h_a{large / 4}, h_b{large / 4};
  Stream first, second;

  void upload(size_t bytes, cudaStream_t stream) const {
    CUDA_CHECK(cudaMemcpyAsync(d_a, h_a, bytes, cudaMemcpyHostToDevice, stream));
  }
  void download(size_t bytes, cudaStream_t stream) const {
    CUDA_CHECK(cudaMemcpyAsync(h_b, d_b, bytes, cudaMemcpyDeviceToHost, stream));
  }
  void small_kernel(int rounds, cudaStream_t stream, size_t offset = 0) const {
    scramble<<<1, block_size, 0, stream>>>(d_b + offset, d_b + offset, block_size, rounds);
  }

  /// What `work` takes on the card alone. It is queued behind a long kernel, so that the host is never the brake.
  [[nodiscard]] double queued_us(const Work& work) const {
    const Event start(cudaEventDefault), end(cudaEventDefault);
    Samples samples;
    time([&] {
      small_kernel(400'000, first);
      CUDA_CHECK(cudaEventRecord(start, first));
      for (int i = 0; i < many; ++i) work();
      CUDA_CHECK(cudaEventRecord(end, first));
      CUDA_CHECK(cudaEventSynchronize(end));
      float ms = 0;
      CUDA_CHECK(cudaEventElapsedTime(&ms, start, end));
      samples.push_back(1e3 * ms / many);
    });
    return median(samples);
  }
};

/// Keeps three digits, and notes where the number came from.
#define MEASURED(field, value, how) record(card, card.field, #field, value, how)
void record(Card& card, double& field, const char* name, double value, const char* how) {
  const double scale = value > 0 ? std::pow(10, std::max(0.0, 2 - std::floor(std::log10(value)))) : 1;
  field = std::max(0.0, std::round(value * scale) / scale);
  card.sources[name] = std::string("measured: ") + how;
}

void probe_calls(const Bench& bench, Card& card) {
  const Event event;
  const Work launch = [&] { empty<<<1, 1, 0, bench.first>>>(); };
  MEASURED(call_us, time([&] { CUDA_CHECK(cudaEventRecord(event, bench.first)); }, many).issue, "cudaEventRecord");
  MEASURED(launch_call_us, time(launch, many).issue, "empty launches back to back");
  MEASURED(copy_call_us, time([&] { bench.download(4 * KiB, bench.first); }, many).issue, "4 KiB copies back to back");

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t chain = nullptr;
  CUDA_CHECK(cudaStreamBeginCapture(bench.first, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < many; ++i) launch();
  CUDA_CHECK(cudaStreamEndCapture(bench.first, &graph));
  const Work instantiate = [&] {
    if (chain != nullptr) CUDA_CHECK(cudaGraphExecDestroy(chain));
    CUDA_CHECK(cudaGraphInstantiate(&chain, graph));
  };
  MEASURED(instantiate_us_per_node, time(instantiate).issue / many, "a chain of 100 kernels");
  const Microseconds replay = time([&] { CUDA_CHECK(cudaGraphLaunch(chain, bench.first)); }, 10);
  MEASURED(graph_call_us, replay.issue, "launching that graph");
  MEASURED(kernel_us, replay.total / many, "each kernel of that graph");
  CUDA_CHECK(cudaGraphExecDestroy(chain));
  CUDA_CHECK(cudaGraphDestroy(graph));

  MEASURED(kernel_gap_us, bench.queued_us(launch) - card.kernel_us, "queued empty kernels, less kernel_us");
  const double pair_us = bench.queued_us([&] {
    launch();
    bench.download(4, bench.first);
  });
  MEASURED(handoff_us, (pair_us - card.kernel_us - card.copy_us) / 2, "queued kernels and copies in turn");
  const Work round_trip = [&] {
    launch();
    CUDA_CHECK(cudaStreamSynchronize(bench.first));
  };
  const double latency_us = time(round_trip, many).total - card.launch_call_us - card.kernel_us;
  MEASURED(start_latency_us, latency_us / 2, "half of what a launch and a sync add to the above");
  MEASURED(sync_latency_us, latency_us / 2, "the other half");
  const Work host_function = [&] { CUDA_CHECK(cudaLaunchHostFunc(bench.first, [](void*) {}, nullptr)); };
  MEASURED(host_function_us, bench.queued_us(host_function), "queued empty host functions");

  Samples first_launches;
  for (auto* kernel : {never_launched_before<0>, never_launched_before<1>, never_launched_before<2>}) {
    first_launches.push_back(1e3 * time_once([&] { kernel<<<1, 1>>>(); }).issue_ms);
  }
  MEASURED(load_kernel_us, median(first_launches) - card.launch_call_us, "first launches");
}

/// The median time to acquire and to release.
template <typename Acquire, typename Release>
std::pair<double, double> time_both(const Acquire& acquire, const Release& release) {
  Samples acquiring;
  Samples releasing;
  for (int run = 0; run < 9; ++run) {
    void* memory = nullptr;
    acquiring.push_back(1e3 * time_once([&] { CUDA_CHECK(acquire(&memory)); }).issue_ms);
    releasing.push_back(1e3 * time_once([&] { CUDA_CHECK(release(memory)); }).issue_ms);
  }
  return {median(acquiring), median(releasing)};
}

void probe_memory(const Bench& bench, Card& card) {
  const auto [allocate_us, free_us] = time_both([](void** memory) { return cudaMalloc(memory, 4 * MiB); },
                                                [](void* memory) { return cudaFree(memory); });
  MEASURED(allocate_us, allocate_us, "cudaMalloc of 4 MiB");
  MEASURED(free_us, free_us, "cudaFree of it");
  const auto pin_us = [](size_t bytes) {
    return time_both([=](void** memory) { return cudaMallocHost(memory, bytes); },
                     [](void* memory) { return cudaFreeHost(memory); })
        .first;
  };
  const double small_us = pin_us(4 * MiB);
  const double large_us = std::max(pin_us(large), small_us + 1);
  MEASURED(pin_gbps, gbps(large - 4 * MiB, large_us - small_us), "cudaMallocHost of 4 and of 64 MiB");
  MEASURED(pin_us, small_us - 4.0 * MiB / card.pin_gbps / 1e3, "the same");

  const Work copy = [&] { CUDA_CHECK(cudaMemcpyAsync(bench.d_b, bench.d_a, large, cudaMemcpyDeviceToDevice)); };
  MEASURED(memory_gbps, gbps(2 * large, time(copy, 10).total), "64 MiB copied within the card");

  const PageableBuffer<char> source(8 * MiB);
  std::memset(source, 1, source.bytes());
  const Work host_copy = [&] {
    std::memcpy(bench.h_a, source, source.bytes());
    charge_memcpy(source.bytes());
  };
  MEASURED(host_copy_gbps, gbps(source.bytes(), time(host_copy).issue), "memcpy of 8 MiB");
}

void probe_kernels(const Bench& bench, Card& card) {
  constexpr size_t count = large / 4;
  constexpr int rounds = 1000;
  const double full_us =
      time([&] { scramble<<<blocks_for(count), block_size>>>(bench.d_a, bench.d_a, count, rounds); }).total;
  MEASURED(steps_per_ns, static_cast<double>(count) * rounds / full_us / 1e3, "a kernel that fills the card");
  MEASURED(step_ns, time([&] { bench.small_kernel(100'000, bench.first); }).total / 100, "a kernel of one block");

  const double launch_us = time([] { empty<<<1, 1>>>(); }).total;
  constexpr int loads = 500;
  std::memset(bench.h_a, 0, sizeof(int) * 32 * loads);
  const Work chasing = [&] {
    chase<<<1, 1>>>(reinterpret_cast<int*>(bench.h_a.data()), loads, reinterpret_cast<int*>(bench.d_a.data()));
  };
  MEASURED(flag_latency_us, (time(chasing).total - launch_us) / loads, "dependent loads from host memory");
  const Work one_block = [&] { copy_with_one_block<<<1, 1024>>>(bench.h_b, bench.h_a, MiB / 4); };
  MEASURED(block_mapped_gbps, gbps(MiB, time(one_block).total - launch_us), "one block copying 1 MiB of host memory");
  const Work all_blocks = [&] { scramble<<<blocks_for(count), block_size>>>(bench.h_b, bench.h_a, count, 1); };
  MEASURED(mapped_gbps, gbps(large, time(all_blocks).total), "a large kernel copying 64 MiB of host memory");
}

void probe_blas(const Bench& bench, Card& card) {
  CUDA_CHECK(cudaMemset(bench.d_a, 0x3C, large));  // Ordinary numbers in either precision: zeros multiply faster.
  const auto product = [&](auto gemm, auto one, cublasHandle_t blas, int n) {
    using Real = decltype(one);
    const Real zero = 0;
    const auto* a = reinterpret_cast<Real*>(bench.d_a.data());
    auto* c = reinterpret_cast<Real*>(bench.d_b.data());
    BLAS_CHECK(gemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero, c, n));
  };
  const auto sgemm = [](auto... arguments) { return cublasSgemm(arguments...); };
  const auto dgemm = [](auto... arguments) { return cublasDgemm(arguments...); };
  const auto teraflops = [](double n, double us) { return 2 * n * n * n / us / 1e6; };
  {
    const BlasHandle blas;
    BLAS_CHECK(cublasSetStream(blas, bench.first));
    MEASURED(single_tflops, teraflops(2048, time([&] { product(sgemm, 1.F, blas, 2048); }, 3).total), "SGEMM of 2048");
    MEASURED(double_tflops, teraflops(2048, time([&] { product(dgemm, 1., blas, 2048); }, 3).total), "DGEMM of 2048");
    const Work small = [&] { product(sgemm, 1.F, blas, 256); };
    const double explained_us = card.kernel_us + card.kernel_gap_us + teraflops(256, card.single_tflops);
    MEASURED(product_us, bench.queued_us(small) - explained_us, "what the rate leaves unexplained in an SGEMM of 256");
    MEASURED(blas_call_us, time(small, many).issue - card.launch_call_us, "its call, less launch_call_us");
  }
  MEASURED(blas_handle_us, time([] { const BlasHandle blas; }).issue, "cublasCreate and cublasDestroy");
}

double hidden_share(const Work& one, const Work& other) {
  const double one_us = time(one).total;
  const double other_us = time(other).total;
  const double both_us = time([&] { one(), other(); }).total;
  return std::clamp((one_us + other_us - both_us) / std::min(one_us, other_us), 0.0, 1.0);
}

}  // namespace

void ask_runtime(Card& card) {
  int device = 0;
  cudaDeviceProp properties{};
  CUDA_CHECK(cudaGetDevice(&device));
  CUDA_CHECK(cudaGetDeviceProperties(&properties, device));
  card.name = properties.name;
#define REPORTED(field, value) card.field = (value), card.sources[#field] = "reported by the CUDA runtime"
  REPORTED(compute_capability, 10 * properties.major + properties.minor);
  REPORTED(memory_gib, std::round(10.0 * static_cast<double>(properties.totalGlobalMem) / GiB) / 10);
  REPORTED(multiprocessors, properties.multiProcessorCount);
  REPORTED(threads_per_multiprocessor, properties.maxThreadsPerMultiProcessor);
  REPORTED(blocks_per_multiprocessor, properties.maxBlocksPerMultiProcessor);
  REPORTED(shared_kib_per_multiprocessor, static_cast<int>(properties.sharedMemPerMultiprocessor / KiB));
  REPORTED(clock_mhz, device_attribute(cudaDevAttrClockRate) / 1e3);
  REPORTED(copy_engines, std::max(1, properties.asyncEngineCount));
#define DOCUMENTED(field, value) \
  card.field = (value), card.sources[#field] = "NVIDIA's figure for this compute capability"
  const bool hyper_q = card.compute_capability >= 35;
  DOCUMENTED(work_queues, hyper_q ? 8 : 1);
  DOCUMENTED(max_work_queues, hyper_q ? 32 : 1);
  DOCUMENTED(concurrent_kernels, properties.concurrentKernels == 0 ? 1 : card.compute_capability >= 70 ? 128 : 32);
  DOCUMENTED(delayed_kernel_signal, card.compute_capability / 10 == 2);
}

void probe_link(Card& card) {
  const Bench bench;
  const Work up = [&] { bench.upload(large, bench.first); };
  const Work down = [&] { bench.download(large, bench.second); };
  const double up_us = time(up, 4).total;
  MEASURED(upload_gbps, gbps(large, up_us), "pinned copies of 64 MiB");
  MEASURED(download_gbps, gbps(large, time(down, 4).total), "pinned copies of 64 MiB");
  MEASURED(duplex_gbps, gbps(large, time([&] { up(), down(); }, 4).total), "those two at once");
  const double piece_us = time([&] { bench.upload(large / 256, bench.first); }, 256).total;
  MEASURED(copy_us, piece_us - up_us / 256, "what an upload gains by being cut into 256");

  const PageableBuffer<char> pageable(16 * MiB);
  std::memset(pageable, 1, pageable.bytes());
  const auto rate = [&](void* to, const void* from, cudaMemcpyKind kind) {
    return gbps(pageable.bytes(), time([&] { CUDA_CHECK(cudaMemcpy(to, from, pageable.bytes(), kind)); }).total);
  };
  MEASURED(pageable_upload_gbps, rate(bench.d_a, pageable, cudaMemcpyHostToDevice), "a pageable copy of 16 MiB");
  MEASURED(pageable_download_gbps, rate(pageable, bench.d_a, cudaMemcpyDeviceToHost), "a pageable copy of 16 MiB");
}

void probe_rest(Card& card) {
  const Bench bench;
  probe_calls(bench, card);
  probe_memory(bench, card);
  probe_kernels(bench, card);
  probe_blas(bench, card);
}

Overlaps probe_overlaps() {
  const Bench bench;
  const Work up = [&] { bench.upload(large, bench.first); };
  const double trial_us = time([&] { bench.small_kernel(100'000, bench.second); }).total;
  const int rounds = static_cast<int>(100'000 * time(up).total / trial_us);
  const Work kernel = [&] { bench.small_kernel(rounds, bench.second); };
  return {.copy_with_kernel = hidden_share(kernel, up),
          .copy_with_copy = hidden_share(up, [&] { bench.download(large, bench.second); }),
          .kernel_with_kernel = hidden_share(kernel, [&] { bench.small_kernel(rounds, bench.first, block_size); })};
}

bool has_watchdog() { return device_attribute(cudaDevAttrKernelExecTimeout) != 0; }

}  // namespace lab::doctor
