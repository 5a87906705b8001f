/// @file
/// Finds the races in a finished trace, whatever recorded it.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "trace/trace.hpp"

namespace lab::race {

/// What judge() has found.
struct Judgement {
  std::vector<trace::Race> races;
  std::size_t unchecked_operations = 0;  ///< Those without Operation::touches_known, which were left out.
};

/// What counts as a wait by the CPU. The defaults are what CUDA promises.
struct Waits {
  /// A host function, which can tell the CPU's threads that its stream has got that far.
  bool host_functions = false;
  /// Picks calls that do not count, and that issue no work either.
  std::function<bool(const trace::Call&)> left_out;
};

/// Applies CUDA's ordering rules to a trace's calls, and checks the bytes that its operations and the CPU touched.
/// The times in the trace play no part.
///
/// It takes the trace at its word. Ranges that cover more than was touched can give a false race. So can a program that
/// orders its work with flags in memory, since a trace does not show them.
Judgement judge(const trace::Trace& trace, const Waits& waits = {});

}  // namespace lab::race
