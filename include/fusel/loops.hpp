// Loops as lazy nodes.
//
// As in `fold`, a state is one value or a std::tuple, whose start values fix its types, and a body is a
// generic lambda that is called once, on placeholders. Each state has the shape that its start value and the
// body's result broadcast to. A body may read any array.
#pragma once

#include <fusel/detail/traced_loop.hpp>
#include <fusel/fold.hpp>

#include <concepts>
#include <cstdint>
#include <optional>

namespace fusel {
namespace detail {

template <class Begin, class End>
using range_index_t = type_of<range_index_type(operand_type_of<Begin>, operand_type_of<End>)>;

template <class E>
concept whole_numbers = operand<E> && std::integral<value_t<E>> && !std::same_as<value_t<E>, bool>;

/// Lets a body leave out the step.
template <class Body>
struct with_step {
    Body& body;

    template <class State, class Step>
    auto operator()(State state, Step step) const {
        if constexpr (std::invocable<Body&, State, Step>)
            return body(std::move(state), std::move(step));
        else
            return body(std::move(state));
    }
};

template <class Body, class State, class Step = std::int64_t>
concept loop_body = step_op<with_step<Body>, State, Step>;

template <class Step, class State, class Body>
symbols_t<State> finish_loop(const traced_loop& loop, Body& body, const std::optional<term>& condition = {}) {
    const auto next = with_step<Body>{body}(pack<State>::from(loop.states()), typed<Step>(term(loop.step())));
    return pack<State>::from(loop.finish(pack<std::remove_const_t<decltype(next)>>::terms(next), condition));
}

} // namespace detail

/// `for (step = 0; step < steps; ++step) state = body(state, step)`. The body may leave out the step, and
/// `steps` may be an array, with a count for each element.
template <detail::packable State, detail::whole_numbers Steps, detail::loop_body<State> Body>
[[nodiscard]] auto iterate(const State& state, const Steps& steps, Body body) {
    const detail::traced_loop loop(detail::pack<State>::terms(state), detail::handle(steps), "iterate");
    return detail::finish_loop<std::int64_t, State>(loop, body);
}

/// `iterate`, but only while `condition(state)` holds. A scalar condition stops all elements together, and an
/// elementwise one stops each alone.
template <detail::packable State, detail::whole_numbers Steps, class Condition, detail::loop_body<State> Body>
    requires std::same_as<value_t<std::invoke_result_t<Condition&, detail::symbols_t<State>>>, bool>
[[nodiscard]] auto iterate_while(const State& state, const Steps& max_steps, Condition condition, Body body) {
    const detail::traced_loop loop(detail::pack<State>::terms(state), detail::handle(max_steps),
                                   "iterate_while");
    const detail::term holds = detail::handle(condition(detail::pack<State>::from(loop.states())));
    return detail::finish_loop<std::int64_t, State>(loop, body, holds);
}

/// `for (j = begin; j < end; ++j) state = body(state, j)`, where each element has its own range.
template <detail::whole_numbers Begin, detail::whole_numbers End, detail::packable Init,
          detail::loop_body<Init, detail::range_index_t<Begin, End>> Body>
[[nodiscard]] auto fold_range(const Begin& begin, const End& end, const Init& init, Body body) {
    const detail::traced_loop loop(detail::pack<Init>::terms(init), detail::handle(begin),
                                   detail::handle(end));
    return detail::finish_loop<detail::range_index_t<Begin, End>, Init>(loop, body);
}

/// The `fold` that keeps the state after each element, along an axis or over the flat array.
template <detail::packable E, detail::packable Init, detail::step_op<Init, E> Op>
[[nodiscard]] auto running_fold(const E& e, const Init& init, Op op, std::optional<std::int64_t> axis = {}) {
    return detail::pack<Init>::from(
        detail::running_fold(detail::pack<E>::terms(e), detail::trace<Init, E>(init, op), axis));
}

} // namespace fusel
