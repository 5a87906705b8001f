// What the course's kernels cost on the simulated card. With these it can time a launch without running it.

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

[[maybe_unused]] const bool declared = [] {
  sim::declare_cost(scramble, scramble_cost);
  sim::declare_cost(add_scrambled, add_scrambled_cost);
  return true;
}();

}  // namespace
}  // namespace lab
