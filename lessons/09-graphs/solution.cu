// A solution to exercise 09: capture a run of steps once, launch it many times, and launch what is left by hand.

#include <utility>

#include "job.cuh"

using namespace lab;

const uint32_t* solve(const Job& job) {
  // A graph keeps the pointers that it was captured with. After an even number of steps they are back in their roles.
  constexpr int steps_in_graph = 20;
  const Stream stream;
  uint32_t* now = job.d_now;
  uint32_t* before = job.d_before;
  const auto advance = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      blend<<<blocks_for(job.count), block_size, 0, stream>>>(before, now, before, job.count);
      filter<<<blocks_for(job.count), block_size, 0, stream>>>(before, before, job.count);
      CUDA_CHECK(cudaGetLastError());
      std::swap(now, before);
    }
  };

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  advance(steps_in_graph);
  CUDA_CHECK(cudaStreamEndCapture(stream, &graph));
  CUDA_CHECK(cudaGraphInstantiate(&executable, graph, 0));

  for (int i = 0; i < job.steps / steps_in_graph; ++i) CUDA_CHECK(cudaGraphLaunch(executable, stream));
  advance(job.steps % steps_in_graph);

  CUDA_CHECK(cudaStreamSynchronize(stream));
  CUDA_CHECK(cudaGraphExecDestroy(executable));
  CUDA_CHECK(cudaGraphDestroy(graph));
  return now;
}
