// What the course's kernels cost on the simulated card. With these it can time a launch without running it.

#include "kernels/edges.cuh"
#include "kernels/scramble.cuh"
#include "sim/cost.hpp"

namespace lab {
namespace {

sim::Cost scramble_cost(std::uint32_t* out, const std::uint32_t* in, std::size_t count, int rounds) {
  const std::size_t bytes = count * sizeof(std::uint32_t);
  return {.reads = {{in, bytes}},
          .writes = {{out, bytes}},
          .steps = static_cast<double>(count) * rounds,
          .longest_thread_steps = static_cast<double>(rounds)};
}

sim::Cost add_scrambled_cost(std::uint32_t* sums, const std::uint32_t* in, std::size_t count, int rounds) {
  sim::Cost cost = scramble_cost(sums, in, count, rounds);
  cost.reads.push_back(cost.writes.front());
  return cost;
}

/// An image stage reads one frame and writes another. `steps` is each pixel's share of the arithmetic and addressing.
sim::Cost stage_cost(std::uint8_t* out, const std::uint8_t* in, int width, int height, double steps) {
  const std::size_t pixels = static_cast<std::size_t>(width) * height;
  return {.reads = {{in, pixels}},
          .writes = {{out, pixels}},
          .steps = static_cast<double>(pixels) * steps,
          .longest_thread_steps = steps};
}

sim::Cost neighbourhood_cost(std::uint8_t* out, const std::uint8_t* in, int width, int height) {
  return stage_cost(out, in, width, height, 30);
}

sim::Cost threshold_cost(std::uint8_t* out, const std::uint8_t* in, int width, int height, int /*level*/) {
  return stage_cost(out, in, width, height, 20);
}

[[maybe_unused]] const bool declared = [] {
  sim::declare_cost(scramble, scramble_cost);
  sim::declare_cost(add_scrambled, add_scrambled_cost);
  sim::declare_cost(blur, neighbourhood_cost);
  sim::declare_cost(gradient, neighbourhood_cost);
  sim::declare_cost(threshold, threshold_cost);
  return true;
}();

}  // namespace
}  // namespace lab
