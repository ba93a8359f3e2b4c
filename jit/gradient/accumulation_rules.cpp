// The rules of reductions, folds and scans. Sums and extremes have their own. Any other is a recurrence: its
// op is applied to all the states at once, as arrays, and the cotangents of the states obey a linear
// recurrence in the other direction.
#include "gradient/chain_rule.hpp"
#include "ir/repeat.hpp"
#include "ir/scalars.hpp"

#include <algorithm>
#include <bit>

namespace fusel::detail::calculus {
namespace {

using form = prim::accumulate::form;

/// `value` for the elements that a bounded loop reaches.
term where_counted(const node& n, const term& value) {
    const auto& how = std::get<prim::accumulate>(n.is);
    if (how.usual_count == 0)
        return value;
    const term& counts = n.inputs[how.elements - 1];
    const std::size_t axis = std::countr_zero(how.axes);
    return select(make_iota(counts.shape()[axis], axis, n.shape.size(), counts.type()) < counts, value,
                  literal_of(0, value.type()));
}

term pulled_sum(const node& n, const term& g) {
    const auto& how = std::get<prim::accumulate>(n.is);
    if (!how.is_scan())
        return where_counted(n, g);
    const std::size_t axis = std::countr_zero(how.axes);
    const term backward = flipped(g, axis);
    return flipped(make_accumulation({.builtin = op::add, .axes = how.axes, .is = how.is},
                                     {{&backward, 1}, {}, {}, {}, {}})[0],
                   axis);
}

/// All that tie share the cotangent.
term pulled_extreme(const node& n, const term& g) {
    const term wins = where_counted(n, cast(n.inputs[0] == share(n), n.type));
    return apply(op::scale, g / summed_to(wins, wins.shape(), n.shape), wins);
}

/// An op's results at each element of `arguments`, which have one shape.
std::vector<term> applied_to_arrays(std::span<const term> results, std::span<const term> arguments) {
    const dims& shape = arguments[0].shape();
    const std::size_t last = shape.size() - 1;
    std::vector<term> all = rewrite_level(results, 0, [&](const node& n, term_list inputs) {
        if (const auto* argument = n.as<prim::placeholder>())
            return arguments[argument->position];
        const auto* lookup = n.as<prim::gather>();
        if (element_count(n.shape) != 1 || (lookup != nullptr && n.input(0).depends_on(0)))
            throw no_derivative("an op that makes arrays of its arguments has no derivative");
        if (lookup != nullptr)
            return gather(reshape(inputs[0], with_extent(ones_of_rank(last + 1), last, -1)), inputs[1], last,
                          lookup->skips);
        if (n.as<prim::reshape>() != nullptr || n.as<prim::remap>() != nullptr)
            return inputs[0];
        for (term& input : inputs)
            input = input.shape() == shape ? input : reshape(input, {});
        return make_node(n.is, n.type, shape, std::move(inputs));
    });
    for (term& result : all)
        result = broadcast_to(result, shape, "grad");
    return all;
}

/// `slopes[i][j]` is the derivative of the next state i by state j.
using jacobian = std::vector<std::vector<maybe_term>>;

/// For each place, what the steps after it make of the cotangents `g`.
std::vector<term> from_later_steps(const jacobian& slopes, std::span<const term> g, std::size_t axis,
                                   bool in_order) {
    const auto scaled = [](const term& a, const term& b) { return apply(op::scale, a, b); };
    std::vector<term> elements;
    std::vector<term> start;
    std::vector<term> step;
    const bool is_affine = !in_order && g.size() == 1 && slopes[0][0];
    if (const dtype type = g[0].type(); is_affine) { // such maps compose in any grouping
        const term slope = slopes[0][0].value_or(term());
        elements = {scaled(slope, g[0]), slope};
        start = {literal_of(0, type), literal_of(1, type)};
        const term factor = placeholder(3, type);
        step = {scaled(factor, placeholder(0, type)) + placeholder(2, type),
                scaled(factor, placeholder(1, type))};
    } else {
        for (const term& each : g)
            start.push_back(literal_of(0, each.type()));
        const auto element = [&](const term& array) {
            elements.push_back(array);
            return placeholder(static_cast<int>(g.size() + elements.size() - 1), array.type());
        };
        step = start;
        for (std::size_t i = 0; i < g.size(); ++i) {
            const term total = placeholder(static_cast<int>(i), g[i].type()) + element(g[i]);
            for (std::size_t j = 0; j < g.size(); ++j)
                if (const maybe_term& slope = slopes[i][j])
                    step[j] = plus(step[j], cast(scaled(total, element(*slope)), g[j].type()));
        }
    }
    for (term& each : elements)
        each = flipped(each, axis);
    std::vector<term> found =
        make_accumulation({.axes = static_cast<std::uint8_t>(1U << axis),
                           .is = form::exclusive_scan,
                           .order = is_affine ? ordering::associative : ordering::sequential},
                          {elements, start, step, step, {}});
    found.resize(g.size());
    for (term& each : found)
        each = flipped(each, axis);
    return found;
}

class recurrence {
public:
    recurrence(const node& n, reverse_walk& walk) : how_(std::get<prim::accumulate>(n.is)), walk_(walk) {
        const accumulation_inputs given = inputs_of(n);
        axis_ = std::has_single_bit(how_.axes) ? std::countr_zero(how_.axes)
                                               : n.shape.size() - std::popcount(how_.axes);
        std::vector<term> start(given.start.begin(), given.start.end());
        std::vector<term> step(given.step.begin(), given.step.end());
        if (!how_.traced()) {
            start = {make_constant(identity_of(how_.builtin, n.type))};
            step = {apply(how_.builtin, placeholder(0, n.type), placeholder(1, n.type))};
        }
        const std::vector<term> elements = lined(given.elements);
        const std::vector<term> carry = lined(given.carry);
        shape_ = elements[0].shape();
        states_ = make_accumulation({.builtin = how_.builtin,
                                     .axes = static_cast<std::uint8_t>(1U << axis_),
                                     .is = form::exclusive_scan,
                                     .order = how_.order},
                                    {elements, given.start, given.step, given.merge, carry});
        for (std::size_t i = 0; i < states_.size(); ++i) {
            const bool has_active_start = walk.wants(carry.empty() ? start[i] : given.carry[i]);
            before_.push_back(has_active_start
                                  ? select(is_at(0), (carry.empty() ? start : carry)[i], states_[i])
                                  : states_[i]);
            if (is_floating(states_[i].type()))
                floating_.push_back(i);
        }
        std::vector<term> arguments = before_;
        arguments.insert(arguments.end(), elements.begin(), elements.end());
        after_ = applied_to_arrays(step, arguments);
        find_operands(n);
    }

