#include "complex.hpp"

#include "oracle.hpp"

#include <cmath>
#include <numbers>

namespace oracle {
namespace {

using number = std::complex<real>;

complex_array all_unknown(dtype type, const dims& shape) {
    const array part = broadcast_to(weak_scalar(unknown(type)), shape);
    return {part, part};
}

void set_within(complex_array& a, std::size_t position, number value, real error) {
    a.re.cells[position] = enclosing(a.re.type, value.real() - error, value.real() + error);
    a.im.cells[position] = enclosing(a.re.type, value.imag() - error, value.imag() + error);
}

/// Its square neither overflows nor underflows in float.
bool is_moderate(number z) {
    return std::abs(z) > 1e-15L && std::abs(z) < 1e15L;
}

} // namespace

complex_array multiply(const complex_array& a, const complex_array& b) {
    return {apply(op::subtract, apply(op::multiply, a.re, b.re), apply(op::multiply, a.im, b.im)),
            apply(op::add, apply(op::multiply, a.re, b.im), apply(op::multiply, a.im, b.re))};
}

complex_array approximate(complex_function function, const complex_array& a, const complex_array& b,
                          real ulps) {
    complex_array result = all_unknown(a.re.type, broadcast_shapes(a.re.shape, b.re.shape));
    for (std::int64_t position = 0; position < size_of(result.re.shape); ++position) {
        const dims i = unravel(position, result.re.shape);
        const auto point = [&](const complex_array& z) {
            return z.re.at(i).is_exact() && z.im.at(i).is_exact() ? number(z.re.at(i).low, z.im.at(i).low)
                                                                  : number(not_a_number);
        };
        const number value = function(point(a), point(b));
        if (is_moderate(point(a)) && is_moderate(point(b)) && is_moderate(value))
            set_within(result, position, value, ulps * limits_of(a.re.type).epsilon * std::abs(value));
    }
    return result;
}

complex_array fourier(const complex_array& a, std::size_t axis, bool inverse, real scale) {
    const type_limits& limits = limits_of(a.re.type);
    const std::int64_t n = a.re.shape[axis];
    std::vector<number> turns(n);
    for (std::int64_t k = 0; k < n; ++k)
        turns[k] = std::polar(scale, (inverse ? 2 : -2) * std::numbers::pi_v<real> * k / n);

    complex_array result = all_unknown(a.re.type, a.re.shape);
    for (const auto& line : rows_of(a.re.shape, static_cast<std::int64_t>(axis))) {
        real size = limits.smallest_normal * n / scale;
        real doubt = 0;
        for (const std::size_t position : line) {
            for (const cell& part : {a.re.cells[position], a.im.cells[position]}) {
                size += std::abs(part.low);
                doubt += part.high - part.low;
            }
        }
        if (!(size + doubt < std::sqrt(limits.highest)))
            continue;
        // A fast transform has log n passes, and each errs by a few ulps of values that `size` bounds.
        const real error = scale * (doubt + 8 * std::log2(2.0L * n) * limits.epsilon * (size + doubt));
        for (std::int64_t k = 0; k < n; ++k) {
            number sum;
            for (std::int64_t j = 0; j < n; ++j)
                sum += turns[j * k % n] * number(a.re.cells[line[j]].low, a.im.cells[line[j]].low);
            set_within(result, line[k], sum, error);
        }
    }
    return result;
}

} // namespace oracle
