// Sorts and Fourier transforms. No kernel fuses with one, so each is planned whole, before its readers.
#pragma once

#include "plan/assembler.hpp"
#include "plan/kernel_graph.hpp"

#include <functional>

namespace fusel::detail {

struct call_planner {
    assembler& out;
    substitutions& known;
    const device_profile& profile;
    std::vector<kernel_graph>* graphs; ///< may be null
    /// Adds the launches of one simultaneous assignment.
    std::function<void(const std::vector<write>&)> write_all;

    /// Adds the launches of `call`, which is among `all` the nodes under `outputs`. In `known`, a load of its
    /// result then stands for it.
    void plan_call(const node& call, std::span<const node* const> all, std::span<write> outputs) const;
};

} // namespace fusel::detail
