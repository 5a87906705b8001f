/// @file
/// Bad calls, and the code that each returns.
#include <cublas_v2.h>

#include <cstdlib>
#include <vector>

#include "fixture.cuh"

namespace {

class Errors : public Conformance {};

TEST_F(Errors, AreRememberedUntilRead) {
  EXPECT_EQ(cudaSetDevice(1000), cudaErrorInvalidDevice);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(cudaPeekAtLastError(), cudaErrorInvalidDevice);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
  EXPECT_OK(cudaGetLastError());
}

TEST_F(Errors, HaveNamesAndMessages) {
  EXPECT_STREQ(cudaGetErrorName(cudaErrorInvalidValue), "cudaErrorInvalidValue");
  EXPECT_STREQ(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory");
  EXPECT_EQ(static_cast<int>(cudaErrorNotReady), 600);
}

TEST_F(Errors, NotReadyIsNotRemembered) {
  hold(a);
  EXPECT_EQ(cudaStreamQuery(a), cudaErrorNotReady);
  EXPECT_OK(cudaGetLastError());
}

TEST_F(Errors, TooMuchMemory) {
  void* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, size_t{1} << 46), cudaErrorMemoryAllocation);
}

TEST_F(Errors, FreeingWhatIsNotAllocated) {
  void* memory = nullptr;
  EXPECT_OK(cudaFree(nullptr));
  EXPECT_OK(cudaMalloc(&memory, bytes));
  EXPECT_OK(cudaFree(memory));
  EXPECT_EQ(cudaFree(memory), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(device + 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(pageable), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(pageable), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeHost(device), cudaErrorInvalidValue);
}

TEST_F(Errors, CopyingToFreedMemory) {
  void* memory = nullptr;
  EXPECT_OK(cudaMalloc(&memory, size_t{8} << 20));
  EXPECT_OK(cudaFree(memory));
  EXPECT_EQ(cudaMemcpy(memory, pinned, bytes, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
}

TEST_F(Errors, CopyingPastTheEnd) {
  EXPECT_EQ(cudaMemcpy(device + 1, pageable, bytes, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpyAsync(pinned, device + 1, bytes, cudaMemcpyDeviceToHost, a), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpyAsync(pinned + 1, device, bytes, cudaMemcpyDeviceToHost, a), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset(device, 0, bytes + 1), cudaErrorInvalidValue);
}

TEST_F(Errors, CopyingTheWrongWay) {
  EXPECT_EQ(cudaMemcpy(pageable, device, bytes, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(device, pageable, bytes, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(nullptr, pageable, bytes, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(device, pageable, bytes, static_cast<cudaMemcpyKind>(7)), cudaErrorInvalidMemcpyDirection);
  EXPECT_EQ(cudaMemset(pageable, 0, bytes), cudaErrorInvalidValue);
  EXPECT_OK(cudaMemcpy(device, pageable, bytes, cudaMemcpyDefault));
  EXPECT_OK(cudaMemcpy(device, pageable, 0, cudaMemcpyHostToDevice));
}

TEST_F(Errors, RowsWiderThanTheirPitch) {
  EXPECT_EQ(cudaMemcpy2D(device, 8, pinned, 8, 16, 2, cudaMemcpyHostToDevice), cudaErrorInvalidPitchValue);
}

TEST_F(Errors, RegisteringTwiceOrNotAtAll) {
  std::vector<char> memory(size_t{1} << 20);
  void* mapped = nullptr;
  EXPECT_EQ(cudaHostGetDevicePointer(&mapped, memory.data(), 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaHostUnregister(memory.data()), cudaErrorHostMemoryNotRegistered);
  EXPECT_OK(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterDefault));
  EXPECT_EQ(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterDefault),
            cudaErrorHostMemoryAlreadyRegistered);
  EXPECT_OK(cudaHostUnregister(memory.data()));
}

TEST_F(Errors, BadLaunchShapes) {
  // CUDA 13 changed this code.
  const cudaError_t bad_shape = CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
  const dim3 shapes[][2] = {{0, 1}, {1, 0}, {1, 1025}, {1, {33, 32}}, {1, {1, 1, 65}}, {{1, 65536}, 1}};
  for (const auto& shape : shapes) {
    store<<<shape[0], shape[1]>>>(device, 1);
    EXPECT_EQ(cudaGetLastError(), bad_shape);
  }
  store<<<1, 1, 48 * 1024 + 1>>>(device, 1);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
  EXPECT_EQ(fetch(device), 0);
}

TEST_F(Errors, BadFlags) {
  cudaStream_t stream = nullptr;
  cudaEvent_t made = nullptr;
  EXPECT_EQ(cudaStreamCreateWithFlags(&stream, 0x80), cudaErrorInvalidValue);
  EXPECT_EQ(cudaEventCreateWithFlags(&made, 0x8000), cudaErrorInvalidValue);
}

TEST_F(Errors, NullHandles) {
  EXPECT_EQ(cudaEventRecord(nullptr, a), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaStreamDestroy(nullptr), cudaErrorInvalidResourceHandle);
}

TEST_F(Errors, TimingEventsThatCannotBeTimed) {
  float ms = 0;
  EXPECT_EQ(cudaEventElapsedTime(&ms, event, other_event), cudaErrorInvalidResourceHandle);
  cudaEvent_t untimed = nullptr;
  EXPECT_OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  EXPECT_OK(cudaEventRecord(untimed, a));
  EXPECT_OK(cudaEventRecord(event, a));
  EXPECT_OK(cudaStreamSynchronize(a));
  EXPECT_EQ(cudaEventElapsedTime(&ms, untimed, event), cudaErrorInvalidResourceHandle);
  EXPECT_OK(cudaEventDestroy(untimed));
  hold(a);
  EXPECT_OK(cudaEventRecord(other_event, a));
  EXPECT_EQ(cudaEventElapsedTime(&ms, event, other_event), cudaErrorNotReady);
}

TEST_F(Errors, CallingCudaFromAHostFunction) {
  const auto allocate = [](void* result) {
    void* memory = nullptr;
    *static_cast<int*>(result) = cudaMalloc(&memory, 16);
  };
  EXPECT_OK(cudaLaunchHostFunc(a, allocate, pinned));
  EXPECT_OK(cudaStreamSynchronize(a));
  EXPECT_EQ(pinned[0], cudaErrorNotPermitted);
}

TEST_F(Errors, BadMatrixProducts) {
  cublasHandle_t handle = nullptr;
  auto* const matrix = reinterpret_cast<float*>(device);
  const float one = 1;
  const auto multiply = [&](int rows, int leading) {
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, rows, 2, 2, &one, matrix, leading, matrix, 2, &one, matrix + 8,
                       2);
  };
  EXPECT_EQ(multiply(2, 2), CUBLAS_STATUS_NOT_INITIALIZED);
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(multiply(-1, 2), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(multiply(2, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(cublasDestroy(handle), CUBLAS_STATUS_SUCCESS);
}

/// @return 0 if a kernel's fault shows only when it is waited for, and then for good.
int fault_and_carry_on() {
  store<<<1, 1>>>(nullptr, 1);
  void* memory = nullptr;
  const bool as_documented = cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaErrorIllegalAddress &&
                             cudaGetLastError() == cudaErrorIllegalAddress &&
                             cudaMalloc(&memory, 16) == cudaErrorIllegalAddress;
  return as_documented ? 0 : 1;
}

// The error spoils the process, so it gets one of its own.
TEST(ErrorsDeathTest, AnIllegalAddressSticks) {
#ifdef LAB_SIM_UNINSTRUMENTED
  GTEST_SKIP() << "Under a sanitizer the simulator cannot see a kernel's accesses.";
#endif
  EXPECT_EXIT(std::exit(fault_and_carry_on()), testing::ExitedWithCode(0), "");
}

}  // namespace
