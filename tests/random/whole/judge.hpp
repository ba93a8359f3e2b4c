// Judges a whole program: run deferred, it must give what the oracle does, and what it gives one statement at
// a time.
#pragma once

#include "../compare.hpp"
#include "../dice.hpp"

#include <cstdint>
#include <optional>
#include <string>

namespace fuzz::whole {

struct trial {
    std::int64_t most_elements;
    std::int64_t most_steps; ///< of a loop
    bool echo;               ///< print each program before it runs
    int shrink_tries;        ///< how many smaller programs to run, after one fails
};

/// Draws a program and judges it, and then once more with other details, to meet the plans that the first
/// left in the cache. Gives the listing and the fault of one that fails.
std::optional<std::string> failure_among(dice& d, const trial& given, tally& compared);

} // namespace fuzz::whole
