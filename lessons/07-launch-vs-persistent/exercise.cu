// Exercise 07: steer a robot arm.
//
// A reading comes in, filter() turns it into a command, and only then does the next reading exist. So there is nothing
// to overlap, and all that counts is the round trip. common/exercise/exercise.cuh has a kernel that may help.
//
// Goal: 40% of the floor on the simulated h200. Job is described in job.cuh. Check with: ./lab check 7

#include <cuda/atomic>

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const size_t bytes = job.count * sizeof(uint32_t);
  while (job.sense(job.h_reading)) {
    CUDA_CHECK(cudaMemcpy(job.d_data, job.h_reading, bytes, cudaMemcpyHostToDevice));
    filter<<<blocks_for(job.count), block_size>>>(job.d_data, job.d_data, job.count);
    CUDA_CHECK(cudaGetLastError());
    CUDA_CHECK(cudaMemcpy(job.h_command, job.d_data, bytes, cudaMemcpyDeviceToHost));
    job.act(job.h_command);
  }
}
