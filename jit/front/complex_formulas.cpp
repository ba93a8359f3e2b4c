// Products, quotients and whole powers take NumPy's steps, and so have its bits. The inverse functions and
// tanh follow Kahan, "Branch cuts for complex elementary functions" (1987), so the sign of a zero chooses the
// side of a cut. Infinities and NaN give the values of Annex G of the C standard.
//
// Nothing here branches. A rare case changes the operands of a costly function rather than call it again.
#include "front/complex_formulas.hpp"

#include <cmath>
#include <limits>
#include <numbers>

namespace fusel::detail::formulas {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
using std::numbers::ln2;

// Real terms

term of(op function, const term& a) {
    return apply(function, a);
}
term of(op function, const term& a, const term& b) {
    return apply(function, a, b);
}
term minus(const term& a) {
    return of(op::negative, a);
}
term abs(const term& a) {
    return of(op::abs, a);
}
term like(const term& model, double value) {
    return literal_of(value, model.type());
}
term is_zero(const term& a) {
    return a == like(a, 0);
}
term is_infinite(const term& a) {
    return of(op::isinf, a);
}
term is_finite(const term& a) {
    return of(op::isfinite, a);
}
term halved(const term& a) {
    return a * like(a, 0.5);
}
term with_sign_of(const term& sign, double size) {
    return of(op::copysign, like(sign, size), sign);
}

/// The limits of a term's type.
struct format {
    explicit format(const term& a)
        : digits(a.type() == dtype::f32 ? 24 : 53), top(a.type() == dtype::f32 ? 128 : 1024) {}

    int digits;
    int top; ///< 2 to this power overflows
    double epsilon = std::ldexp(1, 1 - digits);
};

// Complex terms

number real_like(const number& model, double value) {
    return {like(model.x, value), like(model.x, 0)};
}
term is_zero(const number& z) {
    return is_zero(z.x) & is_zero(z.y);
}
term is_infinite(const number& z) {
    return is_infinite(z.x) | is_infinite(z.y);
}
term is_finite(const number& z) {
    return is_finite(z.x) & is_finite(z.y);
}
term size_of(const number& z) {
    return of(op::hypot, z.x, z.y);
}
/// Within a factor of 2 of the size, or infinite if it is near to overflow.
term rough_size(const number& z) {
    return abs(z.x) + abs(z.y);
}

/// Moves a size away from both ends of the type's range, by a power of 4 and so exactly.
class rescaling {
public:
    explicit rescaling(const term& size)
        : rescaling(size, size >= like(size, std::ldexp(1, format(size).top - 4))) {}
    rescaling(const term& size, term is_huge)
        : size_(size), is_huge_(std::move(is_huge)),
          is_tiny_(size < like(size, std::ldexp(1, format(size).digits - format(size).top))) {}

    /// `function` of the factor. The host computes it.
    [[nodiscard]] term factor(double (*function)(double)) const {
        return select(is_huge_, like(size_, function(0x1p-4)),
                      select(is_tiny_, like(size_, function(std::ldexp(1, 2 * format(size_).digits))),
                             like(size_, function(1))));
    }
    [[nodiscard]] term factor() const {
        return factor([](double f) { return f; });
    }
    [[nodiscard]] term inverse() const {
        return factor([](double f) { return 1 / f; });
    }

private:
    term size_;
    term is_huge_;
    term is_tiny_;
};

/// A finite number in the direction of `z`: rescaled, or with 1 for an infinite part and 0 for the other.
number tamed(const number& z, const rescaling& by) {
    const auto box = [](const term& part) {
        return of(op::copysign, cast(is_infinite(part), part.type()), part);
    };
    return choose(is_infinite(z), {box(z.x), box(z.y)}, scaled(z, by.factor()));
}

number direction(const number& z) {
    const number near = tamed(z, rescaling(rough_size(z)));
    // As in NumPy, two infinite parts give no direction.
    const term size = select(is_infinite(z.x) & is_infinite(z.y), like(z.x, not_a_number), size_of(near));
    return choose(is_zero(size), real_like(z, 0), {near.x / size, near.y / size});
}

number root(const number& z) {
    const rescaling by(rough_size(z));
    const number near = scaled(z, by.factor());
    const term larger = of(op::sqrt, halved(abs(near.x) + size_of(near))) *
                        by.factor([](double f) { return 1 / std::sqrt(f); });
    const term height = abs(z.y);
    const term smaller = select(is_zero(larger), larger, height / (larger + larger));
    const number right = choose(z.x < like(z.x, 0), {smaller, larger}, {larger, smaller});
    const number found = choose(is_infinite(height), {height, height}, right);
    return {found.x, of(op::copysign, found.y, z.y)};
}

// Exponentials

/// An exponential of `x`, which may overflow though its product with a sine or cosine does not. Up to two
/// whole steps come off the argument, exactly, and return as factors. Each leaves an argument so large that
/// cosh and sinh are half the exponential.
class growth {
public:
    growth(op function, const term& x) {
        const double log_of_base = function == op::exp2 ? ln2 : 1;
        const double limit = std::floor((format(x).top - 1) * ln2 / log_of_base);
        const double step = limit - 20;
        const term factor = like(x, function == op::exp2 ? std::exp2(step) : std::exp(step));
        const term once = like(x, limit) < x;
        const term twice = like(x, limit + step) < x;
        first_ = select(once, factor, like(x, 1));
        second_ = select(twice, factor, like(x, 1));
        rest_ = of(function, x - select(twice, like(x, 2 * step), select(once, like(x, step), like(x, 0))));
    }

