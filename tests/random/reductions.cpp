#include "generator.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fuzz {
namespace {

namespace fd = fusel::detail;
using fd::reduction;
using enum fd::reduction;

bool is_among(reduction which, std::initializer_list<reduction> list) {
    return std::ranges::count(list, which) != 0;
}

bool may_be_all_nan_in_a_row(const reducible& what) {
    const std::vector<oracle::cell>& cells = what.source.expected.cells;
    const auto may_be_nan = [&](std::size_t i) { return cells[i].is_nan() || cells[i].is_unknown(); };
    return std::ranges::any_of(oracle::rows_of(what.source.shape(), what.axes),
                               [&](const auto& row) { return std::ranges::all_of(row, may_be_nan); });
}

bool accepts(reduction which, const reducible& what) {
    if (is_among(which, {nanargmin, nanargmax}) && may_be_all_nan_in_a_row(what))
        return false;
    const bool finds_index = is_among(which, {argmin, argmax, nanargmin, nanargmax});
    if (finds_index && what.axes.size() != 1 && what.axes.size() != what.source.shape().size())
        return false;
    const bool has_identity = !finds_index && !is_among(which, {min, max, nanmin, nanmax});
    return has_identity || oracle::size_of(oracle::picked(what.source.shape(), what.axes)) > 0;
}

reduction random_reduction(dice& d, const reducible& what) {
    constexpr std::size_t count = static_cast<std::size_t>(nanargmax) + 1;
    for (;;) {
        const reduction which = d.chance(40) ? d.pick({sum, sum, sum, max, min, argmax})
                                             : static_cast<reduction>(d.drifting(count));
        if (accepts(which, what))
            return which;
    }
}

fd::reduce_options options_for(dice& d, const reducible& what) {
    const std::size_t rank = what.source.shape().size();
    fd::reduce_options options{.axes = spelled_all(d, d.shuffled(what.axes), rank), .keep = what.keep};
    if (what.axes.size() == rank && (rank != 1 || d.chance(50)))
        options.axes.reset();
    return options;
}

/// Long products of arbitrary values end at zero or overflow, which would hide a lost factor.
value factors_from(generator& g, reduction which, const value& source) {
    const dtype type = source.type();
    if (!is_among(which, {prod, nanprod}) || type == dtype::b8 || g.d.chance(25))
        return source;
    if (is_integer(type))
        return apply(g, op::bitwise_or, source, weak(oracle::exactly(type, 1)));
    return select(g, tested(g, source), weak(oracle::exactly(type, -1)),
                  weak(oracle::exactly(type, 1 + 0x1p-10L)));
}

/// Two operands that each broadcast along axes of the other, as in a matrix product or a table of distances.
value all_pairs(generator& g, const dims& shape, int depth) {
    const dims axes = g.d.shuffled(oracle::axes_of(shape.size()));
    const value a = expression(g, oracle::changed(shape, axes[0], 1), depth - 1);
    const value b = expression(g, oracle::changed(shape, axes[1], 1), depth - 1);
    const value pairs = combined(g, a, cast(g, b, a.type()));
    return g.d.chance(40) ? apply(g, op::square, pairs) : pairs;
}

/// Something whose reduction has `shape`.
std::optional<reducible> reducible_to(generator& g, const dims& shape, int depth) {
    for (const reducible& earlier : g.reduced)
        if (oracle::reduced_shape(earlier.source.shape(), earlier.axes, earlier.keep) == shape &&
            g.d.chance(50))
            return earlier;

    dims ones;
    for (const std::int64_t axis : oracle::axes_of(shape.size()))
        if (shape[axis] == 1)
            ones.push_back(axis);
    const bool keep = !ones.empty() && g.d.chance(60);
    const std::size_t added = std::min(g.d.pick<std::size_t>({1, 1, 1, 1, 2, 2, 3}), max_rank - shape.size());
    const std::int64_t room = g.sizes.room(shape);
    if ((!keep && added == 0) || (room < 4 && g.d.chance(70)))
        return std::nullopt;

    const std::size_t rank = shape.size() + (keep ? 0 : added);
    dims axes =
        keep ? some_of(g.d, ones) : oracle::spliced(g.d.shuffled(oracle::axes_of(rank)), 0, shape.size());
    std::ranges::sort(axes);
    const dims lengths = g.sizes.shape(g.d, axes.size(), std::max<std::int64_t>(room, 3));
    dims from = shape;
    for (std::size_t i = 0; i < axes.size(); ++i)
        from = oracle::spliced(from, axes[i], keep ? 1 : 0, lengths[i]);
    if (oracle::size_of(from) > 3 * g.sizes.limit)
        return std::nullopt;

    const value source = rank > 1 && g.d.chance(25) ? all_pairs(g, from, depth) : expression(g, from, depth);
    return g.reduced.emplace_back(reducible{source, axes, keep});
}

} // namespace

