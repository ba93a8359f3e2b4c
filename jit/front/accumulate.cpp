// reduce and scan with a traced op. A tree starts each of its lanes and parts from an identity, so it
// cannot start from the user's value: that joins the result afterwards.
#include "front/accumulate.hpp"

#include "ir/op_table.hpp"
#include "ir/parts.hpp"
#include "ir/repeat.hpp"
#include "ir/scalars.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

namespace fusel::detail {
namespace {

/// Numbers the nodes of a traced op so that two get one number if they differ only in the order of commuting
/// operands.
class op_numbering {
public:
    explicit op_numbering(std::int64_t states) : states_(states) {}

    /// Whether op(a, b) is op(b, a) by its form alone. Then vector lanes and threads may take elements in any
    /// order.
    bool is_symmetric(const term& result) {
        const std::int64_t forward = number_of(*result.get(), false, 0);
        return forward == number_of(*result.get(), true, 0) && !too_deep_;
    }

private:
    std::int64_t number_of(const node& n, bool swapped, int depth) {
        too_deep_ |= depth > 200;
        if (const auto known = numbers_[swapped].find(&n); known != numbers_[swapped].end())
            return known->second;
        std::vector<std::int64_t> form{static_cast<std::int64_t>(n.type)};
        const auto* elementwise = n.as<prim::elementwise>();
        if (const auto* argument = n.as<prim::placeholder>(); argument != nullptr && n.depends_on(0)) {
            form.insert(form.end(), {-1, (argument->position + (swapped ? states_ : 0)) % (2 * states_)});
        } else if (elementwise != nullptr && n.depends_on(0) && !too_deep_) {
            form.push_back(static_cast<std::int64_t>(elementwise->operation));
            for (const term& input : n.inputs)
                form.push_back(number_of(*input.get(), swapped, depth + 1));
            if (commutes(elementwise->operation))
                std::sort(form.begin() + 2, form.end());
        } else { // opaque: equal to itself only, and to its mirror image only if that is itself
            form.insert(form.end(), {-2, reinterpret_cast<std::intptr_t>(&n), swapped && n.depends_on(0)});
        }
        return numbers_[swapped][&n] = forms_.try_emplace(form, std::ssize(forms_)).first->second;
    }

    std::int64_t states_;
    bool too_deep_ = false;
    std::array<std::unordered_map<const node*, std::int64_t>, 2> numbers_;
    std::map<std::vector<std::int64_t>, std::int64_t> forms_;
};

bool is_elementwise(const node* n) {
    return n->as<prim::elementwise>() != nullptr || n->as<prim::placeholder>() != nullptr;
}

/// The op's `results` on other `arguments`. Those may be arrays only if all of the op is elementwise.
std::vector<term> applied(std::span<const term> results, std::span<const term> arguments) {
    return rewrite_level(results, 0, [&](const node& n, term_list inputs) {
        if (const auto* argument = n.as<prim::placeholder>())
            return arguments[argument->position];
        const dims shape =
            is_elementwise(&n) ? broadcast_shapes({inputs.data(), inputs.size()}, "op") : n.shape;
        return make_node(n.is, n.type, shape, std::move(inputs));
    });
}

/// The function that a state's step applies to that state and its own element, if it does nothing else.
std::optional<op> plain_op(std::span<const term> step, std::size_t state) {
    const node& n = *step[state].get();
    const auto reads = [&](std::size_t position) {
        return std::ranges::any_of(n.inputs, [&](const term& input) {
            const auto* argument = input.get()->as<prim::placeholder>();
            return argument != nullptr && argument->level == 0 &&
                   std::cmp_equal(argument->position, position);
        });
    };
    const auto* elementwise = n.as<prim::elementwise>();
    if (elementwise == nullptr || n.inputs.size() != 2 || !reads(state) || !reads(step.size() + state))
        return std::nullopt;
    return elementwise->operation;
}

/// Whether it makes no difference how often an operand counts.
bool is_idempotent(op operation) {
    using enum op;
    constexpr std::array all{minimum, maximum, fmin, fmax, logical_and, logical_or, bitwise_and, bitwise_or};
    return std::ranges::count(all, operation) != 0;
}

bool has_identity(op operation) {
    using enum op;
    return operation == add || operation == multiply || operation == logical_xor || operation == bitwise_xor;
}

/// An accumulation over real terms, in which the start value counts once.
struct real_accumulation {
    prim::accumulate how;
    std::vector<term> elements;
    std::vector<term> start;
    std::vector<term> step;