    /// In this order a subnormal `sine` loses no bits. A zero stays, whatever the size.
    [[nodiscard]] term times_sine(const term& sine) const { return select(is_zero(sine), sine, times(sine)); }
    [[nodiscard]] term times(const term& factor) const { return factor * first_ * rest_ * second_; }
    /// Zero or infinite where the exponential of an infinite `x` is.
    [[nodiscard]] const term& rest() const { return rest_; }

private:
    term first_;
    term second_;
    term rest_;
};

/// `function` is exp or exp2, for the real part. The imaginary part is in radians.
number exponential(const number& z, op function = op::exp) {
    const growth size(function, z.x);
    return choose(is_infinite(z.x) & !is_finite(z.y), {size.rest(), size.rest() * like(z.x, 0)},
                  {size.times(of(op::cos, z.y)), size.times_sine(of(op::sin, z.y))});
}

number exp_less_one(const number& z) {
    const number whole = exponential(z);
    const term half_sine = of(op::sin, halved(z.y));
    const term near = of(op::expm1, z.x) * of(op::cos, z.y) - like(z.y, 2) * half_sine * half_sine;
    return {select(abs(z.x) < like(z.x, 1), near, whole.x - like(z.x, 1)), whole.y};
}

/// `function(y)`, but 1 if y has none and the size that it will meet `is_final`: zero or infinite.
term circular(op function, const term& y, const term& is_final) {
    return select(is_final & !is_finite(y), like(y, 1), of(function, y));
}

number hyperbolic_sine(const number& z) {
    const term cosine = circular(op::cos, z.y, is_zero(z.x) | is_infinite(z.x));
    return {growth(op::sinh, abs(z.x)).times(cosine) * with_sign_of(z.x, 1),
            growth(op::cosh, abs(z.x)).times_sine(of(op::sin, z.y))};
}

number hyperbolic_cosine(const number& z) {
    return {growth(op::cosh, abs(z.x)).times(circular(op::cos, z.y, is_infinite(z.x))),
            growth(op::sinh, abs(z.x)).times_sine(circular(op::sin, z.y, is_zero(z.x))) *
                with_sign_of(z.x, 1)};
}

number hyperbolic_tangent(const number& z) {
    const term one = like(z.x, 1);
    const term tangent = select(is_infinite(z.x) & !is_finite(z.y), with_sign_of(z.y, 0), of(op::tan, z.y));
    const term secant_squared = one + tangent * tangent;
    // Beyond this the real part is 1 and the imaginary part only decays, and soon the square would overflow.
    const term x = clip(z.x, like(one, -20), like(one, 20));
    const term decay = of(op::exp, (abs(x) - abs(z.x)) * like(one, 2));
    const term sine = of(op::sinh, x);
    const term divisor = one + secant_squared * sine * sine;
    return {select(is_zero(z.x), z.x, secant_squared * of(op::sqrt, one + sine * sine) * sine / divisor),
            select(is_zero(z.y), z.y, tangent / divisor * decay)};
}

// Logarithms

/// The squared size of `z`, plus `offset`. Each rounding error is recovered, for when they nearly cancel.
term squared_size_plus(const number& z, const term& offset) {
    const term a = of(op::maximum, abs(z.x), abs(z.y));
    const term b = of(op::minimum, abs(z.x), abs(z.y));
    const term larger = a * a;
    const term smaller = b * b;
    const term sum = larger + smaller;
    return sum + offset + (larger - sum + smaller) + fma(a, a, minus(larger)) + fma(b, b, minus(smaller));
}

/// `excess` is the squared size of `z`, less one.
number logarithm(const number& z, const term& excess) {
    const rescaling by(rough_size(z));
    const term far =
        of(op::log, size_of(scaled(z, by.factor()))) - by.factor([](double f) { return std::log(f); });
    return {select(abs(excess) < like(excess, 0.5), halved(of(op::log1p, excess)), far),
            of(op::atan2, z.y, z.x)};
}

number logarithm(const number& z) {
    return logarithm(z, squared_size_plus(z, like(z.x, -1)));
}

number log_one_plus(const number& z) {
    return logarithm({z.x + like(z.x, 1), z.y}, squared_size_plus(z, z.x + z.x));
}

/// `z` to a whole power between -128 and 128, by squaring. Not finite if any step overflows.
number whole_power(const number& z, const term& exponent) {
    const term bits = cast(abs(exponent), dtype::i32);
    number result = real_like(z, 1);
    number square = z;
    for (int bit = 1; bit < 128; bit *= 2, square = product(square, square))
        result = choose(cast(bits & literal_of(bit, dtype::i32), dtype::b8), product(result, square), result);
    result = choose((exponent < like(z.x, 0)) & is_finite(result), quotient(real_like(z, 1), result), result);
    // For these NumPy leaves out the first factor of 1, which can change the sign of a zero.
    number low = z;
    for (int n = 1; n <= 3; ++n, low = product(z, low))
        result = choose(exponent == like(z.x, n), low, result);
    return result;
}

// Inverse functions

/// What the inverse sine and cosine of `z` share.
struct arc {
    explicit arc(const number& z) {
        const term one = like(z.x, 1);
        const double epsilon = format(one).epsilon;
        const number p = root({one - z.x, minus(z.y)});
        const number q = root({one + z.x, z.y});
        // Far out, 1 counts for nothing beside z; near 0, the roots would round a subnormal part away.
        const term is_far = (abs(z.x) >= like(one, 1 / epsilon)) | (abs(z.y) >= like(one, 1 / epsilon));
        const term far_height = of(op::log, size_of({halved(z.x), halved(z.y)})) + like(one, 2 * ln2);
        width = select(is_zero(z.x), one, select(is_far, abs(z.y), p.x * q.x - p.y * q.y));
        height =
            select(is_far, of(op::copysign, far_height, z.y),
                   select(rough_size(z) < like(one, epsilon), z.y, of(op::asinh, p.x * q.y - p.y * q.x)));
    }

