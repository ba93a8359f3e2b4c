// In `a[mask] = f(b[mask])` and `sum(f(b[mask]))` it does not matter where an element is, so none is packed.
#pragma once

#include <fusel/detail/term.hpp>

#include <optional>

namespace fusel::detail {

/// The vector of the mask that `values` may be unpacked by. It allocates nothing if there is none.
std::optional<term> mask_behind(const term& values);

/// `values` has a row for each true element of the vector `chosen`. This has one for every element, and those
/// agree where it is true. It is empty unless each row depends only on the like rows of what that mask chose.
std::optional<term> unpacked(const term& values, const term& chosen);

} // namespace fusel::detail
