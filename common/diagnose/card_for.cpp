/// @file
/// A profile for the card that a real trace was made on. Hosts with the same card differ by 20% and more.
#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/quantile.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/thresholds.hpp"

namespace lab::diagnose {
namespace {

using trace::Kind;
using trace::Operation;

/// The rates in GB/s of the large copies in one direction.
struct Rates {
  std::vector<double> alone;
  std::vector<double> duplex;
  std::vector<double> pageable;
};

/// The part of a copy's time during which one of `others`, sorted by start, was running.
double shared_part(const Operation& copy, const std::vector<const Operation*>& others) {
  auto other = std::ranges::lower_bound(others, copy.start_us, {}, &Operation::start_us);
  if (other != others.begin()) --other;
  double shared_us = 0;
  for (; other != others.end() && (*other)->start_us < copy.end_us; ++other) {
    shared_us += std::max(0.0, std::min(copy.end_us, (*other)->end_us) - std::max(copy.start_us, (*other)->start_us));
  }
  return shared_us / (copy.end_us - copy.start_us);
}

Rates rates_of(const trace::Trace& trace, Kind direction, double copy_us) {
  std::vector<const Operation*> opposite;
  for (const Operation& copy : trace.operations) {
    if (copy.kind == (direction == Kind::upload ? Kind::download : Kind::upload)) opposite.push_back(&copy);
  }
  std::ranges::sort(opposite, {}, &Operation::start_us);

  Rates rates;
  double busy_until_us = 0;
  for (const Operation& copy : trace.operations) {
    const double free_from_us = std::exchange(busy_until_us, std::max(busy_until_us, copy.end_us));
    if (copy.kind != direction || copy.bytes < telling_bytes || copy.end_us - copy.start_us <= copy_us) continue;
    const auto gbps = [&](double us) { return static_cast<double>(copy.bytes) / (us - copy_us) / 1e3; };
    if (copy.pageable) {
      // The driver's own copying begins before the card's, or ends after it.
      const trace::Call& call = trace.calls[copy.call];
      const double start_us = std::min(copy.start_us, std::max(call.start_us, free_from_us));
      rates.pageable.push_back(gbps(std::max(copy.end_us, call.end_us) - start_us));
    } else if (const double shared = shared_part(copy, opposite); shared < negligible_share) {
      rates.alone.push_back(gbps(copy.end_us - copy.start_us));
    } else if (shared > 1 - negligible_share) {
      rates.duplex.push_back(gbps(copy.end_us - copy.start_us));
    }
  }
  return rates;
}

double median_or(const std::vector<double>& values, double otherwise) {
  return values.empty() ? otherwise : quantile(values, 0.5);
}

void adapt_link(model::Card& card, const trace::Trace& trace) {
  const Rates up = rates_of(trace, Kind::upload, card.copy_us);
  const Rates down = rates_of(trace, Kind::download, card.copy_us);
  const double duplex_share = card.duplex_gbps / std::min(card.upload_gbps, card.download_gbps);
  card.pageable_upload_gbps = median_or(up.pageable, card.pageable_upload_gbps);
  card.pageable_download_gbps = median_or(down.pageable, card.pageable_download_gbps);
  card.upload_gbps = median_or(up.alone, median_or(down.alone, std::max(card.upload_gbps, card.pageable_upload_gbps)));
  card.download_gbps =
      median_or(down.alone, median_or(up.alone, std::max(card.download_gbps, card.pageable_download_gbps)));
  std::vector<double> duplex = up.duplex;
  duplex.insert(duplex.end(), down.duplex.begin(), down.duplex.end());
  card.duplex_gbps = median_or(duplex, duplex_share * std::min(card.upload_gbps, card.download_gbps));
}

/// The measured profile, with the bus of the GPU's generation. It stands in for what the trace does not show.
model::Card typical_card(const trace::Device& device) {
  model::Card card = model::load_card("h200");
  if (device.compute_major == 0) return card;
  // Compute capability 9 came with PCIe 5, 8 with PCIe 4, and the earlier ones with PCIe 3. Each doubled the speed.
  const int version = std::clamp(device.compute_major - 4, 3, 5);
  card.name = fmt::format("typical PCIe {} GPU", version);
  for (double* gbps : {&card.upload_gbps, &card.download_gbps, &card.duplex_gbps}) *gbps /= 1 << (5 - version);
  return card;
}

model::Card simulated_card(const trace::Device& device) {
  model::Card card = model::card_from_environment();
  if (card.name == device.name) return card;
  for (const std::string& name : model::built_in_cards()) {
    if (model::Card other = model::load_card(name); other.name == device.name) return other;
  }
  return card;
}

}  // namespace

model::Card card_for(const trace::Trace& trace, std::optional<model::Card> profile) {
  const trace::Device& device = trace.device;
  if (device.simulated) return profile ? *std::move(profile) : simulated_card(device);

  model::Card card = profile ? *std::move(profile) : typical_card(device);
  if (device.copy_engines > 0) card.copy_engines = device.copy_engines;
  if (device.multiprocessors > 0) card.multiprocessors = device.multiprocessors;
  if (device.threads_per_multiprocessor > 0) card.threads_per_multiprocessor = device.threads_per_multiprocessor;
  adapt_link(card, trace);
  return card;
}

}  // namespace lab::diagnose
