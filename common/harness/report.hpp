/// @file
/// A lesson's results as text for the terminal.
#pragma once

#include <string>

#include "harness/results.hpp"
#include "trace/timeline.hpp"

namespace lab {

/// The lesson's title, and which card it ran on.
std::string report_heading(const LessonResult& lesson);

/// The table of variants, what went wrong, and the timelines.
std::string report(const ExperimentResult& experiment, const trace::Style& style);

/// A table with a row for each value.
std::string report(const SweepResult& sweep);

/// Its sentence and its figures.
std::string report(const Demonstration& demonstration);

}  // namespace lab
