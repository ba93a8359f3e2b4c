// A broken condition is a bad index. Its extent, which no array reaches, names the condition, and the index
// lies beyond that by the culprit.
#include "ir/conditions.hpp"

#include "ir/parts.hpp"
#include "ir/shapes.hpp"

#include <fusel/linalg.hpp>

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

// The mark is a cast to the same type, which nothing else makes.
term whole_operand(const term& a) {
    if (is_complex(a.type()))
        return for_both_parts([&](part which) { return whole_operand(part_of(a, which)); });
    return make_node(prim::elementwise{op::cast}, a.type(), a.shape(), {a});
}

bool is_whole_operand(const node& n) {
    const auto* how = n.as<prim::elementwise>();
    return how != nullptr && how->operation == op::cast && n.input(0).type == n.type;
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
    case extent_of(regular_for_solve): fail<linalg_error>("solve: matrix {} is singular", culprit);
    case extent_of(regular_for_inv): fail<linalg_error>("inv: matrix {} is singular", culprit);
    case extent_of(regular_for_tridiagonal):
        fail<linalg_error>("solve_tridiagonal: system {} is singular", culprit);
    case extent_of(definite_for_cholesky):
        fail<linalg_error>("cholesky: matrix {} is not positive definite", culprit);
    default: return;
    }
}

} // namespace fusel::detail
