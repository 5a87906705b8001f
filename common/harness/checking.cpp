#include "harness/checking.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <random>

namespace lab {
namespace {

template <typename Real>
void fill_uniform(std::span<Real> values, std::uint64_t seed, double limit) {
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<double> uniform(-limit, limit);
  for (Real& value : values) value = static_cast<Real>(uniform(generator));
}

template <typename Real>
Verdict first_outside(std::span<const Real> actual, std::span<const double> expected, double tolerance) {
  const double squares = std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0);
  const double allowed = tolerance * std::sqrt(squares / static_cast<double>(expected.size()));
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const bool close = std::abs(actual[i] - expected[i]) <= allowed;  // False for a NaN.
    if (!close) return Mismatch{i, expected[i], actual[i]};
  }
  return std::nullopt;
}

}  // namespace

void fill_random(std::span<std::uint32_t> values, std::uint64_t seed) {
  // Knuth's 64-bit linear congruential generator fills 256 MiB several times faster than std::mt19937.
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0> generator(
      std::mt19937_64{seed}());
  for (std::uint32_t& value : values) value = static_cast<std::uint32_t>(generator() >> 32);
}

void fill_random(std::span<float> values, std::uint64_t seed, double limit) { fill_uniform(values, seed, limit); }
void fill_random(std::span<double> values, std::uint64_t seed, double limit) { fill_uniform(values, seed, limit); }

Verdict compare_within(std::span<const float> actual, std::span<const double> expected, double tolerance) {
  return first_outside(actual, expected, tolerance);
}

Verdict compare_within(std::span<const double> actual, std::span<const double> expected, double tolerance) {
  return first_outside(actual, expected, tolerance);
}

std::string describe(const Mismatch& mismatch) {
  if (!mismatch.message.empty()) return mismatch.message;
  return fmt::format("element {} is {:.12g}, and should be {:.12g}", mismatch.index, mismatch.actual,
                     mismatch.expected);
}

}  // namespace lab
