// Cuts a block into groups of statements that are each planned as one, where the cost model expects a gain.
#pragma once

#include "program/block.hpp"

namespace fusel::detail {

struct statement_group {
    std::size_t first;
    std::size_t count;
    std::shared_ptr<const planned> as_one;
    std::vector<std::int64_t> buffers; ///< of the block, for each of the plan's
    std::vector<std::int64_t> scalars;
    std::string cut{}; ///< why the next statement is not in it
};

using partition = std::vector<statement_group>;

/// In a long series a launch costs less than it does alone.
double time_in_series(const planned& p, const device_profile& profile);
double time_in_series(const partition& groups, const device_profile& profile);

statement_group group_of_one(const statement_block& block, std::size_t item);
partition cut_into_groups(const statement_block& block, plan_cache& plans);
/// One group, or none if there is no way.
partition merge_all(const statement_block& block, plan_cache& plans);

} // namespace fusel::detail
