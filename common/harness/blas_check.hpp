/// @file
/// BLAS_CHECK, and a cuBLAS handle that is destroyed at the end of its scope.
#pragma once

#include <cublas_v2.h>

#include <string>

#include "harness/error.hpp"
#include "trace/trace.hpp"

/// Stops the lesson if a cuBLAS call fails.
#define BLAS_CHECK(call) ::lab::check_blas((call), #call, __FILE__, __LINE__)

namespace lab {

/// What BLAS_CHECK expands to.
inline void check_blas(cublasStatus_t status, const char* call, const char* file, int line) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string symptom =
      trace::describe(trace::Site{file, line}) + ": " + call + " failed: " + cublasGetStatusString(status) + ".";
  if (status == CUBLAS_STATUS_ALLOC_FAILED || status == CUBLAS_STATUS_NOT_INITIALIZED) {
    throw Error(Exit::machine_cannot, symptom + " Other programs may hold the card's memory: nvidia-smi lists them.");
  }
  throw Error(Exit::wrong_result, symptom);
}

/// A handle whose work goes into the default stream, until cublasSetStream says otherwise.
class BlasHandle {
 public:
  BlasHandle() { BLAS_CHECK(cublasCreate(&handle_)); }
  BlasHandle(const BlasHandle&) = delete;
  BlasHandle& operator=(const BlasHandle&) = delete;
  ~BlasHandle() { cublasDestroy(handle_); }

  operator cublasHandle_t() const { return handle_; }  ///< The handle.

 private:
  cublasHandle_t handle_ = nullptr;
};

}  // namespace lab
