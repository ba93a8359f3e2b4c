#include "gradient/graphs.hpp"

#include "gradient/slopes.hpp"
#include "ir/parts.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace fusel::detail::calculus {
namespace {

bool is_zeros(const node& n) {
    if (n.as<prim::reshape>() != nullptr || n.as<prim::remap>() != nullptr)
        return is_zeros(n.input(0));
    return n.as<prim::constant>() != nullptr && n.as<prim::constant>()->bits == 0;
}

/// `base + sums`, if `sums` only scatters into zeros.
maybe_term scattered_onto(const term& base, const node& sums) {
    if (is_zeros(sums))
        return broadcast_to(base, sums.shape, "grad");
    const auto* how = sums.as<prim::scatter>();
    const maybe_term before =
        how != nullptr && how->how == update::add ? scattered_onto(base, sums.input(0)) : std::nullopt;
    return before ? maybe_term(with_inputs(sums, {*before, sums.inputs[1], sums.inputs[2]})) : std::nullopt;
}

} // namespace

std::vector<const node*> nodes_under(std::span<const term> roots, const node_test& is_leaf) {
    std::vector<const node*> found;
    node_set seen;
    std::vector<std::pair<const node*, std::size_t>> path;
    const auto enter = [&](const node& n) {
        if (seen.insert(&n).second)
            path.emplace_back(&n, is_leaf && is_leaf(n) ? n.inputs.size() : 0);
    };
    for (const term& root : roots)
        for (enter(*root.get()); !path.empty();) {
            if (auto& [n, next] = path.back(); next < n->inputs.size()) {
                enter(n->input(next++));
            } else {
                found.push_back(n);
                path.pop_back();
            }
        }
    return found;
}

node_set active_among(std::span<const node* const> nodes, const node_test& is_source) {
    node_set active;
    for (const node* n : nodes) {
        const auto* elementwise = n->as<prim::elementwise>();
        bool depends = is_source(*n);
        for (std::size_t i = 0; !depends && i < n->inputs.size(); ++i)
            depends = active.contains(&n->input(i)) &&
                      (elementwise == nullptr || has_slope(elementwise->operation, i));
        if (depends && is_floating(n->type))
            active.insert(n);
    }
    return active;
}

std::vector<term> rebuilt(std::span<const term> roots,
                          const std::function<term(const node&, const term_list& inputs)>& rule,
                          const node_test& is_leaf) {
    std::unordered_map<const node*, term> done;
    const auto current = [&](const term& t) { return done.at(t.get()); };
    for (const node* n : nodes_under(roots, is_leaf)) {
        term_list inputs;
        if (!is_leaf || !is_leaf(*n))
            std::ranges::transform(n->inputs, std::back_inserter(inputs), current);
        done[n] = rule(*n, inputs);
    }
    std::vector<term> all;
    std::ranges::transform(roots, std::back_inserter(all), current);
    return all;
}

term with_inputs(const node& n, const term_list& inputs) {
    return std::ranges::equal(inputs, n.inputs, {}, &term::get, &term::get)
               ? share(n)
               : make_node(n.is, n.type, n.shape, inputs);
}

const node& before_reshaping(const node& n) {
    return n.as<prim::reshape>() != nullptr ? before_reshaping(n.input(0)) : n;
}

bool is_costly(const node& n) {
    constexpr std::int64_t long_row = 16;
    if (n.symbolic != 0)
        return false;
    if (const auto* how = n.as<prim::accumulate>())
        return how->is_scan() || element_count(n.input(0).shape) >= long_row * element_count(n.shape);
    return n.as<prim::call>() != nullptr || n.as<prim::scatter>() != nullptr ||
           n.as<prim::repeat>() != nullptr;
}

term zeros(const dims& shape, dtype type) {
    return broadcast_to(literal_of(0, type), shape, "grad");
}

term flipped(const term& a, std::size_t axis) {
    return remap(a, flipping(a.shape(), dims(axis)));
}

term plus(const term& a, const term& b) {
    const dims shape = broadcast_shapes(std::array{a, b}, "grad");
    for (const auto& [base, sums] : {std::pair{&a, &b}, {&b, &a}})
        if (const maybe_term sum =
                sums->shape() == shape ? scattered_onto(*base, *sums->get()) : std::nullopt)
            return *sum;
    return cast(a + b, a.type());
}

} // namespace fusel::detail::calculus

namespace fusel::detail {

bool is_unused(const term& cotangent) {
    return std::ranges::all_of(split_parts({&cotangent, 1}),
                               [](const term& part) { return calculus::is_zeros(*part.get()); });
}

term summed_to(const term& cotangent, const dims& whole, const dims& shape) {
    const dims aligned = spliced(shape, 0, 0, ones_of_rank(whole.size() - shape.size()));
    dims kept;
    dims summed;
    for (std::size_t axis = 0; axis < whole.size(); ++axis)
        (aligned[axis] == whole[axis] ? kept : summed).push_back(static_cast<std::int64_t>(axis));
    term all = broadcast_to(cotangent, whole, "grad");
    if (summed.empty())
        return reshape(all, shape);
    // The axes of a product go as matmul has them, or a short one would be spelled out and not tiled.
    const auto is_factor = [&](const term& t) { return element_count(t.shape()) < element_count(whole); };
    if (is_op(*all.get(), op::multiply) && std::ranges::all_of(all.get()->inputs, is_factor)) {
        all = remap(all, transposing(whole, spliced(kept, kept.size(), 0, summed)));
        std::iota(summed.begin(), summed.end(), kept.size());
    }
    return reshape(cast(reduce(reduction::sum, all, {summed, true}), all.type()), shape);
}

} // namespace fusel::detail
