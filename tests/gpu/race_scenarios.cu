/// @file
/// Small programs for `./lab explain --races race_scenarios.cu NAME [fixed]`. The two lines of a scenario's race end
/// with its name in a comment. With `fixed`, the same scenario has no race.
#include <cublas_v2.h>

#include <chrono>
#include <cstdio>
#include <map>
#include <semaphore>
#include <string>
#include <thread>

namespace {

constexpr int count = 1 << 16;
constexpr size_t bytes = count * sizeof(float);
bool fixed = false;
float* device = nullptr;
float* pinned = nullptr;
cudaStream_t one = nullptr;
cudaStream_t two = nullptr;

template <class T>
__global__ void fill(T* data, int size, int stride = 1) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) data[static_cast<size_t>(i) * stride] = 1;
}

__global__ void add(float* sum) { atomicAdd(sum, 1); }

__global__ void wait_for(const volatile float* flag) {
  const long long start = clock64();
  while (*flag == 0 && clock64() - start < 10'000'000'000) {
  }
}

void make_two_follow_one() {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, one);
  cudaStreamWaitEvent(two, event);
}

void neighbours() {
  char* const text = reinterpret_cast<char*>(device);
  fill<<<1, 256, 0, one>>>(text, 101);                      // neighbours
  fill<<<1, 256, 0, two>>>(text + (fixed ? 101 : 100), 9);  // neighbours
}

void interleaved() {
  fill<<<2, 256, 0, one>>>(device, 512, 2);                    // interleaved
  fill<<<2, 256, 0, two>>>(device + (fixed ? 1 : 2), 512, 2);  // interleaved
}

void atomics() {
  cudaMemsetAsync(device, 0, sizeof(float), one);  // atomics
  if (fixed) make_two_follow_one();
  add<<<8, 64, 0, one>>>(device);
  add<<<8, 64, 0, two>>>(device);  // atomics
}

void columns() {
  const auto kind = cudaMemcpyHostToDevice;
  cudaMemcpy2DAsync(device, 1024, pinned, 1024, fixed ? 512 : 516, 64, kind, one);  // columns
  cudaMemcpy2DAsync(device + 128, 1024, pinned + 128, 1024, 512, 64, kind, two);    // columns
}

void library() {
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  cublasSetStream(handle, two);
  const float factor = 1;
  float* const a = device;
  float* const c = device + count / 2;
  cudaMemcpyAsync(a, pinned, bytes / 2, cudaMemcpyHostToDevice, one);  // library
  if (fixed) make_two_follow_one();
  const cublasOperation_t n = CUBLAS_OP_N;
  cublasSgemm(handle, n, n, 128, 128, 128, &factor, a, 128, a, 128, &factor, c, 128);  // library
}

void branches() {
  cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal);
  cudaMemsetAsync(device, 0, bytes / 2, one);
  if (!fixed) make_two_follow_one();
  fill<<<4, 256, 0, one>>>(device, 1024);
  if (fixed) make_two_follow_one();
  cudaMemcpyAsync(pinned, device, bytes / 2, cudaMemcpyDeviceToHost, two);
  fill<<<4, 256, 0, one>>>(device + count / 2, 1024);
  std::swap(one, two);
  make_two_follow_one();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamEndCapture(two, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);
  for (cudaStream_t stream : {one, two}) cudaGraphLaunch(executable, stream);  // branches
}

void graph_copies() {
  float* const half = device + count / 2;
  cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal);
  cudaMemcpyAsync(device, pinned, 1024, cudaMemcpyHostToDevice, one);
  cudaMemcpyAsync(device + 256, device, 1024, cudaMemcpyDeviceToDevice, one);
  cudaMemcpy2DAsync(half, 1024, device, 512, 512, 4, cudaMemcpyDeviceToDevice, one);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamEndCapture(one, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(executable, one);                           // graph_copies
  fill<<<1, 128, 0, two>>>(half + (fixed ? 384 : 383), 128);  // graph_copies
}

void refill() {
  cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyHostToDevice, one);  // refill
  if (fixed) cudaStreamSynchronize(one);
  for (int i = 0; i < count; ++i) pinned[i] = static_cast<float>(i);  // refill
}

void small_results() {
  cudaMemcpyAsync(pinned, device, sizeof(float), cudaMemcpyDeviceToHost, one);
  cudaMemcpyAsync(pinned + 1, device + 1, sizeof(float), cudaMemcpyDeviceToHost, two);  // small_results
  cudaStreamSynchronize(one);
  std::printf("%g\n", pinned[0]);
  if (fixed) cudaStreamSynchronize(two);
  std::printf("%g\n", pinned[1]);  // small_results
}

void mapped() {
  fill<<<4, 256, 0, one>>>(pinned, 1024);  // mapped
  if (fixed) cudaStreamSynchronize(one);
  std::printf("%g\n", pinned[1023]);  // mapped
}

void host_function() {
  cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDeviceToHost, one);  // host_function
  if (fixed) make_two_follow_one();
  cudaLaunchHostFunc(two, [](void*) { std::printf("%g\n", pinned[7]); }, nullptr);  // host_function
}

void threads() {
  const auto work = [](float* data) { fill<<<4, 256, 0, cudaStreamPerThread>>>(data, 1024); };  // threads
  std::thread first(work, device);
  std::thread second(work, device + (fixed ? 1024 : 1000));
  first.join();
  second.join();
}

void pool() {
  float* scratch = nullptr;
  cudaMallocAsync(&scratch, bytes, one);
  make_two_follow_one();
  fill<<<4, 256, 0, two>>>(scratch, 1024);    // pool
  cudaFreeAsync(scratch, fixed ? two : one);  // pool
}

/// It has no race. A host function saves a result, and then tells the main thread.
void handed_on() {
  static std::binary_semaphore done(0);
  cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDeviceToHost, one);
  const auto save = [](void*) {
    std::printf("Saved %zu values.\n", std::fwrite(pinned, sizeof(float), count, std::tmpfile()));
    done.release();
  };
  cudaLaunchHostFunc(one, save, nullptr);
  if (done.try_acquire_for(std::chrono::seconds(10))) std::printf("%g\n", pinned[7]);
}

/// It has no race, and is refused.
void resident() {
  pinned[0] = 0;
  wait_for<<<1, 1, 0, one>>>(pinned);
  *static_cast<volatile float*>(pinned) = 1;
}

}  // namespace

int main(int argc, char** argv) {
  // clang-format off
  const std::map<std::string, void (*)()> scenarios{
      {"neighbours", neighbours}, {"interleaved", interleaved}, {"atomics", atomics}, {"columns", columns},
      {"library", library}, {"branches", branches}, {"refill", refill}, {"small_results", small_results},
      {"mapped", mapped}, {"host_function", host_function}, {"threads", threads}, {"pool", pool},
      {"graph_copies", graph_copies}, {"handed_on", handed_on}, {"resident", resident}};
  // clang-format on
  const auto scenario = scenarios.find(argc > 1 ? argv[1] : "");
  if (scenario == scenarios.end()) return 2;
  fixed = argc > 2;
  cudaMalloc(&device, bytes);
  cudaMallocHost(&pinned, bytes);
  cudaStreamCreate(&one);
  cudaStreamCreate(&two);
  scenario->second();
  return cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess ? 1 : 0;
}
