// A solution to exercise 01: the card notes both times itself, so the CPU is free in between.

#include "job.cuh"

using namespace lab;

double solve(const Job& job) {
  const Event start(cudaEventDefault), stop(cudaEventDefault);
  CUDA_CHECK(cudaEventRecord(start));
  decode<<<blocks_for(job.count), block_size>>>(job.d_message, job.d_message, job.count);
  CUDA_CHECK(cudaGetLastError());
  CUDA_CHECK(cudaEventRecord(stop));

  job.write_log();

  float ms = 0;
  CUDA_CHECK(cudaEventSynchronize(stop));
  CUDA_CHECK(cudaEventElapsedTime(&ms, start, stop));
  return ms;
}
