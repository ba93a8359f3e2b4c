// Floating functions on ranges. Sums, products, quotients and square roots of points are IEEE's. The other
// functions may err as the OpenCL specification's table of ULP values allows.
#include "arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <vector>

namespace oracle {
namespace {

/// `value` with an error of up to `ulps`. Zeros, infinities and NaN are special cases, which must be exact.
cell within(dtype type, real ulps, real value) {
    if (value == 0 || !std::isfinite(value))
        return exactly(type, value);
    const type_limits& limits = limits_of(type);
    const real error = ulps * limits.epsilon * std::fmax(std::abs(value), limits.smallest_normal);
    return enclosing(type, value - error, value + error);
}

/// Rounding to `real` first could round a double twice. Going through double is harmless for float.
cell sum(dtype type, real a, real b) {
    return rounded(type, static_cast<double>(a) + static_cast<double>(b));
}

cell product(dtype type, real a, real b) {
    return rounded(type, static_cast<double>(a) * static_cast<double>(b));
}

cell ratio(dtype type, real a, real b) {
    return rounded(type, static_cast<double>(a) / static_cast<double>(b));
}

cell fused(dtype type, real a, real b, real c) {
    return type == dtype::f32
               ? exactly(type, std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c)))
               : exactly(type,
                         std::fma(static_cast<double>(a), static_cast<double>(b), static_cast<double>(c)));
}

cell modulo(dtype type, real a, real b) {
    const real rest = std::fmod(a, b);
    if (rest == 0)
        return exactly(type, std::copysign(0.0L, b));
    return (rest < 0) != (b < 0) ? sum(type, rest, b) : exactly(type, rest);
}

cell floor_quotient(dtype type, real a, real b) {
    if (b == 0)
        return exactly(type, a / b);
    const real rest = std::fmod(a, b);
    const real whole = std::rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    if (whole == 0)
        return exactly(type, std::copysign(0.0L, a / b));
    // NumPy's method subtracts, divides and snaps to an integer, which hides errors well below one half.
    constexpr real ulps = 4;
    return std::abs(whole) * ulps * limits_of(type).epsilon < 0.25 ? exactly(type, whole)
                                                                   : within(type, 3 * ulps, whole);
}

/// Where subnormals are flushed, OpenCL has it step over them.
cell next_after(dtype type, real a, real b) {
    const cell next = type == dtype::f32
                          ? exactly(type, std::nextafter(static_cast<float>(a), static_cast<float>(b)))
                          : exactly(type, std::nextafter(static_cast<double>(a), static_cast<double>(b)));
    if (perhaps_flushed(next).is_exact())
        return next;
    return hull(next, exactly(type, std::copysign(limits_of(type).smallest_normal, next.low)));
}

/// The lesser or greater of two zeros may be either.
cell extreme(dtype type, real a, real b, real chosen) {
    return a == b ? hull(exactly(type, a), exactly(type, b)) : exactly(type, chosen);
}

cell at_point(op operation, dtype type, real a, real b) {
    constexpr real degree = std::numbers::pi_v<real> / 180;
    switch (operation) {
    case op::add: return sum(type, a, b);
    case op::subtract: return sum(type, a, -b);
    case op::multiply: return product(type, a, b);
    case op::square: return product(type, a, a);
    case op::true_divide:
    case op::quotient: return ratio(type, a, b);
    case op::negative: return exactly(type, -a);
    case op::positive: return exactly(type, a);
    case op::abs: return exactly(type, std::abs(a));
    case op::sign: return exactly(type, a == 0 ? 0 : std::isnan(a) ? a : std::copysign(1.0L, a));
    case op::fmod: return exactly(type, std::fmod(a, b));
    case op::mod: return modulo(type, a, b);
    case op::floor_divide: return floor_quotient(type, a, b);
    case op::minimum: return extreme(type, a, b, std::isunordered(a, b) ? not_a_number : std::fmin(a, b));
    case op::maximum: return extreme(type, a, b, std::isunordered(a, b) ? not_a_number : std::fmax(a, b));
    case op::fmin: return extreme(type, a, b, std::fmin(a, b));
    case op::fmax: return extreme(type, a, b, std::fmax(a, b));
    case op::floor: return exactly(type, std::floor(a));
    case op::ceil: return exactly(type, std::ceil(a));
    case op::trunc: return exactly(type, std::trunc(a));
    case op::round:
    case op::rint: return exactly(type, std::rint(a));
    case op::copysign:
        return std::isnan(b) ? hull(exactly(type, a), exactly(type, -a)) : exactly(type, std::copysign(a, b));
    case op::nextafter: return next_after(type, a, b);
    case op::pow: return within(type, 16, std::pow(a, b));
    case op::sqrt: return rounded(type, std::sqrt(static_cast<double>(a)));
    case op::rsqrt: return within(type, 2, 1 / std::sqrt(a));
    case op::cbrt: return within(type, 2, std::cbrt(a));
    case op::exp: return within(type, 3, std::exp(a));
    case op::exp2: return within(type, 3, std::exp2(a));
    case op::expm1: return within(type, 3, std::expm1(a));
    case op::log: return within(type, 3, std::log(a));
    case op::log2: return within(type, 3, std::log2(a));
    case op::log10: return within(type, 3, std::log10(a));
    case op::log1p: return within(type, 2, std::log1p(a));
    case op::sin: return within(type, 4, std::sin(a));
    case op::cos: return within(type, 4, std::cos(a));
    case op::tan: return within(type, 5, std::tan(a));
    case op::asin: return within(type, 4, std::asin(a));
    case op::acos: return within(type, 4, std::acos(a));
    case op::atan: return within(type, 5, std::atan(a));
    case op::atan2: return within(type, 6, std::atan2(a, b));
    case op::sinh: return within(type, 4, std::sinh(a));
    case op::cosh: return within(type, 4, std::cosh(a));
    case op::tanh: return within(type, 5, std::tanh(a));
    case op::asinh: return within(type, 4, std::asinh(a));
    case op::acosh: return within(type, 4, std::acosh(a));
    case op::atanh: return within(type, 5, std::atanh(a));
    case op::deg2rad: return within(type, 2, a * degree);
    case op::rad2deg: return within(type, 2, a / degree);
    case op::erf: return within(type, 16, std::erf(a));
    case op::erfc: return within(type, 16, std::erfc(a));
    case op::hypot: return within(type, 4, std::hypot(a, b));
    default: throw std::logic_error("the oracle lacks a floating operation");
    }
}

