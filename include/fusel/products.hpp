// Products of vectors, matrices and tensors. Each is a lazy broadcast-and-sum, so it fuses with what is
// around it. The result has the operands' common type, as in NumPy: integers wrap, and a sum of bool is an
// "or". Half gives float.
#pragma once

#include <fusel/expr.hpp>
#include <fusel/rearrange.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace fusel {
namespace detail {

term dot(const term& a, const term& b);
term outer(const term& a, const term& b);
term matmul(const term& a, const term& b);
/// With no `axes_b`, `axes` is one count: of the last axes of `a`, and the first of `b`.
term tensordot(const term& a, const term& b, const dims& axes, const std::optional<dims>& axes_b);
term vecdot(const term& a, const term& b, std::int64_t axis);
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

/// Sums over the last `count` axes of `a` and the first of `b`.
template <array_like A, array_like B>
auto tensordot(const A& a, const B& b, std::int64_t count = 2) {
    return detail::typed<detail::product_t<A, B>>(
        detail::tensordot(detail::handle(a), detail::handle(b), count, std::nullopt));
}

/// Sums over these pairs of axes.
template <array_like A, array_like B>
auto tensordot(const A& a, const B& b, const dims& axes_a, const dims& axes_b) {
    return detail::typed<detail::product_t<A, B>>(
        detail::tensordot(detail::handle(a), detail::handle(b), axes_a, axes_b));
}

/// The sum of `conj(a) * b` along an axis of each. The other axes broadcast.
template <array_like A, array_like B>
auto vecdot(const A& a, const B& b, std::int64_t axis = -1) {
    return detail::typed<detail::product_t<A, B>>(detail::vecdot(detail::handle(a), detail::handle(b), axis));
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
