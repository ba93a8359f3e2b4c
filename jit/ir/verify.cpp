#include "ir/verify.hpp"

#include "ir/op_table.hpp"
#include "ir/repeat.hpp"
#include "ir/shapes.hpp"

#include <algorithm>
#include <stdexcept>

namespace fusel::detail {
namespace {

std::span<const term> inputs_from(const node& n, std::size_t first) {
    return {n.inputs.data() + first, n.inputs.size() - first};
}

bool is_position(const node& n) {
    return n.type == dtype::i32 || n.type == dtype::i64;
}

bool fits_beside(const dims& shape, const dims& full, std::size_t free_axis) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        if (axis != free_axis && shape[axis] != 1 && shape[axis] != full[axis])
            return false;
    return shape.size() == full.size();
}

template <class Leaf>
bool holds(const node&, const Leaf&) {
    return true;
}

bool holds(const node& n, const prim::elementwise& is) {
    const std::size_t first_value = is.operation == op::select ? 1 : 0;
    const bool uniform = std::ranges::all_of(inputs_from(n, first_value), [&](const term& input) {
        return input.type() == n.inputs.back().type();
    });
    return uniform || is_snippet(is.operation);
}

bool holds(const node& n, const prim::remap& is) {
    const dims& source = n.input(0).shape;
    for (std::size_t axis = 0; axis < source.size() && element_count(n.shape) != 0; ++axis) {
        const auto [along, start, step] = is.sources[axis];
        const std::int64_t last = start + (step == 0 ? 0 : step * (n.shape[along] - 1));
        if (std::min(start, last) < 0 || std::max(start, last) >= source[axis])
            return false;
    }
    return n.type == n.input(0).type;
}

bool holds(const node& n, const prim::reshape&) {
    return n.type == n.input(0).type && element_count(n.shape) == element_count(n.input(0).shape);
}

bool holds(const node& n, const prim::bound&) {
    return is_position(n) && is_integer(n.input(0).type) && n.shape == n.input(0).shape;
}

bool holds(const node& n, const prim::gather& is) {
    return n.type == n.input(0).type && is_position(n.input(1)) && n.input(0).shape[is.axis] > 0 &&
           fits_beside(n.input(0).shape, n.shape, is.axis) &&
           fits_beside(n.input(1).shape, n.shape, max_rank);
}

bool holds(const node& n, const prim::scatter& is) {
    const dims domain = broadcast_shapes(inputs_from(n, 1), "verify");
    const bool covers = is.axis == prim::scatter::flat
                            ? domain.size() == 1
                            : with_extent(domain, is.axis, n.shape[is.axis]) == n.shape;
    return covers && n.shape == n.input(0).shape && is_position(n.input(1)) && n.type == n.input(0).type &&
           n.type == n.input(2).type;
}

bool holds(const node& n, const prim::accumulate&) {
    const accumulation_inputs inputs = inputs_of(n);
    const dims& shape = inputs.elements[0].shape();
    const auto like_start = [&](std::span<const term> results) {
        return std::ranges::equal(results, inputs.start, [](const term& result, const term& start) {
            return result.type() == start.type() && result.shape().empty() && start.shape().empty();
        });
    };
    return element_count(shape) != 0 && like_start(inputs.step) && like_start(inputs.merge) &&
           std::ranges::all_of(inputs.elements,
                               [&](const term& element) { return element.shape() == shape; });
}

bool holds(const node& n, const prim::repeat& is) {
    const loop_parts parts = loop_of(n);
    return is_position(n.input(0)) && n.shape == parts.shape_of(is.component) &&
           std::ranges::equal(parts.start, parts.next, {}, &term::type, &term::type);
}

bool holds(const node& n, const prim::call& is) {
    return element_count(n.shape) != 0 && n.inputs.size() == (is.sorts() ? 1U : 2U) &&
           std::ranges::all_of(n.inputs, [&](const term& input) { return input.shape() == n.shape; });
}

} // namespace

void verify(const node& n) {
    if (!std::visit([&](const auto& is) { return holds(n, is); }, n.is))
        fail<std::logic_error>("Fusel built a malformed node: primitive {}, shape {}", n.is.index(), n.shape);
}

} // namespace fusel::detail
