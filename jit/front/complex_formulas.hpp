// Complex arithmetic and functions, composed from real operations.
#pragma once

#include "front/syntax.hpp"

namespace fusel::detail::formulas {

/// Both parts have one floating type.
struct number {
    term x; ///< the real part
    term y;
};

number choose(const term& condition, const number& a, const number& b);
number times_i(const number& z);
number over_i(const number& z);
number scaled(const number& z, const term& factor);
number product(const number& a, const number& b);
number quotient(const number& a, const number& b);
number quotient(const number& a, const term& real_divisor);
number power(const number& a, const number& b);

/// A function of one operand that `takes_complex`, and gives complex.
number function_of(op function, const number& z);

} // namespace fusel::detail::formulas
