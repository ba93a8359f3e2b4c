// What LAPACK does for matrices that are too large for a kernel. None of the operands is empty.
#pragma once

#include <fusel/detail/term.hpp>

namespace fusel::detail::algebra {

/// Both have one type, and the batch of `a` broadcasts to that of `b`.
term solve_on_host(const term& a, const term& b, const char* caller);
term cholesky_on_host(const term& a, bool upper);

struct determinants {
    term values;
    term signs;
    term logarithms;
};

determinants determinants_on_host(const term& a, const char* caller);

} // namespace fusel::detail::algebra
