/// @file
/// Tells a loop that waits for a flag from code that only reads one.
#pragma once

#include <cstdint>

#include "sim/race/watch.hpp"

namespace lab::sim {

/// Finds a repeated load among one thread's loads by Brent's method, so a loop may poll any number of flags.
class SpinDetector {
 public:
  /// Whether this load is about to see what an earlier one saw.
  bool repeats(const AtomicAccess& load) {
    const std::uint64_t value = load.value();
    const bool same_flag = load.address == address_;
    const bool repeated = same_flag && value == value_;
    if (same_flag || ++loads_since_ >= period_) {
      period_ = same_flag ? 1 : 2 * period_;
      loads_since_ = 0;
      address_ = load.address;
      value_ = value;
    }
    return repeated;
  }

 private:
  const volatile void* address_ = nullptr;
  std::uint64_t value_ = 0;
  std::uint64_t period_ = 1;
  std::uint64_t loads_since_ = 0;
};

}  // namespace lab::sim
