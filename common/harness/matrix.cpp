#include "harness/matrix.hpp"

#include <fmt/format.h>

namespace lab {

std::string describe(const Dims& dims) { return fmt::format("({} x {}) * ({} x {})", dims.m, dims.k, dims.k, dims.n); }

std::vector<double> multiply_on_host(std::span<const double> a, std::span<const double> b, Dims dims) {
  const std::size_t m = dims.m;
  const std::size_t k = dims.k;
  const std::size_t n = dims.n;
  std::vector<double> c(dims.c_count());
  for (std::size_t row = 0; row < m; ++row) {
    for (std::size_t inner = 0; inner < k; ++inner) {
      const double factor = a[row * k + inner];
      for (std::size_t column = 0; column < n; ++column) c[row * n + column] += factor * b[inner * n + column];
    }
  }
  return c;
}

std::vector<double> multiply_on_host(std::span<const double> a, std::span<const float> b, Dims dims) {
  return multiply_on_host(a, std::vector<double>(b.begin(), b.end()), dims);
}

}  // namespace lab
