#pragma once

#include <fusel/detail/dtype.hpp>

#include <string>

namespace fusel::detail {

/// The code of the row `box_muller` of ops.def, for float or double.
std::string box_muller_code(dtype type);

} // namespace fusel::detail
