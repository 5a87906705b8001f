#include "harness/options.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/error.hpp"
#include "harness/units.hpp"

namespace lab {

Option size_option(const std::string& help, double bytes, double device_bytes_each) {
  return {.name = "size",
          .help = help,
          .unit = Unit::bytes,
          .value = bytes,
          .least = sizeof(std::uint32_t),
          .most = 1024.0 * GiB,
          .simulated_check = 100'012,  // 25,003 words: a prime, so that no chunk count or block size divides it.
          .device_bytes_each = device_bytes_each};
}

Option chunks_option(const std::string& help, int chunks) {
  return {.name = "chunks", .help = help, .value = static_cast<double>(chunks), .most = 4096};
}

Option streams_option(const std::string& help, int streams) {
  return {.name = "streams", .help = help, .value = static_cast<double>(streams), .most = 128};
}

Option kernel_option(const std::string& help, double copies) {
  return {.name = "kernel",
          .help = help,
          .unit = Unit::number,
          .value = copies,
          .least = 0.01,
          .most = 100,
          .measured_in = "copy times"};
}

std::string format_value(const Option& option, double value) {
  return option.unit == Unit::bytes ? format_bytes(static_cast<std::size_t>(value)) : fmt::format("{:.16g}", value);
}

double parse_value(const Option& option, std::string_view text) {
  const std::optional<double> value = option.unit == Unit::bytes ? parse_bytes(text) : parse_number(text);
  const bool may_have_fraction = option.unit == Unit::number;
  if (value && *value >= option.least && *value <= option.most && (may_have_fraction || *value == std::floor(*value))) {
    return *value;
  }
  const char* kind = may_have_fraction ? "a number" : "a whole number";
  if (option.unit == Unit::bytes) kind = "a size, such as 64KiB,";
  throw Error(Exit::bad_input, fmt::format("--{} cannot be '{}': give {} from {} to {}.", option.name, text, kind,
                                           format_value(option, option.least), format_value(option, option.most)));
}

}  // namespace lab
