// The arithmetic of double in OpenCL C, for devices that have none. A ulong holds the IEEE bits.
//
// All that IEEE 754 defines is correctly rounded, subnormals included, so it has the bits of any other
// device.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail {

/// The definition of a function on scalars, such as `soft_add`. Empty if there is none.
std::string_view soft_routine(std::string_view name);
/// Those that `code` names, in order.
std::vector<std::string> soft_routines_in(std::string_view code);

} // namespace fusel::detail
