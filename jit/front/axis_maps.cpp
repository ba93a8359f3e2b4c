// Building affine index maps, and applying them to regions and terms.
#include "front/syntax.hpp"
#include "ir/parts.hpp"

#include <fusel/detail/axis_map.hpp>

#include <algorithm>

namespace fusel::detail {
namespace {

/// Appends a result axis that reads input axis `source`.
void keep(axis_map& map, std::size_t source, std::int64_t extent, std::int64_t start = 0,
          std::int64_t step = 1) {
    map.sources[source] = {std::ssize(map.shape), start, extent > 1 ? step : 0};
    map.shape.push_back(extent);
}

void fix(axis_map& map, std::size_t source, std::int64_t index) {
    map.sources[source].start = index;
}
void add_axis(axis_map& map) {
    map.shape.push_back(1);
}

/// Stands in for a map, and applies each part of it to a layout at once.
struct window_map {
    const dims& strides;
    region& result;
};

void fix(window_map& map, std::size_t source, std::int64_t index) {
    map.result.offset += index * map.strides[source];
}
void keep(window_map& map, std::size_t source, std::int64_t extent, std::int64_t start = 0,
          std::int64_t step = 1) {
    fix(map, source, start);
    map.result.shape.push_back(extent);
    map.result.strides.push_back(extent > 1 ? step * map.strides[source] : 0);
}
void add_axis(window_map& map) {
    map.result.shape.push_back(1);
    map.result.strides.push_back(0);
}

template <class Map>
void keep_slice(Map& map, std::size_t source, std::int64_t extent, const slice& range) {
    if (range.step == 0)
        fail<shape_error>("slice: the step is zero");
    const bool forward = range.step > 0;
    const std::int64_t low = forward ? 0 : -1;
    const std::int64_t high = low + extent;
    const auto place = [&](std::optional<std::int64_t> given, std::int64_t open) {
        return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : open;
    };
    const std::int64_t start = place(range.start, forward ? low : high);
    const std::int64_t distance = place(range.stop, forward ? high : low) - start;
    const bool empty = forward ? distance <= 0 : distance >= 0;
    const std::int64_t count = range.step == 1 ? distance : (distance - (forward ? 1 : -1)) / range.step + 1;
    keep(map, source, empty ? 0 : count, empty ? 0 : start, range.step);
}

template <class Map>
void follow_subscripts(Map& map, const dims& shape, std::span<const any_subscript> subscripts) {
    using form = any_subscript::form;
    const auto count = [&](form is) {
        return static_cast<std::size_t>(std::ranges::count(subscripts, is, &any_subscript::is));
    };
    const std::size_t named = count(form::index) + count(form::range);
    if (named > shape.size())
        fail<shape_error>("slice: {} subscripts are too many for shape {}", named, shape);
    if (count(form::ellipsis) > 1)
        fail<shape_error>("slice: there can be only one ellipsis");

    std::size_t axis = 0;
    const auto keep_until = [&](std::size_t end) {
        for (; axis < end; ++axis)
            keep(map, axis, shape[axis]);
    };
    for (const any_subscript& subscript : subscripts) {
        if (subscript.is == form::ellipsis) {
            keep_until(axis + shape.size() - named);
        } else if (subscript.is == form::newaxis) {
            add_axis(map);
        } else if (subscript.is == form::range) {
            keep_slice(map, axis, shape[axis], subscript.range);
            ++axis;
        } else {
            const std::int64_t index = subscript.index;
            if (index < -shape[axis] || index >= shape[axis])
                fail<index_error>("index {} is out of range for axis {} of extent {}", index, axis,
                                  shape[axis]);
            fix(map, axis, index < 0 ? index + shape[axis] : index);
            ++axis;
        }
    }
    keep_until(shape.size());
}

/// Applies `map` to a layout of these `strides`, and leaves the new ones in `result`, which starts empty.
void remap_layout(const axis_map& map, const dims& strides, std::int64_t& offset, dims& result) {
    while (result.size() < map.shape.size())
        result.push_back(0);
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        const axis_source& source = map.sources[axis];
        offset += source.start * strides[axis];
        if (source.step != 0)
            result[source.axis] += source.step * strides[axis];
    }
}

term reload(const node& original, const prim::load& layout, const dims& shape) {
    return make_load(layout, original.type, shape, original.memory, original.version);
}

} // namespace

axis_map slicing(const dims& shape, std::span<const any_subscript> subscripts) {
    axis_map map;
    follow_subscripts(map, shape, subscripts);
    return map;
}

region sliced(const region& source, std::span<const any_subscript> subscripts) {
    region result = source; // g++ would clear a new one with a slow string instruction
    result.shape = {};
    result.strides = {};
    window_map map{source.strides, result};
    follow_subscripts(map, source.shape, subscripts);
    return result;
}

axis_map transposing(const dims& shape, const std::optional<dims>& order) {
    const std::size_t rank = shape.size();
    if (order && order->size() != rank)
        fail<shape_error>("transpose: {} is not an order of the axes of shape {}", *order, shape);
    checked_axes(order, rank, "transpose");
    axis_map map;
    for (std::size_t i = 0; i < rank; ++i) {
        const std::size_t source = order ? checked_axis((*order)[i], rank, "transpose") : rank - 1 - i;
        keep(map, source, shape[source]);
    }
    return map;
}

