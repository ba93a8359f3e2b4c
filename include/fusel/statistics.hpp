// Medians, quantiles, weighted means and covariances.
#pragma once

#include <fusel/array.hpp>
#include <fusel/expr.hpp>
#include <fusel/options.hpp>

#include <cstdint>
#include <optional>

namespace fusel {

/// What a quantile that falls between two elements is.
enum class quantile_method : std::uint8_t { linear, lower, higher, midpoint, nearest };

namespace detail {

enum class order_statistic : std::uint8_t {
    median,
    quantile,
    percentile,
    nanmedian,
    nanquantile,
    nanpercentile
};

struct quantile_options : reduce_options {
    quantile_method method = quantile_method::linear;
    bool may_wait = true; ///< lets it select from a long row at once, and not sort

    using reduce_options::set;
    void set(quantile_method m) { method = m; }
};

/// A median ignores `q`.
term quantile_of(order_statistic which, const term& a, const term& q, const quantile_options& options);
term average(const term& a, const std::optional<dims>& axes, const std::optional<term>& weights, bool keep);
term cov(const term& m, const std::optional<term>& y, double delta);
term corrcoef(const term& x, const std::optional<term>& y);

constexpr dtype average_type(dtype a, dtype weights) {
    return computed_type(promote(mean_type(a), weights));
}

/// NumPy computes some functions in double, whatever they are given.
constexpr dtype widest_type(dtype type) {
    return is_complex(type) ? dtype::c128 : dtype::f64;
}

template <class... E>
using widest_t = type_of<widest_type(joined_type<E...>)>;

template <class E>
using mean_t = type_of<mean_type(dtype_of<value_t<E>>)>;

template <class E>
concept real_array = array_like<E> && real_valued<E>;

template <class E, class... Options>
expr<mean_t<E>> typed_quantile(order_statistic which, const E& e, const term& q, const Options&... options) {
    return typed<mean_t<E>>(quantile_of(which, handle(e), q, gather_options<quantile_options>(options...)));
}

} // namespace detail

// These take axes and `keepdims` as a reduction does, and quantiles also a `quantile_method`. `q` is a
// number, a braced list or an array, whose axes come first in the result. Over millions of elements that give
// one result for each `q`, the call selects at once and waits. Otherwise it is lazy.

#define FUSEL_MEDIAN(name)                                                                                   \
    template <detail::real_array E, detail::one_of<keepdims_t>... Options>                                   \
    auto name(const E& e, Options... options) {                                                              \
        return detail::typed_quantile(detail::order_statistic::name, e, {}, options...);                     \
    }                                                                                                        \
    template <detail::real_array E, detail::one_of<keepdims_t>... Options>                                   \
    auto name(const E& e, const dims& axes, Options... options) {                                            \
        return detail::typed_quantile(detail::order_statistic::name, e, {}, axes, options...);               \
    }

#define FUSEL_QUANTILE(name)                                                                                 \
    template <detail::real_array E, real_valued Q = array<double>,                                           \
              detail::one_of<keepdims_t, quantile_method>... Options>                                        \
    auto name(const E& e, const Q& q, Options... options) {                                                  \
        return detail::typed_quantile(detail::order_statistic::name, e, detail::handle(q), options...);      \
    }                                                                                                        \
    template <detail::real_array E, real_valued Q = array<double>,                                           \
              detail::one_of<keepdims_t, quantile_method>... Options>                                        \
    auto name(const E& e, const Q& q, const dims& axes, Options... options) {                                \
        return detail::typed_quantile(detail::order_statistic::name, e, detail::handle(q), axes,             \
                                      options...);                                                           \
    }

FUSEL_MEDIAN(median)
FUSEL_MEDIAN(nanmedian)
FUSEL_QUANTILE(quantile)
FUSEL_QUANTILE(nanquantile)
FUSEL_QUANTILE(percentile)
FUSEL_QUANTILE(nanpercentile)

#undef FUSEL_MEDIAN
#undef FUSEL_QUANTILE

/// The weighted mean. `weights` has the shape of `e`, or its extents along `axes`.
template <array_like E, array_like W, detail::one_of<keepdims_t>... Options>
auto average(const E& e, const dims& axes, const W& weights, Options... options) {
    using namespace detail;
    return typed<type_of<average_type(dtype_of<value_t<E>>, dtype_of<value_t<W>>)>>(
        detail::average(handle(e), axes, handle(weights), sizeof...(options) != 0));
}

template <array_like E, array_like W, detail::one_of<keepdims_t>... Options>
auto average(const E& e, const W& weights, Options... options) {
    using namespace detail;
    return typed<type_of<average_type(dtype_of<value_t<E>>, dtype_of<value_t<W>>)>>(
        detail::average(handle(e), std::nullopt, handle(weights), sizeof...(options) != 0));
}

/// With no weights, it is `mean`.
template <array_like E, detail::one_of<keepdims_t>... Options>
auto average(const E& e, const dims& axes, Options... options) {
    return detail::typed<detail::mean_t<E>>(
        detail::average(detail::handle(e), axes, {}, sizeof...(options) != 0));
}

template <array_like E, detail::one_of<keepdims_t>... Options>
auto average(const E& e, Options... options) {
    return detail::typed<detail::mean_t<E>>(
        detail::average(detail::handle(e), std::nullopt, {}, sizeof...(options) != 0));
}

/// The covariances of the variables, each of which is a row of observations. As in NumPy, they are in double.
template <array_like E>
expr<detail::widest_t<E>> cov(const E& m, ddof delta = ddof(1)) {
    return detail::typed<detail::widest_t<E>>(detail::cov(detail::handle(m), {}, delta.value));
}

/// The rows of `y` are further variables.
template <array_like E, array_like Y>
expr<detail::widest_t<E, Y>> cov(const E& m, const Y& y, ddof delta = ddof(1)) {
    return detail::typed<detail::widest_t<E, Y>>(
        detail::cov(detail::handle(m), detail::handle(y), delta.value));
}

/// Their correlation coefficients.
template <array_like E>
expr<detail::widest_t<E>> corrcoef(const E& x) {
    return detail::typed<detail::widest_t<E>>(detail::corrcoef(detail::handle(x), {}));
}

template <array_like E, array_like Y>
expr<detail::widest_t<E, Y>> corrcoef(const E& x, const Y& y) {
    return detail::typed<detail::widest_t<E, Y>>(detail::corrcoef(detail::handle(x), detail::handle(y)));
}

} // namespace fusel
