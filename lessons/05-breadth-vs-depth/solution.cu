// A solution to exercise 05: in each turn, every track that has a kernel left issues its next one. Nothing that is
// ready then stands in a work queue behind something that has to wait.

#include <algorithm>

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const std::vector<Stream> streams(job.tracks.size());
  int most_passes = 0;
  for (const Track& track : job.tracks) most_passes = std::max(most_passes, track.passes);

  for (int turn = 0; turn < most_passes + 2; ++turn) {
    for (size_t t = 0; t < job.tracks.size(); ++t) {
      const auto [d_samples, count, passes] = job.tracks[t];
      if (turn == 0) {
        decode<<<blocks_for(count), block_size, 0, streams[t]>>>(d_samples, d_samples, count);
      } else if (turn <= passes) {
        filter<<<blocks_for(count), block_size, 0, streams[t]>>>(d_samples, d_samples, count);
      } else if (turn == passes + 1) {
        encode<<<blocks_for(count), block_size, 0, streams[t]>>>(d_samples, d_samples, count);
      }
      CUDA_CHECK(cudaGetLastError());
    }
  }
}