    [[nodiscard]] std::vector<term> run() const {
        std::vector<op> plain;
        for (std::size_t i = 0; i < step.size(); ++i)
            if (const auto found = plain_op(step, i);
                found && (is_idempotent(*found) || has_identity(*found)))
                plain.push_back(*found);
        return plain.size() == step.size() ? from_identities(plain) : from_nothing();
    }

private:
    [[nodiscard]] std::vector<term> from_identities(std::span<const op> plain) const {
        std::vector<term> neutral = start;
        for (std::size_t i = 0; i < plain.size(); ++i)
            if (const dtype type = start[i].type(); has_identity(plain[i]))
                neutral[i] = plain[i] == op::add && is_floating(type)
                                 ? literal_of(-0.0, type)
                                 : make_constant(identity_of(plain[i], type));
        std::vector<term> totals = make_accumulation(how, {elements, neutral, step, step, {}});
        for (std::size_t i = 0; i < plain.size(); ++i)
            if (has_identity(plain[i]))
                totals[i] = apply(plain[i], start[i], totals[i]);
        return totals;
    }

    /// One more state says whether the others hold anything yet, which gives any op an identity. It is
    /// an integer, since PoCL is not shown that a bool is constant, and would test it at every step.
    [[nodiscard]] std::vector<term> from_nothing() const {
        const std::size_t count = step.size();
        std::vector<term> sides;
        std::array<term, 2> has;
        int position = 0;
        for (term& flag : has) {
            for (const term& state : start)
                sides.push_back(placeholder(position++, state.type()));
            flag = placeholder(position++, dtype::i32);
        }
        std::vector<term> merge = applied(step, sides);
        for (std::size_t i = 0; i < count; ++i)
            merge[i] = select(has[0], select(has[1], merge[i], sides[i]), sides[count + i]);
        merge.push_back(has[0] | has[1]);
        std::vector<term> present = elements;
        present.push_back(full(elements[0].shape(), make_constant(1), dtype::i32));
        std::vector<term> nothing = start;
        nothing.push_back(make_constant(0));

        const std::vector<term> totals = make_accumulation(how, {present, nothing, merge, merge, {}});
        std::vector<term> results = after_start(std::span(totals).first(count));
        for (std::size_t i = 0; i < count; ++i)
            results[i] = how.is == prim::accumulate::form::exclusive_scan
                             ? select(totals.back(), results[i], start[i])
                             : broadcast_to(results[i], totals[i].shape(), "op");
        return results;
    }

    /// op(start, totals) at each place. An op that indexes cannot take arrays, so it is folded over no axis.
    [[nodiscard]] std::vector<term> after_start(std::span<const term> totals) const {
        if (!std::ranges::all_of(nodes_of_level(step, 0), is_elementwise))
            return make_accumulation({.order = ordering::sequential}, {totals, start, step, step, {}});
        std::vector<term> arguments = start;
        arguments.insert(arguments.end(), totals.begin(), totals.end());
        return applied(step, arguments);
    }
};

struct prepared {
    std::vector<term> elements;
    std::vector<term> start;
    std::vector<term> results;
    ordering order;

