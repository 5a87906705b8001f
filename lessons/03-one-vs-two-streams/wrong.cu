// A wrong answer to exercise 03: equal chunks lose the remainder of a size that is no multiple of 16.

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  constexpr size_t chunks = 16;
  const Stream streams[4];
  for (size_t c = 0; c < chunks; ++c) {
    const size_t count = job.count / chunks;
    const size_t first = c * count;
    const size_t bytes = count * sizeof(uint32_t);
    uint32_t* d_short = job.d_short + first;
    uint32_t* d_long = job.d_long + first;
    cudaStream_t stream = streams[c % 4];
    CUDA_CHECK(cudaMemcpyAsync(d_short, job.h_short + first, bytes, cudaMemcpyHostToDevice, stream));
    CUDA_CHECK(cudaMemcpyAsync(d_long, job.h_long + first, bytes, cudaMemcpyHostToDevice, stream));
    blend<<<blocks_for(count), block_size, 0, stream>>>(d_short, d_short, d_long, count);
    CUDA_CHECK(cudaGetLastError());
    CUDA_CHECK(cudaMemcpyAsync(job.h_merged + first, d_short, bytes, cudaMemcpyDeviceToHost, stream));
  }
}
