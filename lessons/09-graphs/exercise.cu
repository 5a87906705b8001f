// Exercise 09: follow a wave through thousands of time steps.
//
// Each step writes the next state over the oldest, and then the two buffers change roles. Nothing waits and nothing is
// copied, but the kernels are so short that the host cannot launch them fast enough.
//
// Goal: 55% of the floor on the simulated h200. Job is described in job.cuh. Check with: ./lab check 9

#include <utility>

#include "job.cuh"

using namespace lab;

const uint32_t* solve(const Job& job) {
  const Stream stream;
  uint32_t* now = job.d_now;
  uint32_t* before = job.d_before;
  for (int step = 0; step < job.steps; ++step) {
    blend<<<blocks_for(job.count), block_size, 0, stream>>>(before, now, before, job.count);
    filter<<<blocks_for(job.count), block_size, 0, stream>>>(before, before, job.count);
    CUDA_CHECK(cudaGetLastError());
    std::swap(now, before);
  }
  return now;
}
