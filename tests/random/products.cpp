// Matrix products and their kin, at sizes around those of a block, a tile and a stretch of the sum.
#include "generator.hpp"
#include "text.hpp"

#include <fusel/products.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace fuzz {
namespace {

/// How many times larger than other values the pairs may be, since those are never stored.
constexpr std::int64_t pairs_per_element = 16;

/// Mostly plain data, since a sum with one NaN or one huge term in it would hide a lost term.
value factor(generator& g, const dims& shape, dtype type) {
    if (g.d.chance(20))
        return cast(g, expression(g, shape, 1), type);
    const value plain = g.p.read(stored(g, random_array(g.data, type, shape, flavour::small)));
    return g.d.chance(15) ? cast(g, transformed(g, plain), type) : plain;
}

value summed(generator& g, const value& terms, const dims& axes) {
    using fusel::detail::reduction;
    const fusel::detail::reduce_options options{.axes = axes};
    return g.p.record(fmt::format("sum({}{})", terms.name, text_of(options)),
                      reduce(reduction::sum, terms.term, options),
                      reduce(reduction::sum, terms.expected, axes, false, 0));
}

} // namespace

dims product_shape(generator& g) {
    const std::int64_t room = std::min(pairs_per_element * g.sizes.limit, std::int64_t{200'000}) / 20;
    dims shape{g.d.pick({16, 17, 19, 32, 33, 36, 50})};
    std::int64_t other = g.d.pick({5, 16, 18, 32, 35, 64, 70, 131, 260}) + g.sizes.stretch;
    while (other > 32 && other * shape[0] > room)
        other /= 2;
    shape.push_back(other);
    if (3 * other * shape[0] <= room && g.d.chance(50))
        shape.push_back(g.d.pick({2, 3}));
    return g.d.shuffled(shape);
}

value product(generator& g, const dims& shape) {
    const std::int64_t room = std::min(pairs_per_element * g.sizes.limit, std::int64_t{200'000});
    const std::int64_t depth = std::min<std::int64_t>(
        g.d.pick({16, 21, 40, 129, 600}), std::max<std::int64_t>(room / oracle::size_of(shape), 17));
    const dims lengths = g.d.chance(20) ? dims{3, depth / 3 + 1} : dims{depth};
    const std::size_t first = g.d.below(shape.size() + 1);
    const dims all = oracle::spliced(shape, first, 0, lengths);
    const dims axes = oracle::spliced(oracle::axes_of(first + lengths.size()), 0, first);

    // Each operand lacks one of the two longest axes of the result.
    dims longest = oracle::axes_of(shape.size());
    std::ranges::stable_sort(longest, std::greater{}, [&](std::int64_t axis) { return shape[axis]; });
    const dtype type = g.d.chance(70) ? random_floating_type(g.d) : random_type(g.d);
    const auto operand_without = [&](std::size_t axis) {
        return factor(g, oracle::changed(all, axis < first ? axis : axis + lengths.size(), 1), type);
    };
    const value a = operand_without(longest[0]);
    const value b = operand_without(longest[1]);
    const value pairs = g.d.chance(75) ? apply(g, op::multiply, a, b) : combined(g, a, b);
    if (g.d.chance(25))
        return reduce(g, {pairs, axes});
    value sum = summed(g, pairs, axes);
    if (g.d.chance(80))
        return sum;
    const value second = summed(g, apply(g, op::multiply, a, operand_without(longest[1])), axes);
    return combined(g, sum, second);
}

attempt multiplied(generator& g, const dims& shape, int depth) {
    const std::size_t rank = shape.size();
    if (rank < 2 || rank == max_rank)
        return {};
    const std::int64_t terms = g.sizes.extent(g.d, g.sizes.room(shape));
    const value a = expression(g, oracle::changed(shape, rank - 1, terms), depth);
    const dims batch = thinned(g.d, oracle::spliced(shape, rank - 2, 2));
    const value b = expression(g, oracle::spliced(batch, batch.size(), 0, {terms, shape[rank - 1]}), depth);
    const oracle::array pairs =
        apply(op::multiply, reshape(a.expected, oracle::spliced(a.shape(), rank, 0, 1)),
              reshape(b.expected, oracle::spliced(b.shape(), batch.size(), 0, 1)));
    const oracle::array sums =
        reduce(oracle::reduction::sum, pairs, static_cast<std::int64_t>(rank - 1), false, 0);
    return g.p.record(fmt::format("matmul({}, {})", a.name, b.name), fusel::detail::matmul(a.term, b.term),
                      cast(sums, pairs.type));
}

} // namespace fuzz
