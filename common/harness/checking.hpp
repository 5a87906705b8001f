/// @file
/// Random inputs, poisoned outputs, and comparisons of every element.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace lab {

/// The first element of a result that is not what it should be.
struct Mismatch {
  std::size_t index = 0;
  double expected = 0;
  double actual = 0;
  std::string message;  ///< What went wrong, if it is not an element of an array.
};

/// Nothing if every element is right.
using Verdict = std::optional<Mismatch>;

/// Fills `values` with random bits. Zeros would hide a missing copy.
void fill_random(std::span<std::uint32_t> values, std::uint64_t seed);

/// Fills `values` with random numbers between `-limit` and `limit`.
void fill_random(std::span<float> values, std::uint64_t seed, double limit);
void fill_random(std::span<double> values, std::uint64_t seed, double limit);  ///< The same, in double precision.

/// What outputs are filled with before a checked run, so that an earlier run's result cannot pass for this one's.
/// As a float or a double it is a NaN.
inline constexpr int poison_byte = 0xFF;

/// Compares `actual[i]` with `expected(i)` for every i. A mismatch's index counts from `first_index`.
template <typename T, typename Expected>
Verdict compare(std::span<T> actual, const Expected& expected, std::size_t first_index = 0) {
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (const auto right = expected(i); actual[i] != right) {
      return Mismatch{first_index + i, static_cast<double>(right), static_cast<double>(actual[i])};
    }
  }
  return std::nullopt;
}

/// Compares every element, allowing `tolerance` times the root mean square of `expected`. A NaN never passes.
Verdict compare_within(std::span<const float> actual, std::span<const double> expected, double tolerance);
/// The same, in double precision.
Verdict compare_within(std::span<const double> actual, std::span<const double> expected, double tolerance);

/// "element 12 is 7, and should be 9"
std::string describe(const Mismatch& mismatch);

}  // namespace lab
