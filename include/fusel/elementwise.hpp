// Operators and elementwise functions. The functions themselves are the rows of detail/ops.def.
#pragma once

#include <fusel/array.hpp>
#include <fusel/expr.hpp>

#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

namespace fusel {
namespace detail {

term reciprocal(const term& a);
term nan_to_num(const term& a, double nan, std::optional<double> posinf, std::optional<double> neginf);

template <op Op, class A, class B = A>
inline constexpr op_types types_for = resolve(Op, operand_type_of<A>, operand_type_of<B>);

/// At least one operand is an array, and NumPy defines the operation for these element types.
template <op Op, class A, class B = A>
concept defined_for = operand<A> && operand<B> && (array_like<A> || array_like<B>)&&types_for<Op, A, B>.valid;

template <op Op, class A, class B = A>
using result_t = type_of<types_for<Op, A, B>.result>;

template <class A, class B>
using common_t = type_of<promote(operand_type_of<A>, operand_type_of<B>).type>;

template <class A>
inline constexpr bool is_masked = false;
template <class T>
inline constexpr bool is_masked<masked<T>> = true;

template <op Op, class T, class B>
concept updates = defined_for<Op, expr<T>, B> && assignable_to<expr<result_t<Op, expr<T>, B>>, T>;

/// The right side of `+=` or its kin, on elements of type T.
template <op Op, class T>
struct update_operand : located {
    template <class B>
        requires updates<Op, T, B>
    update_operand(const B& b, std::source_location line = std::source_location::current())
        : located{handle(b), line} {}
    template <operand B>
        requires(!updates<Op, T, B>)
    update_operand(const B&) FUSEL_REFUSED("these element types need fl::cast<T>(e)");
};

/// A left side of `+=` or its kin whose update would be lost.
struct unwritable {
    template <class T>
    unwritable(const expr<T>&&) FUSEL_REFUSED("declare an fl::array, not auto");
    template <class T>
    unwritable(const pseudo_view<T>&) FUSEL_REFUSED("write through fl::reshape_view, or rebind an fl::expr");
    template <class T>
    unwritable(const view<const T>&) FUSEL_REFUSED("this is a view of a const array");
};

struct host_number {
    template <element T>
    host_number(const T&) FUSEL_REFUSED("a number takes no array: write total += fl::item(e)");
};

template <class A>
concept rebindable = array_like<A> && !is_pseudo_view<A> && std::is_convertible_v<A*, expr<value_t<A>>*>;

/// Of the type that a forwarding reference deduces.
template <class A>
inline constexpr bool is_unnamed_comparison = std::same_as<A, const expr<bool>>;

template <class A, class B>
concept chained = is_unnamed_comparison<A> && operand<B> && !std::same_as<value_t<B>, bool>;

template <class A>
void update_in_place(op operation, A& a, const located& b) {
    if constexpr (is_masked<A>) {
        access::handle(a, operation, b);
    } else {
        region window = handle(a);
        assign(window, apply(operation, window, b.value), false, b.where);
    }
}

} // namespace detail

#define FUSEL_DEFINE_1(name, operation)                                                                      \
    template <class A>                                                                                       \
        requires detail::defined_for<detail::op::operation, A>                                               \
    auto name(const A& a) {                                                                                  \
        return detail::typed<detail::result_t<detail::op::operation, A>>(                                    \
            detail::apply(detail::op::operation, detail::handle(a)));                                        \
    }

#define FUSEL_DEFINE_2(name, operation)                                                                      \
    template <class A, class B>                                                                              \
        requires detail::defined_for<detail::op::operation, A, B>                                            \
    auto name(const A& a, const B& b) {                                                                      \
        return detail::typed<detail::result_t<detail::op::operation, A, B>>(                                 \
            detail::apply(detail::op::operation, detail::handle(a), detail::handle(b)));                     \
    }

// On an array or a view, `a += b` is a statement. On a named expression it only extends the graph.
#define FUSEL_DEFINE_UPDATE(name, operation)                                                                 \
    template <class A>                                                                                       \
        requires target<A> || detail::is_masked<A>                                                           \
    A&& name(A&& a, const detail::update_operand<detail::op::operation, value_t<A>>& b) {                    \
        detail::update_in_place(detail::op::operation, a, b);                                                \
        return std::forward<A>(a);                                                                           \
    }                                                                                                        \
    template <operand B>                                                                                     \
    void name(detail::unwritable, const B&);                                                                 \
    template <array_like B>                                                                                  \
    void name(detail::host_number, const B&);                                                                \
    template <detail::rebindable A, class B>                                                                 \
        requires detail::updates<detail::op::operation, value_t<A>, B>                                       \
    expr<value_t<A>>& name(A& named, const B& b) {                                                           \
        expr<value_t<A>>& a = named;                                                                         \
        return a = detail::typed<detail::result_t<detail::op::operation, A, B>>(                             \
                   detail::apply(detail::op::operation, detail::handle(a), detail::handle(b)));              \
    }

// The result is const only so that `0 < a < 1` can be told from `mask < 1`.
#define FUSEL_DEFINE_ORDER(name, operation)                                                                  \
    template <class A, class B>                                                                              \
        requires detail::defined_for<detail::op::operation, A, B>                                            \
    const expr<bool> name(const A& a, const B& b) {                                                          \
        return detail::typed<bool>(                                                                          \
            detail::apply(detail::op::operation, detail::handle(a), detail::handle(b)));                     \
    }

#define FUSEL_FUNCTION(name, arity, ...) FUSEL_DEFINE_##arity(name, name)
#define FUSEL_INTERNAL(...)
#include <fusel/detail/ops.def>

// clang-format off
FUSEL_DEFINE_1(operator+, positive)
FUSEL_DEFINE_1(operator-, negative)
FUSEL_DEFINE_1(operator~, invert)
FUSEL_DEFINE_1(operator!, logical_not)

FUSEL_DEFINE_2(operator+, add)          FUSEL_DEFINE_UPDATE(operator+=, add)
FUSEL_DEFINE_2(operator-, subtract)     FUSEL_DEFINE_UPDATE(operator-=, subtract)
FUSEL_DEFINE_2(operator*, multiply)     FUSEL_DEFINE_UPDATE(operator*=, multiply)
FUSEL_DEFINE_2(operator/, quotient)     FUSEL_DEFINE_UPDATE(operator/=, quotient)
FUSEL_DEFINE_2(operator%, fmod)         FUSEL_DEFINE_UPDATE(operator%=, fmod)
FUSEL_DEFINE_2(operator&, bitwise_and)  FUSEL_DEFINE_UPDATE(operator&=, bitwise_and)
FUSEL_DEFINE_2(operator|, bitwise_or)   FUSEL_DEFINE_UPDATE(operator|=, bitwise_or)
FUSEL_DEFINE_2(operator^, bitwise_xor)  FUSEL_DEFINE_UPDATE(operator^=, bitwise_xor)
FUSEL_DEFINE_2(operator<<, left_shift)  FUSEL_DEFINE_UPDATE(operator<<=, left_shift)
FUSEL_DEFINE_2(operator>>, right_shift) FUSEL_DEFINE_UPDATE(operator>>=, right_shift)

FUSEL_DEFINE_2(operator==, equal)       FUSEL_DEFINE_2(operator!=, not_equal)
FUSEL_DEFINE_ORDER(operator<, less)     FUSEL_DEFINE_ORDER(operator<=, less_equal)
FUSEL_DEFINE_ORDER(operator>, greater)  FUSEL_DEFINE_ORDER(operator>=, greater_equal)
FUSEL_DEFINE_2(operator&&, logical_and) FUSEL_DEFINE_2(operator||, logical_or)

// NumPy's older spellings.
FUSEL_DEFINE_1(arcsin, asin)    FUSEL_DEFINE_1(arccos, acos)    FUSEL_DEFINE_1(arctan, atan)
FUSEL_DEFINE_1(arcsinh, asinh)  FUSEL_DEFINE_1(arccosh, acosh)  FUSEL_DEFINE_1(arctanh, atanh)
FUSEL_DEFINE_2(arctan2, atan2)  FUSEL_DEFINE_2(power, pow)

// Those of the array API. As in Python, and unlike std::remainder, a remainder has the sign of the divisor.
FUSEL_DEFINE_2(divide, true_divide)             FUSEL_DEFINE_2(remainder, mod)
FUSEL_DEFINE_2(bitwise_left_shift, left_shift)  FUSEL_DEFINE_2(bitwise_right_shift, right_shift)
FUSEL_DEFINE_1(bitwise_invert, invert)
// clang-format on

#undef FUSEL_DEFINE_1
#undef FUSEL_DEFINE_2
#undef FUSEL_DEFINE_UPDATE
#undef FUSEL_DEFINE_ORDER

// Outside a macro, whose expansion the compiler would print too.
template <class A, class B>
    requires detail::chained<A, B>
A operator<(A&&, const B&) FUSEL_REFUSED("comparisons do not chain: write low < a && a < high");
template <class A, class B>
    requires detail::chained<A, B>
A operator<=(A&&, const B&) FUSEL_REFUSED("comparisons do not chain: write low <= a && a <= high");
template <class A, class B>
    requires detail::chained<A, B>
A operator>(A&&, const B&) FUSEL_REFUSED("comparisons do not chain: write high > a && a > low");
template <class A, class B>
    requires detail::chained<A, B>
A operator>=(A&&, const B&) FUSEL_REFUSED("comparisons do not chain: write high >= a && a >= low");

/// Converts each element. Integers wrap; floating values truncate toward zero and saturate, and NaN
/// becomes 0. A complex value converts to a number by its real part.
template <element T, array_like E>
expr<T> cast(const E& e) {
    return detail::typed<T>(detail::cast(detail::handle(e), detail::dtype_of<T>));
}

/// NumPy's name for `cast`.
template <element T, array_like E>
expr<T> astype(const E& e) {
    return fusel::cast<T>(e);
}

/// NumPy's `where`. All three broadcast. A bad index in the branch that is not chosen is no error.
template <operand C, operand A, operand B>
auto select(const C& condition, const A& a, const B& b) {
    return detail::typed<detail::common_t<A, B>>(
        detail::select(detail::handle(condition), detail::handle(a), detail::handle(b)));
}

template <operand C, operand A, operand B>
auto where(const C& condition, const A& a, const B& b) {
    return fusel::select(condition, a, b);
}

/// `1 / e`, which truncates integers.
template <array_like E>
auto reciprocal(const E& e) {
    return detail::typed<detail::result_t<detail::op::quotient, E>>(detail::reciprocal(detail::handle(e)));
}

/// Replaces NaN and the infinities, the latter by default with the ends of the type's finite range.
template <array_like E>
expr<value_t<E>> nan_to_num(const E& e, double nan = 0, std::optional<double> posinf = {},
                            std::optional<double> neginf = {}) {
    return detail::typed<value_t<E>>(detail::nan_to_num(detail::handle(e), nan, posinf, neginf));
}

/// `a * b + c`, rounded once. The three are promoted together, and broadcast.
template <real_valued A, real_valued B, real_valued C>
    requires array_like<A> || array_like<B> || array_like<C>
auto fma(const A& a, const B& b, const C& c) {
    using namespace detail;
    return typed<type_of<fma_type(operand_type_of<A>, operand_type_of<B>, operand_type_of<C>)>>(
        detail::fma(handle(a), handle(b), handle(c)));
}

/// `minimum(maximum(e, low), high)`. A scalar bound may lie beyond the range of an integer `e`.
template <array_like E, real_valued L, real_valued H>
    requires real_valued<E>
auto clip(const E& e, const L& low, const H& high) {
    return detail::typed<value_t<decltype(minimum(maximum(e, low), high))>>(
        detail::clip(detail::handle(e), detail::handle(low), detail::handle(high)));
}

/// `|a - b| <= atol + rtol * |b|`, or equal infinities.
template <array_like A, operand B>
expr<bool> isclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8) {
    return detail::typed<bool>(detail::isclose(detail::handle(a), detail::handle(b), rtol, atol));
}

/// The element type that operands of these element types are promoted to.
template <element... T>
using result_type = detail::type_of<detail::joined_type<T...>>;

/// NumPy's safe casting: `To` is what the two are promoted to.
template <element From, element To>
inline constexpr bool can_cast =
    detail::promote(detail::dtype_of<From>, detail::dtype_of<To>) == detail::dtype_of<To>;

} // namespace fusel
