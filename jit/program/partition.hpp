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

double time_in_series(const partition& groups, const device_profile& profile);

partition cut_into_groups(const statement_block& block, plan_cache& plans);
/// One group, or none if there is no way.
partition merge_all(const statement_block& block, plan_cache& plans);
/// Of that group, roughly and without planning it.
double time_if_merged(const statement_block& block, plan_cache& plans);
/// With the numbers of the block.
std::optional<statement> as_one_statement(const statement_block& block);

} // namespace fusel::detail