    term width;  ///< is to the real part of z as the cosine of the real angle is to its sine
    term height; ///< the imaginary part of the inverse sine
};

number arcsine(const number& z) {
    const arc found(z);
    return {of(op::atan2, z.x, found.width), found.height};
}

number arccosine(const number& z) {
    const arc found(z);
    return {of(op::atan2, found.width, z.x), minus(found.height)};
}

number area_cosine(const number& z) {
    const number angle = arccosine(z);
    return {abs(angle.y), of(op::copysign, angle.x, z.y)};
}

number area_tangent(const number& z) {
    const term one = like(z.x, 1);
    const term x = abs(z.x);
    const term y = abs(z.y);
    const term half_distance = size_of({halved(one - x), halved(y)});
    // Beside the pole the quotient would overflow.
    const term size =
        select((x == one) & (y < like(y, format(y).epsilon)), halved(like(y, ln2) - of(op::log, y)),
               of(op::log1p, x / half_distance / half_distance) * like(x, 0.25));
    const term angle = halved(of(op::atan2, y, halved((one - x) * (one + x) - y * y)));
    return {of(op::copysign, select(is_infinite(z) | is_zero(x), like(x, 0), size), z.x),
            of(op::copysign, select(is_infinite(y), like(y, std::numbers::pi / 2), angle), z.y)};
}

} // namespace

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

// Smith's method, on rescaled operands.
number quotient(const number& a, const number& b) {
    // The dividend shrinks only if it must, since a tiny part beside a huge one would lose bits.
    const rescaling above(rough_size(a), is_infinite(rough_size(a)));
    const rescaling below(rough_size(b));
    const number dividend = tamed(a, above);
    const number divisor = tamed(b, below);
    const term is_flat = abs(divisor.x) >= abs(divisor.y);
    const number top = choose(is_flat, dividend, over_i(dividend));
    const number bottom = choose(is_flat, divisor, over_i(divisor));
    const term slope = bottom.y / bottom.x;
    const term reciprocal = like(slope, 1) / (bottom.x + bottom.y * slope);
    const number near = scaled({top.x + top.y * slope, top.y - top.x * slope}, reciprocal);
    const term endless = like(slope, infinity);
    const term restore = select(is_infinite(a), endless, above.inverse()) *
                         select(is_infinite(b), like(slope, 0), below.factor());
    return choose(is_zero(b), scaled(a, endless), scaled(near, restore));
}

number quotient(const number& a, const term& real_divisor) {
    const term factor = rescaling(abs(real_divisor)).factor();
    return scaled(scaled(a, like(factor, 1) / (real_divisor * factor)), factor);
}

number power(const number& a, const number& b) {
    const term zero = like(a.x, 0);
    const number exact = whole_power(a, b.x);
    // Where the products overflow, the logarithm does not.
    const term is_exact = is_zero(b.y) & (of(op::trunc, b.x) == b.x) & (abs(b.x) < like(zero, 100)) &
                          (is_finite(exact) | (b.x == like(zero, 1)));
    const term of_zero = select(zero < b.x, zero, like(zero, not_a_number));
    return choose(is_zero(a) & !is_zero(b), {of_zero, of_zero},
                  choose(is_exact, exact, exponential(product(b, logarithm(a)))));
}

number function_of(op function, const number& z) {
    switch (function) {
    case op::square: return product(z, z);
    case op::sign: return direction(z);
    case op::sqrt: return root(z);
    case op::rsqrt: return quotient(real_like(z, 1), root(z));
    case op::exp: return exponential(z);
    case op::exp2: return exponential({z.x, z.y * like(z.y, ln2)}, op::exp2);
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

} // namespace fusel::detail::formulas
