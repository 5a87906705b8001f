#include <cuda_runtime.h>

__global__ void scale(int* data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] = data[i] * 3 + 1;
}

int main() {
  int* d;
  cudaMalloc(&d, 256 * sizeof(int));
  cudaStream_t s;
  cudaStreamCreate(&s);
  scale<<<1, 1>>>(d, 0);
  cudaDeviceSynchronize();

  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 100; ++i) scale<<<1, 256, 0, s>>>(d, 256);
  cudaStreamEndCapture(s, &graph);
  cudaGraphInstantiateWithFlags(&instance, graph, 0);
  for (int i = 0; i < 20; ++i) cudaGraphLaunch(instance, s);
  return cudaDeviceSynchronize() != cudaSuccess;
}
