// A loop node has no rule of its own. Its steps go into the trace as a plain loop's do, and get its
// checkpoints.
#include "gradient/owner_scope.hpp"
#include "gradient/tracer.hpp"
#include "ir/repeat.hpp"
#include "ir/scalars.hpp"
#include "runtime/storage.hpp"

#include <algorithm>

namespace fusel::detail::calculus {
namespace {

/// The values of `code`, over the arrays and scalars that it was encoded from.
std::vector<term> bound_values(const statement& code, const bindings& bound) {
    std::vector<term> values;
    std::ranges::transform(code.outputs, std::back_inserter(values), &statement::output::value);
    return rebuilt(values, [&](const node& n, const term_list& inputs) {
        if (const auto* argument = n.as<prim::argument>()) {
            scalar value = convert(0, n.type);
            value.bits = bound.scalars[argument->slot];
            return make_argument(value);
        }
        const auto* load = n.as<prim::load>();
        if (load == nullptr || element_count(n.shape) == 0)
            return load == nullptr ? with_inputs(n, inputs) : zeros(n.shape, n.type);
        return term(region{bound.buffers[load->buffer]->shared_from_this(), n.type, n.shape, load->strides,
                           load->offset});
    });
}

/// The most steps that any element makes. The host waits for it, unless it was given as a number.
std::int64_t trips_of(loop_parts loop) {
    const std::int64_t stride = std::max<std::int64_t>(loop.stride, 1);
    if (!loop.condition && loop.count.get()->as<prim::argument>() != nullptr)
        return ceil_div(static_cast<std::int64_t>(to_wide(loop.count.get()->value)), stride);
    term steps = cast(loop.count, dtype::i64);
    if (loop.condition) {
        const dims shape = broadcast_shapes(std::array{loop.count, *loop.condition}, "grad");
        loop.next.push_back(state_placeholder(loop.level, loop.start.size(), dtype::i64, shape) +
                            literal_of(stride, dtype::i64));
        loop.start.push_back(literal_of(0, dtype::i64));
        steps = make_repeat(loop).back();
    }
    std::int64_t most = 0;
    download(reduce(reduction::max, steps, {}), &most, 1, "grad");
    return ceil_div(std::max<std::int64_t>(most, 0), stride);
}

/// With what is costly and the same at each step computed before the first.
loop_parts hoisted(loop_parts loop) {
    std::vector<term> read = loop.body();
    read.push_back(loop.count);
    read = rebuilt(
        read,
        [](const node& n, const term_list& inputs) {
            return inputs.empty() && is_costly(n) ? term(evaluate(share(n))) : with_inputs(n, inputs);
        },
        is_costly);
    loop.count = read.back();
    if (loop.condition)
        loop.condition = read[loop.next.size()];
    read.resize(loop.next.size());
    loop.next = std::move(read);
    return loop;
}

std::vector<term> unrolled(const node& repeat, math_mode math, tracer& into) {
    const loop_parts loop = hoisted(loop_of(repeat));
    std::vector<region> states;
    for (std::size_t i = 0; i < loop.start.size(); ++i)
        states.push_back(evaluate(broadcast_to(loop.start[i], loop.shape_of(i), "grad")));
    const auto has_elements = [](const region& state) { return state.memory != nullptr; };
    const std::int64_t trips = std::ranges::any_of(states, has_elements) ? trips_of(loop) : 0;

    const term step = make_argument(convert(0, loop.count.type()));
    std::vector<term> body =
        rewrite_level(loop.body(), loop.level, [&](const node& n, const term_list& inputs) {
            const auto* argument = n.as<prim::placeholder>();
            return argument == nullptr                             ? with_inputs(n, inputs)
                   : argument->position == prim::placeholder::step ? step
                                                                   : term(states[argument->position]);
        });
    // What is the same for all elements, the count of trips has taken care of.
    maybe_term goes_on = element_count(loop.count.shape()) > 1 ? maybe_term(step < loop.count) : std::nullopt;
    if (loop.condition && element_count(body.back().shape()) > 1)
        goes_on = goes_on ? *goes_on & body.back() : body.back();
    std::vector<output_request> outputs;
    for (std::size_t i = 0; i < states.size(); ++i) {
        body[i] =
            broadcast_to(goes_on ? select(*goes_on, body[i], states[i]) : body[i], states[i].shape, "grad");
        if (has_elements(states[i]))
            outputs.push_back({body[i].get(), &states[i], element_count(states[i].shape)});
    }
    signature key;
    bindings bound;
    encode(outputs, math, key, bound);
    const auto slot = std::ranges::find(bound.arguments, step.get()) - bound.arguments.begin();
    for (std::int64_t trip = 0; trip < trips; ++trip) {
        if (slot < std::ssize(bound.scalars))
            bound.scalars[slot] = convert(trip * std::max<std::int64_t>(loop.stride, 1), step.type()).bits;
        into.take(key, bound);
    }
    return {states.begin(), states.end()};
}

} // namespace

void unroll_loops(const signature& key, const bindings& bound, tracer& into) {
    const statement code = decode(key);
    const owner_scope beside(bound.buffers[code.outputs[0].target.buffer]->owner);
    std::vector<term> values = bound_values(code, bound);
    const node_set active = active_among(nodes_under(values), [&](const node& n) {
        return n.as<prim::load>() != nullptr && into.is_active(n);
    });
    std::vector<std::pair<term, std::vector<term>>> loops;
    const auto states_of = [&](const node& n) {
        return std::ranges::find_if(loops, [&](const auto& each) { return same_loop(*each.first.get(), n); });
    };
    // An integer state comes from the same steps as the floating ones, so every state of such a loop is
    // replaced.
    std::vector<const node*> active_loops;
    std::ranges::copy_if(active, std::back_inserter(active_loops),
                         [](const node* n) { return n->as<prim::repeat>() != nullptr; });
    values = rebuilt(values, [&](const node& n, const term_list& inputs) {
        term own = with_inputs(n, inputs);
        if (n.symbolic != 0 ||
            std::ranges::none_of(active_loops, [&](const node* each) { return same_loop(*each, n); }))
            return own;
        if (states_of(n) == loops.end())
            loops.emplace_back(share(n), unrolled(*own.get(), code.math, into));
        return states_of(n)->second[n.as<prim::repeat>()->component];
    });

    std::vector<region> targets;
    targets.reserve(code.outputs.size());
    for (const auto& [value, to] : code.outputs)
        targets.push_back({bound.buffers[to.buffer]->shared_from_this(), value.type(), value.shape(),
                           to.strides, to.offset});
    std::vector<assignment> rest;
    for (std::size_t i = 0; i < targets.size(); ++i)
        rest.push_back({&targets[i], values[i], false});
    assign(rest);
}

} // namespace fusel::detail::calculus
