// Matrix products and their kin, at sizes around those of a block, a tile and a stretch of the sum.
#include "generator.hpp"
#include "text.hpp"

#include <fusel/products.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace fuzz {
namespace {

/// How many times larger than other values the pairs may be, since those are never stored.
constexpr std::int64_t pairs_per_element = 16;

/// Mostly plain data, since a sum with one NaN or one huge term in it would hide a lost term.
value factor(generator& g, const dims& shape, dtype type) {
    if (g.d.chance(15))
        return cast(g, expression(g, shape, 1), type);
    dims inside = shape;
    std::vector<fusel::pad_width> widths(shape.size(), {0, 0});
    if (g.d.chance(20)) {
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (shape[axis] > 4)
                widths[axis] = {g.d.between(0, 2), g.d.between(0, 2)};
            inside[axis] -= widths[axis].before + widths[axis].after;
        }
    }
    const value small = g.p.read(stored(g, random_array(g.data, type, inside, flavour::small)));
    if (inside != shape)
        return pad(g, small, widths, random_border(g.d));
    return g.d.chance(15) ? cast(g, transformed(g, small), type) : small;
}

value summed(generator& g, const value& terms, const dims& axes) {
    return reduce(g, oracle::reduction::sum, {terms, axes});
}

/// Rows, columns and perhaps a batch, in any order.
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
    const dtype type = usual_type(g.d);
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

value softmax(generator& g, const value& scores) {
    const auto last = static_cast<std::int64_t>(scores.shape().size() - 1);
    const value peak = reduce(g, oracle::reduction::max, {scores, last, true});
    const value weights = apply(g, op::exp, apply(g, op::subtract, scores, peak));
    return apply(g, op::true_divide, weights, reduce(g, oracle::reduction::sum, {weights, last, true}));
}

std::string letters_of(const dims& labels) {
    std::string letters;
    for (const std::int64_t label : labels)
        letters += static_cast<char>('i' + label);
    return letters;
}

} // namespace

value matmul(generator& g, const value& a, const value& b) {
    const std::size_t rank = a.shape().size();
    const oracle::array pairs =
        apply(op::multiply, reshape(a.expected, oracle::spliced(a.shape(), rank, 0, 1)),
              reshape(b.expected, oracle::spliced(b.shape(), b.shape().size() - 2, 0, 1)));
    const oracle::array sums =
        reduce(oracle::reduction::sum, pairs, static_cast<std::int64_t>(rank - 1), false, 0);
    return g.p.record(fmt::format("matmul({}, {})", a.name, b.name), fusel::detail::matmul(a.term, b.term),
                      cast(sums, pairs.type));
}

void write_product(generator& g) {
    const dims shape = product_shape(g);
    const value result = product(g, shape);
    if (g.d.chance(70))
        return deliver(g, g.d.chance(40) ? combined(g, result, operand(g, shape, result.type(), 1)) : result);
    const place target = stored(g, random_array(g.data, result.type(), shape, flavour::small));
    g.p.run({{target, cast(g, combined(g, g.p.read(target), result), result.type())}});
}

void write_layers(generator& g) {
    const dtype type = usual_type(g.d);
    const dims batch = g.d.chance(30) ? dims(2) : dims{};
    const std::int64_t longest = g.sizes.room(batch) < 2000 ? 17 : g.sizes.room(batch) < 4000 ? 33 : 65;
    const auto side = [&] { return std::min(g.d.pick<std::int64_t>({16, 17, 32, 33, 48, 65}), longest); };
    const auto matrix = [&](std::int64_t rows, std::int64_t columns) {
        return factor(g, oracle::spliced({rows, columns}, 0, 0, batch), type);
    };
    const std::int64_t rows = side() + g.sizes.stretch;
    const std::int64_t columns = side();
    const std::int64_t shared_depth =
        g.d.chance(50) ? std::min<std::int64_t>(g.d.pick({16, 32, 48}), longest - 1) : 0;
    const auto layer = [&] {
        const std::int64_t depth = shared_depth != 0 ? shared_depth : side();
        const value left = matrix(rows, depth);
        return matmul(g, left, matrix(depth, columns));
    };
    value result = layer();
    const std::size_t form = g.d.below(4);
    if (form == 0) {
        for (int left = g.d.pick({1, 2, 3}); left > 0; --left)
            result = apply(g, op::add, result, layer());
        return deliver(g, result);
    }
    if (form == 1)
        result = apply(g, op::maximum, result, matrix(1, columns));
    else // scaled so that many weights count
        result = softmax(g, apply(g, op::multiply, result, weak(oracle::exactly(dtype::f64, 1.0 / 32))));
    deliver(g, matmul(g, result, matrix(columns, side())));
}

void write_einsum(generator& g) {
    const dims shape = sizer{g.sizes.room(16), g.sizes.stretch}.block(g.d, 1 + g.d.below(3));
    deliver(g, *contracted(g, shape, 0));
}

attempt multiplied(generator& g, const dims& shape, int depth) {
    const std::size_t rank = shape.size();
    if (rank < 2 || rank == max_rank)
        return {};
    const std::int64_t terms = g.sizes.extent(g.d, g.sizes.room(shape));
    const value a = expression(g, oracle::changed(shape, rank - 1, terms), depth);
    const dims batch = thinned(g.d, oracle::spliced(shape, rank - 2, 2));
    return matmul(g, a,
                  expression(g, oracle::spliced(batch, batch.size(), 0, {terms, shape[rank - 1]}), depth));
}

/// The operands are plain, since infinities would tell the orders of a contraction apart.
attempt contracted(generator& g, const dims& shape, int /*depth*/) {
    if (shape.size() + 3 > max_rank)
        return {};
    const dims summed_extents = g.sizes.shape(g.d, g.d.pick({0, 1, 1, 1, 2, 2}), 2 * g.sizes.room(shape));
    const dims extents = oracle::spliced(shape, shape.size(), 0, summed_extents);
    std::vector<dims> labels(g.d.pick({1, 2, 2, 2, 3, 3}), dims{});
    for (const std::int64_t label : g.d.shuffled(oracle::axes_of(extents.size()))) {
        const std::size_t surely = g.d.below(labels.size());
        for (std::size_t k = 0; k < labels.size(); ++k)
            if (k == surely || g.d.chance(label < std::ssize(shape) ? 20 : 70))
                labels[k].push_back(label);
    }
    dims& first = labels[0];
    if (!first.empty() && extents[first[0]] <= g.sizes.room(oracle::picked(extents, first)) && g.d.chance(30))
        first.push_back(std::int64_t{first[0]}); // a diagonal

    const dtype type = usual_type(g.d);
    std::vector<std::string> names;
    std::vector<std::string> inputs;
    std::vector<fusel::detail::term> terms;
    std::vector<oracle::array> arrays;
    for (dims& own : labels) {
        own = g.d.shuffled(own);
        const value factor = plain(g, oracle::picked(extents, own), type);
        names.push_back(factor.name);
        inputs.push_back(letters_of(own));
        terms.push_back(factor.term);
        arrays.push_back(factor.expected);
    }
    const std::string subscripts =
        fmt::format("{}->{}", fmt::join(inputs, ","), letters_of(oracle::axes_of(shape.size())));
    return g.p.record(fmt::format("einsum({}, {})", subscripts, fmt::join(names, ", ")),
                      fusel::detail::einsum(subscripts, terms),
                      contract(arrays, labels, extents, shape.size()));
}

} // namespace fuzz
