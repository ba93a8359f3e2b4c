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

} // namespace fusel::detail::mpi
