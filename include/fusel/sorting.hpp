// Sorting, searching and unique values. NaN is greater than every number.
#pragma once

#include <fusel/array.hpp>
#include <fusel/expr.hpp>

#include <array>
#include <cstdint>
#include <source_location>
#include <tuple>
#include <utility>

namespace fusel {

/// Whether `searchsorted` gives the place before the elements that equal a value, or after them.
enum class search_side : std::uint8_t { left, right };

namespace detail {

term sort(const term& a, std::int64_t axis);
term argsort(const term& a, std::int64_t axis);
term searchsorted(const term& sorted, const term& values, search_side side);
term digitize(const term& a, const term& bins, bool right);
term isin(const term& a, const term& among);
term unique(const term& a);
term unique_values(const term& a);
std::array<term, 2> unique_counts(const term& a);
std::array<term, 2> unique_inverse(const term& a);
std::array<term, 4> unique_all(const term& a);

template <class T>
std::tuple<expr<T>, expr<std::int64_t>> typed_pair(std::array<term, 2> untyped) {
    return {typed<T>(std::move(untyped[0])), typed<std::int64_t>(std::move(untyped[1]))};
}

} // namespace detail

/// Sorts as expressions. They run as a part of each statement that reads them.
namespace lazy {

/// The elements in ascending order along an axis.
template <array_like E>
    requires real_valued<E>
expr<value_t<E>> sort(const E& e, std::int64_t axis = -1) {
    return detail::typed<value_t<E>>(detail::sort(detail::handle(e), axis));
}

/// Where along the axis each element of the sorted array comes from. Equal elements keep their order.
template <array_like E>
    requires real_valued<E>
expr<std::int64_t> argsort(const E& e, std::int64_t axis = -1) {
    return detail::typed<std::int64_t>(detail::argsort(detail::handle(e), axis));
}

} // namespace lazy

/// `eval(lazy::sort(e, axis))`.
template <array_like E>
    requires real_valued<E>
[[nodiscard]] array<value_t<E>> sort(const E& e, std::int64_t axis = -1,
                                     const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return array<value_t<E>>(lazy::sort(e, axis), where);
}

/// `eval(lazy::argsort(e, axis))`.
template <array_like E>
    requires real_valued<E>
[[nodiscard]] array<std::int64_t>
argsort(const E& e, std::int64_t axis = -1,
        const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return array<std::int64_t>(lazy::argsort(e, axis), where);
}

/// Where each of `values` would go in `sorted`, which has one axis.
template <array_like E, operand V>
    requires real_valued<E> && real_valued<V>
expr<std::int64_t> searchsorted(const E& sorted, const V& values, search_side side = search_side::left) {
    return detail::typed<std::int64_t>(
        detail::searchsorted(detail::handle(sorted), detail::handle(values), side));
}

/// The bin of each element, where bin `i` lies between edges `i - 1` and `i`. The edges rise or fall
/// throughout. A bin holds its lesser edge, or with `right` its greater.
template <array_like E, array_like B>
    requires real_valued<E> && real_valued<B>
expr<std::int64_t> digitize(const E& e, const B& edges, bool right = false) {
    return detail::typed<std::int64_t>(detail::digitize(detail::handle(e), detail::handle(edges), right));
}

/// Whether each element equals any of `among`, which may be a braced list.
template <array_like E, operand A = array<value_t<E>>>
expr<bool> isin(const E& e, const A& among) {
    return detail::typed<bool>(detail::isin(detail::handle(e), detail::handle(among)));
}

// The shapes of the next five depend on the data, so the call sorts, counts and waits.

/// The distinct elements, in ascending order. All NaNs count as one.
template <array_like E>
    requires real_valued<E>
expr<value_t<E>> unique(const E& e, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<value_t<E>>(detail::unique(detail::handle(e)));
}

/// The distinct elements, and how often each occurs. As in NumPy, every NaN is distinct here.
template <array_like E>
    requires real_valued<E>
[[nodiscard]] std::tuple<expr<value_t<E>>, expr<std::int64_t>>
unique_counts(const E& e, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed_pair<value_t<E>>(detail::unique_counts(detail::handle(e)));
}

/// The distinct elements, and the index among them of each element of `e`. Every NaN is distinct.
template <array_like E>
    requires real_valued<E>
[[nodiscard]] std::tuple<expr<value_t<E>>, expr<std::int64_t>>
unique_inverse(const E& e, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed_pair<value_t<E>>(detail::unique_inverse(detail::handle(e)));
}

/// The distinct elements. Every NaN is distinct.
template <array_like E>
    requires real_valued<E>
expr<value_t<E>> unique_values(const E& e,
                               const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<value_t<E>>(detail::unique_values(detail::handle(e)));
}

/// The same, with the flat index of the first of each, the inverse and the counts.
template <array_like E>
    requires real_valued<E>
[[nodiscard]] std::tuple<expr<value_t<E>>, expr<std::int64_t>, expr<std::int64_t>, expr<std::int64_t>>
unique_all(const E& e, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    auto all = detail::unique_all(detail::handle(e));
    return std::tuple_cat(detail::typed_pair<value_t<E>>({all[0], all[1]}),
                          detail::typed_pair<std::int64_t>({all[2], all[3]}));
}

} // namespace fusel
