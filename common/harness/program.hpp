/// @file
/// A lesson as a program: its options, experiments and sweeps, and the run that goes through them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/experiment.hpp"
#include "harness/options.hpp"
#include "harness/results.hpp"

namespace lab {

/// A lesson's function that sets up a job and measures it, under the name by which the results know it.
struct NamedExperiment {
  std::string name;
  std::function<void(Experiment&)> set_up;
};

/// What a lesson's main() describes.
struct Lesson {
  std::string name;  ///< Its folder, such as "03-one-vs-two-streams".
  std::string title;
  std::vector<Option> options;
  std::vector<NamedExperiment> experiments;
  std::vector<Sweep> sweeps;  ///< Run unless the user asks for others.
  std::vector<std::function<Demonstration()>> demonstrations;
  /// For a lesson that also does real work: called with `--input` and `--output`, in place of the experiments.
  std::function<void(const Files&, const Settings&)> process_files;
};

/// Reads the command line, runs the lesson, prints its report and writes its files.
/// @return the exit status: see Exit.
int run(const Lesson& lesson, int argc, char** argv);

}  // namespace lab
