// Slices, transposes, flips, diagonals and broadcasts are all one thing: an affine map of indices.
#pragma once

#include <fusel/detail/term.hpp>
#include <fusel/shape.hpp>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

namespace fusel::detail {

/// An input axis is read at `start + step * (index along result axis)`. With a step of 0, `axis` is unused.
struct axis_source {
    std::int64_t axis = 0;
    std::int64_t start = 0;
    std::int64_t step = 0;
};

struct axis_map {
    dims shape;                                ///< of the result
    std::array<axis_source, max_rank> sources; ///< one for each axis of the input
};

/// Any one of the things that the `subscript` concept allows.
struct any_subscript {
    enum class form : std::uint8_t { index, range, ellipsis, newaxis };
    form is;
    std::int64_t index = 0;
    slice range;

    template <integer I>
    any_subscript(I i) : is(form::index), index(to_int64(i)) {}
    any_subscript(const slice& s) : is(form::range), range(s) {}
    any_subscript(ellipsis_t) : is(form::ellipsis) {}
    any_subscript(newaxis_t) : is(form::newaxis) {}
};

axis_map slicing(const dims& shape, std::span<const any_subscript> subscripts);
/// No `order` reverses the axes.
axis_map transposing(const dims& shape, const std::optional<dims>& order);
/// No `axes` flips them all.
axis_map flipping(const dims& shape, const std::optional<dims>& axes);
axis_map diagonal_of(const dims& shape, std::int64_t offset, std::int64_t axis1, std::int64_t axis2);
axis_map expanding(const dims& shape, std::int64_t axis);
/// No `axes` drops every axis of extent 1.
axis_map squeezing(const dims& shape, const std::optional<dims>& axes);
axis_map broadcasting(const dims& shape, const dims& to, const char* caller);

region remap(const region& source, const axis_map& map);
/// `remap(source, slicing(source.shape, subscripts))`, with no map in between.
region sliced(const region& source, std::span<const any_subscript> subscripts);
term remap(const term& source, const axis_map& map);
/// The same elements in row-major order. Throws shape_error if no strides give them.
region reshape_view(const region& source, const dims& shape);

} // namespace fusel::detail
