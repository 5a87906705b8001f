/// @file
/// The measuring method: check, warm up, time in interleaved rounds, then trace a separate run.
#pragma once

#include "harness/experiment.hpp"
#include "harness/results.hpp"

namespace lab {

/// Host wall time from the first call of some work.
struct Elapsed {
  double issue_ms = 0;  ///< Until its last call returned.
  double total_ms = 0;  ///< Until the card was idle.
};

/// Runs `work` on an idle card and waits for it.
Elapsed time_once(const Work& work);

/// Does what `pass` asks, and adds the findings to `result`, which may hold those of an earlier pass.
void measure_plan(const Plan& plan, const Pass& pass, ExperimentResult& result);

}  // namespace lab
