// Moving axes, cutting and repeating arrays, and triangles and grids.
#include "front/search.hpp"
#include "front/syntax.hpp"
#include "ir/scalars.hpp"

#include <fusel/manipulation.hpp>

#include <algorithm>
#include <array>
#include <numeric>

namespace fusel::detail {
namespace {

/// A list of parts is made on the host, so a mistaken count must not ask for all its memory.
constexpr std::int64_t most_listed_parts = 1 << 20;

axis_map subscript_along(const dims& shape, std::size_t axis, const any_subscript& part) {
    std::vector<any_subscript> subscripts(axis, slice());
    subscripts.push_back(part);
    return slicing(shape, subscripts);
}

void require_few_parts(std::int64_t count, const char* caller) {
    if (count > most_listed_parts)
        fail<shape_error>("{}: {} parts are more than the limit of {}", caller, count, most_listed_parts);
}

/// Makes `axis` so many times longer, by a new axis that is put at `place` and merged with it.
term stretched(const term& a, std::size_t axis, std::size_t place, std::int64_t times, const char* caller) {
    if (times < 0)
        fail<shape_error>("{}: the count {} is negative", caller, times);
    if (times == 1)
        return a;
    const dims& shape = a.shape();
    const term spread =
        broadcast_to(reshape(a, spliced(shape, place, 0, 1)), spliced(shape, place, 0, times), caller);
    return reshape(spread, with_extent(shape, axis, element_count({shape[axis], times})));
}

/// How far each place of a matrix lies above its diagonal `k`.
term above_diagonal(std::int64_t rows, std::int64_t columns, std::int64_t k) {
    element_count({rows, columns});
    const dtype type = index_type(rows + columns);
    return make_iota(columns, 1, 2, type) - (make_iota(rows, 0, 2, type) + std::clamp(k, -rows, columns));
}

/// As in NumPy, a vector stands for every row of a square matrix.
term triangle(const term& a, op kept, std::int64_t k, const char* caller) {
    const dims& shape = a.shape();
    if (shape.empty())
        fail<shape_error>("{}: shape () has no rows", caller);
    const term above = above_diagonal(shape[shape.size() == 1 ? 0 : -2], shape.back(), k);
    return select(apply(kept, above, literal_of(0, above.type())), a, false);
}

} // namespace

axis_map swapping(const dims& shape, std::int64_t axis1, std::int64_t axis2) {
    dims order = shape;
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[checked_axis(axis1, shape.size(), "swapaxes")],
              order[checked_axis(axis2, shape.size(), "swapaxes")]);
    return transposing(shape, order);
}

axis_map swapping_last_two(const dims& shape) {
    if (shape.size() < 2)
        fail<shape_error>("matrix_transpose: shape {} has fewer than two axes", shape);
    return swapping(shape, -2, -1);
}

axis_map moving(const dims& shape, const dims& source, const dims& destination) {
    if (source.size() != destination.size())
        fail<shape_error>("moveaxis: the axes {} and their places {} differ in number", source, destination);
    const unsigned moved = checked_axes(source, shape.size(), "moveaxis");
    const unsigned taken = checked_axes(destination, shape.size(), "moveaxis");
    dims order = shape;
    for (std::size_t i = 0; i < source.size(); ++i)
        order[destination[i]] = source[i];
    for (std::int64_t place = 0, next = 0; place < std::ssize(shape); ++place) {
        while ((moved >> next & 1) != 0)
            ++next;
        if ((taken >> place & 1) == 0)
            order[place] = next++;
    }
    return transposing(shape, order);
}

std::vector<axis_map> unstacking(const dims& shape, std::int64_t axis) {
    const std::size_t along = checked_axis(axis, shape.size(), "unstack");
    require_few_parts(shape[along], "unstack");
    std::vector<axis_map> maps;
    while (std::ssize(maps) < shape[along])
        maps.push_back(subscript_along(shape, along, maps.size()));
    return maps;
}

std::vector<axis_map> splitting(const dims& shape, const number_list& cuts, std::int64_t axis) {
    const std::size_t along = checked_axis(axis, shape.size(), "split");
    std::vector<std::int64_t> ends = cuts.values;
    if (!cuts.is_list) {
        const std::int64_t count = ends[0];
        if (count < 1 || shape[along] % count != 0)
            fail<shape_error>("split: axis {} of shape {} does not divide into {} equal parts", along, shape,
                              count);
        require_few_parts(count, "split");
        ends.clear();
        for (std::int64_t part = 1; part < count; ++part)
            ends.push_back(shape[along] / count * part);
    }
    ends.push_back(shape[along]);
    std::vector<axis_map> maps;
    maps.reserve(ends.size());
    for (std::int64_t start = 0; const std::int64_t end : ends)
        maps.push_back(subscript_along(shape, along, slice(std::exchange(start, end), end)));
    return maps;
}

