// Makes a loop node of one step of a recorded loop, so that its state stays in registers.
#pragma once

#include "ir/signature.hpp"

#include <optional>

namespace fusel::detail {

/// How one step follows another.
struct step_pattern {
    /// For each buffer, the one that had its array in the step before, if it is to have that again.
    std::vector<std::optional<std::int64_t>> before;
    /// For each scalar, whether it changes.
    std::vector<bool> varies;

    friend bool operator==(const step_pattern&, const step_pattern&) = default;
};

/// With n buffers in `step`, the loop's first n are those of its first step. The next n are those of its
/// last, which it fills whole. Any others are one table, of `rows` steps, with a word for each scalar that
/// changes. Its last scalar is the count of steps, an int32.
std::optional<statement> roll_steps(const statement& step, const step_pattern& pattern, std::int64_t rows);

} // namespace fusel::detail
