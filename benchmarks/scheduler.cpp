// How the scheduler's time and memory grow with the number of operations. The host never waits, so all are held at
// once.

#include <fmt/format.h>
#include <sys/resource.h>

#include <array>
#include <ctime>

#include "model/machine.hpp"

namespace {

using namespace lab;

struct FixedKernels : model::Executor {
  model::Demand run(model::NodeId /*node*/, double /*now_us*/) override { return {1000, 1}; }
};

void schedule(int operations) {
  constexpr std::array kinds{trace::Kind::upload, trace::Kind::kernel, trace::Kind::download};
  FixedKernels kernels;
  model::Machine machine(model::load_card("h200"), {}, kernels);
  for (int i = 0; i < operations; ++i) {
    const trace::Operation operation{.kind = kinds.at(i % 3), .bytes = 1 << 24, .shape = {4096, 256}};
    machine.call({.action = trace::Action::enqueue, .stream = static_cast<trace::StreamId>(1 + i / 3 % 16)},
                 {&operation, 1});
  }
  machine.call({.action = trace::Action::sync_device});
}

}  // namespace

int main() {
  for (const int operations : {250'000, 500'000, 1'000'000, 2'000'000}) {
    const std::clock_t start = std::clock();
    schedule(operations);
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("{:>9} operations: {:.2f} s of CPU, peak {} MiB\n", operations, seconds, usage.ru_maxrss / 1024);
  }
}
