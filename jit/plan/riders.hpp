// A map whose operands a reduction reads anyway rides along in its loop, so that they are read once.
#pragma once

#include "plan/lower.hpp"

#include <optional>

namespace fusel::detail {

/// The kernel that writes `riders` in the pass of `plain`, the kernel of `writes`, which they then join.
/// Nothing if they do not fit there, or gain nothing by it.
std::optional<kernel> with_riders(std::vector<write>& writes, const std::vector<write>& riders,
                                  const kernel& plain, const lowering_rules& rules);

} // namespace fusel::detail
