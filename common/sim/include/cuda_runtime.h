/// @file
/// The simulator's cuda_runtime.h: the API, its C++ overloads, and the language of kernels.
///
/// Every rewritten source includes this first, as under nvcc, so it keeps clear of the heavy standard headers.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cuda_runtime_api.h"
#include "device_atomic_functions.h"
#include "device_functions.h"
#include "device_launch_parameters.h"
#include "lab_sim/launch.h"
#include "math_functions.h"

// Programs and their helper headers test for these to learn that the runtime API is declared.
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__

namespace lab::sim {

/// Any pointer's address, as the void** that the C calls fill in.
template <class T>
void** untyped(T** pointer) {
  return static_cast<void**>(static_cast<void*>(const_cast<std::remove_cv_t<T>**>(pointer)));
}

/// Tells the simulator that `bytes` at `symbol` are a `__device__` or `__constant__` variable.
/// @return its address.
char* device_variable(const volatile void* symbol, size_t bytes);

}  // namespace lab::sim

template <class T>
cudaError_t cudaMalloc(T** pointer, size_t bytes, LAB_SIM_CALLER) {
  return cudaMalloc(lab::sim::untyped(pointer), bytes, caller);
}
template <class T>
cudaError_t cudaMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height, LAB_SIM_CALLER) {
  return cudaMallocPitch(lab::sim::untyped(pointer), pitch, width, height, caller);
}
template <class T>
cudaError_t cudaMallocAsync(T** pointer, size_t bytes, cudaStream_t stream, LAB_SIM_CALLER) {
  return cudaMallocAsync(lab::sim::untyped(pointer), bytes, stream, caller);
}
template <class T>
cudaError_t cudaMallocHost(T** pointer, size_t bytes, unsigned flags = 0, LAB_SIM_CALLER) {
  return flags == 0 ? cudaMallocHost(lab::sim::untyped(pointer), bytes, caller)
                    : cudaHostAlloc(lab::sim::untyped(pointer), bytes, flags, caller);
}
template <class T>
cudaError_t cudaHostAlloc(T** pointer, size_t bytes, unsigned flags, LAB_SIM_CALLER) {
  return cudaHostAlloc(lab::sim::untyped(pointer), bytes, flags, caller);
}
template <class T>
cudaError_t cudaHostGetDevicePointer(T** device_pointer, void* host_pointer, unsigned flags) {
  return cudaHostGetDevicePointer(lab::sim::untyped(device_pointer), host_pointer, flags);
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags, LAB_SIM_CALLER) {
  return cudaEventCreateWithFlags(event, flags, caller);
}
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, cudaGraphNode_t* /*error_node*/,
                                        char* /*log*/, size_t /*log_bytes*/, LAB_SIM_CALLER) {
  return cudaGraphInstantiate(executable, graph, 0, caller);
}

template <class... Parameters>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, void (*kernel)(Parameters...)) {
  return cudaFuncGetAttributes(attributes, reinterpret_cast<const void*>(kernel));
}
template <class... Parameters>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void (*kernel)(Parameters...), int block_size,
                                                          size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, reinterpret_cast<const void*>(kernel), block_size,
                                                       shared_bytes);
}

template <class T>
cudaError_t cudaGetSymbolAddress(void** pointer, const T& symbol) {
  *pointer = lab::sim::device_variable(&symbol, sizeof symbol);
  return cudaSuccess;
}
template <class T>
cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice, LAB_SIM_CALLER) {
  return cudaMemcpy(lab::sim::device_variable(&symbol, sizeof symbol) + offset, from, bytes, kind, caller);
}
template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost, LAB_SIM_CALLER) {
  return cudaMemcpy(to, lab::sim::device_variable(&symbol, sizeof symbol) + offset, bytes, kind, caller);
}
template <class T>
cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* from, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = nullptr,
                                    LAB_SIM_CALLER) {
  return cudaMemcpyAsync(lab::sim::device_variable(&symbol, sizeof symbol) + offset, from, bytes, kind, stream, caller);
}
template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = nullptr,
                                      LAB_SIM_CALLER) {
  return cudaMemcpyAsync(to, lab::sim::device_variable(&symbol, sizeof symbol) + offset, bytes, kind, stream, caller);
}
