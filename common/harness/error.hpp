/// @file
/// How a lesson stops when it cannot go on.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

namespace lab {

/// A program's exit status.
enum class Exit : std::uint8_t {
  success = 0,
  wrong_result = 1,  ///< Also a race, a deadlock or a failed CUDA call.
  bad_input = 2,
  machine_cannot = 3,  ///< No usable GPU, or not enough memory.
};

/// Ends the lesson with one line that gives the cause and the fix.
struct Error : std::runtime_error {
  /// Makes an error that exits with `exit_status`.
  Error(Exit exit_status, const std::string& message) : std::runtime_error(message), status(exit_status) {}
  Exit status;  ///< What the program exits with.
};

/// Thrown by a variant that cannot run here. The lesson reports the reason and goes on with the others.
struct CannotRun : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs the body of a main(). If it throws, prints one line.
/// @return the exit status.
int report_errors(const std::function<Exit()>& body);

}  // namespace lab
