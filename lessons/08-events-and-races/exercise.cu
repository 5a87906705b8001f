// Exercise 08: find the motion in a film.
//
// Each frame is compared with the one before it. The frames take turns in four streams, which is fast, and on a real
// card it will nearly always give the right answer. Make that "always", and keep it fast.
//
// Goal: 70% of the floor on the simulated k20c. Job is described in job.cuh. Check with: ./lab check 8

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const size_t bytes = job.count * sizeof(uint32_t);
  const Stream streams[4];
  for (int f = 0; f < job.frames; ++f) {
    cudaStream_t stream = streams[f % 4];
    const size_t first = f * job.count;
    uint32_t* d_frame = job.d_frames + first;
    const uint32_t* d_previous = f == 0 ? d_frame : d_frame - job.count;

    CUDA_CHECK(cudaMemcpyAsync(d_frame, job.h_frames + first, bytes, cudaMemcpyHostToDevice, stream));
    blend<<<blocks_for(job.count), block_size, 0, stream>>>(job.d_motion + first, d_frame, d_previous, job.count);
    CUDA_CHECK(cudaGetLastError());
    CUDA_CHECK(cudaMemcpyAsync(job.h_motion + first, job.d_motion + first, bytes, cudaMemcpyDeviceToHost, stream));
  }
}
