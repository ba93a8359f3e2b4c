// Which steps of a trace a derivative passes through.
#pragma once

#include "gradient/replay.hpp"

namespace fusel::detail::calculus {

/// Follows the cotangents of `results` back to step `first`. Throws error if one meets a snippet.
adjoint_list find_adjoints(const trace& all, std::size_t first, std::span<const variable_id> results);

} // namespace fusel::detail::calculus
