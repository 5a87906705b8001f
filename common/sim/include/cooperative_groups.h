/// @file
/// Of cooperative groups, only the thread block: many samples spell `__syncthreads()` this way.
#pragma once

#include "cuda_runtime.h"

namespace cooperative_groups {

/// The running thread's block.
struct thread_block {
  static void sync() { __syncthreads(); }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
};

inline thread_block this_thread_block() { return {}; }
inline void sync(const thread_block& /*block*/) { __syncthreads(); }

}  // namespace cooperative_groups
