// A wrong answer to exercise 06: the copies are hoisted, but no step's result ever becomes the next one's input.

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
    BLAS_CHECK(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, width, rows, width, &one, d_w, width, d_x, width, &zero, d_y,
                           width));
    activate<<<blocks_for(d_x.size()), block_size>>>(d_y, d_y, d_y.size());
    CUDA_CHECK(cudaGetLastError());
  }
  CUDA_CHECK(cudaMemcpy(job.state, d_y, d_y.bytes(), cudaMemcpyDeviceToHost));
}
