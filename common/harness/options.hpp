/// @file
/// A lesson's numeric options and its command line.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lab {

/// What kind of value an option takes.
enum class Unit : std::uint8_t { whole, number, bytes, flag };

/// An option of one lesson, such as `--chunks`. Any of them can be swept.
struct Option {
  std::string name;
  std::string help;
  Unit unit = Unit::whole;
  double value = 0;  ///< The default.
  double least = 1;
  double most = 1;
  /// The simulated card checks values with the option at no more than this, and only times the full value.
  std::optional<double> simulated_check;
  /// Device memory needed for each byte of this option. If that is too much for the card, the default shrinks.
  double device_bytes_each = 0;
  std::string measured_in;  ///< A word for the axis of a sweep, such as "copy times".
};

/// `--size`, in bytes.
Option size_option(const std::string& help, double bytes, double device_bytes_each);
/// `--chunks`.
Option chunks_option(const std::string& help, int chunks);
/// `--streams`.
Option streams_option(const std::string& help, int streams);
/// `--kernel`: a kernel's length, in copies of the same data.
Option kernel_option(const std::string& help, double copies);

/// Reads a value for `option`. @throws Error that says what would do instead.
double parse_value(const Option& option, std::string_view text);

/// `value` as a person would write it for `option`.
std::string format_value(const Option& option, double value);

/// The value of each option, by name.
using Settings = std::map<std::string, double>;

/// An experiment repeated for several values of an option.
struct Sweep {
  std::string experiment;  ///< Empty for every experiment that reads the option.
  std::string option;
  std::vector<double> values;
};

/// A pair of files for a lesson that also does real work. "-" is standard input or output.
struct Files {
  std::string input;
  std::string output;
};

/// What the user asked for.
struct Request {
  Settings given;  ///< Only the options that were on the command line.
  std::vector<std::string> variants;
  std::vector<std::string> experiments;
  std::vector<Sweep> sweeps;
  bool default_sweeps = true;
  bool trace = true;
  std::uint64_t seed = 0;
  int device = 0;
  double time_limit_s = 0;
  std::filesystem::path json_file;
  std::filesystem::path trace_file;
  std::optional<Files> files;
  std::vector<std::string> notes;  ///< About options that this lesson has no use for.
};

/// Reads the command line. `takes_files` adds `--input` and `--output`.
/// @return nothing if it asked for help, which has then been printed. @throws Error
std::optional<Request> parse_command_line(int argc, char** argv, const std::string& title,
                                          const std::vector<Option>& options, bool takes_files);

}  // namespace lab
