// The complex functions as a gradient sees them. Those of complex_formulas.hpp fold the plane and take short
// cuts on the axes, which keeps their values exact there and makes their derivatives wrong.
#pragma once

#include "front/complex_formulas.hpp"

#include <optional>

namespace fusel::detail::formulas::smooth {

// Each may be off by a constant, but lies on the same side of a cut as the function that it stands for.

number ratio(const number& a, const number& b);
number raised(const number& a, const number& b);
/// Nothing for a function whose own formula is smooth.
std::optional<number> form_of(op function, const number& z);

} // namespace fusel::detail::formulas::smooth
