// Exercise 05: clean up 32 sound tracks.
//
// Each track is decoded, filtered as often as it needs, and encoded. Every track has its own stream, and the card has
// room for all of them at once. So this should take as long as the longest track, and it takes several times that.
//
// Goal: 70% of the floor on the simulated h200. Job is described in job.cuh. Check with: ./lab check 5

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const std::vector<Stream> streams(job.tracks.size());
  for (size_t t = 0; t < job.tracks.size(); ++t) {
    const auto [d_samples, count, passes] = job.tracks[t];
    decode<<<blocks_for(count), block_size, 0, streams[t]>>>(d_samples, d_samples, count);
    for (int pass = 0; pass < passes; ++pass) {
      filter<<<blocks_for(count), block_size, 0, streams[t]>>>(d_samples, d_samples, count);
    }
    encode<<<blocks_for(count), block_size, 0, streams[t]>>>(d_samples, d_samples, count);
    CUDA_CHECK(cudaGetLastError());
  }
}
