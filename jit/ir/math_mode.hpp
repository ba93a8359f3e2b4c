#pragma once

#include <cstdint>

namespace fusel::detail {

/// How far floating arithmetic may stray from IEEE operations that are done one at a time.
enum class math_mode : std::uint8_t {
    strict,   ///< not at all
    standard, ///< only in the products, quotients and roots at the top of the term of a sum
    fast,     ///< any product may fuse with an addition, and division and roots round as the driver likes
};

/// For the statements that are forced now.
math_mode current_math_mode();

} // namespace fusel::detail
