#include "generator.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace fuzz {
namespace {

namespace fd = fusel::detail;
using fd::update;
using fusel::index_mode;
using oracle::changed;
using oracle::spliced;

index_mode random_mode(dice& d) {
    return static_cast<index_mode>(d.drifting(4) % 3);
}

value stored_integers(generator& g, const dims& shape, std::int64_t low, std::int64_t high) {
    const dtype type = random_integer_type(g.d);
    return g.p.read(stored(g, random_integers(g.data, type, shape, low, high)));
}

/// Indices into `extent` elements that `mode` accepts.
value indices_into(generator& g, std::int64_t extent, const dims& shape, index_mode mode, int depth) {
    if (g.d.chance(60)) {
        const std::int64_t reach = mode == index_mode::raise ? extent : 2 * extent + 1;
        const bool crowded = g.data.chance(20);
        return stored_integers(g, shape, crowded ? -1 : -reach, crowded ? 0 : reach - 1);
    }
    value computed = exact_expression(g, shape, depth - 1);
    if (mode == index_mode::raise)
        return apply(g, op::mod, cast(g, computed, g.d.pick({dtype::i32, dtype::i64, dtype::u32})),
                     whole_number(extent));
    return is_integer(computed.type()) ? computed : cast(g, computed, random_integer_type(g.d));
}

/// How to index a table so that the result has a given shape.
struct lookup {
    dims table;
    dims indices;
    oracle::optional_axis axis;

    [[nodiscard]] std::int64_t extent() const { return axis ? table[*axis] : oracle::size_of(table); }
};

lookup random_lookup(generator& g, const dims& shape) {
    const std::size_t axis = g.d.below(shape.size() + 1);
    const std::size_t rank = g.d.below(shape.size() - axis + 1);
    const dims others = spliced(shape, axis, rank);
    if (others.size() == max_rank || g.d.chance(40))
        return {regrouped(g.d, g.sizes.extent(g.d, g.sizes.limit)), shape, {}};
    const std::int64_t extent = g.sizes.extent(g.d, g.sizes.room(others));
    return {spliced(others, axis, 0, extent), std::span(shape.begin() + axis, rank), axis};
}

value take(generator& g, const value& table, const value& indices, oracle::optional_axis axis,
           index_mode mode, bool may_fault = false) {
    const fd::index_options options{.axis = spelled(g.d, axis, table.shape().size()), .mode = mode};
    return g.p.record(fmt::format("take({}, {}{})", table.name, indices.name, text_of(options)),
                      fd::take(table.term, indices.term, options),
                      take(table.expected, indices.expected, axis, mode), may_fault);
}

bool all_distinct(const oracle::array& positions) {
    std::set<oracle::real> seen;
    return std::ranges::all_of(positions.cells,
                               [&](const oracle::cell& c) { return seen.insert(c.low).second; });
}

/// What is written: a scalar, or an expression of `shape`.
value values_for(generator& g, const value& base, const dims& shape, int depth) {
    return g.d.chance(20) ? scalar_for(g, base.type())
                          : assignable(g, expression(g, shape, depth), base.type());
}

value scatter(generator& g, const value& base, const value& indices, oracle::optional_axis axis,
              index_mode mode, int depth) {
    const auto how = static_cast<update>(g.d.drifting(6) % 4);
    const oracle::array positions = take(oracle::sequence(base.shape()), indices.expected, axis, mode);
    const fd::index_options options{.axis = spelled(g.d, axis, base.shape().size()),
                                    .mode = mode,
                                    .repeat = !axis && g.d.chance(20),
                                    .unique = g.d.chance(70) && all_distinct(positions)};
    dims shape = positions.shape;
    if (options.repeat)
        shape = g.sizes.extent(g.d, oracle::size_of(shape));
    else if (g.d.chance(25))
        shape = axis ? thinned(g.d, shape) : dims(1);
    const value values = values_for(g, base, shape, depth);
    const oracle::array written = axis ? broadcast_to(values.expected, positions.shape) : values.expected;
    return g.p.record(
        fmt::format("{}({}, {}, {}{})", name_of(how), base.name, indices.name, values.name, text_of(options)),
        fd::scatter(how, base.term, indices.term, values.term, options),
        scatter(how, base.expected, positions, written), !positions.is_exact());
}

/// Indices with no duplicate.
value distinct_indices(generator& g, std::int64_t extent) {
    oracle::array all = oracle::sequence(extent, 0, 1, g.d.pick({dtype::i32, dtype::i64}));
    all.cells = g.data.shuffled(all.cells);
    return g.p.read(stored(g, slice(all, {{0, 1, g.d.between(1, extent)}})));
}

/// The shape of the indices along an axis, which may broadcast on the other axes.
dims along_axis_shape(dice& d, dims shape, std::size_t axis) {
    for (const std::int64_t other : oracle::axes_of(shape.size(), axis))
        shape[other] = d.chance(20) ? 1 : shape[other];
    return shape;
}

value put_along_axis(generator& g, const value& base, std::size_t axis, int depth) {
    const dims& shape = base.shape();
    const index_mode mode = random_mode(g.d);
    const dims covered = changed(shape, axis, g.sizes.extent(g.d, g.sizes.room(changed(shape, axis, 1))));
    const value indices = indices_into(g, shape[axis], along_axis_shape(g.d, covered, axis), mode, depth);
    const oracle::array positions = take_along_axis(oracle::sequence(shape), indices.expected, axis, mode);
    const fd::index_options options{.axis = spelled(g.d, axis, shape.size()),
                                    .mode = mode,
                                    .unique = g.d.chance(70) && all_distinct(positions)};
    const value values = values_for(g, base, g.d.chance(25) ? thinned(g.d, covered) : covered, depth);
    return g.p.record(
        fmt::format("put_along_axis({}, {}, {}{})", base.name, indices.name, values.name, text_of(options)),
        fd::put_along_axis(base.term, indices.term, values.term, options),
        scatter(update::replace, base.expected, positions, broadcast_to(values.expected, covered)));
}

/// Mostly good indices into `extent` elements, and at least one bad one unless `shape` is empty.
value partly_bad_indices(generator& g, std::int64_t extent, const dims& shape) {
    const dtype type = g.d.pick({dtype::i32, dtype::i64, dtype::u32, dtype::u64});
    const oracle::type_limits& limits = oracle::limits_of(type);
    oracle::array indices = random_integers(g.data, type, shape, -extent - 1, extent + extent / 4);
    for (std::size_t left = std::min<std::size_t>(indices.cells.size(), 3); left > 0; --left) {
        const auto bad =
            g.data.pick<oracle::real>({static_cast<oracle::real>(extent), limits.highest,
                                       is_signed(type) ? limits.lowest : limits.highest / 2 + 0.5L});
        g.data.pick(indices.cells) = oracle::exactly(type, bad);
    }
    return g.p.read(stored(g, indices));
}

} // namespace

