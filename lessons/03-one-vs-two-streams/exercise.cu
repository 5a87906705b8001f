// Exercise 03: merge two exposures.
//
// Two photographs go up, blend() merges them pixel by pixel, and one comes down. The result is right, but the link
// stands idle while the kernel runs, and the kernel while the link does.
//
// Goal: 70% of the floor on the simulated k20c. Job is described in job.cuh. Check with: ./lab check 3

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const size_t bytes = job.count * sizeof(uint32_t);
  const Stream stream;
  CUDA_CHECK(cudaMemcpyAsync(job.d_short, job.h_short, bytes, cudaMemcpyHostToDevice, stream));
  CUDA_CHECK(cudaMemcpyAsync(job.d_long, job.h_long, bytes, cudaMemcpyHostToDevice, stream));
  blend<<<blocks_for(job.count), block_size, 0, stream>>>(job.d_short, job.d_short, job.d_long, job.count);
  CUDA_CHECK(cudaGetLastError());
  CUDA_CHECK(cudaMemcpyAsync(job.h_merged, job.d_short, bytes, cudaMemcpyDeviceToHost, stream));
}
