// Reading and writing through arrays of indices, and through masks.
//
// `take`, `put` and the scatters accept trailing options in any order: an axis (without one, indices are
// flat), an `index_mode`, and for writing `repeat_values` and `unique_indices`.
#pragma once

#include <fusel/array.hpp>
#include <fusel/expr.hpp>
#include <fusel/options.hpp>

#include <cstdint>
#include <source_location>
#include <vector>

namespace fusel {
namespace detail {

// These exist for their names, which the compiler prints when they fail.
template <class T>
concept floating_indices_need_a_cast_to_an_integer_type = std::integral<T>;
template <class T>
concept a_bool_mask_needs_compress_or_square_brackets = !std::same_as<T, bool>;

template <class O>
concept scatter_option = axis_or<O, index_mode, repeat_values_t, unique_indices_t>;

/// What a braced list of indices becomes.
struct index_list : expr<std::int64_t> {
    index_list(std::initializer_list<literal> items = {})
        : expr(typed<std::int64_t>(literal(items).upload_indices())) {}
};

template <class E, class I, class V, class... Options>
expr<value_t<E>> scattered(update how, const E& e, const I& indices, const V& values, Options... options) {
    return typed<value_t<E>>(
        scatter(how, handle(e), handle(indices), handle(values), gather_options<index_options>(options...)));
}

} // namespace detail

/// An integer, or an array, view or expression of any integer type.
template <class I>
concept index_like = operand<I> && detail::floating_indices_need_a_cast_to_an_integer_type<value_t<I>> &&
                     detail::a_bool_mask_needs_compress_or_square_brackets<value_t<I>>;

/// The elements of `e` at `indices`. Along an axis, the shape of `indices` replaces that axis.
template <array_like E, index_like I = detail::index_list, detail::axis_or<index_mode>... Options>
expr<value_t<E>> take(const E& e, const I& indices, Options... options) {
    return detail::typed<value_t<E>>(detail::take(detail::handle(e), detail::handle(indices),
                                                  detail::gather_options<detail::index_options>(options...)));
}

/// `indices` has the rank of `e`, and broadcasts against it on every other axis.
template <array_like E, index_like I = detail::index_list>
expr<value_t<E>> take_along_axis(const E& e, const I& indices, std::int64_t axis,
                                 index_mode mode = index_mode::raise) {
    return detail::typed<value_t<E>>(
        detail::take_along_axis(detail::handle(e), detail::handle(indices), {.axis = axis, .mode = mode}));
}

/// `e` with `values` at `indices`; the last duplicate wins. `a = put(a, ...)` writes in place.
/// With flat indices, `values` is a scalar, one element, or of the shape of `indices`. Along an axis, it
/// broadcasts to the shape that `take` would give.
template <array_like E, index_like I = detail::index_list, assignable_to<value_t<E>> V = array<value_t<E>>,
          detail::scatter_option... Options>
[[nodiscard]] expr<value_t<E>> put(const E& e, const I& indices, const V& values, Options... options) {
    return detail::scattered(detail::update::replace, e, indices, values, options...);
}

/// Like `put`, but every value is added, duplicates included.
template <array_like E, index_like I = detail::index_list, assignable_to<value_t<E>> V = array<value_t<E>>,
          detail::scatter_option... Options>
[[nodiscard]] expr<value_t<E>> scatter_add(const E& e, const I& indices, const V& values,
                                           Options... options) {
    return detail::scattered(detail::update::add, e, indices, values, options...);
}

template <array_like E, index_like I = detail::index_list, assignable_to<value_t<E>> V = array<value_t<E>>,
          detail::scatter_option... Options>
    requires real_valued<E>
[[nodiscard]] expr<value_t<E>> scatter_min(const E& e, const I& indices, const V& values,
                                           Options... options) {
    return detail::scattered(detail::update::min, e, indices, values, options...);
}

template <array_like E, index_like I = detail::index_list, assignable_to<value_t<E>> V = array<value_t<E>>,
          detail::scatter_option... Options>
    requires real_valued<E>
[[nodiscard]] expr<value_t<E>> scatter_max(const E& e, const I& indices, const V& values,
                                           Options... options) {
    return detail::scattered(detail::update::max, e, indices, values, options...);
}

template <array_like E, index_like I = detail::index_list, detail::not_assignable_to<value_t<E>> V>
expr<value_t<E>> put(const E&, const I&, const V&, auto...) FUSEL_REFUSED("write fl::cast<T>(values)");
template <array_like E, index_like I = detail::index_list, detail::not_assignable_to<value_t<E>> V>
expr<value_t<E>> scatter_add(const E&, const I&, const V&, auto...) FUSEL_REFUSED("write fl::cast<T>(v)");

/// The inverse of `take_along_axis`.
template <array_like E, index_like I = detail::index_list, assignable_to<value_t<E>> V = array<value_t<E>>,
          detail::one_of<index_mode, unique_indices_t>... Options>
[[nodiscard]] expr<value_t<E>> put_along_axis(const E& e, const I& indices, const V& values,
                                              std::int64_t axis, Options... options) {
    return detail::typed<value_t<E>>(
        detail::put_along_axis(detail::handle(e), detail::handle(indices), detail::handle(values),
                               detail::gather_options<detail::index_options>(axis, options...)));
}

/// Flat indices into `shape` for a list of N-D points, whose coordinates lie along the last axis of `points`.
/// A negative one is out of range. With `take` and `put`, it runs a statement on those points only.
template <index_like I = detail::index_list>
    requires array_like<I>
expr<std::int64_t> ravel_multi_index(const I& points, const dims& shape,
                                     index_mode mode = index_mode::raise) {
    return detail::typed<std::int64_t>(detail::ravel_multi_index(detail::handle(points), shape, mode));
}

// The shapes of the next four depend on the data, so the call counts the mask on the device and waits.

/// NumPy's `e[mask]`. The mask has the shape of `e`, or of its leading axes.
template <array_like E, mask_like M>
expr<value_t<E>> compress(const E& e, const M& mask,
                          const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<value_t<E>>(detail::compress(detail::handle(e), detail::handle(mask)));
}

/// The flat indices of the elements that are not zero.
template <array_like E>
expr<std::int64_t> flatnonzero(const E& e,
                               const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<std::int64_t>(detail::flatnonzero(detail::handle(e)));
}

/// Their coordinates, one expression for each axis.
template <array_like E>
[[nodiscard]] std::vector<expr<std::int64_t>>
nonzero(const E& e, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    std::vector<expr<std::int64_t>> coordinates;
    for (detail::term& along : detail::nonzero(detail::handle(e)))
        coordinates.push_back(detail::typed<std::int64_t>(std::move(along)));
    return coordinates;
}

/// Their coordinates, as a list of points of shape (count, rank).
template <array_like E>
expr<std::int64_t> argwhere(const E& e, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<std::int64_t>(detail::argwhere(detail::handle(e)));
}

} // namespace fusel
