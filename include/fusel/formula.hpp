// Expression templates: formulas over placeholders, whose tree is their type.
//
//     using namespace fusel::placeholders;
//     constexpr auto f = fusel::sum(fusel::select(_1 > 0, _1 * _2, 0), 1);
//     y = f(a, b);
//
// A call means what the formula's text would mean with the arguments in place of the placeholders. But once
// it has met arguments of those layouts, assigning it builds no graph, so its length costs the host nothing.
#pragma once

#include <fusel/detail/formula_tree.hpp>
#include <fusel/fusel.hpp>

#include <cstdint>
#include <string>

namespace fusel {

/// A placeholder, or an operation on any.
template <class F>
concept formula_like = detail::is_formula<std::remove_cvref_t<F>>;

namespace detail {

// These exist for their names, which the compiler prints with a deleted function.
struct the_formula_has_more_placeholders_than_arguments;
struct one_argument_must_be_an_array_a_view_or_an_expression;
struct call_the_formula_with_arguments_and_assign_that;
struct a_formula_cannot_be_assigned_to;

template <class... A>
concept has_formula = (is_formula<A> || ...);

template <class... S>
concept subscript_list = sizeof...(S) > 0 && (subscript<S> && ...);

/// Leaves `out << f` and the like to others.
template <class... A>
concept formula_operands = has_formula<A...> && ((is_formula<A> || operand<A>)&&...);

#define FUSEL_OPERATION(type, text, letters, operates, ...)                                                  \
    struct type {                                                                                            \
        static constexpr ::std::string_view name = text, roles = letters;                                    \
        static constexpr bool is_operator = operates;                                                        \
        template <class A, class... B>                                                                       \
        static auto call(const A& a, const B&... b) -> decltype(__VA_ARGS__) {                               \
            return __VA_ARGS__;                                                                              \
        }                                                                                                    \
    };

FUSEL_OPERATION(subscript_node, "", "os", false, a(b...))
FUSEL_OPERATION(composition_node, "", "fo", false, a(b...))

template <class T>
struct cast_node {
    static constexpr std::string_view name = "cast", roles = "o";
    static constexpr bool is_operator = false;
    static constexpr dtype type = dtype_of<T>;
    template <array_like A>
    static expr<T> call(const A& a) {
        return fusel::cast<T>(a);
    }
};

} // namespace detail

/// An operation and its parts: other formulas, and numbers and settings, which it holds by value.
template <class Operation, class... Parts>
class [[nodiscard]] formula {
public:
    static constexpr detail::tree_facts facts = detail::facts_of<Operation, Parts...>;

    constexpr formula(detail::access /*key*/, const Parts&... parts) : parts_(parts...) {}

    /// The expression with these in place of `_1`, `_2`, ... Any beyond the last placeholder are ignored.
    template <operand... A>
        requires detail::has_array<A...> && (sizeof...(A) >= facts.arity)
    auto operator()(const A&... arguments) const {
        using caller = detail::caller<formula, std::index_sequence_for<A...>, detail::parameter_t<A>...>;
        std::array<detail::term, sizeof...(A)> terms{detail::handle(arguments)...};
        return detail::typed<value_t<typename caller::result>>(
            detail::call_formula(caller::code, this, terms));
    }

    /// The formula with others in place of its placeholders. Each is computed once, however often it is used.
    template <class... A>
        requires detail::has_formula<A...> && (sizeof...(A) >= facts.arity)
    constexpr auto operator()(const A&... arguments) const {
        return detail::node_of<detail::composition_node>(*this, arguments...);
    }

    /// The formula of a slice.
    template <class... S>
        requires detail::subscript_list<S...>
    constexpr auto operator()(const S&... subscripts) const {
        return detail::node_of<detail::subscript_node>(*this, subscripts...);
    }

    template <class... A, class Cure = detail::the_formula_has_more_placeholders_than_arguments>
        requires(!detail::subscript_list<A...> && sizeof...(A) < facts.arity)
    void operator()(const A&...) const = delete;
    template <element... A, class Cure = detail::one_argument_must_be_an_array_a_view_or_an_expression>
        requires(!detail::subscript_list<A...> && sizeof...(A) >= facts.arity)
    void operator()(const A&...) const = delete;

    template <class T, class Cure = detail::call_the_formula_with_arguments_and_assign_that>
    operator detail::value_assignable_to<T>() const = delete;
    template <class T, class Cure = detail::call_the_formula_with_arguments_and_assign_that>
    operator array<T>() const = delete;
    template <class T, class Cure = detail::call_the_formula_with_arguments_and_assign_that>
    operator expr<T>() const = delete;
    template <operand E, class Cure = detail::a_formula_cannot_be_assigned_to>
    void operator=(const E&) const = delete; // NOLINT(misc-unconventional-assign-operator)

private:
    friend detail::access;
    [[nodiscard]] constexpr const auto& handle() const { return parts_; }

