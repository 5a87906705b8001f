/// @file
/// A lesson's results as text for the terminal.
#pragma once

#include <string>

#include "harness/results.hpp"
#include "trace/timeline.hpp"

namespace lab {

/// The lesson's title, and which card it ran on.
std::string report_heading(const LessonResult& lesson);

/// All that follows the heading: notes, each experiment with its timelines and sweeps, then the demonstrations.
std::string report(const LessonResult& lesson, const trace::Style& style);

}  // namespace lab
