// Drivers round log, sin, sqrt and division differently, and may or may not fuse a product with a sum. This
// uses none of them, and adds to a product only through fma, so every device gives the same bits.
#include "opencl/normal.hpp"

#include "ir/scalars.hpp"
#include "opencl/syntax.hpp"

#include <cmath>
#include <numbers>
#include <vector>

namespace fusel::detail {
namespace {

std::string vector_literal(double value, dtype type) {
    return "($T)" + literal_text(convert(value, type));
}

/// Declares `name` as the polynomial in `x` with these coefficients, from the constant up.
std::string horner(std::string_view name, std::string_view x, std::vector<double> coefficients, dtype type) {
    std::string code = fmt::format("$T {} = {};", name, vector_literal(coefficients.back(), type));
    for (coefficients.pop_back(); !coefficients.empty(); coefficients.pop_back())
        code +=
            fmt::format("\n{0} = fma({0}, {1}, {2});", name, x, vector_literal(coefficients.back(), type));
    return code;
}

} // namespace

std::string box_muller_code(dtype type) {
    const bool wide = type == dtype::f64;
    const int terms = wide ? 11 : 6;
    std::vector<double> atanh_series{-4};
    std::vector<double> sine_series{std::numbers::pi};
    for (int n = 3; n <= 2 * terms + 1; n += 2) {
        atanh_series.push_back(-4.0 / n);
        sine_series.push_back(-sine_series.back() * std::numbers::pi * std::numbers::pi / (n * (n - 1)));
    }
    const int fraction = wide ? 52 : 23;
    const std::int64_t bias = wide ? 1023 : 127;
    const auto integer = [&](std::int64_t value) {
        return literal_text(convert(value, wide ? dtype::i64 : dtype::i32));
    };
    return fmt::format(
        "// a = m * 2^e with m near 1, and log(m) = 2 atanh((m - 1) / (m + 1)).\n"
        "const $S e = (as_$S(a) - {lowest_m}) >> {fraction};\n"
        "const $T m = as_$T(as_$U(a) - (as_$U(e) << {fraction}));\n"
        "$T inverse = fma(m, ($T)-0.25f, ($T)0.75f);\n"
        "for (int step = 0; step < {steps}; ++step)\n"
        "    inverse = fma(inverse, fma(-1 - m, inverse, ($T)1), inverse);\n"
        "const $T s = (m - 1) * inverse, s2 = s * s;\n"
        "{atanh}\n"
        "const $T r2 = fabs(fma(convert_$T(e), {log_of_quarter}, series * s));\n"
        "// 1 / sqrt(r2) by Newton's method, from half the exponent.\n"
        "$T y = as_$T({root_guess} - (as_$S(r2) >> 1));\n"
        "for (int step = 0; step < {steps}; ++step)\n"
        "    y = fma(y * 0.5f, fma(-(r2 * y), y, ($T)1), y);\n"
        "// The sine of half a turn is distributed like the cosine of a whole one.\n"
        "const $T t = b - 0.5f + {half_step}, t2 = t * t;\n"
        "{sine}\n"
        "return (r2 * y) * (sine * t);",
        fmt::arg("lowest_m", integer(wide ? scalar(1 / std::numbers::sqrt2).get<std::int64_t>()
                                          : scalar(1 / std::numbers::sqrt2_v<float>).get<std::int32_t>())),
        fmt::arg("fraction", fraction), fmt::arg("steps", wide ? 5 : 4),
        fmt::arg("atanh", horner("series", "s2", atanh_series, type)),
        fmt::arg("log_of_quarter", vector_literal(-2 * std::numbers::ln2, type)),
        fmt::arg("root_guess", integer(3 * bias << (fraction - 1))),
        fmt::arg("half_step", vector_literal(std::ldexp(1.0, -fraction - 2), type)),
        fmt::arg("sine", horner("sine", "t2", sine_series, type)));
}

} // namespace fusel::detail