    prepared(std::span<const term> inputs, const traced_op& traced, const char* caller)
        : results(checked_results(traced, caller)) {
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (!traced.start[i].shape().empty())
                fail<shape_error>("{}: the start value must be a scalar, but has shape {}", caller,
                                  traced.start[i].shape());
            if (!results[i].shape().empty())
                fail<shape_error>("{}: the op must give a scalar, but gives shape {}", caller,
                                  results[i].shape());
        }
        std::ranges::transform(traced.start, std::back_inserter(start), strong);
        const dims shape = broadcast_shapes(inputs, caller);
        for (std::size_t i = 0; i < inputs.size(); ++i)
            elements.push_back(broadcast_to(cast(inputs[i], start[i].type()), shape, caller));
        const std::vector<term> parts = split_parts(results);
        op_numbering numbering(std::ssize(parts));
        order = std::ranges::all_of(parts, [&](const term& result) { return numbering.is_symmetric(result); })
                    ? ordering::commutative
                    : ordering::associative;
    }

    [[nodiscard]] std::vector<term> run(prim::accumulate how) const {
        how.order = order;
        return join_parts(
            real_accumulation{how, split_parts(elements), split_parts(start), split_parts(results)}.run(),
            start);
    }
};

} // namespace

std::vector<term> checked_results(const traced_op& traced, const char* caller) {
    // Placeholders are told apart by position alone, so one of another op would pass for one of this op's.
    for (const node* n : nodes_of_level(traced.results, 0))
        if (n->as<prim::placeholder>() != nullptr && std::ranges::count(traced.arguments, n, &term::get) == 0)
            fail<error>("{}: the op uses an argument of another op", caller);
    std::vector<term> results;
    for (std::size_t i = 0; i < traced.start.size(); ++i) {
        if (!traced.start[i].is_weak() && traced.start[i].get()->depends_on(0))
            fail<error>("{}: the start value cannot be an argument of another op", caller);
        const term& result = traced.results[i];
        const dtype type = traced.start[i].type();
        if (!result.is_weak() && tier(result.type()) > tier(type))
            fail<error>(
                "{}: the op gives {}, which a start value of {} cannot hold; give a start value of that "
                "type, or cast the op's result",
                caller, name_of(result.type()), name_of(type));
        results.push_back(cast(result, type));
    }
    return results;
}

reduced_axes::reduced_axes(const dims& shape, const reduce_options& options, const char* caller)
    : mask(checked_axes(options.axes, shape.size(), caller)), kept(shape) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const bool reduced = (mask >> axis & 1) != 0;
        if (reduced)
            count *= std::exchange(kept[axis], 1);
        if (!reduced || options.keep)
            result.push_back(kept[axis]);
    }
}

std::uint8_t prepare_scan(std::span<term> elements, optional_axis axis, const char* caller) {
    if (!axis || elements[0].shape().empty())
        for (term& element : elements)
            element = reshape(element, element_count(element.shape()));
    return checked_axes(dims(axis.value_or(0)), elements[0].shape().size(), caller);
}

term traced_op::add_argument(dtype type) {
    if (is_complex(type)) {
        const term first = add_argument(real_type(type));
        return make_pair_of(first, add_argument(real_type(type)));
    }
    return arguments.emplace_back(placeholder(static_cast<int>(arguments.size()), type));
}

std::vector<term> reduce(std::span<const term> elements, const traced_op& combine,
                         const reduce_options& options) {
    const prepared operation(elements, combine, "reduce");
    const dims& shape = operation.elements[0].shape();
    const reduced_axes axes(shape, options, "reduce");
    const bool empty = element_count(shape) == 0;
    std::vector<term> states = empty ? operation.start : operation.run({.axes = axes.mask});
    for (term& state : states)
        state = empty ? broadcast_to(state, axes.result, "reduce") : reshape(state, axes.result);
    return states;
}

std::vector<term> scan(std::span<const term> elements, const traced_op& combine, optional_axis axis,
                       scan_mode mode) {
    using form = prim::accumulate::form;
    prepared operation(elements, combine, "scan");
    const std::uint8_t axes = prepare_scan(operation.elements, axis, "scan");
    if (element_count(operation.elements[0].shape()) == 0)
        return operation.elements;
    return operation.run(
        {.axes = axes, .is = mode == scan_mode::inclusive ? form::inclusive_scan : form::exclusive_scan});
}

} // namespace fusel::detail
