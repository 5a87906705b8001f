/// @file
/// Small measurements of the current card. None of them is a lesson, so the lessons can be used to judge the profile.
#pragma once

#include "model/card.hpp"

namespace lab::doctor {

/// Fills in what the CUDA runtime reports: name, size and engines.
void ask_runtime(model::Card& card);

/// Measures copies: pinned and pageable, each way and both at once.
void probe_link(model::Card& card);

/// Measures every other number of a profile. Needs the two above to have run.
void probe_costs(model::Card& card);

/// Of two things of about equal length in two streams, how much of the shorter one is hidden: 0 to 1.
struct Overlaps {
  double copy_with_kernel = 0;
  double copy_with_copy = 0;      ///< An upload and a download.
  double kernel_with_kernel = 0;  ///< One block each.
};

/// Tries each pair.
Overlaps probe_overlaps();

/// Whether a display's watchdog ends kernels that run for more than a few seconds.
bool has_watchdog();

}  // namespace lab::doctor
