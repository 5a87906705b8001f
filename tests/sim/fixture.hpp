/// @file
/// What the simulator's tests share.
#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "trace/backend.hpp"

/// Two non-blocking streams, an event, and zeroed memory of each kind.
class Simulated : public testing::Test {
 protected:
  static constexpr int count = 4096;
  static constexpr size_t bytes = count * sizeof(int);

  void SetUp() override {
    lab::backend::prepare_tracing();
    cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
    cudaEventCreate(&event);
    cudaMalloc(&device, bytes);
    cudaMallocHost(&pinned, bytes);
  }

  void TearDown() override {
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    lab::backend::set_timing_only(false);
    cudaDeviceReset();
  }

  /// The trace of `program` and of a wait for the device after it.
  template <class Program>
  static lab::trace::Trace traced(Program program) {
    lab::backend::start_trace();
    program();
    cudaDeviceSynchronize();
    return lab::backend::stop_trace();
  }

  cudaStream_t a = nullptr;
  cudaStream_t b = nullptr;
  cudaEvent_t event = nullptr;
  int* device = nullptr;
  int* pinned = nullptr;
};

/// For tests that need to see loads and stores.
class Watched : public Simulated {
 protected:
  void SetUp() override {
#ifdef LAB_SIM_UNINSTRUMENTED
    GTEST_SKIP() << "The race check cannot be combined with a sanitizer.";
#endif
    Simulated::SetUp();
  }
};
