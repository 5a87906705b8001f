// Lesson 02: why is my copy slow, and why does an "async" copy make me wait?
//
// The card copies with engines of its own, which reach only host memory that is pinned: the operating system has
// promised not to move it. Ordinary memory is pageable, and the CPU has to pass it through a pinned buffer of the
// driver's. The harness waits for the card after each variant returns.

#include <cmath>
#include <cstring>

#include "harness/pipeline.cuh"

using namespace lab;

struct Job {
  size_t count;
  size_t bytes = count * sizeof(uint32_t);
  PageableBuffer<uint32_t> h_pageable{count};  ///< Ordinary memory, as from malloc, new or a std::vector.
  PinnedBuffer<uint32_t> h_pinned{count};      ///< The same data in memory from cudaMallocHost or cudaHostAlloc.
  DeviceBuffer<uint32_t> d_data{count};        ///< Where every upload goes.
  Stream first, second;                        ///< Two queues, each from cudaStreamCreate.

  void fill_inputs(uint64_t seed) const;
  void poison_outputs() const { CUDA_CHECK(cudaMemset(d_data, poison_byte, bytes)); }
  [[nodiscard]] Verdict check() const;
};

/// One call, whatever kind of memory `h_source` is. From pinned memory it queues the copy and returns. From pageable
/// memory it returns only when the CPU has handed over the last byte.
void upload(const Job& job, const uint32_t* h_source) {
  CUDA_CHECK(cudaMemcpyAsync(job.d_data, h_source, job.bytes, cudaMemcpyHostToDevice, job.first));
}

/// The same bytes from pinned memory, in many calls. Each costs a few microseconds, however little it carries.
void upload_in_chunks(const Job& job, int chunks) {
  for (int c = 0; c < chunks; ++c) {
    const auto [first, count, bytes] = chunk_of(job.count, c, chunks);
    CUDA_CHECK(cudaMemcpyAsync(job.d_data + first, job.h_pinned + first, bytes, cudaMemcpyHostToDevice, job.first));
  }
}

/// Pins memory that the program already has, uploads it several times, and lets it go again.
void register_and_upload(const Job& job, int copies) {
  CUDA_CHECK(cudaHostRegister(job.h_pageable, job.bytes, cudaHostRegisterDefault));
  for (int i = 0; i < copies; ++i) upload(job, job.h_pageable);
  CUDA_CHECK(cudaStreamSynchronize(job.first));  // The memory must stay pinned until the copies are done.
  CUDA_CHECK(cudaHostUnregister(job.h_pageable));
}

/// An upload, and a download of other data. One stream runs them in order; two streams let them run at once.
void both_ways(const Job& job, const uint32_t* h_source, uint32_t* h_target, const uint32_t* d_other, cudaStream_t up,
               cudaStream_t down) {
  CUDA_CHECK(cudaMemcpyAsync(job.d_data, h_source, job.bytes, cudaMemcpyHostToDevice, up));
  CUDA_CHECK(cudaMemcpyAsync(h_target, d_other, job.bytes, cudaMemcpyDeviceToHost, down));
}

// Setting up and checking.

size_t count_of(Experiment& experiment, const char* option = "buffer") {
  return experiment.option<size_t>(option) / sizeof(uint32_t);
}

/// A job with a third copy of the data, in ordinary memory that stays registered.
struct ThreeKinds {
  Job job;
  PageableBuffer<uint32_t> h_registered{job.count};

  void fill_inputs(uint64_t seed) const {
    job.fill_inputs(seed);
    fill_random(h_registered.span(), seed);
  }
  void poison_outputs() const { job.poison_outputs(); }
  [[nodiscard]] Verdict check() const { return job.check(); }
};

void kinds_of_memory(Experiment& experiment) {
  const ThreeKinds kinds{{count_of(experiment, "size")}};
  const Job& job = kinds.job;
  CUDA_CHECK(cudaHostRegister(kinds.h_registered, job.bytes, cudaHostRegisterDefault));
  const std::unique_ptr<void, cudaError_t (*)(void*)> registration(kinds.h_registered.data(), cudaHostUnregister);
  experiment.summary("One cudaMemcpyAsync of " + format_bytes(job.bytes) + " to the card.");
  experiment.moves(job.bytes);
  experiment.variant("pageable", [&] { upload(job, job.h_pageable); });
  experiment.variant("pinned", [&] { upload(job, job.h_pinned); });
  experiment.variant("registered", [&] { upload(job, kinds.h_registered); });
  experiment.measure(kinds);
}

void small_copies(Experiment& experiment) {
  const Job job{count_of(experiment)};
  const int chunks = experiment.option("chunks");
  experiment.summary(format_bytes(job.bytes) + " of pinned memory to the card, in " + std::to_string(chunks) +
                     " copies or in one.");
  experiment.moves(job.bytes);
  experiment.variant("many-copies", [&] { upload_in_chunks(job, chunks); });
  experiment.variant("one-copy", [&] { upload(job, job.h_pinned); });
  experiment.measure(job);
}

