#pragma once

#include <fusel/detail/ops.hpp>

#include <string>

namespace fusel::detail {

/// Code in the form of ops.def for float division or sqrt, on a device that does not promise to round them
/// correctly.
std::string correctly_rounded_code(op operation, int width, bool has_double);

} // namespace fusel::detail
