// Where to cut a long trace so that its residuals fit.
#pragma once

#include "gradient/replay.hpp"

namespace fusel::detail::calculus {

/// The steps at which stretches begin, from 0, and then the count of steps.
///
/// Only the last stretch keeps its residuals when it first runs. Each other runs again from a checkpoint,
/// when the sweep back reaches it. With residuals of R bytes in all and checkpoints of C, stretches of sqrt(R
/// C) make the sum of the two least.
std::vector<std::size_t> cut_into_stretches(const trace& all, const adjoint_list& adjoints);

} // namespace fusel::detail::calculus
