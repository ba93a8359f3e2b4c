// What fits in a kernel, but is faster stored first. The cost model decides.
#pragma once

#include "plan/lower.hpp"

#include <string>
#include <vector>

namespace fusel::detail {

struct storing_advice {
    std::vector<obstacle> store;
    /// If nothing should be, a line on the best choice that was turned down.
    std::string rejected;
};

storing_advice advise_storing(std::span<const write> writes, const lowering& lowered,
                              const lowering_rules& rules);

/// Whether a temporary for `n` is small enough to be taken without being asked for.
bool may_store(const node& n, const device_profile& profile);

} // namespace fusel::detail
