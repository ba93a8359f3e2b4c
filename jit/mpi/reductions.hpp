// Reductions over a split axis.
#pragma once

#include "mpi/survey.hpp"

namespace fusel::detail::mpi {

/// Computes each such reduction in `values`, and puts its result, which every rank then has, in its place.
/// Returns the survey of what is left.
survey compute_reductions(const std::shared_ptr<channel>& over, std::vector<term>& values);

} // namespace fusel::detail::mpi
