/// @file
/// Memory, streams and events that are released at the end of their scope.
///
/// Each converts to the raw pointer or handle that it owns, so the code that uses them is plain CUDA.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "harness/cuda_check.hpp"

namespace lab {

/// Where a buffer lives.
enum class Memory : std::uint8_t {
  device,    ///< cudaMalloc.
  pinned,    ///< cudaHostAlloc. It is also mapped: a kernel can use the same pointer.
  pageable,  ///< malloc, like any std::vector.
};

/// Memory with no particular contents, and the function that frees it.
using Allocation = std::unique_ptr<void, void (*)(void*)>;

/// Allocates. @throws Error that says how much was asked for and how much is free.
Allocation allocate(Memory memory, std::size_t bytes);

/// An array of `T` with no particular contents.
template <typename T, Memory where>
class Buffer {
 public:
  /// Allocates `count` elements.
  explicit Buffer(std::size_t count) : memory_(allocate(where, count * sizeof(T))), count_(count) {}

  operator T*() const { return data(); }                                    ///< The first element.
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }  ///< The first element.
  [[nodiscard]] std::size_t size() const { return count_; }                 ///< In elements.
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(T); }    ///< In bytes.
  [[nodiscard]] std::span<T> span() const { return {data(), count_}; }      ///< All elements.

 private:
  Allocation memory_;
  std::size_t count_;
};

template <typename T>
using DeviceBuffer = Buffer<T, Memory::device>;  ///< An array in device memory.
template <typename T>
using PinnedBuffer = Buffer<T, Memory::pinned>;  ///< An array in pinned host memory.
template <typename T>
using PageableBuffer = Buffer<T, Memory::pageable>;  ///< An array in ordinary host memory.

/// A stream. Like one from cudaStreamCreate it is blocking, unless given cudaStreamNonBlocking.
class Stream {
 public:
  Stream() : Stream(cudaStreamDefault) {}
  /// Creates the stream with these flags.
  explicit Stream(unsigned flags) { CUDA_CHECK(cudaStreamCreateWithFlags(&stream_, flags)); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }

  operator cudaStream_t() const { return stream_; }  ///< The handle.

 private:
  cudaStream_t stream_ = nullptr;
};

/// An event for ordering work. Give it cudaEventDefault if it is to take times too, which costs more.
class Event {
 public:
  Event() : Event(cudaEventDisableTiming) {}
  /// Creates the event with these flags.
  explicit Event(unsigned flags) { CUDA_CHECK(cudaEventCreateWithFlags(&event_, flags)); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(event_); }

  operator cudaEvent_t() const { return event_; }  ///< The handle.

 private:
  cudaEvent_t event_ = nullptr;
};

}  // namespace lab
