// What the parts of fusel::linalg have in common.
#pragma once

#include "front/syntax.hpp"

#include <fusel/linalg.hpp>

namespace fusel::detail::algebra {

// These give the operand in the type that it is computed in, or throw shape_error.
term as_matrices(const term& a, const char* caller);
term as_squares(const term& a, const char* caller);

/// The axes before the matrix.
dims batch_of(const dims& shape);
dims followed_by(const dims& batch, const dims& last);
term transposed(const term& matrices);
term identities(const dims& shape, dtype type);
term zero_of(dtype type);
term not_a_number(dtype type);

/// What pivots are compared by. As in LAPACK, that of a complex number takes no root.
term pivot_size(const term& a);
/// `a / pivot`, which is exactly 1 for equal ones. It is far shorter than the complex division, which also
/// provides for infinities.
term over_pivot(const term& a, const term& pivot);

/// Divides several numbers for the price of one division.
class common_divisor {
public:
    explicit common_divisor(const term& pivot);
    /// Every quotient is NaN unless this `holds`.
    void require(const term& holds);

    friend term operator/(const term& a, const common_divisor& by) { return a * by.boost_ * by.reciprocal_; }

private:
    term boost_; ///< a power of two for a subnormal pivot, whose reciprocal would overflow
    term reciprocal_;
};

} // namespace fusel::detail::algebra
