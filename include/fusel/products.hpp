// Products of vectors, matrices and tensors. Each is a lazy broadcast-and-sum, so it fuses with what is
// around it. The result has the operands' common type, as in NumPy: integers wrap, and a sum of bool is an
// "or". Half gives float.
#pragma once

#include <fusel/expr.hpp>
#include <fusel/rearrange.hpp>

#include <array>
#include <span>
#include <string_view>

namespace fusel {
namespace detail {

term dot(const term& a, const term& b);
term outer(const term& a, const term& b);
term matmul(const term& a, const term& b);
term einsum(std::string_view subscripts, std::span<const term> operands);

template <class... Operands>
using product_t = type_of<computed_type(joined_type<Operands...>)>;

} // namespace detail

/// Sums over the last axis of `a` and the last but one of `b`, or its only one. Rank 0 multiplies.
template <array_like A, array_like B>
auto dot(const A& a, const B& b) {
    return detail::typed<detail::product_t<A, B>>(detail::dot(detail::handle(a), detail::handle(b)));
}

/// Every element of `a` times every element of `b`, as a matrix.
template <array_like A, array_like B>
auto outer(const A& a, const B& b) {
    return detail::typed<detail::product_t<A, B>>(detail::outer(detail::handle(a), detail::handle(b)));
}

/// NumPy's `a @ b`. The last two axes are the matrix and the others broadcast. A vector is a row on the left
/// and a column on the right, and gives the result no axis.
template <array_like A, array_like B>
auto matmul(const A& a, const B& b) {
    return detail::typed<detail::product_t<A, B>>(detail::matmul(detail::handle(a), detail::handle(b)));
}

/// Einstein summation: `einsum("ij,jk->ik", a, b)`. The operands are contracted in pairs, the cheapest first.
template <array_like First, array_like... Rest>
auto einsum(std::string_view subscripts, First&& first, const Rest&... rest) {
    const std::array<detail::term, 1 + sizeof...(Rest)> operands{detail::handle(first),
                                                                 detail::handle(rest)...};
    using T = detail::product_t<First, Rest...>;
    return detail::access::make<
        std::conditional_t<sizeof...(Rest) == 0, detail::expr_for_view<First, T>, expr<T>>>(
        detail::einsum(subscripts, operands));
}

} // namespace fusel
