// Counting values in bins. Every input is flattened, and weights broadcast to the shape of the values.
#pragma once

#include <fusel/expr.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <source_location>
#include <utility>

namespace fusel {
namespace detail {

/// What `{low, high}` becomes. `{}` asks for the range of the values.
struct bin_range {
    bin_range() = default;
    template <element Low, element High>
    bin_range(Low low, High high) : ends({static_cast<double>(low), static_cast<double>(high)}) {}

    std::optional<std::pair<double, double>> ends;
};

term histogram_bin_edges(const term& a, std::int64_t bins, const bin_range& range);
term histogram(const term& a, std::int64_t bins, const bin_range& range, const std::optional<term>& weights);
term histogram(const term& a, const term& edges, const std::optional<term>& weights);
term bincount(const term& a, const std::optional<term>& weights, std::int64_t minlength);

} // namespace detail

/// How many values lie in each of `bins` equal bins over `{low, high}`. A bin holds its left edge, and the
/// last holds both. Without a range, the call finds the least and greatest value on the device and waits.
template <array_like E>
    requires real_valued<E>
expr<std::int64_t> histogram(const E& e, std::int64_t bins = 10, const detail::bin_range& range = {},
                             const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<std::int64_t>(detail::histogram(detail::handle(e), bins, range, {}));
}

/// The sum of the weights in each bin.
template <array_like E, array_like W>
    requires real_valued<E> && real_valued<W>
expr<value_t<W>> histogram(const E& e, std::int64_t bins, const detail::bin_range& range, const W& weights,
                           const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<value_t<W>>(
        detail::histogram(detail::handle(e), bins, range, detail::handle(weights)));
}

/// The bins lie between `edges`, which must not decrease.
template <array_like E, array_like B>
    requires real_valued<E> && real_valued<B>
expr<std::int64_t> histogram(const E& e, const B& edges) {
    return detail::typed<std::int64_t>(detail::histogram(detail::handle(e), detail::handle(edges), {}));
}

template <array_like E, array_like B, array_like W>
    requires real_valued<E> && real_valued<B> && real_valued<W>
expr<value_t<W>> histogram(const E& e, const B& edges, const W& weights) {
    return detail::typed<value_t<W>>(
        detail::histogram(detail::handle(e), detail::handle(edges), detail::handle(weights)));
}

/// The `bins + 1` edges that `histogram` uses.
template <array_like E>
    requires real_valued<E>
auto histogram_bin_edges(const E& e, std::int64_t bins = 10, const detail::bin_range& range = {},
                         const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<detail::type_of<detail::mean_type(detail::dtype_of<value_t<E>>)>>(
        detail::histogram_bin_edges(detail::handle(e), bins, range));
}

// The length of the next two depends on the greatest value, so the call finds that on the device and waits.

/// How often each of 0, 1, 2, ... occurs.
template <array_like I>
    requires std::integral<value_t<I>>
expr<std::int64_t> bincount(const I& values, std::int64_t minlength = 0,
                            const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<std::int64_t>(detail::bincount(detail::handle(values), {}, minlength));
}

/// The sum of the weights of each.
template <array_like I, array_like W>
    requires std::integral<value_t<I>> && real_valued<W>
expr<double> bincount(const I& values, const W& weights, std::int64_t minlength = 0,
                      const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<double>(
        detail::bincount(detail::handle(values), detail::handle(weights), minlength));
}

} // namespace fusel
