#pragma once

#include <fusel/detail/ops.hpp>

#include <string_view>

namespace fusel::detail {

/// Code in the form of ops.def for the functions that PoCL computes many times too slowly; otherwise nothing.
std::string_view quicker_code(op operation, dtype type);

} // namespace fusel::detail
