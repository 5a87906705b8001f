// Exercise 10: relay a live broadcast.
//
// Packets of different lengths arrive until the broadcast ends. Each passes through three kernels and is sent on, in
// order, and at most four may be under way. At present the CPU, the link and the kernels all take turns.
//
// Goal: 60% of the floor on the simulated k20c. Job is described in job.cuh. Check with: ./lab check 10

#include "job.cuh"

using namespace lab;

void solve(const Job& job) {
  const auto [h_packet, d_packet] = job.slots[0];
  while (const size_t count = job.receive(h_packet)) {
    CUDA_CHECK(cudaMemcpy(d_packet, h_packet, count * sizeof(uint32_t), cudaMemcpyHostToDevice));
    decode<<<blocks_for(count), block_size>>>(d_packet, d_packet, count);
    filter<<<blocks_for(count), block_size>>>(d_packet, d_packet, count);
    encode<<<blocks_for(count), block_size>>>(d_packet, d_packet, count);
    CUDA_CHECK(cudaGetLastError());
    CUDA_CHECK(cudaMemcpy(h_packet, d_packet, count * sizeof(uint32_t), cudaMemcpyDeviceToHost));
    job.send(h_packet, count);
  }
}
