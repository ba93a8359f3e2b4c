// Joining, padding and rolling: gathers at positions computed from the index.
#include "front/syntax.hpp"

#include <algorithm>
#include <vector>

namespace fusel::detail {
namespace {

/// A fused join evaluates every part at every point. Beyond this many, each part is written to its place
/// instead.
constexpr std::size_t most_fused_parts = 8;

/// -before, 1 - before, ... along `axis` of `a`: where the elements of a widened axis lie in the original.
term shifted_index(const term& a, std::size_t axis, std::int64_t before, std::int64_t extent) {
    const dtype type = index_type(std::abs(before) + extent + 2 * a.shape()[axis]);
    return make_iota(extent, axis, a.shape().size(), type) - before;
}

term extent_like(const term& index, std::int64_t count) {
    return make_node(prim::extent{count}, index.type(), {});
}

term nearest(const term& a, std::size_t axis, const term& index) {
    const term last = extent_like(index, a.shape()[axis]) - literal_of(1, index.type());
    return gather(a, apply(op::minimum, apply(op::maximum, index, literal_of(0, index.type())), last), axis,
                  false);
}

term pad_axis(const term& a, std::size_t axis, std::int64_t before, std::int64_t extent, const term& fill) {
    if (a.shape()[axis] == 0)
        return full(with_extent(a.shape(), axis, extent), fill, a.type());
    const term index = shifted_index(a, axis, before, extent);
    const term inside =
        (index >= literal_of(0, index.type())) & (index < extent_like(index, a.shape()[axis]));
    return select(inside, nearest(a, axis, index), fill);
}

term pad_axis(const term& a, std::size_t axis, std::int64_t before, std::int64_t extent, pad_mode mode) {
    const std::int64_t n = a.shape()[axis];
    if (n == 0)
        fail<shape_error>("pad: axis {} of shape {} is empty, so only a constant can pad it", axis,
                          a.shape());
    term index = shifted_index(a, axis, before, extent);
    if (mode == pad_mode::edge || n == 1)
        return nearest(a, axis, index);
    // Division is slow, and only a border wider than the array needs it.
    const bool wide = std::max(before, extent - before - n) >= n;
    if (wide)
        index = apply(op::mod, index, mode == pad_mode::wrap ? n : 2 * (n - 1));
    if (mode == pad_mode::reflect) {
        index = apply(op::abs, index);
        index = apply(op::minimum, index, 2 * (n - 1) - index);
    } else if (!wide) {
        const term period = extent_like(index, n);
        index = select(index < literal_of(0, index.type()), index + period,
                       select(index < period, index, index - period));
    }
    return gather(a, index, axis, false);
}

template <class Border>
term pad_every_axis(term a, std::span<const pad_width> widths, const Border& border) {
    const std::size_t rank = a.shape().size();
    if (widths.size() != 1 && widths.size() != rank)
        fail<shape_error>("pad: {} pairs of widths do not fit shape {}", widths.size(), a.shape());
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const auto [before, after] = widths[widths.size() == 1 ? 0 : axis];
        if (before < 0 || after < 0)
            fail<shape_error>("pad: the widths ({},{}) must not be negative", before, after);
        const std::int64_t extent = element_count(before) + a.shape()[axis] + element_count(after);
        if (extent != a.shape()[axis])
            a = pad_axis(a, axis, before, extent, border);
    }
    return a;
}

term scalar_fill(const term& fill, dtype type, const char* caller) {
    if (!fill.shape().empty())
        fail<shape_error>("{}: the fill value must be a scalar, but has shape {}", caller, fill.shape());
    return cast(fill, type);
}

/// Fuses with whatever reads it, but every element reads all the parts, so it suits only a few.
term join_by_selecting(std::span<const term> parts, std::size_t axis, const dims& shape) {
    term joined;
    const term along = make_iota(shape[axis], axis, shape.size(), index_type(shape[axis]));
    std::int64_t start = 0;
    for (const term& part : parts) {
        const term index = start == 0 ? along : along - extent_like(along, start);
        const term spread = nearest(part, axis, index);
        joined = start == 0 ? spread : select(index < literal_of(0, index.type()), joined, spread);
        start += part.shape()[axis];
    }
    return joined;
}

term join_by_writing(std::span<const term> parts, std::size_t axis, const dims& shape) {
    const term index = make_iota(shape[axis], axis, shape.size(), index_type(shape[axis]));
    const prim::scatter writing{static_cast<std::int8_t>(axis), update::replace, false, true};
    term joined = make_node(prim::unset{}, parts[0].type(), shape);
    std::int64_t start = 0;
    for (const term& part : parts) {
        const std::int64_t stop = start + part.shape()[axis];
        joined =
            make_node(writing, part.type(), shape, {joined, slice_along(index, axis, start, stop), part});
        start = stop;
    }
    return joined;
}

} // namespace

