// The shapes of other makers' devices, for a driver that can do more than they.
#pragma once

#include "dice.hpp"
#include "ir/profile.hpp"

#include <cstdint>

namespace fuzz {

/// `profile` with another warp, and perhaps smaller groups, less local memory, fewer arguments or no long
/// atomics.
fusel::detail::device_profile reshaped(fusel::detail::device_profile profile, dice d);

/// Plans by `profile` from now on, and has the driver refuse a kernel that such a device would.
void impose(const fusel::detail::device_profile& profile);

/// Has the driver flush subnormal numbers in all that it builds. It must come before any use of a device.
void flush_subnormals();

} // namespace fuzz
