/// @file
/// The recorder's own questions to the CUDA driver.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

/// Calls a driver function by its exact name. Linking the driver instead would stop every program from starting on a
/// machine that has none, before it could say so.
#define LAB_ASK_DRIVER(function, ...)                                                         \
  [&] {                                                                                       \
    static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);                            \
    static const auto call = reinterpret_cast<decltype(&function)>(dlsym(driver, #function)); \
    return call != nullptr && call(__VA_ARGS__) == CUDA_SUCCESS;                              \
  }()
