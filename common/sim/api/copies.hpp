/// @file
/// The one copy behind all of CUDA's, and cuBLAS's.
#pragma once

#include "sim/runtime.hpp"

namespace lab::sim {

/// `height` rows of `width` bytes. A plain copy is one row.
struct Copy {
  void* to = nullptr;
  std::size_t to_pitch = 0;
  const void* from = nullptr;
  std::size_t from_pitch = 0;
  std::size_t width = 0;
  std::size_t height = 1;
};

/// Checks a copy and issues it as the current call, with trace::Action::enqueue or trace::Action::blocking_copy.
void issue_copy(Runtime& runtime, const Copy& copy, cudaMemcpyKind kind, cudaStream_t stream, trace::Action action);

}  // namespace lab::sim
