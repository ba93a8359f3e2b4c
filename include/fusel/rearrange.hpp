// Operations that move elements. None copies anything: each becomes index arithmetic in the kernel that reads
// it.
#pragma once

#include <fusel/array.hpp>
#include <fusel/expr.hpp>
#include <fusel/options.hpp>
#include <fusel/tie.hpp>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <tuple>
#include <type_traits>
#include <vector>

namespace fusel {
namespace detail {

/// An array or a view gives a view, as in NumPy; an expression gives an expression.
template <array_like E>
auto remapped(E&& e, const axis_map& map) {
    using T = value_t<E>;
    if constexpr (target<E>)
        return access::make<view<T>>(remap(handle(e), map));
    else if constexpr (stored_array<E>)
        return access::make<view<const T>>(remap(handle(e), map));
    else
        return access::make<expr_for_view<E>>(remap(handle(e), map));
}

template <class R>
concept range_of_arrays = array_like<typename R::value_type> && requires(const R& r) { r.begin(); };

template <range_of_arrays R>
std::vector<term> terms_in(const R& parts) {
    std::vector<term> terms;
    terms.reserve(parts.size());
    for (const auto& part : parts)
        terms.emplace_back(handle(part));
    return terms;
}

struct braced_parts {
    template <array_like... Parts>
    braced_parts(const Parts&...) FUSEL_REFUSED("write fl::bundle(a, b) for {a, b}");
};

/// The widths of `pad`: one number for all sides, or `{{before, after}, ...}` for each axis.
class pad_widths {
public:
    template <integer I>
    pad_widths(I all) : list_{{to_int64(all), to_int64(all)}} {}
    pad_widths(std::initializer_list<pad_width> each) : list_(each) {}
    pad_widths(std::vector<pad_width> each) : list_(std::move(each)) {}
    [[nodiscard]] std::span<const pad_width> list() const { return list_; }

private:
    std::vector<pad_width> list_;
};

} // namespace detail

/// Reverses the axes.
template <array_like E>
[[nodiscard]] auto transpose(E&& e) {
    return detail::remapped(std::forward<E>(e), detail::transposing(e.shape(), std::nullopt));
}

/// Axis i of the result is axis `order[i]` of `e`.
template <array_like E>
[[nodiscard]] auto transpose(E&& e, const dims& order) {
    return detail::remapped(std::forward<E>(e), detail::transposing(e.shape(), order));
}

template <array_like E>
[[nodiscard]] auto flip(E&& e) {
    return detail::remapped(std::forward<E>(e), detail::flipping(e.shape(), std::nullopt));
}

template <array_like E>
[[nodiscard]] auto flip(E&& e, const dims& axes) {
    return detail::remapped(std::forward<E>(e), detail::flipping(e.shape(), axes));
}

/// The two axes are removed, and the diagonal becomes the last.
template <array_like E>
[[nodiscard]] auto diagonal(E&& e, std::int64_t offset = 0, std::int64_t axis1 = 0, std::int64_t axis2 = 1) {
    return detail::remapped(std::forward<E>(e), detail::diagonal_of(e.shape(), offset, axis1, axis2));
}

template <array_like E>
[[nodiscard]] auto expand_dims(E&& e, std::int64_t axis) {
    return detail::remapped(std::forward<E>(e), detail::expanding(e.shape(), axis));
}

template <array_like E>
[[nodiscard]] auto squeeze(E&& e) {
    return detail::remapped(std::forward<E>(e), detail::squeezing(e.shape(), std::nullopt));
}

template <array_like E>
[[nodiscard]] auto squeeze(E&& e, const dims& axes) {
    return detail::remapped(std::forward<E>(e), detail::squeezing(e.shape(), axes));
}

template <array_like E>
detail::expr_for_view<E> broadcast_to(E&& e, const dims& shape) {
    const detail::term source = detail::handle(e);
    return detail::access::make<detail::expr_for_view<E>>(
        detail::remap(source, detail::broadcasting(source.shape(), shape, "broadcast_to")));
}

/// The same elements in row-major order, to read. One extent may be -1.
template <array_like E>
detail::expr_for_view<E> reshape(E&& e, const dims& shape) {
    return detail::access::make<detail::expr_for_view<E>>(detail::reshape(detail::handle(e), shape));
}

template <array_like E>
detail::expr_for_view<E> ravel(E&& e) {
    return fusel::reshape(std::forward<E>(e), -1);
}

/// `reshape` as a view. Throws shape_error if strides cannot express it, as for a flattened transpose.
template <stored_array E>
[[nodiscard]] auto reshape_view(E&& e, const dims& shape) {
    return detail::access::make<view<std::conditional_t<target<E>, value_t<E>, const value_t<E>>>>(
        detail::reshape_view(detail::handle(e), shape));
}

/// Joins along an existing axis: `concatenate(bundle(a, b + 1), axis)`.
template <array_like... Parts>
auto concatenate(const std::tuple<Parts...>& parts, std::int64_t axis = 0) {
    return detail::typed<detail::type_of<detail::joined_type<Parts...>>>(
        detail::concatenate(detail::terms_of(parts), axis));
}

/// The same, for a container of arrays, views or expressions.
template <detail::range_of_arrays R>
auto concatenate(const R& parts, std::int64_t axis = 0) {
    return detail::typed<value_t<typename R::value_type>>(detail::concatenate(detail::terms_in(parts), axis));
}

/// Joins along a new axis: `stack(bundle(x, y, z), -1)`.
template <array_like... Parts>
auto stack(const std::tuple<Parts...>& parts, std::int64_t axis = 0) {
    return detail::typed<detail::type_of<detail::joined_type<Parts...>>>(
        detail::stack(detail::terms_of(parts), axis));
}

template <detail::range_of_arrays R>
auto stack(const R& parts, std::int64_t axis = 0) {
    return detail::typed<value_t<typename R::value_type>>(detail::stack(detail::terms_in(parts), axis));
}

expr<bool> concatenate(detail::braced_parts, std::int64_t = 0);
expr<bool> stack(detail::braced_parts, std::int64_t = 0);

/// Moves elements toward higher indices; those that fall off come back at the start. No axis rolls the flat
/// array.
template <array_like E>
expr<value_t<E>> roll(const E& e, std::int64_t by, std::optional<std::int64_t> axis = {}) {
    return detail::typed<value_t<E>>(detail::roll(detail::handle(e), by, axis));
}

/// Like `roll`, but the vacated elements are the scalar `fill`.
template <array_like E, assignable_to<value_t<E>> V = value_t<E>>
expr<value_t<E>> shift(const E& e, std::int64_t by, std::int64_t axis, const V& fill = {}) {
    return detail::typed<value_t<E>>(detail::shift(detail::handle(e), by, axis, detail::handle(fill)));
}

/// Pads with a constant: `pad(e, 1)`, `pad(e, {{0, 0}, {2, 1}}, -1.5)`.
template <array_like E, assignable_to<value_t<E>> V = value_t<E>>
expr<value_t<E>> pad(const E& e, const detail::pad_widths& widths, const V& fill = {}) {
    return detail::typed<value_t<E>>(detail::pad(detail::handle(e), widths.list(), detail::handle(fill)));
}

/// Pads with the array's own elements: `pad(e, 2, pad_mode::reflect)`.
template <array_like E>
expr<value_t<E>> pad(const E& e, const detail::pad_widths& widths, pad_mode mode) {
    return detail::typed<value_t<E>>(detail::pad(detail::handle(e), widths.list(), mode));
}

/// The difference of neighbours, taken `order` times.
template <array_like E>
expr<detail::computed_t<E>> diff(const E& e, std::int64_t order = 1, std::int64_t axis = -1) {
    return detail::typed<detail::computed_t<E>>(detail::diff(detail::handle(e), order, axis));
}

} // namespace fusel
