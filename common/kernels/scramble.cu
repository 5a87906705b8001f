#include "kernels/scramble.cuh"

namespace lab {
namespace {

__device__ std::size_t thread_index() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__device__ std::uint32_t scrambled(std::uint32_t x, int rounds) {
  // Unrolled, several rounds would be folded into one, and the kernel's length would depend on the compiler.
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) x = Step{}(x);
  return x;
}

}  // namespace

__global__ void scramble(std::uint32_t* out, const std::uint32_t* in, std::size_t count, int rounds) {
  const std::size_t i = thread_index();
  if (i < count) out[i] = scrambled(in[i], rounds);
}

__global__ void add_scrambled(std::uint32_t* sums, const std::uint32_t* in, std::size_t count, int rounds) {
  const std::size_t i = thread_index();
  if (i < count) sums[i] += scrambled(in[i], rounds);
}

}  // namespace lab
