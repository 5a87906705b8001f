#include "kernels/edges.cuh"

namespace lab {
namespace {

__device__ int column() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
__device__ int row() { return static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y); }

/// A pixel and the two beside it.
struct Three {
  int left;
  int middle;
  int right;

  [[nodiscard]] __device__ int smoothed() const { return left + 2 * middle + right; }
  [[nodiscard]] __device__ int slope() const { return right - left; }
};

__device__ Three around(const std::uint8_t* in, int x, int y, int width, int height) {
  const std::uint8_t* line = in + static_cast<std::size_t>(min(max(y, 0), height - 1)) * width;
  return {line[max(x - 1, 0)], line[x], line[min(x + 1, width - 1)]};
}

}  // namespace

__global__ void blur(std::uint8_t* out, const std::uint8_t* in, int width, int height) {
  const int x = column();
  const int y = row();
  if (x >= width || y >= height) return;
  const int sum = around(in, x, y - 1, width, height).smoothed() + 2 * around(in, x, y, width, height).smoothed() +
                  around(in, x, y + 1, width, height).smoothed();
  out[y * width + x] = static_cast<std::uint8_t>((sum + 8) / 16);
}

__global__ void gradient(std::uint8_t* out, const std::uint8_t* in, int width, int height) {
  const int x = column();
  const int y = row();
  if (x >= width || y >= height) return;
  const Three above = around(in, x, y - 1, width, height);
  const Three below = around(in, x, y + 1, width, height);
  const int across = above.slope() + 2 * around(in, x, y, width, height).slope() + below.slope();
  const int down = below.smoothed() - above.smoothed();
  out[y * width + x] = static_cast<std::uint8_t>(min((abs(across) + abs(down)) / 4, 255));
}

__global__ void threshold(std::uint8_t* out, const std::uint8_t* in, int width, int height, int level) {
  const int x = column();
  const int y = row();
  if (x < width && y < height) out[y * width + x] = in[y * width + x] >= level ? 255 : 0;
}

}  // namespace lab
