// Which points a work-item has.
#pragma once

#include "nest/units.hpp"

namespace fusel::detail::nest {

struct grid_place {
    std::int64_t groups = 1;
    val unit{};     ///< of the lane variable, if that is outer and has no tile of trips
    vals origins{}; ///< the first unit of each such tile
};

/// Seats the thread in its group, binds the outer variables that it has one value of, and leaves the kernel
/// if it has no work.
grid_place enter_grid(frame& f);

/// Runs `body` for each point, unit or strip of this thread.
void for_each_point(frame& f, const grid_place& place, const std::function<void(const inner_loops&)>& body);

} // namespace fusel::detail::nest
