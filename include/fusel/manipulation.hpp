// Moving axes, cutting and repeating arrays, and triangles and grids. Like those of rearrange.hpp, these
// become index arithmetic in the kernel that reads them.
#pragma once

#include <fusel/detail/number_list.hpp>
#include <fusel/rearrange.hpp>

#include <cstdint>
#include <optional>
#include <source_location>
#include <tuple>
#include <utility>
#include <vector>

namespace fusel {

/// Whether the first vector of a `meshgrid` runs along the second axis, as x does in a picture, or the first.
enum class mesh_indexing : std::uint8_t { xy, ij };

namespace detail {

axis_map swapping(const dims& shape, std::int64_t axis1, std::int64_t axis2);
axis_map swapping_last_two(const dims& shape);
axis_map moving(const dims& shape, const dims& source, const dims& destination);
std::vector<axis_map> unstacking(const dims& shape, std::int64_t axis);
std::vector<axis_map> splitting(const dims& shape, const number_list& cuts, std::int64_t axis);

std::vector<term> broadcast_arrays(std::span<const term> parts);
std::vector<term> meshgrid(std::span<const term> lines, mesh_indexing indexing);
term sliding_windows(const term& a, const dims& window, const std::optional<dims>& axes);
term tiled(const term& a, const dims& repeats);
/// Waits, unless `repeats` is a weak scalar.
term repeat_elements(const term& a, const term& repeats, optional_axis axis);
term eye(std::int64_t rows, optional_axis columns, std::int64_t k, dtype type);
term tril(const term& a, std::int64_t k);
term triu(const term& a, std::int64_t k);

template <class E>
auto each_remapped(std::remove_reference_t<E>& e, const std::vector<axis_map>& maps) {
    std::vector<decltype(remapped(std::declval<E>(), maps[0]))> parts;
    parts.reserve(maps.size());
    for (const axis_map& map : maps)
        parts.push_back(remapped(static_cast<E&&>(e), map));
    return parts;
}

template <class... E>
std::tuple<expr<value_t<E>>...> typed_like(std::vector<term> untyped) {
    auto next = untyped.begin();
    return {typed<value_t<E>>(std::move(*next++))...};
}

} // namespace detail

// The next six give views of an array or a view, and expressions of an expression.

template <array_like E>
[[nodiscard]] auto permute_dims(E&& e, const dims& order) {
    return fusel::transpose(std::forward<E>(e), order);
}

template <array_like E>
[[nodiscard]] auto swapaxes(E&& e, std::int64_t axis1, std::int64_t axis2) {
    return detail::remapped(std::forward<E>(e), detail::swapping(e.shape(), axis1, axis2));
}

/// Swaps the last two axes.
template <array_like E>
[[nodiscard]] auto matrix_transpose(E&& e) {
    return detail::remapped(std::forward<E>(e), detail::swapping_last_two(e.shape()));
}

/// The other axes keep their order.
template <array_like E>
[[nodiscard]] auto moveaxis(E&& e, const dims& source, const dims& destination) {
    return detail::remapped(std::forward<E>(e), detail::moving(e.shape(), source, destination));
}

/// A std::vector of the slices along an axis.
template <array_like E>
[[nodiscard]] auto unstack(E&& e, std::int64_t axis = 0) {
    return detail::each_remapped<E>(e, detail::unstacking(e.shape(), axis));
}

/// A std::vector of parts: `split(e, 3)` gives three equal ones, and `split(e, {2, 5})` cuts before 2 and 5.
template <array_like E>
[[nodiscard]] auto split(E&& e, const detail::number_list& cuts, std::int64_t axis = 0) {
    return detail::each_remapped<E>(e, detail::splitting(e.shape(), cuts, axis));
}

/// The array API's name for `concatenate`.
template <class Parts>
auto concat(const Parts& parts, std::int64_t axis = 0) -> decltype(fusel::concatenate(parts, axis)) {
    return fusel::concatenate(parts, axis);
}

/// A tuple of the operands, each with the shape that they broadcast to.
template <array_like... E>
[[nodiscard]] auto broadcast_arrays(const E&... parts) {
    return detail::typed_like<E...>(detail::broadcast_arrays(detail::terms_of(bundle(parts...))));
}

/// A tuple of the vectors, each repeated along the axes of the others.
template <array_like... E>
[[nodiscard]] auto meshgrid(mesh_indexing indexing, const E&... lines) {
    return detail::typed_like<E...>(detail::meshgrid(detail::terms_of(bundle(lines...)), indexing));
}

template <array_like... E>
[[nodiscard]] auto meshgrid(const E&... lines) {
    return fusel::meshgrid(mesh_indexing::xy, lines...);
}

/// Every window of shape `window`, whose axes come last. It has an extent for each axis, or each of `axes`.
template <array_like E>
detail::expr_for_view<E> sliding_window_view(E&& e, const dims& window) {
    return detail::access::make<detail::expr_for_view<E>>(
        detail::sliding_windows(detail::handle(e), window, std::nullopt));
}

template <array_like E>
detail::expr_for_view<E> sliding_window_view(E&& e, const dims& window, const dims& axes) {
    return detail::access::make<detail::expr_for_view<E>>(
        detail::sliding_windows(detail::handle(e), window, axes));
}

/// The whole of `e`, so many times along each of the last axes.
template <array_like E>
expr<value_t<E>> tile(const E& e, const dims& repeats) {
    return detail::typed<value_t<E>>(detail::tiled(detail::handle(e), repeats));
}

/// Each element so many times, along an axis or in the flat array. With an array of counts the shape depends
/// on the data, so the call waits.
template <array_like E, operand R = array<std::int64_t>>
    requires std::integral<value_t<R>>
expr<value_t<E>> repeat(const E& e, const R& repeats, std::optional<std::int64_t> axis = {},
                        const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<value_t<E>>(
        detail::repeat_elements(detail::handle(e), detail::handle(repeats), axis));
}

/// Ones on the diagonal `k`, which lies above the main one if it is positive.
template <element T = double>
expr<T> eye(std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t k = 0) {
    return detail::typed<T>(detail::eye(rows, columns, k, detail::dtype_of<T>));
}

/// Zeros above the diagonal `k` of the last two axes.
template <array_like E>
expr<value_t<E>> tril(const E& e, std::int64_t k = 0) {
    return detail::typed<value_t<E>>(detail::tril(detail::handle(e), k));
}

/// Zeros below it.
template <array_like E>
expr<value_t<E>> triu(const E& e, std::int64_t k = 0) {
    return detail::typed<value_t<E>>(detail::triu(detail::handle(e), k));
}

} // namespace fusel
