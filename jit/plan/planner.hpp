#pragma once

#include "plan/kernel_graph.hpp"
#include "transform/slabs.hpp"

namespace fusel::detail {

/// What is settled before a statement is cut into kernels.
struct outline {
    std::vector<const node*> stored{}; ///< these go to temporaries first
    std::optional<slabs> sliced{};     ///< one node, which is stored next
    bool slices_outputs = false;       ///< those slabs are of the outputs instead
};

struct draft {
    plan result;
    std::vector<kernel_graph> graphs; ///< of each launch
};

draft plan_kernels(const statement& s, const outline& settled, const device_profile& profile);

} // namespace fusel::detail
