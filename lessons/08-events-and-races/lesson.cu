// Lesson 08: it gives the right answer, so is it right?
//
// Nothing orders one stream against another, or against the host, unless the program does. Here are three ways to
// forget that, each left as it is, mended with a device sync, and mended with an event. In all of them the card also
// has a long kernel to run that has nothing to do with the batches. The harness waits after each variant returns.

#include <cstring>

#include "harness/lesson.hpp"
#include "kernels/scramble.cuh"

using namespace lab;

enum class Mend { none, device_sync, event };

/// Batch b is the `count` elements from `b * count` on, in each of h_in, d_in, d_out and h_out.
struct Job {
  int batches;
  size_t count;
  size_t bytes = count * sizeof(uint32_t);
  unsigned grid = blocks_for(count);
  PinnedBuffer<uint32_t> h_in{batches * count}, h_out{batches * count};
  DeviceBuffer<uint32_t> d_in{batches * count}, d_out{batches * count};
  DeviceBuffer<uint32_t> d_reused{count};
  std::vector<uint32_t> last_elements = std::vector<uint32_t>(batches);
  Stream worker, copier;
  Event computed, copied;
};

/// A missing wait. The download is in another stream than the kernel, so it may start before the kernel ends.
void missing_wait(Job& job, Mend mend) {
  for (int b = 0; b < job.batches; ++b) {
    const size_t first = b * job.count;
    scramble<<<job.grid, block_size, 0, job.worker>>>(job.d_out + first, job.d_in + first, job.count, 1);
    CUDA_CHECK(cudaGetLastError());
    if (mend == Mend::device_sync) CUDA_CHECK(cudaDeviceSynchronize());
    if (mend == Mend::event) {  // One stream waits for another, and the host goes on.
      CUDA_CHECK(cudaEventRecord(job.computed, job.worker));
      CUDA_CHECK(cudaStreamWaitEvent(job.copier, job.computed));
    }
    CUDA_CHECK(cudaMemcpyAsync(job.h_out + first, job.d_out + first, job.bytes, cudaMemcpyDeviceToHost, job.copier));
  }
}

/// A host read that comes too early. When cudaMemcpyAsync returns, the copy has been queued, not done.
void early_read(Job& job, Mend mend) {
  for (int b = 0; b < job.batches; ++b) {
    const size_t first = b * job.count;
    scramble<<<job.grid, block_size, 0, job.worker>>>(job.d_out + first, job.d_in + first, job.count, 1);
    CUDA_CHECK(cudaGetLastError());
    CUDA_CHECK(cudaMemcpyAsync(job.h_out + first, job.d_out + first, job.bytes, cudaMemcpyDeviceToHost, job.worker));
    if (mend == Mend::device_sync) CUDA_CHECK(cudaDeviceSynchronize());
    if (mend == Mend::event) {  // The host waits, but only for this copy.
      CUDA_CHECK(cudaEventRecord(job.copied, job.worker));
      CUDA_CHECK(cudaEventSynchronize(job.copied));
    }
    job.last_elements[b] = job.h_out[first + job.count - 1];
  }
}

/// A buffer reused too early. Each kernel waits for its upload, as it should, but nothing keeps the next upload from
/// overwriting d_reused while that kernel is still reading it.
void early_reuse(Job& job, Mend mend) {
  for (int b = 0; b < job.batches; ++b) {
    const size_t first = b * job.count;
    CUDA_CHECK(cudaMemcpyAsync(job.d_reused, job.h_in + first, job.bytes, cudaMemcpyHostToDevice, job.copier));
    CUDA_CHECK(cudaEventRecord(job.copied, job.copier));
    CUDA_CHECK(cudaStreamWaitEvent(job.worker, job.copied));
    scramble<<<job.grid, block_size, 0, job.worker>>>(job.d_out + first, job.d_reused, job.count, 1);
    CUDA_CHECK(cudaGetLastError());
    if (mend == Mend::device_sync) CUDA_CHECK(cudaDeviceSynchronize());
    if (mend == Mend::event) {  // A second event, going the other way.
      CUDA_CHECK(cudaEventRecord(job.computed, job.worker));
      CUDA_CHECK(cudaStreamWaitEvent(job.copier, job.computed));
    }
  }
}

// Setting up and checking.

/// Where a loop leaves its results.
enum class Results { on_card, on_host, read_by_host };

/// A job, and the long kernel beside it. That kernel is one block, which leaves the rest of the card to the batches.
struct BusyJob : Job {
  Results results;
  int other_rounds = 1;
  DeviceBuffer<uint32_t> d_other{block_size};
  PageableBuffer<uint32_t> h_other{block_size};
  Stream other;

