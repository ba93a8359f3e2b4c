// A broken condition is a bad index. Its extent, which no array reaches, names the condition, and the index
// lies beyond that by the culprit.
#include "ir/conditions.hpp"

#include "ir/node.hpp"
#include "ir/shapes.hpp"

namespace fusel::detail {
namespace {

constexpr std::int64_t extent_of(condition which) {
    return (std::int64_t{1} << 60) + static_cast<int>(which);
}

} // namespace

term checked(const term& holds, condition which, const term& culprit) {
    const term zero = make_constant(std::int64_t{0});
    const term index =
        select(holds, zero, apply(op::add, cast(culprit, dtype::i64), make_constant(extent_of(which))));
    const term position = make_node(prim::bound{extent_of(which), index_mode::raise, true, false}, dtype::i64,
                                    index.shape(), {index});
    return apply(op::equal, position, zero);
}

term checked(const term& holds, condition which) {
    const std::int64_t count = element_count(holds.shape());
    return checked(holds, which, reshape(make_iota(count, 0, 1, index_type(count)), holds.shape()));
}

void throw_if_condition(std::int64_t extent, std::int64_t index) {
    using enum condition;
    const std::uint64_t culprit = static_cast<std::uint64_t>(index) - static_cast<std::uint64_t>(extent);
    switch (extent) {
    case extent_of(quantile_in_range):
        fail<index_error>("element {} of q is not between 0 and 1, or 100 for a percentile", culprit);
    case extent_of(weights_that_add_up):
        fail<index_error>("average: the weights of result {} add up to zero", culprit);
    case extent_of(probabilities):
        fail<index_error>("choice: the probabilities must not be negative, must add up to 1, and must allow "
                          "enough distinct items");
    case extent_of(monotonic_edges): fail<index_error>("digitize: the edges both rise and fall");
    case extent_of(rising_edges):
        fail<index_error>("histogram: edge {} is NaN, or less than the one before it", culprit);
    case extent_of(rising_offsets):
        fail<index_error>("the offsets of segment {} decrease, or lie outside the values", culprit);
    case extent_of(number_for_nanargmin):
        fail<index_error>("nanargmin: all the elements for result {} are NaN", culprit);
    case extent_of(number_for_nanargmax):
        fail<index_error>("nanargmax: all the elements for result {} are NaN", culprit);
    default: return;
    }
}

} // namespace fusel::detail
