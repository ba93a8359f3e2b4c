// Working out on the host which rows `shift`, `roll`, `pad` and `concatenate` read.
#pragma once

#include "mpi/box.hpp"

#include <optional>
#include <vector>

namespace fusel::detail::mpi {

/// Indices over which the position that a gather reads is affine.
struct run {
    interval indices;
    axis_source position;
};

/// Runs that cover the axis of `gather` in order, or nothing if its positions depend on data.
std::optional<std::vector<run>> runs_of(const node& gather);

/// By how much `gather` moves its source round a ring, if that is what it does.
std::optional<std::int64_t> turn_of(const node& gather);

} // namespace fusel::detail::mpi
