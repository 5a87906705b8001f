#include <cuda_runtime.h>

#include <cuda/atomic>

using Flag = cuda::atomic_ref<int, cuda::thread_scope_system>;

__global__ void wait_for(int* flag) {
  while (Flag(*flag).load() == 0) {
  }
}

int main() {
  int* flag;
  cudaHostAlloc(&flag, sizeof(int), cudaHostAllocMapped);
  *flag = 0;
  wait_for<<<1, 1>>>(flag);
  Flag(*flag).store(1);
  cudaDeviceSynchronize();
}
