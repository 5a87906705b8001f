// A solution to exercise 06: each matrix crosses the link once, and the loop only launches.

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const int rows = job.rows, width = job.width;
  const double one = 1, zero = 0;
  const BlasHandle blas;
  const DeviceBuffer<double> d_x(rows * width), d_w(width * width), d_y(rows * width);
  CUDA_CHECK(cudaMemcpy(d_x, job.state, d_x.bytes(), cudaMemcpyHostToDevice));
  CUDA_CHECK(cudaMemcpy(d_w, job.weights, d_w.bytes(), cudaMemcpyHostToDevice));
  for (int step = 0; step < job.steps; ++step) {
    // A product cannot work in place. The activation can carry its result back, so nothing needs swapping.
    BLAS_CHECK(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, width, rows, width, &one, d_w, width, d_x, width, &zero, d_y,
                           width));
    activate<<<blocks_for(d_x.size()), block_size>>>(d_x, d_y, d_x.size());
    CUDA_CHECK(cudaGetLastError());
  }
  CUDA_CHECK(cudaMemcpy(job.state, d_x, d_x.bytes(), cudaMemcpyDeviceToHost));
}