    boost::hana::basic_tuple<Parts...> parts_;
};

/// Stands for an argument, counted from 1.
template <std::size_t Number>
    requires(Number > 0)
inline constexpr auto placeholder = detail::node_of<detail::argument<Number>>(Number);

namespace placeholders {

inline constexpr auto _1 = placeholder<1>;
inline constexpr auto _2 = placeholder<2>;
inline constexpr auto _3 = placeholder<3>;
inline constexpr auto _4 = placeholder<4>;
inline constexpr auto _5 = placeholder<5>;
inline constexpr auto _6 = placeholder<6>;
inline constexpr auto _7 = placeholder<7>;
inline constexpr auto _8 = placeholder<8>;
inline constexpr auto _9 = placeholder<9>;

} // namespace placeholders

/// Of the type of `f`: its operations, its placeholders and the types of what it holds, but no value.
template <formula_like F>
[[nodiscard]] constexpr std::uint64_t tree_hash(const F& /*f*/) {
    return F::facts.hash;
}

/// The text of a formula. For a plan and its source, dump a call.
template <formula_like F>
[[nodiscard]] std::string dump(const F& f) {
    return detail::text_of_part(f);
}

template <element T, formula_like F>
constexpr auto cast(const F& f) {
    return detail::node_of<detail::cast_node<T>>(f);
}

template <element T, formula_like F>
constexpr auto astype(const F& f) {
    return fusel::cast<T>(f);
}

// Each name below gains an overload for formulas, whose node calls the ordinary function. A known call skips
// that, so a function that reads the device or the state of the host, as `compress` does, can have no node.

#define FUSEL_NODE(name, roles)                                                                              \
    namespace detail {                                                                                       \
    FUSEL_OPERATION(name##_node, #name, roles, false, fusel::name(a, b...))                                  \
    }
#define FUSEL_OVERLOAD(name, node, ...)                                                                      \
    template <class A, class... B>                                                                           \
        requires __VA_ARGS__                                                                                 \
    constexpr auto name(const A& a, const B&... b) {                                                         \
        return detail::node_of<detail::node##_node>(a, b...);                                                \
    }
#define FUSEL_ALIAS(name, node) FUSEL_OVERLOAD(name, node, detail::has_formula<A, B...>)
#define FUSEL_FORMULA(name, roles) FUSEL_NODE(name, roles) FUSEL_ALIAS(name, name)

// A braced list of axes or extents is not deduced.
#define FUSEL_FORMULA_OVER_DIMS(name)                                                                        \
    FUSEL_FORMULA(name, "os")                                                                                \
    template <formula_like A, class... B>                                                                    \
    constexpr auto name(const A& a, const dims& list, const B&... b) {                                       \
        return detail::node_of<detail::name##_node>(a, list, b...);                                          \
    }

// With an array for its input, it is the ordinary function, whatever the op is.
#define FUSEL_FORMULA_WITH_OP(name)                                                                          \
    FUSEL_NODE(name, "oofs")                                                                                 \
    FUSEL_OVERLOAD(name, name, formula_like<A>)
#define FUSEL_FORMULA_WITH_OP_OVER_DIMS(name)                                                                \
    FUSEL_FORMULA_WITH_OP(name)                                                                              \
    template <formula_like A, class Init, class Op, class... B>                                              \
    constexpr auto name(const A& a, const Init& init, const Op& op, const dims& axes, const B&... b) {       \
        return detail::node_of<detail::name##_node>(a, init, op, axes, b...);                                \
    }

#define FUSEL_UNARY(sign, node)                                                                              \
    namespace detail {                                                                                       \
    FUSEL_OPERATION(node##_sign, #sign, "o", true, (static_cast<void>(sizeof...(b)), sign a))                \
    }                                                                                                        \
    template <formula_like A>                                                                                \
    constexpr auto operator sign(const A& a) {                                                               \
        return detail::node_of<detail::node##_sign>(a);                                                      \
    }
#define FUSEL_BINARY(sign, node)                                                                             \
    namespace detail {                                                                                       \
    FUSEL_OPERATION(node##_sign, #sign, "o", true, (a sign... sign b))                                       \
    }                                                                                                        \
    template <class A, class B>                                                                              \
        requires detail::formula_operands<A, B>                                                              \
    constexpr auto operator sign(const A& a, const B& b) {                                                   \
        return detail::node_of<detail::node##_sign>(a, b);                                                   \
    }

#define FUSEL_FUNCTION(name, ...) FUSEL_FORMULA(name, "o")
#define FUSEL_INTERNAL(...)
#include <fusel/detail/ops.def>

#define FUSEL_REDUCTION(name, ...) FUSEL_FORMULA_OVER_DIMS(name)
#define FUSEL_RUNNING(name, ...) FUSEL_FORMULA(name, "os")
#include <fusel/detail/reductions.def>

// clang-format off
FUSEL_UNARY(+, positive)      FUSEL_UNARY(-, negative)        FUSEL_UNARY(~, invert)    FUSEL_UNARY(!, logical_not)
FUSEL_BINARY(+, add)          FUSEL_BINARY(-, subtract)       FUSEL_BINARY(*, multiply)
FUSEL_BINARY(/, quotient)     FUSEL_BINARY(%, fmod)
FUSEL_BINARY(&, bitwise_and)  FUSEL_BINARY(|, bitwise_or)     FUSEL_BINARY(^, bitwise_xor)
FUSEL_BINARY(<<, left_shift)  FUSEL_BINARY(>>, right_shift)
FUSEL_BINARY(==, equal)       FUSEL_BINARY(!=, not_equal)     FUSEL_BINARY(<, less)     FUSEL_BINARY(<=, less_equal)
FUSEL_BINARY(>, greater)      FUSEL_BINARY(>=, greater_equal)
FUSEL_BINARY(&&, logical_and) FUSEL_BINARY(||, logical_or)

FUSEL_ALIAS(arcsin, asin)     FUSEL_ALIAS(arccos, acos)       FUSEL_ALIAS(arctan, atan)
FUSEL_ALIAS(arcsinh, asinh)   FUSEL_ALIAS(arccosh, acosh)     FUSEL_ALIAS(arctanh, atanh)
FUSEL_ALIAS(arctan2, atan2)   FUSEL_ALIAS(power, pow)         FUSEL_ALIAS(divide, true_divide)
FUSEL_ALIAS(remainder, mod)   FUSEL_ALIAS(bitwise_invert, invert)
FUSEL_ALIAS(bitwise_left_shift, left_shift)                   FUSEL_ALIAS(bitwise_right_shift, right_shift)

FUSEL_FORMULA(select, "o")    FUSEL_FORMULA(fma, "o")         FUSEL_FORMULA(clip, "o")  FUSEL_FORMULA(isclose, "oos")
FUSEL_FORMULA(real, "o")      FUSEL_FORMULA(imag, "o")        FUSEL_FORMULA(conj, "o")  FUSEL_FORMULA(angle, "o")
FUSEL_FORMULA(make_complex, "o")  FUSEL_FORMULA(reciprocal, "o")  FUSEL_FORMULA(nan_to_num, "os")
FUSEL_ALIAS(where, select)
FUSEL_FORMULA(dot, "o")       FUSEL_FORMULA(outer, "o")       FUSEL_FORMULA(matmul, "o")

FUSEL_FORMULA(take, "oos")            FUSEL_FORMULA(take_along_axis, "oos")
FUSEL_FORMULA(put, "ooos")            FUSEL_FORMULA(put_along_axis, "ooos")
FUSEL_FORMULA(scatter_add, "ooos")    FUSEL_FORMULA(scatter_min, "ooos")    FUSEL_FORMULA(scatter_max, "ooos")

FUSEL_FORMULA(roll, "os")             FUSEL_FORMULA(shift, "osso")          FUSEL_FORMULA(pad, "oso")
FUSEL_FORMULA(diff, "os")             FUSEL_FORMULA(diagonal, "os")         FUSEL_FORMULA(expand_dims, "os")
FUSEL_FORMULA(ravel, "o")             FUSEL_FORMULA_OVER_DIMS(reshape)      FUSEL_FORMULA_OVER_DIMS(broadcast_to)
FUSEL_FORMULA_OVER_DIMS(transpose)    FUSEL_FORMULA_OVER_DIMS(flip)         FUSEL_FORMULA_OVER_DIMS(squeeze)

FUSEL_FORMULA_WITH_OP_OVER_DIMS(reduce)   FUSEL_FORMULA_WITH_OP_OVER_DIMS(fold)   FUSEL_FORMULA_WITH_OP(scan)
    // clang-format on

    namespace detail {

    template <one_of<less_sign, less_equal_sign, greater_sign, greater_equal_sign> Sign, class... Parts>
    inline constexpr bool is_unnamed_comparison<formula<Sign, Parts...>> = true;

} // namespace detail

#undef FUSEL_OPERATION
#undef FUSEL_NODE
#undef FUSEL_OVERLOAD
#undef FUSEL_ALIAS
#undef FUSEL_FORMULA
#undef FUSEL_FORMULA_OVER_DIMS
#undef FUSEL_FORMULA_WITH_OP
#undef FUSEL_FORMULA_WITH_OP_OVER_DIMS
#undef FUSEL_UNARY
#undef FUSEL_BINARY

} // namespace fusel
