// Derivatives of ordinary C++. A function gets each argument as an array of its own, and may use any
// statements, views and loops. It returns an array, a view or an expression.
#pragma once

#include <fusel/array.hpp>
#include <fusel/detail/derivatives.hpp>
#include <fusel/tie.hpp>

#include <array>
#include <concepts>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace fusel {

/// An operand whose elements are floating or complex.
template <class E>
concept inexact_operand = operand<E> && detail::is_inexact(detail::dtype_of<value_t<E>>);

namespace detail {

template <class F, class... X>
using traced_result_t = std::remove_cvref_t<std::invoke_result_t<F&, array<value_t<X>>&...>>;

} // namespace detail

/// A function of arrays like `X` that gives floating or complex elements. A number from `item` will not do.
template <class F, class... X>
concept differentiable =
    sizeof...(X) > 0 && (inexact_operand<X> && ...) &&
    array_like<detail::traced_result_t<F, X...>>&& inexact_operand<detail::traced_result_t<F, X...>>;

/// One of those whose result is real.
template <class F, class... X>
concept objective = differentiable<F, X...> && real_valued<detail::traced_result_t<F, X...>>;

namespace detail {

template <class... T>
std::tuple<array<T>...> arrays_of(std::span<region> regions) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return std::tuple<array<T>...>(access::make<array<T>>(std::move(regions[I]))...);
    }(std::index_sequence_for<T...>{});
}

template <class... X, class F>
traced_function traced(F& f) {
    return [&f](std::span<region> arguments) {
        auto own = arrays_of<value_t<X>...>(arguments);
        return std::vector<term>{term(handle(std::apply(f, own)))};
    };
}

template <class F, class... X>
pulled_back pull_back_at(const char* caller, F& f, std::span<const term> cotangent, bool wants_value,
                         const X&... x) {
    return pull_back(traced<X...>(f), std::array{term(handle(x))...}, cotangent, wants_value, caller);
}

template <class... X>
auto gradients_in(pulled_back found) {
    auto all = arrays_of<value_t<X>...>(found.gradients);
    if constexpr (sizeof...(X) == 1)
        return std::get<0>(std::move(all));
    else
        return all;
}

template <operand... E>
std::vector<term> terms_of_rule(const std::tuple<E...>& cotangents) {
    return terms_of(cotangents);
}
template <operand E>
std::vector<term> terms_of_rule(const E& cotangent) {
    return {term(handle(cotangent))};
}

template <class... T, class F, class... Leading>
auto call_on_terms(const F& f, std::span<const term> terms, const Leading&... leading) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
        const std::tuple<expr<T>...> arguments{typed<T>(term(terms[I]))...};
        return terms_of_rule(f(leading..., std::get<I>(arguments)...));
    }(std::index_sequence_for<T...>{});
}

} // namespace detail

/// The gradient of `f`, which gives one element. For several arguments it is a tuple.
template <class F, class... X>
    requires objective<F, X...>
[[nodiscard]] auto grad(F&& f, const X&... x) {
    return detail::gradients_in<X...>(detail::pull_back_at("grad", f, {}, false, x...));
}

/// `auto [value, gx, gy] = value_and_grad(f, x, y);`
template <class F, class... X>
    requires objective<F, X...>
[[nodiscard]] auto value_and_grad(F&& f, const X&... x) {
    detail::pulled_back found = detail::pull_back_at("value_and_grad", f, {}, true, x...);
    return std::tuple_cat(detail::arrays_of<value_t<detail::traced_result_t<F, X...>>>(found.values),
                          detail::arrays_of<value_t<X>...>(found.gradients));
}

/// The gradient of `sum(real(conj(cotangent) * f(x...)))`. The cotangent broadcasts to the result, which has
/// any shape.
template <class F, operand C, class... X>
    requires differentiable<F, X...> && assignable_to<C, value_t<detail::traced_result_t<F, X...>>>
[[nodiscard]] auto vjp(F&& f, const C& cotangent, const X&... x) {
    const detail::term seed = detail::handle(cotangent);
    return detail::gradients_in<X...>(detail::pull_back_at("vjp", f, {&seed, 1}, false, x...));
}

/// The derivative of `f(x + t * tangent)` by t, at 0. The tangent broadcasts to `x`.
template <class F, inexact_operand X, assignable_to<value_t<X>> V>
    requires differentiable<F, X>
[[nodiscard]] auto jvp(F&& f, const X& x, const V& tangent) {
    const std::array<detail::term, 2> given{detail::term(detail::handle(x)),
                                            detail::term(detail::handle(tangent))};
    std::vector<detail::region> found =
        detail::push_forward(detail::traced<X>(f), {&given[0], 1}, {&given[1], 1});
    return std::get<0>(detail::arrays_of<value_t<detail::traced_result_t<F, X>>>(found));
}

/// The values of `e`, which no derivative passes through.
template <array_like E>
[[nodiscard]] expr<value_t<E>> stop_gradient(const E& e) {
    return detail::typed<value_t<E>>(detail::stop_gradient(detail::handle(e)));
}

/// A function that is called like `f`, and whose derivatives come from `rule`:
///
///     const fl::with_gradient softplus(f, [](auto cotangent, auto result, auto x) { return ...; });
///
/// Both get expressions. The rule returns the cotangent of the argument, or a tuple with one for each. It
/// runs after the function under `grad` has returned, so it should capture by value.
template <std::move_constructible F, std::move_constructible Rule>
class with_gradient {
public:
    with_gradient(F f, Rule rule) : f_(std::move(f)), rule_(std::make_shared<const Rule>(std::move(rule))) {}

    template <operand... X>
        requires array_like<std::invoke_result_t<const F&, const expr<value_t<X>>&...>>
    auto operator()(const X&... x) const {
        using detail::term;
        using result = value_t<std::invoke_result_t<const F&, const expr<value_t<X>>&...>>;
        const auto forward = [this](std::span<const term> arguments) {
            return detail::call_on_terms<value_t<X>...>(f_, arguments);
        };
        const auto backward = [rule = rule_](std::span<const term> cotangents, std::span<const term> results,
                                             std::span<const term> arguments) {
            return detail::call_on_terms<value_t<X>...>(*rule, arguments,
                                                        detail::typed<result>(term(cotangents[0])),
                                                        detail::typed<result>(term(results[0])));
        };
        const std::array arguments{term(detail::handle(expr<value_t<X>>(x)))...};
        return detail::typed<result>(std::move(detail::with_users_rule(arguments, forward, backward)[0]));
    }

private:
    F f_;
    std::shared_ptr<const Rule> rule_; ///< each call keeps it, with any arrays that it has captured
};

} // namespace fusel