attempt taken(generator& g, const dims& shape, int depth) {
    const lookup how = random_lookup(g, shape);
    const index_mode mode = random_mode(g.d);
    const value table = expression(g, how.table, depth);
    return take(g, table, indices_into(g, how.extent(), how.indices, mode, depth), how.axis, mode);
}

attempt taken_along_axis(generator& g, const dims& shape, int depth) {
    if (shape.empty())
        return {};
    const std::size_t axis = g.d.below(shape.size());
    const std::int64_t extent = g.sizes.extent(g.d, g.sizes.room(changed(shape, axis, 1)));
    const bool table_broadcasts = g.d.chance(30);
    const dims thin = along_axis_shape(g.d, shape, axis);
    const index_mode mode = random_mode(g.d);
    const value table = expression(g, changed(table_broadcasts ? thin : shape, axis, extent), depth);
    const value indices = indices_into(g, extent, table_broadcasts ? shape : thin, mode, depth);
    const fd::index_options options{.axis = spelled(g.d, axis, shape.size()), .mode = mode};
    return g.p.record(fmt::format("take_along_axis({}, {}{})", table.name, indices.name, text_of(options)),
                      fd::take_along_axis(table.term, indices.term, options),
                      take_along_axis(table.expected, indices.expected, axis, mode));
}

attempt taken_at_points(generator& g, const dims& shape, int depth) {
    const dims grid = g.sizes.shape(g.d, 1 + g.d.below(3), g.sizes.limit);
    if (shape.size() == max_rank || oracle::size_of(grid) == 0)
        return {};
    const index_mode mode = random_mode(g.d);
    const std::int64_t shortest = std::ranges::min(grid);
    const value points = stored_integers(g, spliced(shape, shape.size(), 0, grid.size()),
                                         mode == index_mode::raise ? 0 : -shortest,
                                         mode == index_mode::raise ? shortest - 1 : std::ranges::max(grid));
    const value indices = g.p.record(
        fmt::format("ravel_multi_index({}, {}, {})", points.name, to_string(grid), name_of(mode)),
        fd::ravel_multi_index(points.term, grid, mode), ravel_multi_index(points.expected, grid, mode));
    return take(g, expression(g, grid, depth), indices, {}, index_mode::raise);
}