axis_map flipping(const dims& shape, const std::optional<dims>& axes) {
    const unsigned flipped = checked_axes(axes, shape.size(), "flip");
    axis_map map;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        keep_slice(map, axis, shape[axis], slice({}, {}, (flipped >> axis & 1) != 0 ? -1 : 1));
    return map;
}

axis_map diagonal_of(const dims& shape, std::int64_t offset, std::int64_t axis1, std::int64_t axis2) {
    checked_axes(dims{axis1, axis2}, shape.size(), "diagonal");
    const std::size_t rows = checked_axis(axis1, shape.size(), "diagonal");
    const std::size_t columns = checked_axis(axis2, shape.size(), "diagonal");
    axis_map map;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        if (axis != rows && axis != columns)
            keep(map, axis, shape[axis]);
    offset = std::clamp(offset, -shape[rows], shape[columns]);
    const std::int64_t first_row = std::max<std::int64_t>(-offset, 0);
    const std::int64_t first_column = std::max<std::int64_t>(offset, 0);
    keep(map, rows, std::min(shape[rows] - first_row, shape[columns] - first_column), first_row);
    map.sources[columns] = map.sources[rows];
    map.sources[columns].start = first_column;
    return map;
}

axis_map expanding(const dims& shape, std::int64_t axis) {
    small_vector<any_subscript, max_rank + 1> subscripts(checked_axis(axis, shape.size() + 1, "expand_dims"),
                                                         slice());
    subscripts.emplace_back(newaxis);
    return slicing(shape, {subscripts.data(), subscripts.size()});
}

axis_map squeezing(const dims& shape, const std::optional<dims>& axes) {
    const unsigned chosen = checked_axes(axes, shape.size(), "squeeze");
    axis_map map;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const bool is_chosen = (chosen >> axis & 1) != 0;
        if (axes && is_chosen && shape[axis] != 1)
            fail<shape_error>("squeeze: axis {} of shape {} does not have extent 1", axis, shape);
        if (!is_chosen || shape[axis] != 1)
            keep(map, axis, shape[axis]);
    }
    return map;
}

axis_map broadcasting(const dims& shape, const dims& to, const char* caller) {
    element_count(to);
    axis_map map{to, {}};
    const std::int64_t added = std::ssize(to) - std::ssize(shape);
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        if (added < 0 || (shape[axis] != 1 && shape[axis] != to[axis + added]))
            fail<shape_error>("{}: shape {} does not broadcast to {}", caller, shape, to);
        map.sources[axis] = {axis + added, 0, shape[axis] > 1 ? 1 : 0};
    }
    return map;
}

region remap(const region& source, const axis_map& map) {
    region result{source.memory, source.type, map.shape, {}, source.offset};
    remap_layout(map, source.strides, result.offset, result.strides);
    return result;
}

term remap(const term& source, const axis_map& map) {
    term input = strong(source);
    if (is_complex(input.type()))
        return for_both_parts([&](part which) { return remap(part_of(input, which), map); });
    if (const auto* load = input.get()->as<prim::load>()) {
        prim::load layout{load->buffer, load->offset, {}};
        remap_layout(map, load->strides, layout.offset, layout.strides);
        return reload(*input.get(), layout, map.shape);
    }
    return make_in_place(prim::remap{map.sources}, input.get()->type, map.shape, std::move(input));
}

term reshape(const term& a, const dims& shape) {
    return reshaped(strong(a), inferred_shape(shape, a.shape(), "reshape"));
}

term reshaped(term a, const dims& shape) {
    const node& n = *a.get();
    if (shape == n.shape)
        return a;
    if (const node* first = as_loaded_pairs(a))
        return load_pairs(*first, shape);
    if (const auto* load = n.as<prim::load>(); load && is_contiguous(n.shape, load->strides))
        return reload(n, {load->buffer, load->offset, row_major_strides(shape)}, shape);
    return make_in_place(prim::reshape{}, n.type, shape, std::move(a));
}

term broadcast_to(const term& a, const dims& shape, const char* caller) {
    return a.shape() == shape ? strong(a) : remap(a, broadcasting(a.shape(), shape, caller));
}

term broadcast_into(const term& a, const dims& shape, const char* caller) {
    const dims& from = a.shape();
    if (from.size() <= shape.size())
        return broadcast_to(a, shape, caller);
    const dims kept = spliced(from, 0, from.size() - shape.size(), {});
    const bool only_ones_go = spliced(kept, 0, 0, ones_of_rank(from.size() - shape.size())) == from;
    return broadcast_to(only_ones_go ? reshape(a, kept) : a, shape, caller);
}

term slice_along(const term& a, std::size_t axis, std::int64_t start, std::int64_t stop) {
    small_vector<any_subscript, max_rank> subscripts(axis, slice());
    subscripts.emplace_back(slice(start, stop));
    return remap(a, slicing(a.shape(), {subscripts.data(), subscripts.size()}));
}

} // namespace fusel::detail
