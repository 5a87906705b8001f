// A wrong answer to exercise 07: relaxed flags are atomic, but promise nothing about the data that they announce.

#include <cuda/atomic>

#include "job.cuh"

using namespace lab;

using Flag = cuda::atomic_ref<int, cuda::thread_scope_system>;

void solve(const Job& job) {
  resident_filter<<<1, block_size>>>(job.mailbox, job.h_command, job.h_reading, job.count);
  CUDA_CHECK(cudaGetLastError());
  for (int request = 1; job.sense(job.h_reading); ++request) {
    Flag(job.mailbox->posted).store(request, cuda::memory_order_relaxed);
    while (Flag(job.mailbox->served).load(cuda::memory_order_relaxed) < request) {
    }
    job.act(job.h_command);
  }
  Flag(job.mailbox->posted).store(Mailbox::dismissed, cuda::memory_order_relaxed);
}
