/// @file
/// Row-major matrix products on the host, to check the card's against.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace lab {

/// The lengths in C = A * B.
struct Dims {
  int m;  ///< Rows of A and C.
  int k;  ///< Columns of A, rows of B.
  int n;  ///< Columns of B and C.

  [[nodiscard]] std::size_t a_count() const { return static_cast<std::size_t>(m) * k; }  ///< Elements in A.
  [[nodiscard]] std::size_t b_count() const { return static_cast<std::size_t>(k) * n; }  ///< Elements in B.
  [[nodiscard]] std::size_t c_count() const { return static_cast<std::size_t>(m) * n; }  ///< Elements in C.
};

/// "(385 x 512) * (512 x 257)"
std::string describe(const Dims& dims);

/// A * B, summed in double precision.
std::vector<double> multiply_on_host(std::span<const double> a, std::span<const double> b, Dims dims);
/// The same, for a B in single precision.
std::vector<double> multiply_on_host(std::span<const double> a, std::span<const float> b, Dims dims);

}  // namespace lab
