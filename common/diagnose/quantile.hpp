/// @file
/// A typical value among measurements that include outliers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace lab::diagnose {

/// The value below which `part` of `values` lie. There must be at least one, and `part` must be less than 1.
inline double quantile(std::vector<double> values, double part) {
  const auto chosen = values.begin() + static_cast<std::ptrdiff_t>(part * static_cast<double>(values.size()));
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

}  // namespace lab::diagnose
