#include "gradient/chain_rule.hpp"

#include "gradient/slopes.hpp"
#include "ir/op_table.hpp"
#include "ir/scalars.hpp"

#include <algorithm>
#include <ranges>

namespace fusel::detail::calculus {
namespace {

/// `factor`, without the infinities and NaN that meet only zeros of `g`. It is far smaller than the product.
term where_used(const term& factor, const term& g) {
    dims axes;
    for (std::int64_t axis = -1; axis >= -std::ssize(g.shape()); --axis)
        if (axis < -std::ssize(factor.shape()) || factor.shape()[axis] == 1)
            axes.push_back(axis);
    const term zero = literal_of(0, g.type());
    const term is_used = reduce(reduction::any, !(g == zero), {axes, true});
    return select(is_used | apply(op::isfinite, factor), factor, zero);
}

term times_slope(const term& g, const term& slope, masking masks) {
    if (slope.is_weak()) {
        const double factor = to_double(slope.weak_value());
        return factor == 1 ? g : factor == -1 ? apply(op::negative, g) : g * slope;
    }
    const std::int64_t count = element_count(broadcast_shapes(std::array{g, slope}, "grad"));
    const std::int64_t slopes = element_count(slope.shape());
    const bool is_outer = count > element_count(g.shape()) && count > slopes;
    if (masks != masking::begun && (is_outer || (slopes == 1 && count > 1)))
        return g * slope;
    return is_outer ? g * where_used(slope, g) : apply(op::scale, g, slope);
}

/// `g` may be smaller than `n`.
void pull_elementwise(const node& n, const term& g, reverse_walk& walk) {
    const auto give = [&](std::size_t i, const auto& part) {
        if (const term& input = n.inputs[i]; walk.wants(input))
            walk.add(input, input.shape() == n.shape ? part() : summed_to(part(), n.shape, input.shape()));
    };
    const op operation = std::get<prim::elementwise>(n.is).operation;
    if (is_snippet(operation))
        throw no_derivative(fmt::format("the snippet {:?} has no derivative", name_of(operation)));
    if (operation == op::cast)
        return give(0, [&] { return cast(g, n.input(0).type); });
    if (operation == op::scale) // under a second derivative, it stands for the selects of the first
        walk.begin_masking();
    if (operation == op::select) {
        if (before_reshaping(n.input(0)).as<prim::border>() == nullptr)
            walk.begin_masking();
        const term zero = literal_of(0, n.type);
        give(1, [&] { return select(n.inputs[0], g, zero); });
        return give(2, [&] { return select(n.inputs[0], zero, g); });
    }
    const term_list slopes = operation == op::fma ? term_list{n.inputs[1], n.inputs[0], 1} : slopes_of(n);
    for (std::size_t i = 0; i < slopes.size(); ++i)
        if (has_slope(operation, i))
            give(i, [&] { return times_slope(g, slopes[i], walk.masks); });
}

/// The transpose of a transform that does not scale is the one in the other direction.
void pull_fourier(const node& n, std::span<const maybe_term> g, reverse_walk& walk) {
    using enum prim::call::routine;
    prim::call back = std::get<prim::call>(n.is);
    back.to = back.to == fourier ? inverse_fourier : fourier;
    const term none = zeros(n.shape, n.type);
    for (back.part = 0; back.part < 2; ++back.part)
        walk.add(n.inputs[back.part],
                 make_node(back, n.type, n.shape, {g[0].value_or(none), g[1].value_or(none)}));
}

/// Of a primitive with several results, which of them `n` is, and how many there are.
std::pair<std::size_t, std::size_t> place_among_results(const node& n) {
    if (const auto* how = n.as<prim::accumulate>())
        return {how->component, how->states};
    const auto* call = n.as<prim::call>();
    return call != nullptr && !call->sorts() ? std::pair<std::size_t, std::size_t>(call->part, 2)
                                             : std::pair<std::size_t, std::size_t>(0, 1);
}

bool are_results_of_one(const node& a, const node& b) {
    const auto same_work = [](const auto* first, const auto* second, auto... fields) {
        return first != nullptr && second != nullptr && ((first->*fields == second->*fields) && ...);
    };
    using prim::accumulate;
    using prim::call;
    return std::ranges::equal(a.inputs, b.inputs, {}, &term::get, &term::get) &&
           (same_work(a.as<accumulate>(), b.as<accumulate>(), &accumulate::axes, &accumulate::is,
                      &accumulate::states, &accumulate::elements, &accumulate::usual_count) ||
            same_work(a.as<call>(), b.as<call>(), &call::to, &call::axes));
}

/// The nodes in order, with the results of one primitive together at the first of them.
std::vector<small_vector<const node*, 1>> grouped(std::span<const node* const> nodes) {
    std::vector<small_vector<const node*, 1>> groups;
    std::unordered_multimap<const node*, std::size_t> by_first_input;
    for (const node* n : nodes) {
        if (place_among_results(*n).second > 1) {
            const auto [first, last] = by_first_input.equal_range(&n->input(0));
            const auto kin = std::find_if(first, last, [&](const auto& each) {
                return are_results_of_one(*groups[each.second][0], *n);
            });
            if (kin != last) {
                groups[kin->second].push_back(n);
                continue;
            }
            by_first_input.emplace(&n->input(0), groups.size());
        }
        groups.push_back({n});
    }
    return groups;
}

void pull(std::span<const node* const> results, reverse_walk& walk) {
    const node& n = *results[0];
    std::vector<maybe_term> g(place_among_results(n).second);
    for (const node* each : results)
        if (const maybe_term own = walk.cotangent_of(*each)) {
            maybe_term& sum = g[place_among_results(*each).first];
            const term part =
                n.as<prim::elementwise>() != nullptr ? *own : broadcast_to(*own, n.shape, "grad");
            sum = sum ? plus(*sum, part) : part;
        }
    const auto first = std::ranges::find_if(g, [](const maybe_term& each) { return each.has_value(); });
    if (first == g.end())
        return;
    if (n.as<prim::accumulate>() != nullptr)
        return pull_accumulation(n, g, walk);
    if (g.size() > 1)
        return pull_fourier(n, g, walk);
    const auto rule = n.as<prim::elementwise>() != nullptr ? pull_elementwise
                      : n.as<prim::remap>() != nullptr     ? pull_remap
                      : n.as<prim::reshape>() != nullptr   ? pull_reshape
                      : n.as<prim::gather>() != nullptr    ? pull_gather
                      : n.as<prim::scatter>() != nullptr   ? pull_scatter
                      : n.as<prim::call>() != nullptr      ? pull_sort
                                                           : nullptr;
    if (rule == nullptr) // loops were unrolled, and the other primitives give integers
        throw no_derivative("a primitive has no rule");
    rule(n, first->value_or(term()), walk);
}

} // namespace

void reverse_walk::add(const term& input, const term& part) {
    if (!wants(input))
        return;
    if (const auto [known, is_new] = cotangents_.try_emplace(input.get(), part); !is_new)
        known->second = plus(known->second, part);
}

maybe_term reverse_walk::cotangent_of(const node& n) const {
    const auto found = cotangents_.find(&n);
    return found == cotangents_.end() ? std::nullopt : maybe_term(found->second);
}

std::vector<maybe_term> cotangents_of(std::span<const seed> seeds, std::span<const leaf> leaves,
                                      masking& masks) {
    std::unordered_map<const node*, bool> wanted;
    for (const leaf& each : leaves)
        wanted[each.value.get()] |= each.is_wanted;
    std::vector<term> outputs;
    std::ranges::transform(seeds, std::back_inserter(outputs), &seed::output);
    std::vector<const node*> nodes = nodes_under(outputs, [&](const node& n) { return wanted.contains(&n); });
    std::erase_if(nodes, [&](const node* n) { return wanted.contains(n) && !wanted.at(n); });
    reverse_walk walk(active_among(nodes, [&](const node& n) { return wanted.contains(&n); }), masks);

    for (const auto& [output, cotangent] : seeds)
        walk.add(output, cotangent);
    std::erase_if(nodes, [&](const node* n) { return wanted.contains(n) || element_count(n->shape) == 0; });
    const auto groups = grouped(nodes);
    for (auto results = groups.rbegin(); results != groups.rend(); ++results)
        pull({results->data(), results->size()}, walk);

    std::vector<maybe_term> found;
    for (const leaf& each : leaves)
        if (maybe_term& g = found.emplace_back(walk.cotangent_of(*each.value.get())))
            g = broadcast_to(*g, each.value.shape(), "grad");
    return found;
}

// The cotangents of the inputs are linear in those of the outputs, and the transpose of that map is the one
// that is wanted.
std::vector<maybe_term> tangents_of(std::span<const term> outputs, std::span<const term> inputs,
                                    std::span<const maybe_term> tangents) {
    std::vector<seed> unknowns;
    std::vector<leaf> by_unknowns;
    for (const term& output : outputs) {
        const term unknown = make_node(prim::elementwise{op::positive}, output.type(), output.shape(),
                                       {zeros(output.shape(), output.type())});
        unknowns.push_back({output, unknown});
        by_unknowns.push_back({unknown, true});
    }
    std::vector<leaf> by_inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i)
        by_inputs.push_back({inputs[i], tangents[i].has_value()});
    masking masks = masking::never;
    const std::vector<maybe_term> linear = cotangents_of(unknowns, by_inputs, masks);
    std::vector<seed> given;
    for (std::size_t i = 0; i < inputs.size(); ++i)
        if (const maybe_term &map = linear[i], &tangent = tangents[i]; map && tangent)
            given.push_back({*map, *tangent});
    return cotangents_of(given, by_unknowns, masks);
}

} // namespace fusel::detail::calculus