/// Bad indices that only the branch not chosen meets, under one select or two.
attempt guarded_take(generator& g, const dims& shape, int depth) {
    const dims table_shape = regrouped(g.d, g.sizes.extent(g.d, g.sizes.limit));
    const std::int64_t extent = oracle::size_of(table_shape);
    const value table = expression(g, table_shape, depth);
    const value indices = partly_bad_indices(g, extent, shape);
    const value other = operand(g, shape, table.type(), depth - 1);
    const value too_high = apply(g, op::greater_equal, indices, whole_number(extent));
    const value high_enough =
        apply(g, op::greater_equal, indices, whole_number(is_signed(indices.type()) ? -extent : 0));
    const value risky = take(g, table, indices, {}, index_mode::raise, true);
    if (g.d.chance(50))
        return select(g, apply(g, op::logical_and, high_enough, apply(g, op::logical_not, too_high)), risky,
                      other);
    return select(g, too_high, other, select(g, high_enough, risky, other, true));
}

attempt scattered_into(generator& g, const value& base, int depth) {
    const dims& shape = base.shape();
    if (g.d.chance(15))
        return masked_into(g, base, depth);
    const auto axis = shape.empty() || g.d.chance(55) ? oracle::optional_axis() : g.d.below(shape.size());
    const std::int64_t extent = lookup{shape, {}, axis}.extent();
    if (extent == 0)
        return {};
    if (axis && g.d.chance(40))
        return put_along_axis(g, base, *axis, depth);

    const index_mode mode = random_mode(g.d);
    const dims others = axis ? spliced(shape, *axis, 1) : dims();
    const std::size_t rank = std::min(g.d.pick<std::size_t>({0, 1, 1, 1, 2, 3}), max_rank - others.size());
    const std::int64_t most =
        g.d.chance(30) ? extent / 20 : g.sizes.limit; // a sparse list has its own schedule
    const dims listed = g.sizes.shape(g.d, rank, std::min(most, g.sizes.room(others)));
    const value indices =
        g.d.chance(20) ? distinct_indices(g, extent) : indices_into(g, extent, listed, mode, depth);
    return scatter(g, base, indices, axis, mode, depth);
}

attempt scattered(generator& g, const dims& shape, int depth) {
    return scattered_into(g, expression(g, shape, depth), depth - 1);
}

void write_rows(generator& g) {
    const auto width = g.d.pick<std::int64_t>({2, 3, 4, 8, 16, 17, 32, 33, 64, 100});
    const dims row = width % 4 == 0 && g.d.chance(20) ? dims{width / 2, 2} : dims(width);
    const dims shape = spliced(row, 0, 0, g.sizes.extent(g.d, g.sizes.room(row)));
    const dims listed = sizer{g.sizes.room(row), g.sizes.stretch}.block(g.d, g.d.pick({1, 1, 2}));
    const index_mode mode = random_mode(g.d);
    const place home = stored(g, random_array(g.data, usual_type(g.d), shape, flavour::varied));
    const value table = g.p.read(home);
    const value indices = indices_into(g, shape[0], listed, mode, 0);
    if (g.d.chance(50)) {
        const value rows = take(g, g.d.chance(20) ? transformed(g, table) : table, indices, 0, mode);
        return deliver(
            g, g.d.chance(50) ? rows : combined(g, rows, plain(g, thinned(g.d, rows.shape()), rows.type())));
    }
    const value updated = scatter(g, table, g.d.chance(25) ? distinct_indices(g, shape[0]) : indices, 0, mode,
                                  g.d.pick({0, 0, 1}));
    if (g.d.chance(50))
        return deliver(g, updated);
    g.p.run({{home, updated}});
}

value faulty(generator& g, int depth) {
    const std::int64_t extent = g.sizes.extent(g.d, g.sizes.limit);
    const value table = expression(g, regrouped(g.d, extent), depth - 1);
    const value indices = partly_bad_indices(g, extent, regrouped(g.d, g.sizes.extent(g.d, g.sizes.limit)));
    return g.d.chance(40) ? take(g, table, indices, {}, index_mode::raise, true)
                          : scatter(g, table, indices, {}, index_mode::raise, depth - 1);
}

} // namespace fuzz
