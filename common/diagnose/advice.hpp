/// @file
/// Turns edits into the words that tell a programmer to make them.
#pragma once

#include <span>
#include <string>

#include "diagnose/edits.hpp"
#include "diagnose/lost_orders.hpp"

namespace lab::diagnose {

/// "the kernel at main.cu:12"
std::string describe(const Step& step);

/// The sentences for `edit`, which is about to be made to `program`. They name every line that it changes.
std::string advice_for(const Edit& edit, const Program& program);

/// The sentences for the events and the waits that a replay has added.
std::string advice_for(std::span<const LostOrder> orders, const Framework* framework);

}  // namespace lab::diagnose
