#include "generator.hpp"

#include <fmt/format.h>

#include <cmath>

namespace fuzz {
namespace {

using oracle::reduction;

value precise(generator& g, const dims& shape, dtype type) {
    return g.p.read(stored(g, random_array(g.data, type, shape, flavour::precise)));
}

/// A sum over a new axis, of products or of quotients by a root.
value sum_of_terms(generator& g, const dims& shape, dtype type) {
    const std::size_t axis = g.d.below(shape.size() + 1);
    const dims all = oracle::spliced(shape, axis, 0, g.sizes.extent(g.d, 4 * g.sizes.room(shape)));
    const value a = precise(g, all, type);
    const value b = precise(g, thinned(g.d, all), type);
    const value terms = g.d.chance(60)
                            ? apply(g, op::multiply, a, b)
                            : apply(g, op::true_divide, b, apply(g, op::sqrt, apply(g, op::abs, a)));
    return reduce(g, g.d.pick({reduction::sum, reduction::sum, reduction::mean, reduction::norm}),
                  {terms, static_cast<std::int64_t>(axis)});
}

/// A floating value whose last bits are likely to depend on how it is computed.
value delicate(generator& g, const dims& shape) {
    const dtype type = random_floating_type(g.d);
    value result = [&] {
        if (g.d.chance(25))
            return cast(g, expression(g, shape, g.d.pick({1, 2, 3})), type);
        if (g.d.chance(35))
            return sum_of_terms(g, shape, type);
        if (shape.size() == 2 && g.d.chance(40)) {
            const std::int64_t depth = g.sizes.extent(g.d, 16 * g.sizes.room(shape));
            const value left = precise(g, {shape[0], depth}, type);
            return matmul(g, left, precise(g, {depth, shape[1]}, type));
        }
        const value data = precise(g, shape, type);
        return g.d.chance(15) ? accumulate(g, reduction::sum, data, g.d.below(shape.size())) : data;
    }();
    for (int left = g.d.pick({0, 1, 1, 2, 3}); left > 0; --left) {
        const op function = g.d.pick({op::exp, op::sin, op::tanh, op::erf, op::cbrt, op::atan, op::asinh});
        const op arithmetic = g.d.pick({op::multiply, op::multiply, op::add, op::true_divide, op::hypot});
        result = g.d.chance(40) ? apply(g, function, result)
                                : apply(g, arithmetic, result, precise(g, thinned(g.d, shape), type));
    }
    return result;
}

/// `mask`, which the oracle's ranges may leave open, but which must be `verdict` throughout.
value certainly(generator& g, const value& mask, bool verdict) {
    return g.p.record(fmt::format("{}, which must be {}", mask.name, verdict), mask.term,
                      broadcast_to(weak_scalar(oracle::truth(verdict)), mask.shape()));
}

} // namespace

void write_same_bits(generator& g) {
    const sizer sizes{g.sizes.room(g.d.pick({1, 1, 8, 64})), g.sizes.stretch};
    const value e = delicate(g, sizes.block(g.d, g.d.pick({1, 2, 2, 3})));
    const dims all = oracle::axes_of(e.shape().size());
    const dims axes = g.d.chance(40) ? all : dims(all[g.d.below(all.size())]);
    const reduction which = g.d.pick({reduction::min, reduction::max});
    const value extreme = reduce(g, which, {e, axes, true});

    if (g.d.chance(25)) {
        const std::vector outputs{into_new_array(g, e), into_new_array(g, extreme)};
        g.p.run(outputs);
        const variable& found = *outputs[1].target.owner;
        checked(found.name + ", beside the values that it is an extreme of,", found.region,
                reduce(which, outputs[0].target.owner->contents, axes, true, 0));
        return;
    }
    std::vector<output> claims;
    if (g.d.chance(70)) {
        const value gap = apply(g, op::subtract, e, extreme);
        const value beyond = apply(g, which == reduction::min ? op::less : op::greater, gap, whole_number(0));
        claims.push_back(into_new_array(
            g, certainly(g, g.d.chance(50) ? beyond : reduce(g, reduction::any, {beyond, axes}), false)));
    }
    if (claims.empty() || g.d.chance(60)) {
        const value is_equal = apply(g, op::equal, e, extreme);
        const value attains = apply(g, op::logical_or, is_equal, apply(g, op::isnan, extreme));
        claims.push_back(into_new_array(g, certainly(g, reduce(g, reduction::any, {attains, axes}), true)));
    }
    g.p.run(std::move(claims));
}

void write_running_sum(generator& g) {
    const dims shape =
        g.d.chance(70) ? g.sizes.block(g.d, g.d.pick({1, 1, 2, 2, 3})) : g.sizes.shape(g.d, 2, g.sizes.limit);
    const dtype type = random_floating_type(g.d);
    const auto axis = g.d.chance(20) ? oracle::optional_axis() : g.d.below(shape.size());
    const int percent_zero = g.data.pick({10, 50, 90});
    const int spread = g.data.pick({0, 30}); // a term far below the sum is lost in rounding
    const oracle::array weights = oracle::tabulate(type, shape, [&](const dims&) {
        const oracle::real size = std::abs(random_cell(g.data, type, flavour::precise).low);
        const oracle::real weight = std::ldexp(size, -static_cast<int>(g.data.between(0, spread)));
        return oracle::rounded(type, g.data.chance(percent_zero) ? 0 : weight);
    });
    value terms = g.p.read(stored(g, weights));
    if (g.d.chance(40))
        terms = apply(g, op::multiply, terms, apply(g, op::exp, precise(g, thinned(g.d, shape), type)));
    const output result =
        into_new_array(g, accumulate(g, g.d.chance(80) ? reduction::sum : reduction::nansum, terms, axis));
    g.p.run({result});

    const oracle::array& sums = result.target.owner->contents;
    for (const auto& row : oracle::rows_of(sums.shape, axis.value_or(0))) {
        for (std::size_t i = 1; i < row.size(); ++i) {
            const oracle::cell& before = sums.cells[row[i - 1]];
            const oracle::cell& after = sums.cells[row[i]];
            const oracle::cell& weight = weights.cells[row[i]];
            if (weight.low == 0 ? after.low != before.low : after.low < before.low)
                throw mismatch(
                    fmt::format("a running sum goes from {} to {} at {}, over a weight of {}",
                                to_string(before), to_string(after),
                                to_string(oracle::unravel(static_cast<std::int64_t>(row[i]), sums.shape)),
                                to_string(weight)));
        }
    }
}

} // namespace fuzz
