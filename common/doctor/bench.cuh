/// @file
/// What the probes share: buffers, a stopwatch, and the way that a result enters the profile.
#pragma once

#include <algorithm>
#include <cmath>

#include "harness/lesson.hpp"
#include "harness/measure.hpp"
#include "harness/statistics.hpp"
#include "kernels/scramble.cuh"
#include "model/card.hpp"
#include "trace/backend.hpp"

namespace lab::doctor {

inline constexpr size_t large = 64 * MiB;  ///< Bytes: enough to hide fixed costs and to overflow the host's caches.
inline constexpr int many = 100;           ///< Repeats of something that takes microseconds.

/// Host wall time.
struct Microseconds {
  double issue;  ///< Until the last call returned.
  double total;  ///< Until the card was idle.
};

/// The median over several runs of `work`, done `times` times in each.
inline Microseconds time(const Work& work, int times = 1) {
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

/// The rate of moving `bytes` in `us`.
inline double gbps(size_t bytes, double us) { return static_cast<double>(bytes) / us / 1e3; }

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

/// Sets a field of the variable `card`.
#define MEASURED(field, value, how) record(card, card.field, #field, value, how)

/// Keeps three digits, and notes where the number came from.
inline void record(model::Card& card, double& field, const char* name, double value, const char* how) {
  const double scale = value > 0 ? std::pow(10, std::max(0.0, 2 - std::floor(std::log10(value)))) : 1;
  field = std::max(0.0, std::round(value * scale) / scale);
  card.sources[name] = std::string("measured: ") + how;
}

}  // namespace lab::doctor
