// Axes of a few elements, such as the coordinates of a point or the channels of a pixel, are spelled out:
// each element gets values of its own, and no loop is left.
#pragma once

#include "ir/profile.hpp"
#include "kernel/kernel.hpp"

namespace fusel::detail {

/// It depends on the node alone, so that every kernel computes it alike.
bool is_short_reduction(const node& accumulation, const device_profile& profile);

/// The axes of `domain`, a bit for each, whose elements are better computed by one thread. `k` runs over it.
unsigned short_axes(const kernel& k, const dims& domain, const device_profile& profile);

} // namespace fusel::detail
