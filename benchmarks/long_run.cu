// A pipeline of OPERATIONS small operations, with faults that are switched on by name: see explain_speed.py.
#include <cuda_runtime.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#ifndef OPERATIONS
#define OPERATIONS 100000
#endif

__global__ void add_one(int* data) { ++data[threadIdx.x]; }

int main(int argc, char** argv) {
  const std::vector<std::string> faults(argv + 1, argv + argc);
  const auto has = [&](const char* fault) { return std::ranges::count(faults, fault) > 0; };
  constexpr int per = 64;
  constexpr std::size_t bytes = per * sizeof(int);
  constexpr std::size_t chunks = OPERATIONS / 4;

  std::vector<int> pageable(chunks * per);
  int* host = pageable.data();
  if (!has("pageable")) cudaMallocHost(&host, chunks * bytes);
  int* device = nullptr;
  cudaMalloc(&device, chunks * bytes);
  std::vector<cudaStream_t> streams(has("one-stream") ? 1 : 32);
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);

  for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
    cudaStream_t stream = streams[chunk % streams.size()];
    int* part = device + (has("one-buffer") ? 0 : chunk * per);
    if (has("allocate")) cudaMalloc(&part, bytes);
    cudaMemcpyAsync(part, host + (chunk * per), bytes, cudaMemcpyHostToDevice, stream);
    add_one<<<1, per, 0, stream>>>(part);
    add_one<<<1, per, 0, has("default") ? nullptr : stream>>>(part);
    cudaMemcpyAsync(host + (chunk * per), part, bytes, cudaMemcpyDeviceToHost, stream);
    if (has("sync")) cudaDeviceSynchronize();
    if (has("allocate")) cudaFree(part);
    if (has("pause")) usleep(5000);
  }
  return cudaDeviceSynchronize();
}