  void start_other_work(int rounds) const {
    scramble<<<1, block_size, 0, other>>>(d_other, d_other, block_size, rounds);
    CUDA_CHECK(cudaGetLastError());
  }
  void fill_inputs(uint64_t seed) const;
  void poison_outputs();
  [[nodiscard]] Verdict check() const;
};

void compare_mends(Experiment& experiment, void (*loop)(Job&, Mend), Results results, const std::string& what) {
  BusyJob job{{experiment.option("batches"), experiment.option<size_t>("size") / sizeof(uint32_t)}, results};
  const auto batches_alone = [&] { loop(job, Mend::event); };
  const double other_ms = experiment.option<double>("other") * Experiment::time_ms(batches_alone);
  job.other_rounds = experiment.calibrate(other_ms, [&](int rounds) { job.start_other_work(rounds); });
  experiment.summary(std::to_string(job.batches) + " batches of " + format_bytes(job.bytes) + ", each " + what +
                     ", beside one long kernel.");
  experiment.floor("the batches alone", batches_alone);
  experiment.floor("the long kernel alone", [&] { job.start_other_work(job.other_rounds); });

  const auto add = [&](const char* name, Mend mend) -> Variant& {
    return experiment.variant(name, [&, mend] {
      job.start_other_work(job.other_rounds);
      loop(job, mend);
    });
  };
  add("device-sync", Mend::device_sync);
  add("event", Mend::event);
  Variant& racy = add("no-wait", Mend::none);
  racy.expected_fault = "race";
  racy.checked_runs = experiment.option("tries");
  experiment.measure(job);
}

void BusyJob::fill_inputs(uint64_t seed) const {
  fill_random(h_in.span(), seed);
  fill_random(h_other.span(), seed + 1);
  CUDA_CHECK(cudaMemcpy(d_in, h_in, h_in.bytes(), cudaMemcpyHostToDevice));
}

void BusyJob::poison_outputs() {
  CUDA_CHECK(cudaMemcpy(d_other, h_other, h_other.bytes(), cudaMemcpyHostToDevice));
  CUDA_CHECK(cudaMemset(d_out, poison_byte, d_out.bytes()));
  CUDA_CHECK(cudaMemset(d_reused, poison_byte, bytes));
  std::memset(h_out, poison_byte, h_out.bytes());
  std::memset(last_elements.data(), poison_byte, batches * sizeof(uint32_t));
}

/// Checks the batches, what the host read of them, and the long kernel. Indices run on from one to the next.
Verdict BusyJob::check() const {
  if (results == Results::on_card) CUDA_CHECK(cudaMemcpy(h_out, d_out, d_out.bytes(), cudaMemcpyDeviceToHost));
  if (Verdict wrong = compare(h_out.span(), [&](size_t i) { return Step{}(h_in[i]); })) return wrong;
  if (results == Results::read_by_host) {
    const auto last = [&](size_t b) { return h_out[(b + 1) * count - 1]; };
    if (Verdict wrong = compare(std::span(last_elements), last, h_out.size())) return wrong;
  }
  const PageableBuffer<uint32_t> scrambled(block_size);
  CUDA_CHECK(cudaMemcpy(scrambled, d_other, d_other.bytes(), cudaMemcpyDeviceToHost));
  const Step answer = steps(other_rounds);
  return compare(scrambled.span(), [&](size_t i) { return answer(h_other[i]); }, h_out.size() + batches);
}

int main(int argc, char** argv) {
  const auto hazard = [](void (*loop)(Job&, Mend), Results results, const char* what) {
    return [=](Experiment& experiment) { compare_mends(experiment, loop, results, what); };
  };
  const Lesson lesson{
      .name = "08-events-and-races",
      .title = "Events and races",
      .options = {size_option("Bytes in a batch", 2 * MiB, 17),
                  {.name = "batches", .help = "In one run", .value = 8, .least = 2, .most = 256, .simulated_check = 4},
                  {.name = "other",
                   .help = "The long kernel's length, in that of the batches",
                   .unit = Unit::number,
                   .value = 1,
                   .least = 0.01,
                   .most = 100,
                   .measured_in = "lengths of the batches"},
                  {.name = "tries", .help = "Checked runs of each race, on a real card", .value = 100, .most = 1e6}},
      .experiments = {{"missing-wait", hazard(missing_wait, Results::on_host, "scrambled and downloaded")},
                      {"early-read", hazard(early_read, Results::read_by_host, "scrambled, downloaded and read")},
                      {"early-reuse", hazard(early_reuse, Results::on_card, "uploaded to one buffer and scrambled")}},
      .sweeps = {{"missing-wait", "other", {0.02, 0.25, 4}}},
  };
  return run(lesson, argc, argv);
}
