// Sorting along any axis, and what is built on sorted arrays.
#include "front/complex.hpp"
#include "front/search.hpp"
#include "front/syntax.hpp"
#include "ir/conditions.hpp"

#include <fusel/sorting.hpp>

#include <numeric>

namespace fusel::detail {
namespace {

using routine = prim::call::routine;

/// The kernels hold a place in a row in an int.
constexpr std::int64_t longest_sorted_row = 2'000'000'000;

/// Comparing a value with so many is quicker than sorting them and searching.
constexpr std::int64_t most_compared = 32;

term sorted_along(const term& a, std::int64_t axis, routine wanted, const char* caller) {
    require_order(a, caller);
    const dims& shape = a.shape();
    const std::size_t along = checked_axis(axis, shape.size(), caller);
    if (shape[along] > longest_sorted_row)
        fail<shape_error>("{}: axis {} of shape {} is longer than the limit of {}", caller, along, shape,
                          longest_sorted_row);
    const dtype type = wanted == routine::argsort ? dtype::i64 : a.type();
    if (element_count(shape) == 0)
        return cast(a, type);
    const auto sorted = [&](const term& rows) {
        return make_node(prim::call{wanted}, type, rows.shape(), {rows});
    };
    dims order = shape;
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[along], order[order.size() - 1]);
    const auto swapped = [&](const term& t) { return remap(t, transposing(t.shape(), order)); };
    return along + 1 == shape.size() ? sorted(a) : swapped(sorted(swapped(a)));
}

term flattened(const term& a) {
    return reshape(a, element_count(a.shape()));
}

/// Marks the first of each run of equal elements.
term run_starts(const term& sorted, bool equal_nan) {
    const std::int64_t length = sorted.shape()[0];
    const term before = roll(sorted, 1, 0);
    const term differs = !(sorted == before);
    return (index_along(length, 0, index_type(length)) == 0) |
           (equal_nan && is_floating(sorted.type()) ? differs & !apply(op::isnan, before) : differs);
}

/// The elements in order, with where each came from, for those who need the way back.
struct sorted_runs {
    static constexpr index_options trusted{.axis = {}, .mode = index_mode::clip, .unique = true};

    sorted_runs(const term& a, const char* caller)
        : shape(a.shape()), order(evaluate(sorted_along(flattened(a), 0, routine::argsort, caller))),
          sorted(evaluate(take(flattened(a), order, trusted))), starts(run_starts(sorted, false)) {}

    [[nodiscard]] term inverse() const {
        return scatter(update::replace, full(shape, 0, dtype::i64), order,
                       accumulate(reduction::sum, starts, 0) - 1, trusted);
    }

    dims shape;
    term order;
    term sorted;
    term starts;
};

} // namespace

term sort(const term& a, std::int64_t axis) {
    return sorted_along(a, axis, routine::sort, "sort");
}

term argsort(const term& a, std::int64_t axis) {
    return sorted_along(a.shape().empty() ? flattened(a) : a, axis, routine::argsort, "argsort");
}

term searchsorted(const term& sorted, const term& values, search_side side) {
    if (sorted.shape().size() != 1)
        fail<shape_error>("searchsorted: the sorted array must have one axis, but has shape {}",
                          sorted.shape());
    require_order(sorted, "searchsorted");
    require_order(values, "searchsorted");
    return cast(count_before(sorted, values, side == search_side::right), dtype::i64);
}

term unique(const term& a) {
    const term sorted = evaluate(sorted_along(flattened(a), 0, routine::sort, "unique"));
    return compress(sorted, run_starts(sorted, true));
}

std::array<term, 2> unique_counts(const term& a) {
    const term sorted = evaluate(sorted_along(flattened(a), 0, routine::sort, "unique_counts"));
    const term starts = evaluate(flatnonzero(run_starts(sorted, false)));
    return {take(sorted, starts, {.axis = {}, .mode = index_mode::clip}),
            shift(starts, -1, 0, sorted.shape()[0]) - starts};
}

std::array<term, 2> unique_inverse(const term& a) {
    const sorted_runs runs(a, "unique_inverse");
    return {compress(runs.sorted, runs.starts), runs.inverse()};
}

term unique_values(const term& a) {
    const term sorted = evaluate(sorted_along(flattened(a), 0, routine::sort, "unique_values"));
    return compress(sorted, run_starts(sorted, false));
}

std::array<term, 4> unique_all(const term& a) {
    const sorted_runs runs(a, "unique_all");
    const term starts = evaluate(flatnonzero(runs.starts));
    return {take(runs.sorted, starts, sorted_runs::trusted), take(runs.order, starts, sorted_runs::trusted),
            runs.inverse(), shift(starts, -1, 0, runs.sorted.shape()[0]) - starts};
}

term digitize(const term& a, const term& bins, bool right) {
    if (bins.shape().size() != 1)
        fail<shape_error>("digitize: the edges must have one axis, but have shape {}", bins.shape());
    require_order(a, "digitize");
    require_order(bins, "digitize");
    const std::int64_t count = bins.shape()[0];
    const term before = slice_along(bins, 0, 0, -1);
    const term after = slice_along(bins, 0, 1, count);
    const term falls = reduce(reduction::any, after < before, {});
    const term is_monotonic =
        checked(!(falls & reduce(reduction::any, before < after, {})), condition::monotonic_edges);
    const term rising = select(falls, remap(bins, flipping(bins.shape(), std::nullopt)), bins);
    const term place = count_before(rising, a, !right);
    return cast(select(falls & is_monotonic, count - place, place), dtype::i64);
}

term isin(const term& a, const term& among) {
    if (among.is_weak())
        return a == among;
    const term wanted = flattened(among);
    if (wanted.shape()[0] <= most_compared || is_complex(a.type()) || is_complex(among.type())) {
        const term each = reshape(a, {element_count(a.shape()), 1});
        return reshape(reduce(reduction::any, each == wanted, {dims(1)}), a.shape());
    }
    const term sorted = sorted_along(wanted, 0, routine::sort, "isin");
    return take(sorted, count_before(sorted, a, false), {.axis = {}, .mode = index_mode::clip}) == a;
}

} // namespace fusel::detail
