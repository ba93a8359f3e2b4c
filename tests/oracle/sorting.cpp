#include "oracle.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace oracle {
namespace {

/// NaN is greatest, and the two zeros are equal.
bool precedes(const cell& a, const cell& b) {
    return !a.is_nan() && (b.is_nan() || a.low < b.low);
}

/// The same, but -0 comes before 0.
bool precedes_by_sign(const cell& a, const cell& b) {
    return a.low == 0 && b.low == 0 ? std::signbit(a.low) && !std::signbit(b.low) : precedes(a, b);
}

array stable_order(const array& a, std::size_t axis, bool (*before)(const cell&, const cell&)) {
    array order{dtype::i64, a.shape, a.cells};
    for (const auto& positions : rows_of(a.shape, static_cast<std::int64_t>(axis))) {
        std::vector<std::int64_t> ranked(positions.size());
        std::iota(ranked.begin(), ranked.end(), 0);
        std::ranges::stable_sort(ranked, before, [&](std::int64_t i) { return a.cells[positions[i]]; });
        for (std::size_t i = 0; i < positions.size(); ++i)
            order.cells[positions[i]] = exactly(dtype::i64, ranked[i]);
    }
    return order;
}

cell empty_segment(reduction which, dtype type) {
    if (which == reduction::sum)
        return exactly(type, 0);
    if (is_floating(type))
        return exactly(type, which == reduction::min ? infinity : -infinity);
    return exactly(type, which == reduction::min ? limits_of(type).highest : limits_of(type).lowest);
}

} // namespace

array sort(const array& a, std::size_t axis) {
    return take_along_axis(a, stable_order(a, axis, precedes_by_sign), axis, index_mode::raise);
}

array argsort(const array& a, std::size_t axis) {
    return stable_order(a, axis, precedes);
}

array searchsorted(const array& sorted, const array& values, bool right) {
    return tabulate(dtype::i64, values.shape, [&](const dims& i) {
        const auto place = right ? std::ranges::upper_bound(sorted.cells, values.at(i), precedes)
                                 : std::ranges::lower_bound(sorted.cells, values.at(i), precedes);
        return exactly(dtype::i64, place - sorted.cells.begin());
    });
}

array unique(const array& a) {
    std::vector<cell> cells = sort(reshape(a, size_of(a.shape)), 0).cells;
    const auto repeats =
        std::ranges::unique(cells, [](const cell& x, const cell& next) { return !precedes(x, next); });
    cells.erase(repeats.begin(), repeats.end());
    return {a.type, std::ssize(cells), cells};
}

array bins_of(const array& a, const array& edges) {
    const array after = searchsorted(edges, a, true);
    return tabulate(dtype::i64, a.shape, [&](const dims& i) {
        const real value = a.at(i).low;
        return value >= edges.cells.front().low && value <= edges.cells.back().low
                   ? exactly(dtype::i64, std::min<real>(after.at(i).low, edges.shape[0] - 1) - 1)
                   : unknown(dtype::i64);
    });
}

array reduce_segments(reduction which, const array& a, const array& offsets) {
    return tabulate(a.type, changed(a.shape, 0, offsets.shape[0] - 1), [&](const dims& i) {
        const auto start = static_cast<std::int64_t>(offsets.at(i[0]).low);
        const auto length = static_cast<std::int64_t>(offsets.at(i[0] + 1).low) - start;
        if (length == 0)
            return empty_segment(which, a.type);
        const array segment =
            tabulate(a.type, length, [&](const dims& j) { return a.at(changed(i, 0, start + j[0])); });
        return with_either_zero(reduce(which, segment, 0, false, 0).cells[0]);
    });
}

} // namespace oracle
