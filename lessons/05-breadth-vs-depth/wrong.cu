// A wrong answer to exercise 05: "stage by stage" taken to mean a stream for each stage. Nothing then keeps one track's
// stages in order.

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const Stream decoder, cleaner, encoder;
  for (const auto [d_samples, count, passes] : job.tracks) {
    decode<<<blocks_for(count), block_size, 0, decoder>>>(d_samples, d_samples, count);
    for (int pass = 0; pass < passes; ++pass) {
      filter<<<blocks_for(count), block_size, 0, cleaner>>>(d_samples, d_samples, count);
    }
    encode<<<blocks_for(count), block_size, 0, encoder>>>(d_samples, d_samples, count);
    CUDA_CHECK(cudaGetLastError());
  }
}
