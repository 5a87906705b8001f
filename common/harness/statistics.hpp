/// @file
/// Medians and spreads of timed rounds. Two series are paired when their i-th times come from the same round.
#pragma once

#include <vector>

namespace lab {

/// One time for each round.
using Samples = std::vector<double>;

/// The middle value.
double median(const Samples& samples);

/// Half the interquartile range, as a fraction of the median.
double spread(const Samples& samples);

/// Whether more rounds would be unlikely to move the median by half a percent.
bool is_steady(const Samples& samples);

/// The median of `numerators[i] / denominators[i]`. Pairing cancels drift that both share.
double paired_ratio(const Samples& numerators, const Samples& denominators);

/// Whether two paired series differ by under 2%, or neither is the faster in three rounds out of four.
bool are_tied(const Samples& first, const Samples& second);

}  // namespace lab
