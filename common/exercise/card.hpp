/// @file
/// Where checking differs between the two kinds of card. simulated_card.cpp and real_card.cpp implement it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "exercise/recipe.hpp"

namespace lab::grading {

/// What the simulated card saw of a run, as text for a student.
struct Observations {
  std::vector<std::string> races;  ///< Each names both lines.
  std::string timeline;
  std::vector<std::string> causes;  ///< Of slowness, such as "one-stream", the largest first.
  std::string why;                  ///< The largest, as one line.
};

/// Starts to watch a run. The card must be idle.
void start_observing();

/// Stops, and finds the races; with `explain`, the rest too. The card must be idle. A real card observes nothing.
Observations stop_observing(bool explain);

/// Copies between host buffers on an answer's behalf: in a race, the line that counts is the one that `caller`, a
/// return address, follows. `to` is the answer's buffer.
void write_for(const void* caller, void* to, const void* from, std::size_t bytes);

/// The same, where `from` is the answer's buffer.
void read_for(const void* caller, void* to, const void* from, std::size_t bytes);

/// One thread's result on the simulated card. There a kernel is an ordinary function, so this throws an Error if it was
/// called rather than launched.
std::uint32_t simulated_work(Kernel kernel, std::uint64_t input);

}  // namespace lab::grading