term concatenate(std::span<const term> parts, std::int64_t axis) {
    if (parts.empty())
        fail<shape_error>("concatenate: there is nothing to join");
    const dims& first = parts[0].shape();
    const std::size_t along = checked_axis(axis, first.size(), "concatenate");
    dims shape = with_extent(first, along, 0);
    dtype type = parts[0].type();
    for (const term& part : parts) {
        if (part.shape().size() != first.size() || with_extent(part.shape(), along, first[along]) != first)
            fail<shape_error>("concatenate: shapes {} and {} differ outside axis {}", first, part.shape(),
                              along);
        shape[along] += part.shape()[along];
        element_count(shape);
        type = promote(type, part.type());
    }
    if (element_count(shape) == 0)
        return full(shape, false, type);
    std::vector<term> filled;
    for (const term& part : parts)
        if (part.shape()[along] != 0)
            filled.push_back(cast(part, type));
    if (filled.size() == 1)
        return filled[0];
    return (filled.size() <= most_fused_parts ? join_by_selecting : join_by_writing)(filled, along, shape);
}

term stack(std::span<const term> parts, std::int64_t axis) {
    if (parts.empty())
        fail<shape_error>("stack: there is nothing to join");
    checked_axis(axis, parts[0].shape().size() + 1, "stack");
    std::vector<term> layers;
    for (const term& part : parts) {
        if (part.shape() != parts[0].shape())
            fail<shape_error>("stack: shapes {} and {} differ", parts[0].shape(), part.shape());
        layers.push_back(remap(part, expanding(part.shape(), axis)));
    }
    return concatenate(layers, axis);
}

term roll(const term& a, std::int64_t by, optional_axis axis) {
    if (!axis)
        return reshape(roll(reshape(a, element_count(a.shape())), by, 0), a.shape());
    const std::size_t along = checked_axis(*axis, a.shape().size(), "roll");
    const std::int64_t n = a.shape()[along];
    return n == 0 ? a : pad_axis(a, along, (by % n + n) % n, n, pad_mode::wrap);
}

term shift(const term& a, std::int64_t by, std::int64_t axis, const term& fill) {
    const std::size_t along = checked_axis(axis, a.shape().size(), "shift");
    const std::int64_t n = a.shape()[along];
    return pad_axis(a, along, std::clamp(by, -n, n), n, scalar_fill(fill, a.type(), "shift"));
}

term pad(const term& a, std::span<const pad_width> widths, const term& fill) {
    return pad_every_axis(a, widths, scalar_fill(fill, a.type(), "pad"));
}

term pad(const term& a, std::span<const pad_width> widths, pad_mode mode) {
    return pad_every_axis(a, widths, mode);
}

term diff(const term& a, std::int64_t order, std::int64_t axis) {
    if (order < 0)
        fail<shape_error>("diff: the order {} is negative", order);
    const std::size_t along = checked_axis(axis, a.shape().size(), "diff");
    const op difference = a.type() == dtype::b8 ? op::not_equal : op::subtract;
    term result = cast(a, computed_type(a.type()));
    for (std::int64_t n = a.shape()[along]; order > 0 && n > 0; --order, --n)
        result = apply(difference, slice_along(result, along, 1, n), slice_along(result, along, 0, n - 1));
    return result;
}

} // namespace fusel::detail
