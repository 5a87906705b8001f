#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <sstream>
#include <utility>

#include "base/text.hpp"
#include "diagnose/report.hpp"

namespace lab::diagnose {
namespace {

constexpr std::size_t most_bursts_drawn = 4;
constexpr std::size_t most_findings_shown = 12;

bool is_race(const Finding& finding) { return finding.cause.name == "race"; }

/// `text` after `label`, with later lines indented to match.
std::string paragraph(std::string_view label, std::string text, int width) {
  if (text.empty()) return "";
  std::string out(label);
  std::size_t column = label.size();
  std::istringstream words(printable(std::move(text), ' '));
  for (std::string word; words >> word; column += word.size()) {
    if (column > label.size()) {
      const bool fits = std::cmp_less(column + word.size(), width);
      out += fits ? " " : "\n" + std::string(label.size(), ' ');
      column = fits ? column + 1 : label.size();
    }
    out += word;
  }
  return out + "\n";
}

std::string names_of(std::span<const Cause> causes) {
  std::string names;
  for (const Cause& cause : causes) names += fmt::format("{}{}", names.empty() ? "" : ", ", cause.name);
  return names;
}

/// The longest bursts of the pipeline, in the order in which they ran.
std::vector<const Burst*> bursts_to_draw(const Diagnosis& diagnosis) {
  std::vector<const Burst*> bursts;
  for (const Burst& burst : diagnosis.bursts) {
    if (burst.role == Role::work || burst.role == Role::unfinished) bursts.push_back(&burst);
  }
  std::ranges::stable_sort(bursts, std::greater{}, &Burst::span_ms);
  bursts.resize(std::min(bursts.size(), most_bursts_drawn));
  std::ranges::sort(bursts);
  return bursts;
}

std::string caption_of(const Burst& burst, const trace::Trace& trace) {
  const trace::Site site = trace.calls[trace.operations[burst.first_operation].call].site;
  std::string caption = format_time(burst.span_ms) + (site.file.empty() ? "" : " from " + trace::describe(site));
  if (!burst.range.empty()) caption += fmt::format(", in \"{}\"", burst.range);
  if (burst.role == Role::unfinished) return caption + ". It was cut off, so nothing is predicted from it.";
  caption += fmt::format(". Best possible time: {}.", format_time(burst.floor_ms));
  if (burst.causes.empty()) return caption;
  return caption + fmt::format(" With the fix for {}: {}.", names_of(burst.causes), format_time(burst.predicted_ms));
}

/// The burst that gains most has its predicted timeline under it, on the same axis.
std::string picture(const Report& report, const trace::Style& style) {
  const Diagnosis& diagnosis = report.diagnosis;
  std::vector<trace::Blamed> blamed;
  for (const Finding& finding : diagnosis.findings) blamed.push_back({finding.places.front().site});
  const trace::Timeline whole = trace::timeline_of("", report.trace, trace::LastWait::program, blamed);
  const std::vector<const Burst*> bursts = bursts_to_draw(diagnosis);
  const Burst* const best =
      std::ranges::max(bursts, {}, [](const Burst* one) { return one->span_ms - one->predicted_ms; });
  const bool predicts = diagnosis.predicted_ms < diagnosis.span_ms && !best->causes.empty();
  std::vector<trace::Timeline> timelines;
  std::string captions;
  for (const Burst* burst : bursts) {
    trace::Timeline& timeline = timelines.emplace_back(part_of(whole, burst->first_operation, burst->operations));
    if (bursts.size() > 1 || burst->role == Role::unfinished) {
      const auto counted_before = std::ranges::count(diagnosis.bursts.data(), burst, Role::work, &Burst::role);
      timeline.name = burst->role == Role::unfinished ? "unfinished" : fmt::format("burst {}", counted_before + 1);
      captions += paragraph(timeline.name + ": ", caption_of(*burst, report.trace), style.width);
    } else if (predicts) {
      timeline.name = "now";
    }
    if (predicts && burst == best) timelines.emplace_back(burst->predicted).name = "predicted";
  }
  return trace::draw(timelines, style) + (captions.empty() ? "" : "\n" + captions);
}

std::string summary(const Diagnosis& diagnosis) {
  std::size_t bursts = 0;
  std::size_t operations = 0;
  std::map<Role, double> left_out_ms;
  for (const Burst& burst : diagnosis.bursts) {
    if (burst.role == Role::work) {
      ++bursts, operations += burst.operations;
    } else {
      left_out_ms[burst.role] += burst.span_ms;
    }
  }
  if (bursts == 0) return "No GPU operation finished.";
  std::string text =
      fmt::format("{} in {}: {}. Best possible time: {}.", counted(operations, "GPU operation"),
                  counted(bursts, "burst"), format_time(diagnosis.span_ms), format_time(diagnosis.floor_ms));
  if (bursts > 1) text += " A burst is one job's GPU work, and these two times are sums over all bursts.";
  std::string left_out;
  for (const auto& [role, ms] : left_out_ms) {
    left_out += fmt::format("{} {} of {} work", left_out.empty() ? "" : ",", format_time(ms), name_of(role));
  }
  if (!left_out.empty()) text += " Not counted:" + left_out + ".";
  if (bursts > most_bursts_drawn) text += fmt::format(" The {} longest are drawn.", most_bursts_drawn);
  return text;
}

std::string where(const Finding& finding) {
  constexpr std::size_t most_places = 6;
  std::string text;
  for (const Place& place : std::span(finding.places).first(std::min(most_places, finding.places.size()))) {
    text += (text.empty() ? "" : ", ") + describe(place);
    if (!place.site.file.empty() && !place.call.empty()) {
      const char* const unit = place.call.starts_with("cublas") ? "operation" : "call";  // One call can issue several.
      text += fmt::format(" ({}, {})", place.call, counted(place.count, unit));
    }
  }
  return text + (finding.places.size() > most_places ? ", and more" : "");
}

std::string describe(const Finding& finding, std::size_t number, const trace::Style& style) {
  std::string heading = fmt::format("{}. {}", number, finding.cause.name);
  if (finding.saves_ms > 0) heading += fmt::format(": saves {}", format_time(finding.saves_ms));
  if (!finding.together_with.empty()) {
    heading += fmt::format(", only together with {}", names_of(finding.together_with));
  }
  if (style.colour) heading = fmt::format("\x1b[1;{}m{}\x1b[0m", finding.cause.is_error ? 31 : 33, heading);
  const auto row = [&](std::string_view label, std::string_view text) {
    return paragraph(fmt::format("   {:9}", label), std::string(text), style.width);
  };
  return "\n" + heading + "\n" + row("Where", where(finding)) + row("Symptom", finding.symptom) +
         row("Cause", finding.reason) + row("Fix", finding.fix) + row("Assumes", finding.assumption) +
         row("Lesson", finding.cause.lesson);
}

/// What went wrong with the run as a whole, if anything.
std::string ending_of(const Report& report) {
  const trace::Trace& trace = report.trace;
  if (trace.ending == trace::Ending::finished) return report.failure;
  if (trace.ending == trace::Ending::deadlock) return "";
  const std::string at = trace.ending_site.file.empty() ? "" : " at " + trace::describe(trace.ending_site);
  std::string text = fmt::format("The run ended early{}. {}", at, trace.ending_message);
  for (const std::string& warning : report.warnings) text += " The compiler's warning may explain it: " + warning;
  return text;
}

}  // namespace

std::string format_text(const Report& report, const trace::Style& style) {
  const Diagnosis& diagnosis = report.diagnosis;
  const trace::Device& device = report.trace.device;
  const auto plain = [&](std::string text) { return paragraph("", std::move(text), style.width); };
  std::string out = report.sampling.empty() ? "" : plain(report.sampling) + "\n";
  if (const std::string ending = ending_of(report); !ending.empty()) out += plain(ending) + "\n";
  out += plain(fmt::format("{}, {}", device.name.empty() ? "The GPU" : device.name,
                           report.trace.untimed ? "checked for races"
                           : device.simulated   ? "simulated"
                                                : "measured"));
  if (report.trace.untimed) {
    out +=
        plain(fmt::format("{} ran, one at a time. Such a run's times mean nothing, so none are shown. For a timeline, "
                          "leave out --races.",
                          counted(report.trace.operations.size(), "GPU operation")));
  } else if (diagnosis.bursts.empty()) {
    out += plain("The program did no GPU work: it ran no kernel and made no copy.");
    const trace::Timeline threads = trace::timeline_of("", report.trace);
    if (!threads.threads.empty()) out += "\n" + trace::draw({&threads, 1}, style);
  } else {
    out += plain(summary(diagnosis)) + "\n" + picture(report, style);
  }

  std::size_t number = 0;
  for (const Finding& finding : diagnosis.findings) {
    if (++number <= most_findings_shown || !is_race(finding)) out += describe(finding, number, style);
  }
  out += "\n";
  if (diagnosis.predicted_ms < diagnosis.span_ms) {
    out += plain(
        fmt::format("With {}, a replay predicts {} instead of {}.",
                    std::ranges::count_if(diagnosis.findings, [](const Finding& one) { return one.saves_ms > 0; }) == 1
                        ? "that fix"
                        : "these fixes",
                    format_time(diagnosis.predicted_ms), format_time(diagnosis.span_ms)));
  }
  if (!diagnosis.verdict.empty()) {
    out +=
        plain("No findings. " + diagnosis.verdict) + plain("Whether the program's results are right was not checked.");
  }
  if (std::ranges::none_of(diagnosis.findings, is_race) && !report.trace.operations.empty()) {
    if (report.races_checked || report.trace.untimed) {
      out += plain(report.races_checked ? "The race check found no race."
                                        : "The race check found no certain race, but it could not check everything.");
    }
  }
  for (const std::string& note : diagnosis.notes) {
    if (note != report.failure) out += paragraph("Note: ", note, style.width);
  }
  return out;
}

}  // namespace lab::diagnose
