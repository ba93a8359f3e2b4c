// The part of the graph that one launch computes, as it stands after the planner's rewrites.
#pragma once

#include "plan/lower.hpp"
#include "plan/plan.hpp"

#include <span>
#include <vector>

namespace fusel::detail {

struct kernel_graph {
    struct step {
        term what;                       ///< a load where the launch reads an operand or an intermediate
        std::vector<std::size_t> inputs; ///< earlier steps, in place of the node's own inputs
    };
    struct result {
        std::size_t step;
        std::int64_t buffer;
    };
    std::vector<step> steps;
    std::vector<result> results;
    loops::function code{}; ///< empty for a sort or a transform
};

kernel_graph graph_of(std::span<const write> writes, const substitutions& known);

/// Like `compile`, and adds a graph for each launch. They are kept out of the plan, which is cached.
plan compile(const signature& key, const device_profile& profile, std::vector<kernel_graph>* graphs);

} // namespace fusel::detail
