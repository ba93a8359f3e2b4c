#pragma once

#include <fusel/detail/term.hpp>

namespace fusel::detail::algebra {

/// `solve_tridiagonal`, without its rule for gradients. The operands have one floating or complex type.
term eliminate_tridiagonal(const term& lower, const term& diagonal, const term& upper, const term& rhs,
                           std::int64_t axis);

} // namespace fusel::detail::algebra
