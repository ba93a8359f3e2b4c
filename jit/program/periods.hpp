// Finds the loops in a series of statements, by the repeating of their forms. That only decides where the
// series is cut, so no result depends on it.
#pragma once

#include "program/liveness.hpp"

namespace fusel::detail {

struct stretch {
    std::size_t first;
    std::size_t period;   ///< statements in a step
    std::size_t steps;    ///< 1 outside any loop
    bool goes_on = false; ///< more steps follow, which are left for later

    [[nodiscard]] std::size_t end() const { return first + period * steps; }
};

inline constexpr std::size_t longest_period = 128;
/// Enough for four steps of the longest loop, and few enough that the device soon has work.
inline constexpr std::size_t most_pending = 4 * longest_period;

/// They cover the statements, in order.
std::vector<stretch> find_loops(std::span<const live_statement> statements);

} // namespace fusel::detail
