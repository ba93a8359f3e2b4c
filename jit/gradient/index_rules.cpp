// The rules of the primitives that move elements. Where the positions follow from the indices, the transpose
// reads at such positions too, so the adjoint of a stencil is a stencil. Only positions from data scatter.
#include "gradient/chain_rule.hpp"
#include "transform/overlay.hpp"
#include "transform/rewrites.hpp"

#include <algorithm>

namespace fusel::detail::calculus {
namespace {

/// The cotangent of an array of `shape`, from that of its slice `map`.
term unsliced(const term& g, axis_map map, const dims& shape) {
    dims distinct = ones_of_rank(map.shape.size());
    for (const axis_source& source : std::span(map.sources).first(shape.size()))
        if (source.step != 0)
            distinct[source.axis] = map.shape[source.axis];
    const dims whole = std::exchange(map.shape, distinct);
    return overlaid(literal_of(0, g.type()), shape, summed_to(g, whole, distinct), map);
}

/// A pad, a shift or a roll is up to three slices of its source.
maybe_term unbordered(const term& g, const prim::border& line, std::size_t axis, const dims& shape) {
    using enum border_mode;
    const auto [before, limit, mode] = line;
    const std::int64_t extent = g.shape()[axis];
    if (limit > 1 && (mode == wrap_far || mode == reflect_far))
        return std::nullopt;
    if (mode == wrap && extent == limit)
        return roll(g, -before, static_cast<std::int64_t>(axis));
    term sum = zeros(shape, g.type());
    const auto add_slice = [&](std::int64_t from, std::int64_t to, std::int64_t step) {
        const std::int64_t first = std::clamp<std::int64_t>(from, 0, extent);
        const std::int64_t count = std::clamp<std::int64_t>(to, 0, extent) - first;
        if (count <= 0)
            return;
        const term part = slice_along(g, axis, first, first + count);
        axis_map map = broadcasting(part.shape(), part.shape(), "grad");
        map.sources[axis].start = position_at_border(first - before, limit, mode);
        map.sources[axis].step *= limit > 1 ? step : 0;
        sum = plus(sum, unsliced(part, map, shape));
    };
    add_slice(before, before + limit, 1);
    if (const std::int64_t step = mode == wrap ? 1 : mode == reflect ? -1 : 0; mode != any) {
        add_slice(0, before, step);
        add_slice(before + limit, extent, step);
    }
    return sum;
}

/// Whether the positions are `i + k`, with `i` along `axis` and `k` along the last.
bool are_windows(const node& gather, std::size_t axis) {
    const node& positions = gather.input(1);
    const auto counts_along = [&](const node& n, std::size_t along) {
        return before_reshaping(n).as<prim::iota>() != nullptr &&
               n.shape == with_extent(ones_of_rank(gather.shape.size()), along, gather.shape[along]);
    };
    const std::size_t last = gather.shape.size() - 1;
    return axis != last && is_op(positions, op::add) && counts_along(positions.input(0), axis) &&
           counts_along(positions.input(1), last) &&
           gather.input(0).shape ==
               with_extent(with_extent(gather.shape, last, 1), axis, gather.input(0).shape[axis]);
}

term unwindowed(const term& g, std::size_t axis, const dims& shape) {
    const std::size_t last = shape.size() - 1;
    const dtype index = index_type(shape[axis]);
    const term window = make_iota(shape[axis], axis, shape.size(), index) -
                        make_iota(g.shape()[last], last, shape.size(), index);
    const term nearest = clip(window, literal_of(0, index), literal_of(g.shape()[axis] - 1, index));
    const term parts = select(window == nearest, gather(g, nearest, axis, false), literal_of(0, g.type()));
    return summed_to(parts, parts.shape(), shape);
}

/// The axes along which the source was broadcast join the list of positions.
term scattered_back(const term& g, const term& positions, const prim::gather& how, const dims& shape) {
    const std::size_t axis = static_cast<std::uint8_t>(how.axis);
    const dtype type = computed_type(g.type());
    const auto added = [&](std::int8_t along, const term& at, const term& values) {
        return cast(make_node(prim::scatter{along, update::add, how.skips, false}, type, shape,
                              {zeros(shape, type), at, cast(values, type)}),
                    g.type());
    };
    if (element_count(shape) == shape[axis])
        return added(prim::scatter::flat, reshape(positions, -1), reshape(g, -1));
    dims order;
    dims listed;
    for (std::size_t each = 0; each < shape.size(); ++each)
        if (each == axis || shape[each] != g.shape()[each])
            listed.push_back(static_cast<std::int64_t>(each));
    for (std::size_t each = 0; each < shape.size(); ++each)
        if (each == axis)
            order = spliced(order, order.size(), 0, listed);
        else if (shape[each] == g.shape()[each])
            order.push_back(static_cast<std::int64_t>(each));
    const auto in_one_list = [&](const term& t) {
        dims merged = t.shape();
        std::int64_t count = 1;
        for (const std::int64_t each : listed)
            count *= std::exchange(merged[each], 1);
        return reshape(listed.size() == 1 ? t : remap(t, transposing(t.shape(), order)),
                       with_extent(merged, axis, count));
    };
    return added(how.axis, in_one_list(positions), in_one_list(g));
}

/// Under a flat scatter the shape of the base is free. Kept on top, the scatter can run in place.
term reshaped_beneath(const term& g, const dims& shape) {
    const node& n = *g.get();
    if (const auto* how = n.as<prim::scatter>(); how != nullptr && how->axis == prim::scatter::flat)
        return make_node(n.is, n.type, shape,
                         {reshaped_beneath(n.inputs[0], shape), n.inputs[1], n.inputs[2]});
    return reshape(g, shape);
}

} // namespace

void pull_remap(const node& n, const term& g, reverse_walk& walk) {
    walk.add(n.inputs[0], unsliced(g, {n.shape, std::get<prim::remap>(n.is).sources}, n.input(0).shape));
}

void pull_reshape(const node& n, const term& g, reverse_walk& walk) {
    walk.add(n.inputs[0], reshaped_beneath(g, n.input(0).shape));
}

void pull_gather(const node& n, const term& g, reverse_walk& walk) {
    const auto& how = std::get<prim::gather>(n.is);
    const std::size_t axis = static_cast<std::uint8_t>(how.axis);
    const dims& shape = n.input(0).shape;
    const auto* line = before_reshaping(n.input(1)).as<prim::border>();
    const bool is_line = line != nullptr && element_count(n.input(1).shape) == n.shape[axis];
    if (const maybe_term part = is_line ? unbordered(g, *line, axis, shape) : std::nullopt)
        walk.add(n.inputs[0], *part);
    else
        walk.add(n.inputs[0], are_windows(n, axis) ? unwindowed(g, axis, shape)
                                                   : scattered_back(g, n.inputs[1], how, shape));
}

void pull_scatter(const node& n, const term& g, reverse_walk& walk) {
    const auto& how = std::get<prim::scatter>(n.is);
    const term &base = n.inputs[0], &positions = n.inputs[1], &values = n.inputs[2];
    const auto axis = static_cast<std::size_t>(std::max<int>(how.axis, 0));
    const auto read = [&](const term& from, const term& at) {
        return gather(how.axis == prim::scatter::flat ? reshape(from, -1) : from, at, axis,
                      how.skips || at.get() != positions.get());
    };
    if (how.how == update::min || how.how == update::max) { // all that tie share the cotangent
        const term result = share(n);
        const term kept = cast(base == result, n.type);
        const term wins = cast(values == read(result, positions), n.type);
        const term each = g / make_node(prim::scatter{how.axis, update::add, how.skips, how.unique}, n.type,
                                        n.shape, {kept, positions, wins});
        walk.add(base, apply(op::scale, each, kept));
        return walk.add(values, apply(op::scale, read(each, positions), wins));
    }
    // The parts of a join never meet, and what lies beneath them is unset.
    const bool joins = before_reshaping(n.input(1)).as<prim::border>() != nullptr;
    if (how.how == update::replace && !joins)
        walk.begin_masking();
    walk.add(base, how.how == update::add || joins
                       ? g
                       : with_inputs(n, {g, positions, zeros(values.shape(), n.type)}));
    if (!walk.wants(values))
        return;
    const std::int64_t extent = how.axis == prim::scatter::flat ? element_count(n.shape) : n.shape[axis];
    const bool all_count = how.how == update::add || how.unique;
    walk.add(values, read(g, all_count ? positions
                                       : keep_last_duplicates(positions, axis, extent, false, 0).positions));
}

void pull_sort(const node& n, const term& g, reverse_walk& walk) {
    const term order = make_node(prim::call{prim::call::routine::argsort}, dtype::i64, n.shape, n.inputs);
    const prim::scatter back{static_cast<std::int8_t>(n.shape.size() - 1), update::replace, false, true};
    walk.add(n.inputs[0], make_node(back, n.type, n.shape,
                                    {make_node(prim::unset{}, n.type, n.shape),
                                     cast(order, index_type(n.shape.back())), g}));
}

} // namespace fusel::detail::calculus
