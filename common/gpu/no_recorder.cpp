/// @file
/// Stands in for recorder.cpp where the toolkit has no CUPTI.
#include "gpu/recorder.hpp"

namespace lab::gpu {

std::optional<std::string> start_recording() {
  return "This build has no CUPTI, which records timelines. Install the CUDA toolkit's CUPTI package (libcupti-dev, or "
         "cuda-cupti-dev with conda), delete the build folder and build again.";
}

trace::Trace stop_recording() { return {}; }

void detach_recorder() {}

}  // namespace lab::gpu
