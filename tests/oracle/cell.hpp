// One element, as the oracle knows it: the range of values that a correct device may hold there.
//
// Integers, moved data and IEEE's arithmetic on them are single points. Rounding that is left open (the order
// of a sum, the last places of `exp`) widens a range by just what is allowed, and later operations carry that
// along.
#pragma once

#include <fusel/detail/dtype.hpp>
#include <fusel/detail/ops.hpp>

#include <cstdint>
#include <limits>
#include <string>

namespace oracle {

using fusel::detail::dtype;
using fusel::detail::op;

/// Holds any value of any element type exactly.
using real = long double;
static_assert(std::numeric_limits<real>::digits >= 64);

inline constexpr real infinity = std::numeric_limits<real>::infinity();
inline constexpr real not_a_number = std::numeric_limits<real>::quiet_NaN();

/// A point (NaN and infinities included), a finite range of floats, or unknown. In a range, -0 lies below +0.
struct cell {
    dtype type = dtype::b8;
    real low = -infinity;
    real high = infinity;
    /// How many ulps further it may lie as the term of a sum, which may fuse or rearrange the products,
    /// quotients and roots that made it. Any other operation ignores this, and drops it.
    real leeway = 0;

    [[nodiscard]] bool is_unknown() const { return low == -infinity && high == infinity; }
    [[nodiscard]] bool is_exact() const;
    [[nodiscard]] bool is_nan() const { return low != low; }
    [[nodiscard]] bool admits(real value) const;
};

/// What `std::numeric_limits` says of a type.
struct type_limits {
    real lowest;
    real highest;
    real smallest_normal;
    real epsilon;
    int digits;
};
const type_limits& limits_of(dtype type);

inline cell unknown(dtype type) {
    return {type};
}
/// `value` must be one that `type` holds.
inline cell exactly(dtype type, real value) {
    return {type, value, value};
}
inline cell truth(bool value) {
    return exactly(dtype::b8, value ? 1 : 0);
}

/// The integer with these low bits. For bool, whether any is set.
cell wrapped(dtype type, std::uint64_t bits);
/// An integer in two's complement.
std::uint64_t bits_of(real integer);

/// The float nearest to `value`.
cell rounded(dtype type, real value);
/// The narrowest range of floats that holds [low, high]; unknown if it overflows.
cell enclosing(dtype type, real low, real high);
/// Either of the two, or anything between.
cell hull(const cell& a, const cell& b);
/// A float that is zero may have either sign.
cell with_either_zero(cell c);

/// From now on the device may take a subnormal operand or result for zero, as OpenCL lets some do.
void allow_flushing(bool allowed);
/// With the zeros too, if it may be flushed.
cell perhaps_flushed(cell c);

cell from_scalar(fusel::detail::scalar value);
/// The cell must be exact.
fusel::detail::scalar to_scalar(const cell& c);
std::string to_string(const cell& c);

cell cast(const cell& given, dtype type);
cell select(const cell& condition, const cell& a, const cell& b);
/// The operands already have the type that the operation works in.
cell apply(op operation, const cell& a, const cell& b);
cell apply(op operation, const cell& a);
/// Floats of one type.
cell fma(const cell& a, const cell& b, const cell& c);

} // namespace oracle
