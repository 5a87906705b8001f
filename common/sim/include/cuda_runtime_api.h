/// @file
/// The calls of the CUDA runtime API that the simulator covers. A call that is not declared here is refused by name.
///
/// Each takes the arguments that CUDA documents. A last, defaulted one tells the simulator the caller's line.
#pragma once

#include "driver_types.h"

namespace lab::sim {

/// Where a call was made.
struct Caller {
  const char* file = "";
  int line = 0;
  bool per_thread = false;  ///< Whether stream 0 means the per-thread default stream in that source file.
};

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define LAB_SIM_PER_THREAD true
#else
#define LAB_SIM_PER_THREAD false
#endif

/// The line of the call, or, as a default argument, of the call that leaves the argument out.
static constexpr Caller here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  return {file, line, LAB_SIM_PER_THREAD};
}

}  // namespace lab::sim

#define LAB_SIM_CALLER ::lab::sim::Caller caller = ::lab::sim::here()

// Errors.
cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();
const char* cudaGetErrorName(cudaError_t error);
const char* cudaGetErrorString(cudaError_t error);

// The device.
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaSetDeviceFlags(unsigned flags);
cudaError_t cudaGetDeviceFlags(unsigned* flags);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaRuntimeGetVersion(int* version);
cudaError_t cudaDeviceSynchronize(LAB_SIM_CALLER);
cudaError_t cudaDeviceReset(LAB_SIM_CALLER);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel);
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int block_size,
                                                          size_t shared_bytes);

// Memory.
cudaError_t cudaMalloc(void** pointer, size_t bytes, LAB_SIM_CALLER);
cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height, LAB_SIM_CALLER);
cudaError_t cudaMallocHost(void** pointer, size_t bytes, LAB_SIM_CALLER);
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags, LAB_SIM_CALLER);
cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags, LAB_SIM_CALLER);
cudaError_t cudaHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer);
cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes);
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream, LAB_SIM_CALLER);
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream, LAB_SIM_CALLER);
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device);
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value);
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value);

// Programs pass these three as deleters, so they keep their exact types, and only a direct call tells its line.
cudaError_t cudaFree(void* pointer);
cudaError_t cudaFreeHost(void* pointer);
cudaError_t cudaHostUnregister(void* pointer);
cudaError_t cudaFree_at(void* pointer, LAB_SIM_CALLER);
cudaError_t cudaFreeHost_at(void* pointer, LAB_SIM_CALLER);
cudaError_t cudaHostUnregister_at(void* pointer, LAB_SIM_CALLER);
#define cudaFree(...) cudaFree_at(__VA_ARGS__)
#define cudaFreeHost(...) cudaFreeHost_at(__VA_ARGS__)
#define cudaHostUnregister(...) cudaHostUnregister_at(__VA_ARGS__)

// Copies and memsets.
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, LAB_SIM_CALLER);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream = nullptr, LAB_SIM_CALLER);
cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind, LAB_SIM_CALLER);
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream = nullptr, LAB_SIM_CALLER);
cudaError_t cudaMemset(void* pointer, int value, size_t bytes, LAB_SIM_CALLER);
cudaError_t cudaMemsetAsync(void* pointer, int value, size_t bytes, cudaStream_t stream = nullptr, LAB_SIM_CALLER);

// Streams.
cudaError_t cudaStreamCreate(cudaStream_t* stream, LAB_SIM_CALLER);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags, LAB_SIM_CALLER);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority, LAB_SIM_CALLER);
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest);
cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority);
cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream, LAB_SIM_CALLER);
cudaError_t cudaStreamQuery(cudaStream_t stream, LAB_SIM_CALLER);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = 0, LAB_SIM_CALLER);
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data, LAB_SIM_CALLER);
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned flags,
                                  LAB_SIM_CALLER);

// Events.
cudaError_t cudaEventCreate(cudaEvent_t* event, LAB_SIM_CALLER);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags, LAB_SIM_CALLER);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = nullptr, LAB_SIM_CALLER);
cudaError_t cudaEventSynchronize(cudaEvent_t event, LAB_SIM_CALLER);
cudaError_t cudaEventQuery(cudaEvent_t event, LAB_SIM_CALLER);
cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t stop);

// Graphs, by capture.
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode, LAB_SIM_CALLER);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph, LAB_SIM_CALLER);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status, LAB_SIM_CALLER);
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags = 0,
                                 LAB_SIM_CALLER);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags = 0,
                                          LAB_SIM_CALLER);
cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream, LAB_SIM_CALLER);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream, LAB_SIM_CALLER);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);
