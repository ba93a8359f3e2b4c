// A running fold that another reads from its end, as in Thomas's algorithm. It has to be stored, but the
// thread that stores a row can also be the one that walks back over it.
#pragma once

#include "plan/lower.hpp"

namespace fusel::detail {

/// Whether these are all running folds over the domain of `writes`.
bool may_sweep_first(std::span<const obstacle> obstacles, std::span<const write> writes);

/// The kernel that makes the `first` writes along each row, and then `writes`, which read them back. Their
/// stores come in the other order. There is none unless each row needs only its own.
std::optional<kernel> in_two_sweeps(std::span<const write> first, std::vector<write> writes,
                                    const lowering_rules& rules);

} // namespace fusel::detail
