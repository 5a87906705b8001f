/// @file
/// Kernels, copies and matrix products must compute the same on both cards.
#include <cublas_v2.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "fixture.cuh"

namespace {

class Values : public Conformance {};

__global__ void write_position(int* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned index = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[index] += static_cast<int>(index);
}

TEST_F(Values, EveryThreadOfAThreeDimensionalGridRunsOnce) {
  write_position<<<dim3(2, 3, 2), dim3(3, 2, 3)>>>(pinned);
  EXPECT_OK(cudaDeviceSynchronize());
  for (int i = 0; i < count; ++i) ASSERT_EQ(pinned[i], i < 216 ? i : 0);
}

template <class T>
__global__ void sum_by_halves(T* total, const T* in) {
  extern __shared__ int memory[];
  T* const sums = reinterpret_cast<T*>(memory);
  sums[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}

TEST_F(Values, BarriersOrderDynamicSharedMemory) {
  std::iota(pinned, pinned + count, 1);
  sum_by_halves<<<4, 64, 64 * sizeof(int)>>>(device, pinned);
  EXPECT_EQ(fetch(device), count * (count + 1) / 2);
}

__global__ void reverse_and_count(int* data, int* odd) {
  __shared__ int tile[64];
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = data[index];
  const int votes = __syncthreads_count(data[index] % 2);
  data[index] = tile[63 - threadIdx.x];
  if (threadIdx.x == 0) atomicAdd(odd, votes);
}

TEST_F(Values, EachBlockHasItsOwnSharedMemory) {
  std::iota(pinned, pinned + count, 0);
  reverse_and_count<<<4, 64>>>(pinned, device);
  EXPECT_EQ(fetch(device), count / 2);
  for (int i = 0; i < count; ++i) ASSERT_EQ(pinned[i], i ^ 63);
}

__global__ void use_the_warp(int* out) {
  const int lane = static_cast<int>(threadIdx.x % warpSize);
  int sum = static_cast<int>(threadIdx.x);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  int mine = lane < 4 ? __shfl_xor_sync(0xF, lane, 1) : -1;
  mine += 100 * __shfl_up_sync(~0U, lane, 1, 8);
  const unsigned thirds = __ballot_sync(~0U, lane % 3 == 0);
  out[threadIdx.x] = lane == 0 ? sum : lane == 31 ? __popc(thirds) : mine;
}

TEST_F(Values, WarpsExchangeValues) {
  use_the_warp<<<1, 64>>>(pinned);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(pinned[0], 496);
  EXPECT_EQ(pinned[32], 496 + 32 * 32);
  EXPECT_EQ(pinned[2], 103);
  EXPECT_EQ(pinned[8], 799);
  EXPECT_EQ(pinned[63], 11);
}

__global__ void use_atomics(int* out) {
  const int me = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  atomicMax(out, me);
  atomicMin(out + 1, -me);
  atomicSub(out + 2, 2);
  atomicOr(out + 3, 1 << me % 8);
  atomicInc(reinterpret_cast<unsigned*>(out + 4), 9);
  if (atomicCAS(out + 5, 0, 1) == 0) atomicAdd(out + 6, 1);
}

TEST_F(Values, AtomicsCombine) {
  use_atomics<<<2, 64>>>(device);
  EXPECT_OK(cudaMemcpy(pageable, device, bytes, cudaMemcpyDeviceToHost));
  EXPECT_EQ(std::vector(pageable, pageable + 7), (std::vector{127, -127, -256, 255, 8, 1, 1}));
}

__constant__ int factors[2];
__device__ int product;
__global__ void multiply_factors() { product = factors[0] * factors[1] + static_cast<int>(rsqrtf(0.25F) + 0.5F); }

TEST_F(Values, SymbolsAreCopied) {
  const int values[] = {5, 8};
  EXPECT_OK(cudaMemcpyToSymbol(factors, values, sizeof values));
  multiply_factors<<<1, 1>>>();
  EXPECT_OK(cudaMemcpyFromSymbol(pageable, product, sizeof(int)));
  EXPECT_EQ(pageable[0], 42);
}

TEST_F(Values, PitchedCopiesSkipTheGaps) {
  std::iota(pinned, pinned + count, 1);
  EXPECT_OK(cudaMemcpy2D(device, 3 * sizeof(int), pinned, 4 * sizeof(int), 2 * sizeof(int), 2, cudaMemcpyHostToDevice));
  EXPECT_OK(cudaMemcpy(pageable, device, bytes, cudaMemcpyDeviceToHost));
  EXPECT_EQ(std::vector(pageable, pageable + 6), (std::vector{1, 2, 0, 5, 6, 0}));
}

TEST_F(Values, PointersKnowWhereTheyPoint) {
  const auto type_of = [](const void* pointer) {
    cudaPointerAttributes attributes{};
    EXPECT_OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
  };
  EXPECT_EQ(type_of(device + 1), cudaMemoryTypeDevice);
  EXPECT_EQ(type_of(pinned), cudaMemoryTypeHost);
  EXPECT_EQ(type_of(pageable), cudaMemoryTypeUnregistered);
}

/// Small whole numbers, so that every product is exact. With a beta of 0, C starts as NaNs, which must not matter.
template <class T, class Gemm>
void check_product(cublasHandle_t handle, Gemm gemm, bool flip_a, bool flip_b, T beta) {
  constexpr int m = 3, n = 4, k = 5, leading = 6, size = leading * leading;
  std::vector<T> all(3 * size);
  for (int i = 0; i < 3 * size; ++i) all[i] = i >= 2 * size && beta == 0 ? NAN : static_cast<T>(i * 7 % 11 - 5);
  T* matrices = nullptr;
  EXPECT_OK(cudaMalloc(&matrices, all.size() * sizeof(T)));
  EXPECT_EQ(cublasSetVector(3 * size, sizeof(T), all.data(), 1, matrices, 1), CUBLAS_STATUS_SUCCESS);
  const T alpha = 2;
  EXPECT_EQ(gemm(handle, flip_a ? CUBLAS_OP_T : CUBLAS_OP_N, flip_b ? CUBLAS_OP_T : CUBLAS_OP_N, m, n, k, &alpha,
                 matrices, leading, matrices + size, leading, &beta, matrices + 2 * size, leading),
            CUBLAS_STATUS_SUCCESS);
  std::vector<T> got(m * n);
  EXPECT_EQ(cublasGetMatrix(m, n, sizeof(T), matrices + 2 * size, leading, got.data(), m), CUBLAS_STATUS_SUCCESS);
  const auto at = [&](int matrix, bool flip, int row, int column) {
    return all[matrix * size + (flip ? row * leading + column : column * leading + row)];
  };
  for (int i = 0; i < m * n; ++i) {
    T expected = beta == 0 ? 0 : beta * at(2, false, i % m, i / m);
    for (int j = 0; j < k; ++j) expected += alpha * at(0, flip_a, i % m, j) * at(1, flip_b, j, i / m);
    EXPECT_EQ(got[i], expected);
  }
  EXPECT_OK(cudaFree(matrices));
}

TEST_F(Values, MatrixProductsHonourTransposesLeadingDimensionsAndBeta) {
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(cublasSetStream(handle, a), CUBLAS_STATUS_SUCCESS);
  for (int flips = 0; flips < 4; ++flips) {
    check_product<float>(handle, [](auto... all) { return cublasSgemm(all...); }, flips & 1, flips & 2, 0);
    check_product<double>(handle, [](auto... all) { return cublasDgemm(all...); }, flips & 1, flips & 2, 3);
  }
  EXPECT_EQ(cublasDestroy(handle), CUBLAS_STATUS_SUCCESS);
}

}  // namespace
