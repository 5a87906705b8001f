// A wrong answer to exercise 01: it overlaps and it waits, but when the log takes longer, that is what it times.

#include "job.cuh"

using namespace lab;

double solve(const Job& job) {
  const double start_ms = now_ms();
  decode<<<blocks_for(job.count), block_size>>>(job.d_message, job.d_message, job.count);
  CUDA_CHECK(cudaGetLastError());
  job.write_log();
  CUDA_CHECK(cudaDeviceSynchronize());
  return now_ms() - start_ms;
}
