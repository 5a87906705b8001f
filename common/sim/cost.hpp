/// @file
/// Tells the simulator what a kernel costs, so that it can be timed exactly, and without being run.
#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

namespace lab::sim {

/// Bytes that a kernel touches, in device or in mapped memory.
struct Bytes {
  const void* pointer = nullptr;
  std::size_t count = 0;
};

/// What one launch does. A step is one pass through a short arithmetic loop.
struct Cost {
  std::vector<Bytes> reads;
  std::vector<Bytes> writes;
  double steps = 0;  ///< Of all threads together.
  double longest_thread_steps = 0;
};

/// A launch's cost, from a pointer to each of its arguments.
using CostFunction = std::function<Cost(const void* const* arguments)>;

/// The untyped half of declare_cost().
void set_cost_function(const void* kernel, CostFunction cost);

/// Declares that `cost`, which takes the kernel's own parameters, gives the cost of a launch of `kernel`.
/// A template's cost is found only by launches that spell out its arguments, as in `kernel<float><<<...>>>`.
/// @return true, so that the initialiser of a static variable can call it.
template <class Function, class... Parameters>
bool declare_cost(void (*kernel)(Parameters...), Function cost) {
  set_cost_function(reinterpret_cast<const void*>(kernel), [cost](const void* const* arguments) {
    return [&]<std::size_t... index>(std::index_sequence<index...>) -> Cost {
      return cost(*static_cast<const Parameters*>(arguments[index])...);
    }(std::index_sequence_for<Parameters...>{});
  });
  return true;
}

}  // namespace lab::sim
