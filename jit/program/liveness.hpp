// Which statements are needed, and until when each result is.
#pragma once

#include "program/recording.hpp"

namespace fusel::detail {

inline constexpr std::size_t for_ever = SIZE_MAX;

struct live_statement {
    std::size_t number; ///< in the recording
    const form* is;
    /// For each output, how many of the live statements after this one it must outlast.
    small_vector<std::size_t> lives;
};

/// Those with a result that is read, or with indices to check. `outlives` says, by its number, whether an
/// array may be read after the last statement.
std::vector<live_statement> live_statements(const recording& all, const std::vector<bool>& outlives);

} // namespace fusel::detail
