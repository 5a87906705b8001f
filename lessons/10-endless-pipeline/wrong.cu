// A wrong answer to exercise 10: it stops when the input does, with packets still in the ring.

#include "job.cuh"

using namespace lab;

void process(Slot slot, size_t count, cudaStream_t stream) {
  const size_t bytes = count * sizeof(uint32_t);
  CUDA_CHECK(cudaMemcpyAsync(slot.d_packet, slot.h_packet, bytes, cudaMemcpyHostToDevice, stream));
  decode<<<blocks_for(count), block_size, 0, stream>>>(slot.d_packet, slot.d_packet, count);
  filter<<<blocks_for(count), block_size, 0, stream>>>(slot.d_packet, slot.d_packet, count);
  encode<<<blocks_for(count), block_size, 0, stream>>>(slot.d_packet, slot.d_packet, count);
  CUDA_CHECK(cudaGetLastError());
  CUDA_CHECK(cudaMemcpyAsync(slot.h_packet, slot.d_packet, bytes, cudaMemcpyDeviceToHost, stream));
}

void solve(const Job& job) {
  const Stream streams[Job::slot_count];
  size_t counts[Job::slot_count] = {};  // Of the packet in each slot; 0 for none.
  for (int s = 0;; s = (s + 1) % Job::slot_count) {
    if (counts[s] > 0) {
      CUDA_CHECK(cudaStreamSynchronize(streams[s]));
      job.send(job.slots[s].h_packet, counts[s]);
    }
    counts[s] = job.receive(job.slots[s].h_packet);
    if (counts[s] == 0) return;
    process(job.slots[s], counts[s], streams[s]);
  }
}
