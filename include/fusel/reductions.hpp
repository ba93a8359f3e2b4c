// The built-in reductions and running totals: the rows of detail/reductions.def. Each reduction has the forms
//
//     sum(e)    sum(e, 1)    sum(e, {0, 2})    sum(e, 1, keepdims)    sum(e, keepdims)
//
// and `var`, `std`, `nanvar` and `nanstd` also take `ddof(n)`. The arg- forms take at most one axis.
#pragma once

#include <fusel/expr.hpp>
#include <fusel/options.hpp>

#include <concepts>
#include <cstdint>
#include <optional>

namespace fusel {
namespace detail {

term cumulative_sum(const term& a, optional_axis axis, bool include_initial);
term cumulative_prod(const term& a, optional_axis axis, bool include_initial);

template <reduction Which, class E>
using reduced_t = type_of<reduction_type(Which, dtype_of<value_t<E>>)>;

// It exists for its name, which the compiler prints when it fails.
template <class E, reduction Which>
concept complex_numbers_have_no_order = real_valued<E> || !compares(Which);

template <reduction Which, class E, class... Options>
expr<reduced_t<Which, E>> reduced(const E& e, const Options&... options) {
    return typed<reduced_t<Which, E>>(reduce(Which, handle(e), gather_options<reduce_options>(options...)));
}

} // namespace detail

#define FUSEL_REDUCTION(name, type, ...)                                                                     \
    template <array_like E, detail::one_of<__VA_ARGS__>... Options>                                          \
        requires detail::complex_numbers_have_no_order<E, detail::reduction::name>                           \
    auto name(const E& e, Options... options) {                                                              \
        return detail::reduced<detail::reduction::name>(e, options...);                                      \
    }                                                                                                        \
    template <array_like E, detail::one_of<__VA_ARGS__>... Options>                                          \
        requires detail::complex_numbers_have_no_order<E, detail::reduction::name>                           \
    auto name(const E& e, const dims& axes, Options... options) {                                            \
        return detail::reduced<detail::reduction::name>(e, axes, options...);                                \
    }

// With no axis, these run over the flat array.
#define FUSEL_RUNNING(name, which)                                                                           \
    template <array_like E>                                                                                  \
    auto name(const E& e, ::std::optional<::std::int64_t> axis = {}) {                                       \
        return detail::typed<detail::reduced_t<detail::reduction::which, E>>(                                \
            detail::accumulate(detail::reduction::which, detail::handle(e), axis));                          \
    }

#include <fusel/detail/reductions.def>

template <array_like A, operand B>
    requires(!std::integral<B>)
expr<value_t<A>> max(const A&, const B&) FUSEL_REFUSED("max takes an axis: write fl::maximum(a, b)");
template <array_like A, operand B>
    requires(!std::integral<B>)
expr<value_t<A>> min(const A&, const B&) FUSEL_REFUSED("min takes an axis: write fl::minimum(a, b)");

// The array API's running totals. They need an axis if there are several, and may start with the empty total.

template <array_like E>
auto cumulative_sum(const E& e, ::std::optional<::std::int64_t> axis = {}, bool include_initial = false) {
    return detail::typed<detail::reduced_t<detail::reduction::sum, E>>(
        detail::cumulative_sum(detail::handle(e), axis, include_initial));
}

template <array_like E>
auto cumulative_prod(const E& e, ::std::optional<::std::int64_t> axis = {}, bool include_initial = false) {
    return detail::typed<detail::reduced_t<detail::reduction::prod, E>>(
        detail::cumulative_prod(detail::handle(e), axis, include_initial));
}

} // namespace fusel