std::vector<term> broadcast_arrays(std::span<const term> parts) {
    const dims shape = broadcast_shapes(parts, "broadcast_arrays");
    std::vector<term> all;
    for (const term& part : parts)
        all.push_back(broadcast_to(part, shape, "broadcast_arrays"));
    return all;
}

std::vector<term> meshgrid(std::span<const term> lines, mesh_indexing indexing) {
    if (lines.size() > max_rank)
        throw_rank_limit();
    const bool swaps = indexing == mesh_indexing::xy && lines.size() > 1;
    std::vector<term> turned;
    for (std::size_t i = 0; i < lines.size(); ++i)
        turned.push_back(reshape(lines[i], with_extent(ones_of_rank(lines.size()), swaps && i < 2 ? 1 - i : i,
                                                       element_count(lines[i].shape()))));
    return broadcast_arrays(turned);
}

term sliding_windows(const term& a, const dims& window, const std::optional<dims>& axes) {
    constexpr const char* caller = "sliding_window_view";
    if (window.size() != axes.value_or(a.shape()).size())
        fail<shape_error>("{}: the window {} needs an extent for each {} {}", caller, window,
                          axes ? "of the axes" : "axis of shape", axes.value_or(a.shape()));
    term result = a;
    for (std::size_t i = 0; i < window.size(); ++i) {
        const std::size_t axis = axes ? checked_axis((*axes)[i], a.shape().size(), caller) : i;
        dims shape = result.shape();
        const std::int64_t extent = shape[axis];
        if (window[i] < 0 || window[i] > extent)
            fail<shape_error>("{}: the window {} does not fit shape {}", caller, window, a.shape());
        shape.push_back(1);
        const term source = reshape(result, shape);
        shape[axis] = extent - window[i] + 1;
        shape[-1] = window[i];
        const auto counting_along = [&](std::size_t along) {
            return make_iota(shape[along], along, shape.size(), index_type(extent));
        };
        result = element_count(shape) == 0
                     ? full(shape, false, a.type())
                     : gather(source, counting_along(axis) + counting_along(shape.size() - 1), axis, false);
    }
    return result;
}

term tiled(const term& a, const dims& repeats) {
    const std::size_t rank = std::max(a.shape().size(), repeats.size());
    term result = reshape(a, spliced(a.shape(), 0, 0, ones_of_rank(rank - a.shape().size())));
    for (std::size_t i = 0, axis = rank - repeats.size(); i < repeats.size(); ++i, ++axis)
        result = stretched(result, axis, axis, repeats[i], "tile");
    return result;
}

term repeat_elements(const term& a, const term& repeats, optional_axis axis) {
    if (is_inexact(repeats.type()))
        fail<error>("repeat: the counts must be integers, not {}", name_of(repeats.type()));
    term source = axis && !a.shape().empty() ? a : reshape(a, element_count(a.shape()));
    const std::size_t along = checked_axis(axis.value_or(0), source.shape().size(), "repeat");
    if (repeats.is_weak())
        return stretched(source, along, along + 1,
                         convert(repeats.weak_value(), dtype::i64).get<std::int64_t>(), "repeat");

    const std::int64_t extent = source.shape()[along];
    const term counts = cast(broadcast_to(repeats, extent, "repeat"), dtype::i64);
    if (extent == 0)
        return source;
    const term ends = evaluate(accumulate(reduction::sum, counts, 0));
    // A total that overflows is negative somewhere.
    const std::array wanted{reduce(reduction::min, apply(op::minimum, counts, ends), {}),
                            reduce(reduction::max, ends, {})};
    std::array<std::int64_t, 2> found{};
    download(stack(wanted, 0), found.data(), found.size(), "repeat");
    const auto [least, total] = found;
    if (least < 0)
        fail<shape_error>("repeat: a count is negative, or their sum is too large");
    return take(source, count_before(ends, index_along(total, 0, dtype::i64), true),
                {.axis = along, .mode = index_mode::clip});
}

term eye(std::int64_t rows, optional_axis columns, std::int64_t k, dtype type) {
    const term above = above_diagonal(rows, columns.value_or(rows), k);
    return cast(above == literal_of(0, above.type()), type);
}

term tril(const term& a, std::int64_t k) {
    return triangle(a, op::less_equal, k, "tril");
}

term triu(const term& a, std::int64_t k) {
    return triangle(a, op::greater_equal, k, "triu");
}

} // namespace fusel::detail
