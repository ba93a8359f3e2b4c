#include "front/smooth_formulas.hpp"

#include "front/derivatives.hpp"

#include <numbers>

namespace fusel::detail::formulas::smooth {
namespace {

using std::numbers::ln2;

term constant(const number& like, double value) {
    return literal_of(value, like.x.type());
}
number times(const number& z, double factor) {
    return scaled(z, constant(z, factor));
}
number one_plus(const number& z) {
    return {constant(z, 1) + z.x, z.y};
}
number one_minus(const number& z) {
    return {constant(z, 1) - z.x, apply(op::negative, z.y)};
}
term vanishes(const number& z) {
    return (z.x == constant(z, 0)) & (z.y == constant(z, 0));
}
term radius(const number& z) {
    return apply(op::hypot, z.x, z.y);
}
number from_polar(const term& size, const term& angle) {
    return {size * apply(op::cos, angle), size * apply(op::sin, angle)};
}

number exp(const number& z) {
    return from_polar(apply(op::exp, z.x), z.y);
}
number log(const number& z) {
    return {apply(op::log, radius(z)), apply(op::atan2, z.y, z.x)};
}
number sqrt(const number& z) {
    return from_polar(apply(op::sqrt, radius(z)), apply(op::atan2, z.y, z.x) * constant(z, 0.5));
}
number sinh(const number& z) {
    return {apply(op::sinh, z.x) * apply(op::cos, z.y), apply(op::cosh, z.x) * apply(op::sin, z.y)};
}
number cosh(const number& z) {
    return {apply(op::cosh, z.x) * apply(op::cos, z.y), apply(op::sinh, z.x) * apply(op::sin, z.y)};
}
/// Both sinh and cosh are divided by the cosh of the real part, which may overflow.
number tanh(const number& z) {
    const term tangent = apply(op::tanh, z.x);
    const number turn = from_polar(constant(z, 1), z.y);
    return ratio({tangent * turn.x, turn.y}, {turn.x, tangent * turn.y});
}
number asin(const number& z) {
    const number p = sqrt(one_minus(z));
    const number q = sqrt(one_plus(z));
    return {apply(op::atan2, z.x, p.x * q.x - p.y * q.y), apply(op::asinh, p.x * q.y - p.y * q.x)};
}
number atanh(const number& z) {
    const number above = log(one_plus(z));
    const number below = log(one_minus(z));
    return times({above.x - below.x, above.y - below.y}, 0.5);
}
number sign(const number& z) {
    const term size = radius(z);
    return choose(vanishes(z), {constant(z, 0), constant(z, 0)}, {z.x / size, z.y / size});
}

} // namespace

// Any constant cancels, and this one keeps the square of the divisor in range.
number ratio(const number& a, const number& b) {
    const term shrink = stop_gradient(constant(b, 1) / (apply(op::abs, b.x) + apply(op::abs, b.y)));
    const number near = scaled(b, shrink);
    return product(scaled(a, shrink), scaled({near.x, apply(op::negative, near.y)},
                                             constant(b, 1) / (near.x * near.x + near.y * near.y)));
}

// At a base of zero, only the first three whole powers have derivatives up to the third that are not zero.
number raised(const number& a, const number& b) {
    const term zero = constant(a, 0);
    number at_zero{zero, zero};
    number whole = a;
    for (int n = 1; n <= 3; ++n, whole = product(whole, a))
        at_zero = choose((b.x == constant(b, n)) & (b.y == zero), whole, at_zero);
    return choose(vanishes(a), at_zero, exp(product(b, log(a))));
}

std::optional<number> form_of(op function, const number& z) {
    switch (function) {
    case op::sign: return sign(z);
    case op::sqrt: return sqrt(z);
    case op::rsqrt: return exp(times(log(z), -0.5));
    case op::exp:
    case op::expm1: return exp(z);
    case op::exp2: return exp(times(z, ln2));
    case op::log: return log(z);
    case op::log2: return times(log(z), std::numbers::log2e);
    case op::log10: return times(log(z), std::numbers::log10e);
    case op::log1p: return log(one_plus(z));
    case op::sinh: return sinh(z);
    case op::cosh: return cosh(z);
    case op::tanh: return tanh(z);
    case op::sin: return over_i(sinh(times_i(z)));
    case op::cos: return cosh(times_i(z));
    case op::tan: return over_i(tanh(times_i(z)));
    case op::asin: return asin(z);
    case op::acos: return times(asin(z), -1);
    case op::atan: return over_i(atanh(times_i(z)));
    case op::asinh: return over_i(asin(times_i(z)));
    case op::acosh: return scaled(over_i(asin(z)), apply(op::copysign, constant(z, 1), z.y));
    case op::atanh: return atanh(z);
    default: return std::nullopt;
    }
}

} // namespace fusel::detail::formulas::smooth
