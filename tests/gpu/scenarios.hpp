/// @file
/// Small CUDA programs for the recorder to watch.
#pragma once

#include <string_view>

namespace lab::scenarios {

/// The line of the first copy in the scenario "pipeline". Its other calls follow, one a line.
extern const int pipeline_line;

/// The line at which the scenario "crash" does.
extern const int crash_line;

/// Runs the scenario of that name. Exits with status 1 if a CUDA call fails that should not.
void run(std::string_view name);

}  // namespace lab::scenarios
