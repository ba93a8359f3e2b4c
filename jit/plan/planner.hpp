#pragma once

#include "plan/kernel_graph.hpp"
#include "transform/slabs.hpp"

namespace fusel::detail {

/// What is settled before a statement is cut into kernels.
struct outline {
    std::vector<const node*> stored{}; ///< these go to temporaries first
    std::optional<slabs> sliced{};     ///< one node, which is stored next
    bool slices_outputs = false;       ///< those slabs are of the outputs instead
    /// Only the estimates of the launches are wanted. Nothing is stored that need not be, and no code is
    /// made.
    bool is_sketch = false;
};

/// Ends a sketch.
struct kernel_too_large {};

struct draft {
    plan result;
    std::vector<kernel_graph> graphs; ///< of each launch
};

draft plan_kernels(const statement& s, const outline& settled, const device_profile& profile);

} // namespace fusel::detail
