#pragma once

#include "plan/kernel_graph.hpp"

namespace fusel::detail {

/// What is settled before a statement is cut into kernels.
struct outline {
    std::vector<statement::output> outputs; ///< the statement's, or theirs for each slab in turn
    std::vector<const node*> stored{};      ///< these go to temporaries first
};

struct draft {
    plan result;
    std::vector<kernel_graph> graphs; ///< of each launch
};

draft plan_kernels(const statement& s, const outline& settled, const device_profile& profile);

} // namespace fusel::detail
