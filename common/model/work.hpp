/// @file
/// How long a kernel takes on a card, from the work that it does.
#pragma once

#include <cstdint>

#include "trace/trace.hpp"

namespace lab::model {

struct Card;

/// What one launch has to get through, whichever card runs it.
struct Work {
  double device_bytes = 0;          ///< Read from and written to device memory.
  double mapped_bytes_read = 0;     ///< Read from host memory, across the link.
  double mapped_bytes_written = 0;  ///< Written to host memory.
  double steps = 0;                 ///< Passes through a short arithmetic loop, summed over all threads.
  double longest_thread_steps = 0;  ///< Those of the busiest thread, which no number of cores shortens.
  double spin_us = 0;               ///< The longest that a thread waits on the clock.
  double single_flops = 0;          ///< Of a matrix product in single precision.
  double double_flops = 0;          ///< Of one in double precision.
};

/// What a kernel or host function asks of the card.
struct Demand {
  double duration_us = 0;
  double share = 1;  ///< Of the card, in (0, 1]. Kernels run side by side while their shares add up to at most 1.
};

/// How many blocks of this shape the card holds at once.
std::uint64_t resident_blocks(const Card& card, const trace::Shape& shape);

/// The time that `shape`'s blocks need for `work` once they are running.
double working_time_us(const Card& card, const trace::Shape& shape, const Work& work);

/// A whole launch: its working time plus the time that even an empty kernel takes, and its share of the card.
Demand kernel_demand(const Card& card, const trace::Shape& shape, const Work& work);

}  // namespace lab::model