/// Whether the function is monotonic in each operand over these ranges, once they are cut at zero.
bool is_monotonic(op operation, const cell& a, const cell& b) {
    const bool points = a.low == a.high && b.low == b.high;
    const auto keeps_sign = [&](real (*slope)(real)) {
        return points || (a.high - a.low < 1 && slope(a.low) * slope(a.high) > 0);
    };
    switch (operation) {
    case op::fmod:
    case op::mod:
    case op::floor_divide: return points;
    case op::pow: return b.low == b.high || a.low > 0;
    case op::sin:
    case op::tan: return keeps_sign([](real x) { return std::cos(x); });
    case op::cos: return keeps_sign([](real x) { return std::sin(x); });
    case op::asin:
    case op::acos:
    case op::atanh: return !(a.low < -1 && a.high > 1); // both ends are NaN, but not what lies between
    default: return true;
    }
}

/// Where a monotonic function has its extremes.
std::vector<real> corners(const cell& c) {
    if (c.is_exact())
        return {c.low};
    if (std::signbit(c.low) == std::signbit(c.high))
        return {c.low, c.high};
    return {c.low, -0.0L, 0.0L, c.high};
}

/// OpenCL has no such function, so its error is that of NumPy's formula.
cell log_add_exp(const cell& a, const cell& b) {
    const cell gap = apply(op::abs, apply(op::subtract, a, b));
    const cell apart = apply(op::log1p, apply(op::exp, apply(op::negative, gap)));
    const cell excess = select(apply(op::equal, a, b), apply(op::log, exactly(a.type, 2)), apart);
    return apply(op::add, apply(op::maximum, a, b), excess);
}

cell over_ranges(op operation, const cell& a, const cell& b) {
    cell result = at_point(operation, a.type, a.low, b.low);
    if (a.is_exact() && b.is_exact())
        return result;
    if (!is_monotonic(operation, a, b))
        return unknown(a.type);
    for (const real x : corners(a))
        for (const real y : corners(b))
            result = hull(result, at_point(operation, a.type, x, y));
    return result;
}

/// The leeway that `result` has from its own rounding and from that of its operands.
real leeway_of(op operation, const cell& a, const cell& b, const cell& result) {
    const bool multiplies = operation == op::multiply || operation == op::square;
    if (!multiplies && operation != op::true_divide && operation != op::quotient && operation != op::sqrt)
        return 0;
    const auto has_lost_bits = [](const cell& c) {
        return c.leeway > 0 && std::max(-c.low, c.high) < limits_of(c.type).smallest_normal;
    };
    const auto is_ordinary = [](const cell& c) {
        return std::isfinite(c.low) && (c.low != 0 || c.high != 0);
    };
    // What underflows or overflows in one arrangement need not in another.
    if (has_lost_bits(a) || has_lost_bits(b) || (is_ordinary(a) && is_ordinary(b) && std::isinf(result.low)))
        return infinity;
    const real inherited = a.leeway + b.leeway;
    if (!is_ordinary(a) || !is_ordinary(b))
        return std::isinf(inherited) ? inherited : 0;
    if (!multiplies) // as a reciprocal root, of 2 ulps, and a product
        return inherited + 3;
    const bool is_exact = a.is_exact() && b.is_exact() && std::fma(a.low, b.low, -result.low) == 0;
    return inherited + (is_exact ? 0 : 1);
}

} // namespace

cell float_arithmetic(op operation, const cell& a, const cell& b) {
    if (operation == op::logaddexp)
        return log_add_exp(a, b);
    cell result = over_ranges(operation, a, b);
    result.leeway = leeway_of(operation, a, b, result);
    return result;
}

cell fma(const cell& a, const cell& b, const cell& c) {
    if (a.is_unknown() || b.is_unknown() || c.is_unknown())
        return unknown(a.type);
    cell result = fused(a.type, a.low, b.low, c.low);
    for (const real x : corners(perhaps_flushed(a)))
        for (const real y : corners(perhaps_flushed(b)))
            for (const real z : corners(perhaps_flushed(c)))
                result = hull(result, fused(a.type, x, y, z));
    return perhaps_flushed(result);
}

} // namespace oracle
