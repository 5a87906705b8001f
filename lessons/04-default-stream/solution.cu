// A solution to exercise 04: one stream for all that touches the scans, and one for all that touches the model.

#include "job.cuh"

using namespace lab;

void advance_model(const Job& job, cudaStream_t stream) {
  const size_t count = job.model_count;
  CUDA_CHECK(cudaMemsetAsync(job.d_scratch, 0, count * sizeof(uint32_t), stream));
  blend<<<blocks_for(count), block_size, 0, stream>>>(job.d_scratch, job.d_scratch, job.d_model, count);
  filter<<<blocks_for(count), block_size, 0, stream>>>(job.d_model, job.d_scratch, count);
}

void solve(const Job& job) {
  const size_t bytes = job.count * sizeof(uint32_t);
  const Stream loader, solver;
  for (int step = 0; step < job.steps; ++step) {
    CUDA_CHECK(cudaMemcpyAsync(job.d_scan, job.h_scans + step * job.count, bytes, cudaMemcpyHostToDevice, loader));
    blend<<<blocks_for(job.count), block_size, 0, loader>>>(job.d_stack, job.d_stack, job.d_scan, job.count);
    advance_model(job, solver);
  }
  // Here the default stream is just what is wanted: it waits for both of the others.
  blend<<<blocks_for(job.model_count), block_size>>>(job.d_model, job.d_model, job.d_stack, job.model_count);
  CUDA_CHECK(cudaGetLastError());
}
