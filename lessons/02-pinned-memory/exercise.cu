// Exercise 02: take a long exposure.
//
// A camera's driver puts frame after frame into a buffer of its own, which you cannot replace. Each frame goes up and
// is blended into the picture. The link could carry them many times faster than this.
//
// Goal: 52% of the floor on the simulated h200. Job is described in job.cuh. Check with: ./lab check 2

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const size_t count = job.rows * job.width;
  for (int f = 0; f < job.frames; ++f) {
    job.capture();
    for (size_t row = 0; row < job.rows; ++row) {
      const size_t first = row * job.width;
      CUDA_CHECK(
          cudaMemcpy(job.d_frame + first, job.frame + first, job.width * sizeof(uint32_t), cudaMemcpyHostToDevice));
    }
    blend<<<blocks_for(count), block_size>>>(job.d_picture, job.d_picture, job.d_frame, count);
    CUDA_CHECK(cudaGetLastError());
  }
}