value reduce(generator& g, const reducible& what) {
    if (g.d.chance(25))
        return reduced_by_user_op(g, what, options_for(g.d, what));
    const reduction which = random_reduction(g.d, what);
    return reduce(g, which, {factors_from(g, which, what.source), what.axes, what.keep});
}

value reduce(generator& g, reduction which, const reducible& what) {
    fd::reduce_options options = options_for(g.d, what);
    if (is_among(which, {var, reduction::std, nanvar, nanstd}))
        options.delta = static_cast<double>(g.data.between(0, 2));
    const value& source = what.source;
    return g.p.record(fmt::format("{}({}{})", name_of(which), source.name, text_of(options)),
                      fd::reduce(which, source.term, options),
                      reduce(which, source.expected, what.axes, what.keep, options.delta));
}

value accumulate(generator& g, reduction which, const value& source, oracle::optional_axis axis) {
    const fd::optional_axis given = spelled(g.d, axis, source.shape().size());
    return g.p.record(fmt::format("running_{}({}{})", name_of(which), source.name, text_of(given)),
                      fd::accumulate(which, source.term, given), accumulate(which, source.expected, axis));
}

value position_among_nan(generator& g) {
    const dims shape = g.sizes.block(g.d, 1 + g.d.below(3));
    const dims axes = g.d.below(shape.size());
    const reduction which = g.d.pick({nanargmin, nanargmax});
    oracle::array data = random_array(g.data, random_floating_type(g.d), shape, flavour::hostile);
    const auto rows = oracle::rows_of(shape, axes);
    for (const std::size_t position : g.data.pick(rows))
        data.cells[position] = oracle::exactly(data.type, oracle::not_a_number);
    const value source = g.p.read(stored(g, data));
    const fd::reduce_options options{.axes = axes};
    return g.p.record(fmt::format("{}({}{})", name_of(which), source.name, text_of(options)),
                      fd::reduce(which, source.term, options), reduce(which, data, axes, false, 0), true);
}

attempt reduced(generator& g, const dims& shape, int depth) {
    const auto what = reducible_to(g, shape, depth);
    return what ? reduce(g, *what) : attempt();
}

attempt reduced_twice(generator& g, const dims& shape, int depth) {
    auto what = reducible_to(g, shape, depth);
    if (!what)
        return {};
    const value first = reduce(g, *what);
    if (g.d.chance(50))
        what->source = transformed(g, what->source);
    return combined(g, first, reduce(g, *what));
}

/// Reductions broadcast back over their rows, as in softmax.
attempt normalised(generator& g, const dims& shape, int depth) {
    value row = expression(g, shape, depth);
    dims axes = some_of(g.d, oracle::axes_of(shape.size()));
    for (int rounds = g.d.pick({1, 1, 2, 2, 3}); rounds > 0; --rounds) {
        const value summary = reduce(g, {row, axes, true});
        g.shareable.push_back(summary);
        row = combined(g, row, g.d.chance(50) ? cast(g, summary, row.type()) : summary);
        if (g.d.chance(15))
            axes = some_of(g.d, oracle::axes_of(shape.size()));
    }
    return row;
}

attempt scanned(generator& g, const dims& shape, int depth) {
    if (shape.empty())
        return {};
    const auto axis =
        shape.size() == 1 && g.d.chance(50) ? oracle::optional_axis() : g.d.drifting(shape.size());
    const value input = expression(g, axis ? shape : regrouped(g.d, shape), depth);
    if (g.d.chance(40))
        return scanned_by_user_op(g, input, axis);

    const reduction which = g.d.pick({sum, sum, sum, prod, nansum, nanprod});
    return accumulate(g, which, factors_from(g, which, input), axis);
}

} // namespace fuzz
