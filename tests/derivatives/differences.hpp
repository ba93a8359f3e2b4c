// Derivatives against central differences. The host does all the arithmetic of the check, which builds
// nothing.
#pragma once

#include "random/dice.hpp"
#include "support.hpp"

#include <algorithm>
#include <complex>

namespace differences {

using complex = std::complex<double>;
using field = fl::array<double>;

/// Each part lies between -1 and 1, and `diagonal` is added where the last two indices are equal.
template <class T = double>
fl::array<T> noise(const fl::dims& shape, std::uint64_t seed = 1, double diagonal = 0) {
    fuzz::dice dice(seed);
    const auto next = [&] { return std::ldexp(static_cast<double>(dice.bits() >> 11), -52) - 1; };
    return support::tabulate<T>(shape,
                                [&](const fl::dims& index) {
                                    const double real =
                                        next() + (diagonal != 0 && index[-1] == index[-2] ? diagonal : 0);
                                    if constexpr (std::same_as<T, complex>)
                                        return complex(real, next());
                                    else
                                        return real;
                                })
        .upload();
}

/// The dot product of two lists of real numbers or parts, and that of their sizes.
template <class T>
std::pair<double, double> dot(const std::vector<T>& a, const std::vector<T>& b) {
    REQUIRE(a.size() == b.size());
    std::pair<double, double> sums;
    for (std::size_t i = 0; i < a.size(); ++i) {
        sums.first += std::real(std::conj(a[i]) * b[i]);
        sums.second += std::abs(a[i] * b[i]);
    }
    return sums;
}

template <class T, class F>
auto central_difference(const F& f, const fl::array<T>& x, const fl::array<T>& v, double h) {
    const auto at = [&](double step) {
        std::vector<T> moved = fl::to_vector(x);
        std::ranges::transform(moved, fl::to_vector(v), moved.begin(),
                               [&](T a, T b) { return a + step * b; });
        fl::array<T> own = fl::from_host(moved, x.shape());
        return fl::eval(f(own));
    };
    const auto above = at(h);
    auto slopes = fl::to_vector(above);
    std::ranges::transform(slopes, fl::to_vector(at(-h)), slopes.begin(),
                           [&](auto a, auto b) { return (a - b) / (2 * h); });
    return std::pair(slopes, above.shape());
}

/// The largest difference, in parts of the largest of `expected` or of 1. NaN is infinitely far.
template <class T>
double distance(const std::vector<T>& found, const std::vector<T>& expected) {
    REQUIRE(found.size() == expected.size());
    double worst = 0, size = 1;
    for (std::size_t i = 0; i < found.size(); ++i) {
        const double gap = std::abs(found[i] - expected[i]);
        worst = std::isfinite(gap) ? std::max(worst, gap) : HUGE_VAL;
        size = std::isfinite(gap) ? std::max(size, std::abs(expected[i])) : size;
    }
    return worst / size;
}

enum class modes : std::uint8_t { reverse, both };

/// Checks `vjp` against central differences. With `both` it checks `jvp` against those, and `vjp` against
/// `jvp`.
template <class T, class F>
void check_slopes(const F& f, const fl::array<T>& x, modes wanted = modes::reverse,
                  support::location where = support::location::current()) {
    INFO("at line ", where.line());
    constexpr double of_differences = 1e-6;
    const fl::array<T> v = noise<T>(x.shape(), 2);
    auto [slopes, shape] = central_difference(f, x, v, 1e-6);
    if (wanted == modes::both) {
        const auto tangent = fl::to_vector(fl::jvp(f, x, v));
        if (distance(tangent, slopes) > of_differences) // the step may have crossed a kink
            slopes = central_difference(f, x, v, 3e-8).first;
        CHECK(distance(tangent, slopes) <= of_differences);
        slopes = tangent;
    }
    const auto c = noise<typename decltype(slopes)::value_type>(shape, 3);
    const auto [forward, size] = dot(fl::to_vector(c), slopes);
    const double backward = dot(fl::to_vector(fl::vjp(f, c, x)), fl::to_vector(v)).first;
    CHECK(std::abs(backward - forward) <= (wanted == modes::both ? 1e-12 : 1e-7) * (1 + size));
}

} // namespace differences
