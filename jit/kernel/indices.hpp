// Builds the index arithmetic of a kernel, and leaves out what the ranges of its variables make needless.
#pragma once

#include "kernel/kernel.hpp"

namespace fusel::detail {

/// `at`, brought into [0, limit) as `mode` says, which is not `inside`.
affine bordered(kernel& k, affine at, std::int64_t limit, border_mode mode);
/// Whether `at` lies in [0, limit).
value_id inside(kernel& k, affine at, std::int64_t limit);
/// `dividend / divisor`, which is known to lie in [0, limit).
affine divided(kernel& k, const affine& dividend, std::int64_t divisor, std::int64_t limit);
/// An integer that is known to lie in [0, limit), as an index.
affine as_index(kernel& k, value_id position, std::int64_t limit);
/// A `select` whose condition is constant is the branch that it chooses.
value_id compute(kernel& k, op operation, dtype type, value_list operands);

/// `at` as it is away from all borders.
affine without_borders(const kernel& k, const affine& at);

} // namespace fusel::detail
