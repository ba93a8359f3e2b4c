// Sorts, searches, histograms and segments.
#include "generator.hpp"

#include <fusel/histogram.hpp>
#include <fusel/segments.hpp>
#include <fusel/sorting.hpp>

#include <fmt/format.h>

namespace fuzz {
namespace {

namespace fd = fusel::detail;
using fd::reduction;

value in_order(generator& g, const oracle::array& list) {
    return g.p.read(stored(g, sort(list, 0)));
}

} // namespace

attempt sorted(generator& g, const dims& shape, int depth) {
    if (shape.empty())
        return {};
    const value source = exact_expression(g, shape, depth);
    const std::size_t axis = g.d.drifting(shape.size());
    const std::int64_t written = spelled(g.d, axis, shape.size());
    if (g.d.chance(50))
        return g.p.record(fmt::format("sort({}, {})", source.name, written), fd::sort(source.term, written),
                          sort(source.expected, axis));
    return g.p.record(fmt::format("argsort({}, {})", source.name, written), fd::argsort(source.term, written),
                      argsort(source.expected, axis));
}

attempt searched(generator& g, const dims& shape, int depth) {
    const value values = exact_expression(g, shape, depth);
    const dims length = g.sizes.extent(g.d, g.sizes.limit, 10);
    const value list = in_order(g, random_array(g.data, values.type(), length, random_flavour(g.data)));
    const bool right = g.d.drifting(2) == 0;
    return g.p.record(fmt::format("searchsorted({}, {}, right={})", list.name, values.name, right),
                      fd::searchsorted(list.term, values.term, static_cast<fusel::search_side>(right)),
                      searchsorted(list.expected, values.expected, right));
}

value distinct(generator& g, const dims& shape, int depth) {
    const value source = exact_expression(g, shape, depth);
    return g.p.record(fmt::format("unique({})", source.name), fd::unique(source.term),
                      unique(source.expected));
}

attempt binned(generator& g, const dims& shape, int depth) {
    if (shape.size() != 1 || shape[0] == 0)
        return {};
    const auto totals = [&](const oracle::array& bins, const oracle::array& amounts, dtype type) {
        return scatter(fd::update::add, oracle::sequence(shape, 0, 0, type), bins, amounts);
    };
    const value source = exact_expression(g, g.sizes.shape(g.d, g.sizes.limit), depth);
    if (g.d.chance(50)) {
        const value edges = in_order(g, random_array(g.data, source.type(), shape[0] + 1, flavour::varied));
        return g.p.record(
            fmt::format("histogram({}, {})", source.name, edges.name),
            fd::histogram(source.term, edges.term, {}),
            totals(bins_of(source.expected, edges.expected), oracle::sequence(1, 1), dtype::i64));
    }
    const value bins = apply(g, op::mod, cast(g, source, dtype::i32), whole_number(shape[0]));
    if (!bins.expected.is_exact())
        return {};
    const value weights = expression(g, source.shape(), depth);
    return g.p.record(fmt::format("bincount({}, {}, {})", bins.name, weights.name, shape[0]),
                      fd::bincount(bins.term, weights.term, shape[0]),
                      totals(bins.expected, weights.expected, dtype::f64));
}

attempt segmented(generator& g, const dims& shape, int depth) {
    if (shape.empty())
        return {};
    const std::int64_t length = g.sizes.extent(g.d, g.sizes.room(oracle::spliced(shape, 0, 1)));
    const auto [which, combine] =
        g.d.pick({std::pair(reduction::sum, op::add), std::pair(reduction::min, op::minimum),
                  std::pair(reduction::max, op::maximum)});
    const value any = expression(g, oracle::changed(shape, 0, length), depth);
    const value source = which == reduction::sum ? cast(g, any, fd::sum_type(any.type())) : any;
    const value offsets =
        in_order(g, random_integers(g.data, random_integer_type(g.d), shape[0] + 1, 0, length));
    return g.p.record(fmt::format("segments({}, {}, {})", name_of(combine), source.name, offsets.name),
                      fd::reduce_segments(combine, source.term, offsets.term, "segments"),
                      reduce_segments(which, source.expected, offsets.expected));
}

} // namespace fuzz
