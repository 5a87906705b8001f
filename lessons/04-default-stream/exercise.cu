// Exercise 04: stack radar scans while a weather model runs.
//
// Each step uploads a scan and blends it into the stack, and also advances a model that has nothing to do with the
// scans. Only the last kernel needs both. The upload has a stream of its own, and yet nothing overlaps.
//
// Goal: 75% of the floor on the simulated k20c. Job is described in job.cuh. Check with: ./lab check 4

#include "job.cuh"

using namespace lab;

void advance_model(const Job& job) {
  const size_t count = job.model_count;
  CUDA_CHECK(cudaMemset(job.d_scratch, 0, count * sizeof(uint32_t)));
  blend<<<blocks_for(count), block_size>>>(job.d_scratch, job.d_scratch, job.d_model, count);
  filter<<<blocks_for(count), block_size>>>(job.d_model, job.d_scratch, count);
}

void solve(const Job& job) {
  const size_t bytes = job.count * sizeof(uint32_t);
  const Stream loader;
  for (int step = 0; step < job.steps; ++step) {
    CUDA_CHECK(cudaMemcpyAsync(job.d_scan, job.h_scans + step * job.count, bytes, cudaMemcpyHostToDevice, loader));
    blend<<<blocks_for(job.count), block_size>>>(job.d_stack, job.d_stack, job.d_scan, job.count);
    advance_model(job);
  }
  blend<<<blocks_for(job.model_count), block_size>>>(job.d_model, job.d_model, job.d_stack, job.model_count);
  CUDA_CHECK(cudaGetLastError());
}
