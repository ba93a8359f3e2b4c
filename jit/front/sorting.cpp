// Sorting along any axis, and what is built on sorted arrays.
#include "front/complex.hpp"
#include "front/search.hpp"
#include "front/syntax.hpp"
#include "runtime/sort.hpp"
#include "runtime/statement.hpp"

#include <fusel/sorting.hpp>

#include <numeric>

namespace fusel::detail {
namespace {

region sorted_along(const term& a, std::int64_t axis, sort_result wanted, const char* caller,
                    const std::source_location& where) {
    require_order(a, caller);
    if (split_read_by(a) != nullptr)
        fail<error>("{}: a split array cannot be sorted; gather it first", caller);
    const dims& shape = a.shape();
    const std::size_t along = checked_axis(axis, shape.size(), caller);
    if (shape[along] > longest_sorted_row)
        fail<shape_error>("{}: axis {} of shape {} is longer than the limit of {}", caller, along, shape,
                          longest_sorted_row);
    dims order = shape;
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[along], order[order.size() - 1]);
    const auto swapped = [&](const term& t) { return remap(t, transposing(t.shape(), order)); };
    return along + 1 == shape.size() ? sort_rows(a, wanted, where)
                                     : evaluate(swapped(sort_rows(swapped(a), wanted, where)), where);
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

} // namespace

region sort(const term& a, std::int64_t axis, const std::source_location& where) {
    return sorted_along(a, axis, sort_result::values, "sort", where);
}

region argsort(const term& a, std::int64_t axis, const std::source_location& where) {
    return sorted_along(a.shape().empty() ? flattened(a) : a, axis, sort_result::indices, "argsort", where);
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
    const term sorted = sorted_along(flattened(a), 0, sort_result::values, "unique", {});
    return compress(sorted, run_starts(sorted, true));
}

std::array<term, 2> unique_counts(const term& a) {
    const term sorted = sorted_along(flattened(a), 0, sort_result::values, "unique_counts", {});
    const term starts = evaluate(flatnonzero(run_starts(sorted, false)));
    return {take(sorted, starts, {.axis = {}, .mode = index_mode::clip}),
            shift(starts, -1, 0, sorted.shape()[0]) - starts};
}

std::array<term, 2> unique_inverse(const term& a) {
    const term flat = flattened(a);
    const term order = sorted_along(flat, 0, sort_result::indices, "unique_inverse", {});
    const index_options trusted{.axis = {}, .mode = index_mode::clip, .unique = true};
    const term sorted = evaluate(take(flat, order, trusted));
    const term starts = run_starts(sorted, false);
    const term runs = accumulate(reduction::sum, starts, 0) - 1;
    return {compress(sorted, starts),
            scatter(update::replace, full(a.shape(), 0, dtype::i64), order, runs, trusted)};
}

} // namespace fusel::detail