    void pull(std::span<const maybe_term> given) {
        std::vector<seed> seeds;
        std::vector<term> g; // of the states after each element
        for (const std::size_t i : floating_) {
            const dtype type = states_[i].type();
            const maybe_term& own = given[i];
            g.push_back(own ? lined({&*own, 1})[0] : zeros(shape_, type));
            if (own && how_.is == form::reduce)
                g.back() = select(is_at(shape_[axis_] - 1), g.back(), literal_of(0, type));
            if (own && how_.is == form::exclusive_scan) {
                seeds.push_back({before_[i], g.back()});
                g.back() = shift(g.back(), -1, static_cast<std::int64_t>(axis_), literal_of(0, type));
            }
            g.back() = broadcast_to(g.back(), shape_, "grad");
        }
        const std::vector<term> later =
            from_later_steps(slopes(), g, axis_, how_.order == ordering::sequential);
        for (std::size_t k = 0; k < floating_.size(); ++k)
            seeds.push_back({after_[floating_[k]], plus(later[k], g[k])});
        const std::vector<maybe_term> found = cotangents_of(seeds, leaves(false), walk_.masks);
        for (std::size_t i = 0; i < operands_.size(); ++i)
            if (const maybe_term& part = found[floating_.size() + i])
                walk_.add(operands_[i], *part);
    }

private:
    /// With the axes that are accumulated made one.
    [[nodiscard]] std::vector<term> lined(std::span<const term> arrays) const {
        std::vector<term> all(arrays.begin(), arrays.end());
        for (term& each : all) {
            if (std::has_single_bit(how_.axes))
                break;
            dims order;
            for (const bool covered : {false, true})
                for (std::size_t axis = 0; axis < each.shape().size(); ++axis)
                    if (how_.covers(axis) == covered)
                        order.push_back(static_cast<std::int64_t>(axis));
            each = remap(each, transposing(each.shape(), order));
            each = reshape(each, spliced(each.shape(), axis_, order.size() - axis_, -1));
        }
        return all;
    }

    [[nodiscard]] term is_at(std::int64_t place) const {
        const dtype index = index_type(shape_[axis_]);
        return make_iota(shape_[axis_], axis_, shape_.size(), index) == literal_of(place, index);
    }

    /// The arrays that it reads, those in its op among them.
    void find_operands(const node& n) {
        const auto is_array = [](const node& each) { return each.symbolic == 0; };
        for (const node* each : nodes_under({n.inputs.data(), n.inputs.size()}, is_array))
            if (is_array(*each))
                operands_.push_back(share(*each));
    }

    /// The floating states, and then the operands.
    [[nodiscard]] std::vector<leaf> leaves(bool wants_states) const {
        std::vector<leaf> all;
        all.reserve(states_.size() + operands_.size());
        for (const std::size_t i : floating_)
            all.push_back({states_[i], wants_states});
        for (const term& each : operands_)
            all.push_back({each, !wants_states && walk_.wants(each)});
        return all;
    }

    [[nodiscard]] jacobian slopes() const {
        jacobian rows;
        for (const std::size_t i : floating_) {
            const seed unit{after_[i], literal_of(1, after_[i].type())};
            rows.push_back(cotangents_of({&unit, 1}, leaves(true), walk_.masks));
        }
        return rows;
    }

    const prim::accumulate& how_;
    reverse_walk& walk_;
    std::size_t axis_;
    dims shape_;
    std::vector<term> states_; ///< before each element
    std::vector<term> before_; ///< the same, but plainly the start value at the first
    std::vector<term> after_;
    std::vector<std::size_t> floating_;
    std::vector<term> operands_;
};

} // namespace

void pull_accumulation(const node& n, std::span<const maybe_term> g, reverse_walk& walk) {
    const auto& how = std::get<prim::accumulate>(n.is);
    const maybe_term& first = g[0];
    if (first && is_floating_sum(n) && inputs_of(n).carry.empty())
        walk.add(n.inputs[0], pulled_sum(n, *first));
    else if (first && !how.traced() && !how.is_scan() && how.builtin != op::multiply)
        walk.add(n.inputs[0], pulled_extreme(n, *first));
    else
        recurrence(n, walk).pull(g);
}

} // namespace fusel::detail::calculus
