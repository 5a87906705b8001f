// What the doctor reports: the card's size, its link, and what overlaps on it.

#include "doctor/probes.hpp"

#include <cstring>

#include "doctor/bench.cuh"

namespace lab::doctor {
namespace {

using model::Card;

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

  const PageableBuffer<char> pageable(large);
  std::memset(pageable, 1, pageable.bytes());
  const auto rate = [&](void* to, const void* from, cudaMemcpyKind kind) {
    return gbps(pageable.bytes(), time([&] { CUDA_CHECK(cudaMemcpy(to, from, pageable.bytes(), kind)); }).total);
  };
  MEASURED(pageable_upload_gbps, rate(bench.d_a, pageable, cudaMemcpyHostToDevice), "a pageable copy of 64 MiB");
  MEASURED(pageable_download_gbps, rate(pageable, bench.d_a, cudaMemcpyDeviceToHost), "a pageable copy of 64 MiB");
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
