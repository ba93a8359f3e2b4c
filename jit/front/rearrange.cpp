// Joining, padding and rolling: index maps with a rule for what lies beyond the ends.
#include "front/syntax.hpp"

#include <algorithm>
#include <vector>

namespace fusel::detail {
namespace {

/// A fused join evaluates every part at every point. Beyond this many, each part is written to its place
/// instead.
constexpr std::size_t most_fused_parts = 8;

/// The positions in `shape` of the `extent` elements along `axis` that start `before` its first.
term border_along(const dims& shape, std::size_t axis, std::int64_t before, std::int64_t extent,
                  border_mode mode) {
    const std::int64_t limit = shape[axis];
    const dtype type = mode == border_mode::inside ? dtype::b8 : index_type(limit);
    // The shapes are written in place: a copy of one that was just made would wait for its stores.
    auto* line = new node(prim::border{before, limit, mode}, type, {});
    term positions(line);
    line->shape.push_back(extent);
    if (shape.size() == 1)
        return positions;
    auto* along = new node(prim::reshape{}, type, {});
    along->inputs.emplace_back(std::move(positions));
    for (std::size_t each = 0; each < shape.size(); ++each)
        along->shape.push_back(each == axis ? extent : 1);
    return term(along);
}

term extended(term&& a, std::size_t axis, std::int64_t before, std::int64_t extent, border_mode mode) {
    const node& source = *a.get();
    term positions = border_along(source.shape, axis, before, extent, mode);
    if (extent != source.shape[axis])
        return gather(a, positions, axis, false);
    return make_in_place(prim::gather{static_cast<std::int8_t>(axis), false}, source.type, source.shape,
                         std::move(a), std::move(positions));
}

/// `a` in its place along a longer axis, and `rest` elsewhere.
term laid_over(term&& a, std::size_t axis, std::int64_t before, std::int64_t extent, term&& rest) {
    term inside = border_along(a.get()->shape, axis, before, extent, border_mode::inside);
    term moved = extended(std::move(a), axis, before, extent, border_mode::any);
    const node& whole = *moved.get();
    return make_in_place(prim::elementwise{op::select}, whole.type, whole.shape, std::move(inside),
                         std::move(moved), std::move(rest));
}

term pad_axis(term&& a, std::size_t axis, std::int64_t before, std::int64_t extent, term&& fill) {
    return a.shape()[axis] == 0 ? full(with_extent(a.shape(), axis, extent), fill, a.type())
                                : laid_over(std::move(a), axis, before, extent, std::move(fill));
}

term pad_axis(term&& a, std::size_t axis, std::int64_t before, std::int64_t extent, pad_mode mode) {
    const std::int64_t n = a.shape()[axis];
    if (n == 0)
        fail<shape_error>("pad: axis {} of shape {} is empty, so only a constant can pad it", axis,
                          a.shape());
    const bool far = std::max(before, extent - before - n) >= n;
    return extended(std::move(a), axis, before, extent,
                    mode == pad_mode::edge   ? border_mode::edge
                    : mode == pad_mode::wrap ? far ? border_mode::wrap_far : border_mode::wrap
                    : far                    ? border_mode::reflect_far
                                             : border_mode::reflect);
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
            a = pad_axis(std::move(a), axis, before, extent, Border(border));
    }
    return a;
}

term scalar_fill(term&& fill, dtype type, const char* caller) {
    if (!fill.shape().empty())
        fail<shape_error>("{}: the fill value must be a scalar, but has shape {}", caller, fill.shape());
    return cast(std::move(fill), type);
}

/// Fuses with whatever reads it, but every element reads all the parts, so it suits only a few.
term join_by_selecting(std::span<const term> parts, std::size_t axis, const dims& shape) {
    term joined = extended(term(parts[0]), axis, 0, shape[axis], border_mode::any);
    std::int64_t start = parts[0].shape()[axis];
    for (const term& part : parts.subspan(1)) {
        joined = laid_over(term(part), axis, start, shape[axis], std::move(joined));
        start += part.shape()[axis];
    }
    return joined;
}

term join_by_writing(std::span<const term> parts, std::size_t axis, const dims& shape) {
    const prim::scatter writing{static_cast<std::int8_t>(axis), update::replace, false, true};
    term joined = make_node(prim::unset{}, parts[0].type(), shape);
    std::int64_t start = 0;
    for (const term& part : parts) {
        const term place = border_along(shape, axis, -start, part.shape()[axis], border_mode::edge);
        joined = make_node(writing, part.type(), shape, {joined, place, part});
        start += part.shape()[axis];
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

term roll(term a, std::int64_t by, optional_axis axis) {
    if (!axis)
        return reshape(roll(reshape(a, element_count(a.shape())), by, 0), a.shape());
    const dims& shape = a.shape();
    const std::size_t along = checked_axis(*axis, shape.size(), "roll");
    const std::int64_t n = shape[along];
    if (n == 0)
        return a;
    const std::int64_t forward = floor_mod(by, n); // the shorter way round is what a stencil means
    return extended(std::move(a), along, 2 * forward > n ? forward - n : forward, n, border_mode::wrap);
}

term shift(term a, std::int64_t by, std::int64_t axis, term fill) {
    const std::size_t along = checked_axis(axis, a.shape().size(), "shift");
    const std::int64_t n = a.shape()[along];
    term filling = scalar_fill(std::move(fill), a.type(), "shift");
    return pad_axis(std::move(a), along, std::clamp(by, -n, n), n, std::move(filling));
}

term pad(const term& a, std::span<const pad_width> widths, const term& fill) {
    return pad_every_axis(a, widths, scalar_fill(term(fill), a.type(), "pad"));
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
