// Functions that are known at sample points: interpolation, derivatives, integrals and convolution. All are
// lazy.
#pragma once

#include <fusel/expr.hpp>
#include <fusel/products.hpp>
#include <fusel/statistics.hpp>

#include <cstdint>
#include <optional>

namespace fusel {

/// Which results to keep: all where the two overlap, as many as the longer has, or those where they overlap
/// wholly.
enum class convolve_mode : std::uint8_t { full, same, valid };

namespace detail {

term interp(const term& x, const term& xp, const term& fp, const std::optional<term>& left,
            const std::optional<term>& right);
term gradient(const term& a, const term& spacing, optional_axis axis, std::int64_t edge_order);
term trapezoid(const term& y, const std::optional<term>& x, std::int64_t axis, const term& dx);
term convolve(const term& a, const term& v, convolve_mode mode);
term correlate(const term& a, const term& v, convolve_mode mode);

constexpr dtype trapezoid_type(dtype y, operand_type x) {
    return mean_type(promote({x.weak ? mean_type(y) : y}, x).type);
}

} // namespace detail

/// The value at each of `x` of the straight lines through the points (`xp`, `fp`), where `xp` rises. Beyond
/// the ends it is that of the nearest end. As in NumPy, it is in double.
template <real_valued X, detail::real_array P, array_like F>
expr<detail::widest_t<F>> interp(const X& x, const P& xp, const F& fp) {
    return detail::typed<detail::widest_t<F>>(
        detail::interp(detail::handle(x), detail::handle(xp), detail::handle(fp), {}, {}));
}

/// The same, with the values beyond the ends.
template <real_valued X, detail::real_array P, array_like F, assignable_to<detail::widest_t<F>> L,
          assignable_to<detail::widest_t<F>> R>
expr<detail::widest_t<F>> interp(const X& x, const P& xp, const F& fp, const L& left, const R& right) {
    using detail::handle;
    return detail::typed<detail::widest_t<F>>(
        detail::interp(handle(x), handle(xp), handle(fp), handle(left), handle(right)));
}

/// Central differences, and one-sided ones of order 1 or 2 at the ends. `spacing` is a step, or the
/// coordinates along the axis. With no axis and a rank above 1, those for every axis are stacked:
/// `gradient(e)(k)`.
template <array_like E, real_valued S = int>
expr<detail::mean_t<E>> gradient(const E& e, const S& spacing = 1, std::optional<std::int64_t> axis = {},
                                 std::int64_t edge_order = 1) {
    return detail::typed<detail::mean_t<E>>(
        detail::gradient(detail::handle(e), detail::handle(spacing), axis, edge_order));
}

/// The integral by the trapezoidal rule. `spacing` is a step, or the coordinates: a vector along the axis, or
/// an array that broadcasts against `y`.
template <array_like E, operand S = int>
auto trapezoid(const E& y, const S& spacing = 1, std::int64_t axis = -1) {
    using namespace detail;
    return typed<type_of<trapezoid_type(dtype_of<value_t<E>>, operand_type_of<S>)>>(
        detail::trapezoid(handle(y), handle(spacing), axis, 1));
}

/// The convolution of two vectors, as a direct sum.
template <array_like A, array_like V>
auto convolve(const A& a, const V& v, convolve_mode mode = convolve_mode::full) {
    return detail::typed<detail::product_t<A, V>>(
        detail::convolve(detail::handle(a), detail::handle(v), mode));
}

/// The sum of `a[n + k] * conj(v[n])`, for each `k`.
template <array_like A, array_like V>
auto correlate(const A& a, const V& v, convolve_mode mode = convolve_mode::valid) {
    return detail::typed<detail::product_t<A, V>>(
        detail::correlate(detail::handle(a), detail::handle(v), mode));
}

} // namespace fusel
