// What the readers of functions.def need: the builders that it names, and the kinds of their results.
#pragma once

#include <fusel/fusel.hpp>

#include <optional>
#include <vector>

namespace fusel::detail {

template <class Result>
concept gives_views = one_of<Result, axis_map, std::vector<axis_map>>;

template <class Result>
concept gives_one = one_of<Result, term, axis_map>;

// Builders with the parameters that NumPy's functions have.

inline term full_like(const term& a, const term& fill, std::optional<dtype> type) {
    return full(a.shape(), fill, type.value_or(a.type()));
}

template <order_statistic Which>
term lazy_quantile(const term& a, const term& q, const std::optional<dims>& axes, bool keep,
                   quantile_method method) {
    return quantile_of(Which, a, q, {{axes, keep}, method, false});
}

template <order_statistic Which>
term lazy_median(const term& a, const std::optional<dims>& axes, bool keep) {
    return lazy_quantile<Which>(a, {}, axes, keep, quantile_method::linear);
}

} // namespace fusel::detail