/// A job with a download too: d_other comes down to h_target, which the variant points at one of two buffers.
struct TwoWays {
  Job job;
  DeviceBuffer<uint32_t> d_other{job.count};
  PinnedBuffer<uint32_t> h_pinned_out{job.count};
  PageableBuffer<uint32_t> h_pageable_out{job.count};
  uint32_t* h_target = nullptr;

  void fill_inputs(uint64_t seed) const {
    job.fill_inputs(seed);
    CUDA_CHECK(cudaMemcpy(d_other, job.h_pinned, job.bytes, cudaMemcpyHostToDevice));
  }
  void poison_outputs() const {
    job.poison_outputs();
    std::memset(h_pinned_out, poison_byte, job.bytes);
    std::memset(h_pageable_out, poison_byte, job.bytes);
  }
  [[nodiscard]] Verdict check() const {
    if (Verdict wrong = job.check()) return wrong;
    return compare(std::span(h_target, job.count), [&](size_t i) { return job.h_pinned[i]; }, job.count);
  }
};

void both_directions(Experiment& experiment) {
  TwoWays both{{count_of(experiment)}};
  const Job& job = both.job;
  experiment.summary(format_bytes(job.bytes) + " up, and another " + format_bytes(job.bytes) + " down.");
  experiment.moves(2 * job.bytes);
  const auto add = [&](const char* name, const uint32_t* h_source, uint32_t* h_target, cudaStream_t down) {
    experiment.variant(name, [=, &job, &both] {
      both.h_target = h_target;
      both_ways(job, h_source, h_target, both.d_other, job.first, down);
    });
  };
  add("one-stream", job.h_pinned, both.h_pinned_out, job.first);
  add("two-streams", job.h_pinned, both.h_pinned_out, job.second);
  add("two-streams-pageable", job.h_pageable, both.h_pageable_out, job.second);
  experiment.measure(both);
}

void cost_of_pinning(Experiment& experiment) {
  const Job job{count_of(experiment)};
  const int copies = experiment.option("copies");
  experiment.summary("The same " + format_bytes(job.bytes) + " of ordinary memory, uploaded " + std::to_string(copies) +
                     (copies == 1 ? " time." : " times."));
  const std::map<std::string, Work> ways_to_pin{
      {"cudaHostRegister and cudaHostUnregister", [&] { register_and_upload(job, 0); }},
      {"cudaHostAlloc and cudaFreeHost", [&] { const PinnedBuffer<uint32_t> freed_at_once(job.count); }}};
  for (const auto& [name, work] : ways_to_pin) experiment.reference(name, work);
  experiment.reference("a pinned upload", [&] { upload(job, job.h_pinned); });
  experiment.variant("leave-pageable", [&] {
    for (int i = 0; i < copies; ++i) upload(job, job.h_pageable);
  });
  experiment.variant("register-first", [&] { register_and_upload(job, copies); });
  experiment.measure(job);

  const std::optional<double> pageable_ms = experiment.median_ms("leave-pageable");
  if (!pageable_ms) return;
  const double saving_ms = *pageable_ms / copies - experiment.median_ms("a pinned upload").value_or(0);
  experiment.fact("pinning saves each copy", saving_ms, "ms");
  if (saving_ms <= 0) return;
  for (const auto& [name, work] : ways_to_pin) {
    experiment.fact(name + " pay from copy number", std::ceil(experiment.median_ms(name).value_or(0) / saving_ms), "");
  }
}

void Job::fill_inputs(uint64_t seed) const {
  fill_random(h_pageable.span(), seed);
  fill_random(h_pinned.span(), seed);
}

Verdict Job::check() const {
  const PageableBuffer<uint32_t> arrived(count);
  CUDA_CHECK(cudaMemcpy(arrived, d_data, bytes, cudaMemcpyDeviceToHost));
  return compare(arrived.span(), [&](size_t i) { return h_pinned[i]; });
}

int main(int argc, char** argv) {
  Option buffer = size_option("Bytes in each buffer of the other experiments", 32 * MiB, 2);
  buffer.name = "buffer";
  const Lesson lesson{
      .name = "02-pinned-memory",
      .title = "Pinned memory",
      .options = {size_option("Bytes in the copy of kinds-of-memory", 256 * MiB, 1),
                  buffer,
                  chunks_option("Copies in many-copies", 2048),
                  {.name = "copies", .help = "Uploads of a buffer that is pinned for them", .value = 4, .most = 1000}},
      .experiments = {{"kinds-of-memory", kinds_of_memory},
                      {"small-copies", small_copies},
                      {"both-directions", both_directions},
                      {"cost-of-pinning", cost_of_pinning}},
      .sweeps = {{"kinds-of-memory", "size", {4 * KiB, 64 * KiB, 1 * MiB, 16 * MiB, 64 * MiB}}},
  };
  return run(lesson, argc, argv);
}
