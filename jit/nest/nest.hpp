// Applies a schedule's steps to a kernel, which gives its nest of loops.
#pragma once

#include "ir/math_mode.hpp"
#include "loops/function.hpp"
#include "schedule/schedule.hpp"

namespace fusel::detail {

struct loop_nest {
    loops::function code;
    std::int64_t groups = 1; ///< the work-groups that run it
};

/// Large extents, strides and offsets become parameters, so the code serves every size of the same kind.
loop_nest build_nest(kernel k, const schedule& s, const device_profile& profile, math_mode math);

} // namespace fusel::detail
