#include "diagnose/experiment.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "diagnose/advice.hpp"
#include "diagnose/thresholds.hpp"

namespace lab::diagnose {
namespace {

using Rules = std::vector<const Rule*>;

/// Replays a program with any choice of rules applied, and remembers the answers.
class Bench {
 public:
  explicit Bench(const Program& program) : program_(program) {}

  /// What the last of `chosen` proposes for `changed`, which has had the others applied.
  const Proposal& proposal(const Rules& chosen, const Program& changed) {
    const auto [entry, is_new] = proposals_.try_emplace(chosen);
    if (is_new) entry->second = chosen.back()->propose(changed);
    if (entry->second.blamed.empty()) entry->second.edits.clear();
    return entry->second;
  }

  double time_us(const Rules& chosen) {
    if (const auto known = times_us_.find(chosen); known != times_us_.end()) return known->second;
    Program changed = program_;
    for (auto last = chosen.begin(); last != chosen.end(); ++last) {
      for (const Edit& edit : proposal({chosen.begin(), last + 1}, changed).edits) diagnose::apply(edit, changed);
    }
    return times_us_[chosen] = replay_us(changed);
  }

  /// The rules that find something to change, after those before them.
  Rules applicable() {
    Rules chosen;
    Program changed = program_;
    for (const Rule* const rule : rules) {
      chosen.push_back(rule);
      const std::vector<Edit>& edits = proposal(chosen, changed).edits;
      for (const Edit& edit : edits) diagnose::apply(edit, changed);
      if (edits.empty()) chosen.pop_back();
    }
    return chosen;
  }

 private:
  const Program& program_;
  std::map<Rules, Proposal> proposals_;
  std::map<Rules, double> times_us_;
};

/// Leaving one out shows a cause that others mask. Going backwards keeps the more specific of two that do the same.
Rules those_that_matter(Bench& bench, const Rules& all, double least_us) {
  Rules kept = all;
  for (const Rule* const rule : Rules(all.rbegin(), all.rend())) {
    // One that pays in its own turn stays, even if a later one would shrink the same cost.
    const auto turn = std::ranges::find(kept, rule);
    if (bench.time_us({kept.begin(), turn}) - bench.time_us({kept.begin(), turn + 1}) > least_us) continue;
    Rules without = kept;
    std::erase(without, rule);
    if (bench.time_us(without) - bench.time_us(kept) <= least_us) kept = without;
  }
  return kept;
}

LostOrder without_luck(LostOrder order) {
  order.by_luck = false;
  return order;
}

/// Gives each order that the edits have lost to the first remedy after which it was lost.
/// @param lost Those of the program as it was, and then after each remedy.
void add_cautions(std::vector<Gain>& gains, const std::vector<std::set<LostOrder>>& lost, const Framework* framework) {
  std::set<LostOrder> unnamed;
  for (const std::set<LostOrder>& orders : lost) {
    for (const LostOrder& order : orders) {
      // A later remedy can make a wait by the CPU needless, but the user may follow only the earlier one.
      const bool counts = &orders == &lost.back() || !order.later;
      const bool was_as_bad = lost.front().contains(order) || lost.front().contains(without_luck(order));
      if (counts && !was_as_bad) unnamed.insert(without_luck(order));
    }
  }
  auto after = lost.begin();
  for (Gain& gain : gains) {
    for (Remedy& remedy : gain.remedies) {
      std::vector<LostOrder> own;
      for (const LostOrder& order : *++after) {
        if (lost.front().contains(order) || unnamed.erase(without_luck(order)) == 0) continue;
        own.push_back(order);
        remedy.needs_cpu_wait |= !order.later;
      }
      remedy.advice += advice_for(own, framework);
    }
  }
}

}  // namespace

double Outcome::saving() const {
  double sum = 0;
  for (const Gain& gain : gains) sum += gain.saving;
  return sum;
}

Outcome try_rules(const Program& program) {
  Bench bench(program);
  const Rules all = bench.applicable();
  if (all.empty()) return {};
  const double span_us = bench.time_us({});
  const double least_us = least_saving * span_us;
  const Rules kept = those_that_matter(bench, all, least_us);
  if (kept.empty()) return {};

  Outcome outcome;
  Program changed = program;
  std::vector<std::set<LostOrder>> lost{lost_orders(program)};
  std::size_t remedies = 0;
  Rules applied;
  Gain gain;
  double before_us = span_us;
  for (const Rule* const rule : kept) {
    applied.push_back(rule);
    Remedy remedy{rule, bench.proposal(applied, changed)};
    if (remedy.proposal.edits.empty()) continue;
    for (const Edit& edit : remedy.proposal.edits) {
      remedy.advice += advice_for(edit, changed);
      diagnose::apply(edit, changed);
    }
    lost.push_back(lost_orders(changed));
    gain.remedies.push_back(std::move(remedy));
    const double now_us = bench.time_us(applied);
    if (before_us - now_us <= least_us) continue;
    gain.saving = (before_us - now_us) / span_us;
    remedies += gain.remedies.size();
    outcome.gains.push_back(std::exchange(gain, {}));
    outcome.fixed = changed;
    before_us = now_us;
  }
  lost.resize(remedies + 1);
  add_cautions(outcome.gains, lost, program.framework);
  outcome.more_after = bench.time_us(all) < (1 - 2 * least_saving) * before_us;
  return outcome;
}

}  // namespace lab::diagnose
