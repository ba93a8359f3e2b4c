#include "generator.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fuzz {
namespace {

namespace fd = fusel::detail;

// A shape depends on it. Where subnormals may be flushed, a comparison with zero leaves that open.
value computed_mask(generator& g, const dims& shape, int depth) {
    const value source = exact_expression(g, shape, depth);
    value mask = tested(g, source);
    return mask.expected.is_exact() ? mask
                                    : apply(g, op::less, source, weak(oracle::exactly(source.type(), 1)));
}

/// The first few axes of `shape`, and most often all.
dims leading_axes(dice& d, const dims& shape) {
    const std::size_t rank = shape.empty() || d.chance(70) ? shape.size() : 1 + d.below(shape.size());
    return std::span(shape.begin(), rank);
}

value compress(generator& g, const value& source, const value& mask) {
    return g.p.record(fmt::format("compress({}, {})", source.name, mask.name),
                      fd::compress(source.term, mask.term), compress(source.expected, mask.expected));
}

} // namespace

attempt compressed(generator& g, const dims& shape, int depth) {
    if (shape.empty())
        return {};
    const std::int64_t size =
        shape[0] + g.d.between(0, std::min<std::int64_t>(g.sizes.room(shape), 4) * shape[0]);
    const dims mask_shape = shape.size() > 4 ? dims(size) : regrouped(g.d, size);
    oracle::array mask{dtype::b8, mask_shape, std::vector(size, oracle::truth(false))};
    std::fill_n(mask.cells.begin(), shape[0], oracle::truth(true));
    mask.cells = g.data.shuffled(mask.cells);
    const value source = expression(g, oracle::spliced(shape, 0, 1, mask_shape), depth);
    return compress(g, source, g.p.read(stored(g, mask)));
}

value masked_into(generator& g, const value& base, int depth) {
    const value mask = computed_mask(g, leading_axes(g.d, base.shape()), depth);
    const oracle::array positions = compress(oracle::sequence(base.shape()), mask.expected);
    const value values = g.d.chance(50) ? scalar_for(g, base.type())
                                        : assignable(g, expression(g, positions.shape, depth), base.type());
    return g.p.record(fmt::format("put_mask({}, {}, {})", base.name, mask.name, values.name),
                      fd::put_mask(base.term, mask.term, values.term),
                      scatter(fd::update::replace, base.expected, positions, values.expected));
}

std::vector<value> found(generator& g, const dims& shape, int depth) {
    if (g.d.chance(15))
        return {distinct(g, shape, depth - 1)};
    if (shape.empty() || g.d.chance(40)) {
        const value source = expression(g, shape, depth - 1);
        return {compress(g, source, computed_mask(g, leading_axes(g.d, shape), depth - 1))};
    }
    const value source =
        g.d.chance(50) ? computed_mask(g, shape, depth - 1) : exact_expression(g, shape, depth - 1);
    if (g.d.chance(40))
        return {g.p.record(fmt::format("flatnonzero({})", source.name), fd::flatnonzero(source.term),
                           flatnonzero(source.expected))};
    const oracle::array points = argwhere(source.expected);
    if (g.d.chance(50))
        return {g.p.record(fmt::format("argwhere({})", source.name), fd::argwhere(source.term), points)};

    const std::vector<fd::term> terms = fd::nonzero(source.term);
    std::vector<value> coordinates;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        coordinates.push_back(g.p.record(fmt::format("nonzero({})[{}]", source.name, axis), terms.at(axis),
                                         take(points, weak_scalar(oracle::exactly(dtype::i64, axis)), 1)));
    return coordinates;
}

} // namespace fuzz
