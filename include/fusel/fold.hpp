// reduce, fold and scan with the user's own op.
//
// The op is a generic lambda over Fusel values, `[](auto s, auto v) { return s + v * v; }`. It is called
// once, on placeholders, and what it builds goes into the kernel. The input and the start value may each be a
// std::tuple (see `bundle`); the op then gets tuples, and with a tuple for a start value it returns one, as
// does the call.
#pragma once

#include <fusel/expr.hpp>
#include <fusel/options.hpp>
#include <fusel/tie.hpp>

#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace fusel {
namespace detail {

/// Treats one operand and a tuple of operands alike.
template <class E>
struct pack {};

template <operand E>
struct pack<E> {
    static constexpr int size = 1;
    using as_tuple = std::tuple<E>;
    using symbols = expr<value_t<E>>;

    static std::vector<term> terms(const E& e) { return {term(handle(e))}; }
    static std::vector<dtype> types() { return {dtype_of<value_t<E>>}; }
    static symbols from(std::vector<term> untyped) { return typed<value_t<E>>(std::move(untyped[0])); }
};

template <operand... E>
struct pack<std::tuple<E...>> {
    static constexpr int size = sizeof...(E);
    using as_tuple = std::tuple<E...>;
    using symbols = std::tuple<expr<value_t<E>>...>;

    static std::vector<term> terms(const std::tuple<E...>& e) { return terms_of(e); }
    static std::vector<dtype> types() { return {dtype_of<value_t<E>>...}; }
    static symbols from(std::vector<term> untyped) {
        return [&]<std::size_t... I>(std::index_sequence<I...>) {
            return symbols{typed<value_t<E>>(std::move(untyped[I]))...};
        }(std::index_sequence_for<E...>{});
    }
};

template <class E>
concept packable = requires { pack<E>::size; };

template <class E>
using symbols_t = typename pack<E>::symbols;

template <class E, class Start>
using common_number_t = typename std::conditional_t<
    real_valued<E> && real_valued<Start>, std::common_type<computed_t<E>, computed_t<Start>>,
    std::type_identity<type_of<promote(operand_type_of<E>, operand_type_of<Start>).type>>>::type;

/// What `reduce` and `scan` accumulate in: the common type of the elements and the start value, as in C++.
template <class E, class Start>
struct accumulator {};
template <array_like E, operand Start>
struct accumulator<E, Start> {
    using type = common_number_t<E, Start>;
};
template <operand... E, operand... Start>
    requires(sizeof...(E) == sizeof...(Start))
struct accumulator<std::tuple<E...>, std::tuple<Start...>> {
    using type = std::tuple<common_number_t<E, Start>...>;
};
template <class E, class Start>
using accumulator_t = typename accumulator<E, Start>::type;

template <class Op, class State, class Element>
using op_result_t = std::remove_cvref_t<std::invoke_result_t<Op&, symbols_t<State>, symbols_t<Element>>>;

/// Whether each result converts to its state as assignment would convert it.
template <class Result, class State>
inline constexpr bool fits_state = false;
template <class... Result, class... State>
inline constexpr bool fits_state<std::tuple<Result...>, std::tuple<State...>> =
    (assignable_to<Result, value_t<State>> && ...);

/// The compiler quotes the constraint that fails, and so the advice in it.
constexpr bool or_else(bool holds, const char* /*advice*/) {
    return holds;
}

/// Takes the state and an element, and returns values that the state can hold.
template <class Op, class State, class Element>
concept step_op =
    pack<op_result_t<Op, State, Element>>::size == pack<State>::size &&
    (or_else(
        fits_state<typename pack<op_result_t<Op, State, Element>>::as_tuple, typename pack<State>::as_tuple>,
        "give a start value of the type that the op gives, such as 0.0F for 0, or fl::cast the op's result"));

template <class E, class Start, class Op>
concept combinable = step_op<Op, accumulator_t<E, Start>, accumulator_t<E, Start>>;

template <class E>
symbols_t<E> next_arguments(traced_op& traced) {
    std::vector<term> terms;
    for (const dtype type : pack<E>::types())
        terms.push_back(traced.add_argument(type));
    return pack<E>::from(std::move(terms));
}

template <class State, class Element, class Start, class Op>
traced_op trace(const Start& start, Op& operation) {
    traced_op traced{pack<Start>::terms(start)};
    symbols_t<State> state = next_arguments<State>(traced);
    traced.results = pack<op_result_t<Op, State, Element>>::terms(
        operation(std::move(state), next_arguments<Element>(traced)));
    const std::vector<dtype> types = pack<State>::types();
    for (std::size_t i = 0; i < types.size(); ++i)
        traced.start[i] = cast(traced.start[i], types[i]);
    return traced;
}

template <class E, class Start, class Op>
auto reduced_by(const E& e, const Start& start, Op& operation, const reduce_options& options) {
    using State = accumulator_t<E, Start>;
    return pack<State>::from(reduce(pack<E>::terms(e), trace<State, State>(start, operation), options));
}

template <class E, class Start, class Op>
auto folded_by(const E& e, const Start& start, Op& operation, const reduce_options& options) {
    return pack<Start>::from(fold(pack<E>::terms(e), trace<Start, E>(start, operation), options));
}

} // namespace detail

/// Combines `init` and then all elements, as a tree. `op` must be associative; it need not commute.
template <class E, class Init, class Op, std::same_as<keepdims_t>... Options>
    requires detail::combinable<E, Init, Op>
[[nodiscard]] auto reduce(const E& e, const Init& init, Op op, Options... options) {
    return detail::reduced_by(e, init, op, detail::gather_options<detail::reduce_options>(options...));
}

template <class E, class Init, class Op, std::same_as<keepdims_t>... Options>
    requires detail::combinable<E, Init, Op>
[[nodiscard]] auto reduce(const E& e, const Init& init, Op op, const dims& axes, Options... options) {
    return detail::reduced_by(e, init, op, detail::gather_options<detail::reduce_options>(axes, options...));
}

/// Applies any `op` strictly in row-major order, starting from `init`, whose type the result has. `init` and
/// the arrays that `op` reads broadcast with the result.
template <detail::packable E, detail::packable Init, detail::step_op<Init, E> Op,
          std::same_as<keepdims_t>... Options>
[[nodiscard]] auto fold(const E& e, const Init& init, Op op, Options... options) {
    return detail::folded_by(e, init, op, detail::gather_options<detail::reduce_options>(options...));
}

template <detail::packable E, detail::packable Init, detail::step_op<Init, E> Op,
          std::same_as<keepdims_t>... Options>
[[nodiscard]] auto fold(const E& e, const Init& init, Op op, const dims& axes, Options... options) {
    return detail::folded_by(e, init, op, detail::gather_options<detail::reduce_options>(axes, options...));
}

/// The running `reduce` along an axis, or over the flat array.
template <class E, class Init, class Op>
    requires detail::combinable<E, Init, Op>
[[nodiscard]] auto scan(const E& e, const Init& init, Op op, std::optional<std::int64_t> axis = {},
                        scan_mode mode = scan_mode::inclusive) {
    using State = detail::accumulator_t<E, Init>;
    return detail::pack<State>::from(
        detail::scan(detail::pack<E>::terms(e), detail::trace<State, State>(init, op), axis, mode));
}

} // namespace fusel
