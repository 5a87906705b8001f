// A solution to exercise 08: each kernel waits for the one thing that it needs from another stream.

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const size_t bytes = job.count * sizeof(uint32_t);
  const Stream streams[4];
  const Event uploaded;
  for (int f = 0; f < job.frames; ++f) {
    cudaStream_t stream = streams[f % 4];
    const size_t first = f * job.count;
    uint32_t* d_frame = job.d_frames + first;
    const uint32_t* d_previous = f == 0 ? d_frame : d_frame - job.count;

    CUDA_CHECK(cudaMemcpyAsync(d_frame, job.h_frames + first, bytes, cudaMemcpyHostToDevice, stream));
    // The wait binds to what the event holds now: the previous frame's upload, or at first nothing.
    CUDA_CHECK(cudaStreamWaitEvent(stream, uploaded));
    CUDA_CHECK(cudaEventRecord(uploaded, stream));
    blend<<<blocks_for(job.count), block_size, 0, stream>>>(job.d_motion + first, d_frame, d_previous, job.count);
    CUDA_CHECK(cudaGetLastError());
    CUDA_CHECK(cudaMemcpyAsync(job.h_motion + first, job.d_motion + first, bytes, cudaMemcpyDeviceToHost, stream));
  }
}
