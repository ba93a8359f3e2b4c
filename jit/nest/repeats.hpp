// Loops that carry their states in registers from step to step.
#pragma once

#include "nest/frame.hpp"

namespace fusel::detail::nest {

/// Runs it for all the units that the thread interleaves, and publishes the last states of each.
void run_repeat(frame& f, const loop& l);

} // namespace fusel::detail::nest
