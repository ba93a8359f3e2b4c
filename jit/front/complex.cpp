// Complex arithmetic in terms of real. The inverse functions and tanh follow Kahan, "Branch cuts for complex
// elementary functions" (1987), so the sign of a zero chooses the side of a cut.
#include "front/complex.hpp"

#include "ir/op_table.hpp"
#include "ir/parts.hpp"
#include "ir/scalars.hpp"

#include <array>
#include <limits>
#include <numbers>

namespace fusel::detail {
namespace formulas {
namespace {

struct number {
    term x; ///< the real part
    term y;
};

term of(op function, const term& a) {
    return apply(function, a);
}
term of(op function, const term& a, const term& b) {
    return apply(function, a, b);
}
term minus(const term& a) {
    return apply(op::negative, a);
}
term like(const term& model, double value) {
    return literal_of(value, model.type());
}
term is_zero(const term& a) {
    return a == like(a, 0);
}

number choose(const term& condition, const number& a, const number& b) {
    return {select(condition, a.x, b.x), select(condition, a.y, b.y)};
}

number times_i(const number& z) {
    return {minus(z.y), z.x};
}
number over_i(const number& z) {
    return {z.y, minus(z.x)};
}
number scaled(const number& z, const term& factor) {
    return {z.x * factor, z.y * factor};
}

number product(const number& a, const number& b) {
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

/// Smith's method, which squares nothing and so does not overflow early.
number quotient(const number& a, const number& b) {
    const term flat = of(op::abs, b.x) >= of(op::abs, b.y);
    const number top = choose(flat, a, over_i(a));
    const number bottom = choose(flat, b, over_i(b));
    const term slope = select(is_zero(bottom.y), like(b.x, 0), bottom.y / bottom.x);
    const term divisor = bottom.x + bottom.y * slope;
    return {(top.x + top.y * slope) / divisor, (top.y - top.x * slope) / divisor};
}

number root(const number& z) {
    const term size = of(op::hypot, z.x, z.y);
    const term larger = of(op::sqrt, of(op::abs, z.x) * like(size, 0.5) + size * like(size, 0.5));
    const term height = of(op::abs, z.y);
    const term smaller = select(is_zero(larger), larger, height / (larger + larger));
    const number right = choose(z.x < like(size, 0), {smaller, larger}, {larger, smaller});
    const number found = choose(of(op::isinf, height), {height, height}, right);
    return {found.x, of(op::copysign, found.y, z.y)};
}

/// `size * factor`, but zero where `factor` is, even if `size` has overflowed.
term times_unless_zero(const term& size, const term& factor) {
    return select(is_zero(factor), factor, size * factor);
}

number polar(const term& size, const term& angle) {
    return {size * of(op::cos, angle), times_unless_zero(size, of(op::sin, angle))};
}

/// The logarithm of the size of `z`, given that size squared less one, which is exact enough near 1.
term log_of_size(const number& z, const term& excess) {
    return select(of(op::abs, excess) < like(excess, 0.5), of(op::log1p, excess) * like(excess, 0.5),
                  of(op::log, of(op::hypot, z.x, z.y)));
}

number logarithm(const number& z) {
    const term one = like(z.x, 1);
    const term larger = of(op::maximum, of(op::abs, z.x), of(op::abs, z.y));
    const term smaller = of(op::minimum, of(op::abs, z.x), of(op::abs, z.y));
    return {log_of_size(z, (larger - one) * (larger + one) + smaller * smaller), of(op::atan2, z.y, z.x)};
}

number log_one_plus(const number& z) {
    const number sum{z.x + like(z.x, 1), z.y};
    return {log_of_size(sum, z.x * (z.x + like(z.x, 2)) + z.y * z.y), of(op::atan2, sum.y, sum.x)};
}

number exp_less_one(const number& z) {
    const term half_sine = of(op::sin, z.y * like(z.y, 0.5));
    return {of(op::expm1, z.x) * of(op::cos, z.y) - like(z.y, 2) * half_sine * half_sine,
            polar(of(op::exp, z.x), z.y).y};
}

/// The exponents 0, 1 and 2 are exact.
number power(const number& a, const number& b) {
    const term zero = like(a.x, 0);
    const term nan = like(a.x, std::numeric_limits<double>::quiet_NaN());
    const number exponent = product(b, logarithm(a));
    number result = choose(is_zero(a.x) & is_zero(a.y), choose(zero < b.x, {zero, zero}, {nan, nan}),
                           polar(of(op::exp, exponent.x), exponent.y));
    const std::array<number, 3> exact{number{like(a.x, 1), zero}, a, product(a, a)};
    for (int n = 0; n < std::ssize(exact); ++n)
        result = choose((b.x == like(a.x, n)) & is_zero(b.y), exact[n], result);
    return result;
}

number hyperbolic_sine(const number& z) {
    return {of(op::sinh, z.x) * of(op::cos, z.y), times_unless_zero(of(op::cosh, z.x), of(op::sin, z.y))};
}

number hyperbolic_cosine(const number& z) {
    const term sine = of(op::sin, z.y);
    return {of(op::cosh, z.x) * of(op::cos, z.y),
            select(is_zero(sine), of(op::sign, z.x), of(op::sinh, z.x)) * sine};
}

number hyperbolic_tangent(const number& z) {
    const term one = like(z.x, 1);
    const term tangent = of(op::tan, z.y);
    const term secant_squared = one + tangent * tangent;
    // Beyond this the result no longer changes, and soon the square would overflow.
    const term sine = of(op::sinh, clip(z.x, like(one, -20), like(one, 20)));
    const term divisor = one + secant_squared * sine * sine;
    return {secant_squared * of(op::sqrt, one + sine * sine) * sine / divisor, tangent / divisor};
}

/// The roots of 1 - z and 1 + z.
std::array<number, 2> roots_beside_one(const number& z) {
    return {root({like(z.x, 1) - z.x, minus(z.y)}), root({like(z.x, 1) + z.x, z.y})};
}

number arcsine(const number& z) {
    const auto [p, q] = roots_beside_one(z);
    return {of(op::atan2, z.x, p.x * q.x - p.y * q.y), of(op::asinh, p.x * q.y - p.y * q.x)};
}

number arccosine(const number& z) {
    const auto [p, q] = roots_beside_one(z);
    return {of(op::atan2, p.x, q.x) * like(z.x, 2), of(op::asinh, q.x * p.y - q.y * p.x)};
}

number area_cosine(const number& z) {
    const number angle = arccosine(z);
    return {of(op::abs, angle.y), of(op::copysign, angle.x, z.y)};
}

number area_tangent(const number& z) {
    const term one = like(z.x, 1);
    const term x = of(op::abs, z.x);
    const term distance = of(op::hypot, one - x, z.y);
    const term growth = of(op::log1p, like(x, 4) * (x / distance) / distance);
    return {of(op::copysign, growth * like(x, 0.25), z.x),
            of(op::atan2, z.y + z.y, (one - x) * (one + x) - z.y * z.y) * like(x, 0.5)};
}

number direction(const number& z) {
    const term size = of(op::hypot, z.x, z.y);
    return choose(is_zero(size), {size, size}, {z.x / size, z.y / size});
}

number function_of(op function, const number& z) {
    switch (function) {
    case op::square: return product(z, z);
    case op::sign: return direction(z);
    case op::sqrt: return root(z);
    case op::rsqrt: return quotient({like(z.x, 1), like(z.x, 0)}, root(z));
    case op::exp: return polar(of(op::exp, z.x), z.y);
    case op::exp2: return polar(of(op::exp2, z.x), z.y * like(z.y, std::numbers::ln2));
    case op::expm1: return exp_less_one(z);
    case op::log: return logarithm(z);
    case op::log2: return scaled(logarithm(z), like(z.x, std::numbers::log2e));
    case op::log10: return scaled(logarithm(z), like(z.x, std::numbers::log10e));
    case op::log1p: return log_one_plus(z);
    case op::sinh: return hyperbolic_sine(z);
    case op::cosh: return hyperbolic_cosine(z);
    case op::tanh: return hyperbolic_tangent(z);
    case op::sin: return over_i(hyperbolic_sine(times_i(z)));
    case op::cos: return hyperbolic_cosine(times_i(z));
    case op::tan: return over_i(hyperbolic_tangent(times_i(z)));
    case op::asin: return arcsine(z);
    case op::acos: return arccosine(z);
    case op::atan: return over_i(area_tangent(times_i(z)));
    case op::asinh: return over_i(arcsine(times_i(z)));
    case op::acosh: return area_cosine(z);
    case op::atanh: return area_tangent(z);
    default: return {of(function, z.x), of(function, z.y)};
    }
}

number parts_in(const term& a, dtype type) {
    const term whole = cast(a, type);
    return {part_of(whole, part::real), part_of(whole, part::imaginary)};
}

term joined(const number& z) {
    return make_complex(z.x, z.y);
}

} // namespace
} // namespace formulas

term make_complex(const term& real, const term& imaginary) {
    const op_types types =
        resolve(op::hypot, {real.type(), real.is_weak()}, {imaginary.type(), imaginary.is_weak()});
    if (!types.valid)
        fail<error>("make_complex: the parts must be real");
    const std::array parts{cast(real, types.result), cast(imaginary, types.result)};
    const dims shape = broadcast_shapes(parts, "make_complex");
    return for_both_parts([&](part which) {
        return broadcast_to(parts[static_cast<std::size_t>(which)], shape, "make_complex");
    });
}

term real(const term& a) {
    return part_of(strong(a), part::real);
}

region real(const region& a) {
    return is_complex(a.type) ? part_of(a, part::real) : a;
}

term imag(const term& a) {
    return is_complex(a.type()) ? part_of(strong(a), part::imaginary)
                                : full(a.shape(), literal_of(0, a.type()), a.type());
}

region imag(const region& a) {
    return part_of(a, part::imaginary);
}

term conj(const term& a) {
    return is_complex(a.type()) ? make_pair_of(real(a), formulas::minus(imag(a))) : strong(a);
}

term angle(const term& a) {
    return apply(op::atan2, imag(a), real(a));
}

void require_order(const term& a, const char* caller) {
    if (is_complex(a.type()))
        fail<error>("{}: complex numbers have no order", caller);
}

term cast_complex(const term& a, dtype type) {
    if (a.is_weak())
        return for_both_parts([value = convert(a.weak_value(), type)](part which) {
            return make_argument(part_of(value, which));
        });
    if (type == dtype::b8)
        return cast(real(a), type) | cast(imag(a), type);
    if (!is_complex(type))
        return cast(real(a), type);
    return make_pair_of(cast(real(a), real_type(type)), cast(imag(a), real_type(type)));
}

term apply_complex(op operation, dtype type, const term& a) {
    using namespace formulas;
    const number z = parts_in(a, type);
    switch (operation) {
    case op::abs: return of(op::hypot, z.x, z.y);
    case op::isnan:
    case op::isinf: return of(operation, z.x) | of(operation, z.y);
    case op::isfinite: return of(operation, z.x) & of(operation, z.y);
    default: return joined(function_of(operation, z));
    }
}

// A real operand has no imaginary part to compute with, as in std::complex.
term apply_complex(op operation, dtype type, const term& a, const term& b) {
    using namespace formulas;
    broadcast_shapes(std::array{a, b}, operation == op::quotient ? "divide" : name_of(operation));
    const number p = parts_in(a, type);
    const number q = parts_in(b, type);
    const bool a_is_real = !is_complex(a.type());
    const bool b_is_real = !is_complex(b.type());
    switch (operation) {
    case op::equal: return (p.x == q.x) & (p.y == q.y);
    case op::not_equal: return !((p.x == q.x) & (p.y == q.y));
    case op::multiply: return joined(a_is_real ? scaled(q, p.x) : b_is_real ? scaled(p, q.x) : product(p, q));
    case op::quotient:
    case op::true_divide: return joined(b_is_real ? number{p.x / q.x, p.y / q.x} : quotient(p, q));
    case op::pow: return joined(power(p, q));
    default: return joined({of(operation, p.x, q.x), of(operation, p.y, q.y)});
    }
}

term squared_size(const term& a) {
    const auto square = [](const term& x) { return apply(op::square, x); };
    return is_complex(a.type()) ? square(real(a)) + square(imag(a)) : square(a);
}

term complex_products(prim::accumulate how, const term& a) {
    const dtype type = real_type(a.type());
    const auto [x, y] = formulas::product({placeholder(0, type), placeholder(1, type)},
                                          {placeholder(2, type), placeholder(3, type)});
    const std::array step{x, y};
    how.builtin = op::first_snippet;
    const std::vector<term> parts = make_accumulation(
        how,
        {std::array{real(a), imag(a)}, std::array{literal_of(1, type), literal_of(0, type)}, step, step, {}});
    return make_pair_of(parts[0], parts[1]);
}

} // namespace fusel::detail
