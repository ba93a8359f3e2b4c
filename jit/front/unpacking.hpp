// In `a[mask] = f(b[mask])` each element goes back to where it came from, so nothing need be packed.
#pragma once

#include <fusel/detail/term.hpp>

#include <optional>

namespace fusel::detail {

/// `values` has a row for each true element of the vector `chosen`. This has one for every element, and those
/// agree where it is true. It is empty unless each row depends only on the like rows of what that mask chose.
std::optional<term> unpacked(const term& values, const term& chosen);

} // namespace fusel::detail
