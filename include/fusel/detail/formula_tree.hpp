// The parts of a formula, and the walk that hands them to the ordinary operations.
//
// Every leaf is whole words with no padding, so the library can compare two formulas of one type as memory.
#pragma once

#include <fusel/detail/formula_call.hpp>
#include <fusel/expr.hpp>

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/functional/arg.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>
#include <utility>

namespace fusel {

template <class Operation, class... Parts>
class formula;

namespace detail {

template <class F>
inline constexpr bool is_formula = false;
template <class Operation, class... Parts>
inline constexpr bool is_formula<formula<Operation, Parts...>> = true;

/// What follows from the type of a tree.
struct tree_facts {
    std::uint64_t hash;
    std::size_t arity = 0; ///< the number of its highest placeholder
    bool is_plain = true;  ///< it is only words
};

constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) {
    hash = (std::rotl(hash, 23) ^ more) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

constexpr std::uint64_t hash_of(std::string_view name) {
    std::uint64_t hash = name.size();
    for (const char letter : name)
        hash = mixed(hash, static_cast<unsigned char>(letter));
    return hash;
}

// Leaves

template <element T>
struct number_leaf {
    static constexpr tree_facts facts{mixed(hash_of("number"), static_cast<std::uint64_t>(dtype_of<T>))};

    constexpr explicit number_leaf(const T& number) : bits{scalar(number).bits} {
        if constexpr (complex_number<T>)
            bits[1] = scalar(number).imaginary_bits;
    }
    [[nodiscard]] scalar get() const {
        scalar number;
        number.type = dtype_of<T>;
        number.bits = bits[0];
        if constexpr (complex_number<T>)
            number.imaginary_bits = bits[1];
        return number;
    }

    std::array<std::uint64_t, complex_number<T> ? 2 : 1> bits;
};

/// From 1 for the types of settings, and 0 for any other.
template <class T, class... Settings>
inline constexpr std::size_t place_among = [] {
    std::size_t place = 0;
    return ((++place, std::same_as<T, Settings>) || ...) ? place : 0;
}();

template <class T>
inline constexpr std::size_t setting_kind =
    place_among<T, dims, slice, ddof, index_mode, pad_mode, scan_mode, keepdims_t, repeat_values_t,
                unique_indices_t, ellipsis_t, newaxis_t>;

/// What chooses how an operation behaves.
template <class T>
struct setting_leaf {
    static constexpr tree_facts facts{mixed(hash_of("setting"), setting_kind<T>)};

    constexpr explicit setting_leaf(const T& setting) {
        if constexpr (std::same_as<T, slice>)
            words = {setting.start.has_value(), setting.start.value_or(0), setting.stop.has_value(),
                     setting.stop.value_or(0), setting.step};
        else if constexpr (std::is_enum_v<T>)
            words = {static_cast<std::int64_t>(setting)};
        else if constexpr (!std::is_empty_v<T>)
            words = std::bit_cast<decltype(words)>(setting);
    }
    [[nodiscard]] T get() const {
        if constexpr (std::same_as<T, slice>)
            return {words[0] != 0 ? optional_axis(words[1]) : std::nullopt,
                    words[2] != 0 ? optional_axis(words[3]) : std::nullopt, words[4]};
        else if constexpr (std::is_enum_v<T>)
            return static_cast<T>(words[0]);
        else if constexpr (std::is_empty_v<T>)
            return T();
        else
            return std::bit_cast<T>(words);
    }

    std::array<std::int64_t, std::same_as<T, slice> ? 5 : (sizeof(T) + 7) / 8> words{};
};

/// Anything else, such as a lambda, which may do something new at each call.
template <class T>
struct opaque_leaf {
    static_assert(!array_like<T>, "a formula holds no array: put a placeholder there, and pass the array");
    static constexpr tree_facts facts{hash_of("opaque"), 0, false};

    [[nodiscard]] const T& get() const { return value; }

    T value;
};

template <class T>
struct part_for {
    using type = std::conditional_t<setting_kind<T> != 0, setting_leaf<T>, opaque_leaf<std::decay_t<T>>>;
};
template <element T>
struct part_for<T> {
    using type = number_leaf<T>;
};
template <class Operation, class... Parts>
struct part_for<formula<Operation, Parts...>> {
    using type = formula<Operation, Parts...>;
};
template <class T>
using part_t_for = typename part_for<T>::type;

// Nodes. An operation has a `name`, a `call` of the ordinary function, and `roles`: a letter for each
// parameter, of which the last stands for all the rest. It is `o` for an operand, `s` for a setting such as
// an axis, and `f` for a function, whose placeholders are its own.

template <class Operation>
constexpr char role_of(std::size_t parameter) {
    return Operation::roles[std::min(parameter, Operation::roles.size() - 1)];
}

/// The operation of a placeholder.
template <std::size_t Number>
struct argument {};

template <class Operation, class... Parts>
inline constexpr tree_facts facts_of = [] {
    tree_facts all{mixed(hash_of(Operation::name), sizeof...(Parts))};
    if constexpr (requires { Operation::type; })
        all.hash = mixed(all.hash, static_cast<std::uint64_t>(Operation::type));
    std::size_t parameter = 0;
    for (const tree_facts& part : {Parts::facts...}) {
        all.hash = mixed(all.hash, part.hash);
        all.arity = std::max(all.arity, role_of<Operation>(parameter++) == 'f' ? 0 : part.arity);
        all.is_plain &= part.is_plain;
    }
    return all;
}();
template <std::size_t Number, class Word>
inline constexpr tree_facts facts_of<argument<Number>, Word>{mixed(hash_of("argument"), Number), Number};

template <class Operation, class... Given>
constexpr formula<Operation, part_t_for<Given>...> node_of(const Given&... given) {
    return {access{}, part_t_for<Given>{given}...};
}

// The walk. A value is an expression, a traced number, a setting or a function.

template <class T>
T plain(const traced_number<T>& number) {
    return number.template get<T>();
}

template <class Operation, class A>
scalar on_host(const scalar& a, const scalar& /*same*/) {
    return Operation::call(a.get<A>());
}
template <class Operation, class A, class B>
scalar on_host(const scalar& a, const scalar& b) {
    return Operation::call(a.get<A>(), b.get<B>());
}

template <class Operation, class... Values>
auto applied(number_trail& trail, const Values&... values) {
    // An operator on numbers alone is that of C++, as it would be outside a formula.
    if constexpr (Operation::is_operator && (is_traced_number<Values> && ...)) {
        const std::array<scalar, sizeof...(Values)> numbers{values...};
        return traced_number<decltype(Operation::call(plain(values)...))>{
            computed_number(trail, on_host<Operation, value_t<Values>...>, numbers.front(), numbers.back())};
    } else if constexpr (requires { Operation::call(values...); }) {
        return Operation::call(values...);
    } else {
        static_assert(sizeof...(Values) == 0,
                      "an operation of the formula is not defined for these arguments: check their element "
                      "types, and that each function has an array among its operands");
        return expr<bool>(); // spares the user the errors that would follow
    }
}

template <class Part, class... Arguments>
decltype(auto) value_of(const Part& leaf, number_trail& /*trail*/, const Arguments&... /*arguments*/) {
    return leaf.get();
}

template <class T, class... Arguments>
traced_number<T> value_of(const number_leaf<T>& leaf, number_trail& trail,
                          const Arguments&... /*arguments*/) {
    return {held_number(trail, leaf.get(), &leaf)};
}

template <std::size_t Number, class Word, class... Arguments>
decltype(auto) value_of(const formula<argument<Number>, Word>& /*placeholder*/, number_trail& trail,
                        const Arguments&... arguments) {
    static_assert(Number <= sizeof...(Arguments),
                  "the op has a placeholder beyond the arguments that it gets");
    const auto& value = boost::hana::arg<Number>(arguments...);
    if constexpr (is_traced_number<std::remove_cvref_t<decltype(value)>>)
        return std::remove_cvref_t<decltype(value)>{repeated_number(trail, value)};
    else
        return value;
}

/// A formula in the role of a function.
template <class F>
struct inner_function {
    const F& body;
    number_trail& trail;

    template <class... Arguments>
    auto operator()(const Arguments&... arguments) const {
        return value_of(body, trail, arguments...);
    }
};

template <char Role, class Part, class... Arguments>
decltype(auto) parameter_of(const Part& part, number_trail& trail, const Arguments&... arguments) {
    if constexpr (Role == 'f' && is_formula<Part>)
        return inner_function<Part>{part, trail};
    else if constexpr (Role == 's' && requires { plain(value_of(part, trail, arguments...)); })
        return plain(value_of(part, trail, arguments...));
    else
        return value_of(part, trail, arguments...);
}

template <class Operation, class Parts, std::size_t... I, class... Arguments>
auto value_of_node(const Parts& parts, std::index_sequence<I...> /*each*/, number_trail& trail,
                   const Arguments&... arguments) {
    return applied<Operation>(
        trail, parameter_of<role_of<Operation>(I)>(boost::hana::at_c<I>(parts), trail, arguments...)...);
}

template <class Operation, class... Parts, class... Arguments>
auto value_of(const formula<Operation, Parts...>& f, number_trail& trail, const Arguments&... arguments) {
    return value_of_node<Operation>(access::handle(f), std::index_sequence_for<Parts...>{}, trail,
                                    arguments...);
}

/// Arrays, views and expressions share one walk.
template <class A>
using parameter_t = std::conditional_t<array_like<A>, expr<value_t<A>>, traced_number<value_t<A>>>;

template <class Parameter>
Parameter parameter_from(const term& given) {
    if constexpr (array_like<Parameter>)
        return access::make<Parameter>(term(given));
    else
        return {given.weak_value()};
}

template <class F, class Indices, class... Parameters>
struct caller;

template <class F, std::size_t... I, class... Parameters>
struct caller<F, std::index_sequence<I...>, Parameters...> {
    using result = std::remove_cvref_t<decltype(value_of(
        std::declval<const F&>(), std::declval<number_trail&>(), std::declval<const Parameters&>()...))>;
    static_assert(array_like<result>, "with these arguments the formula reads no array");
    static_assert(!F::facts.is_plain || std::has_unique_object_representations_v<F>);

    // Most calls never come here, so it is compiled for size.
    [[gnu::cold]] static term build(const void* f, const term* arguments, number_trail& trail) {
        return handle(
            value_of(*static_cast<const F*>(f), trail, parameter_from<Parameters>(arguments[I])...));
    }

    static constexpr formula_code code{F::facts.hash, F::facts.is_plain ? sizeof(F) / 8 : 0, build};
};

// Text

template <class Leaf>
std::string text_of_part(const Leaf& leaf) {
    if constexpr (Leaf::facts.is_plain)
        return text_of(leaf.get());
    else
        return "...";
}

template <std::size_t Number, class Word>
std::string text_of_part(const formula<argument<Number>, Word>& /*placeholder*/) {
    return "_" + std::to_string(Number);
}

template <class Part>
inline constexpr bool needs_parentheses = false;
template <class Operation, class... Parts>
    requires Operation::is_operator
inline constexpr bool needs_parentheses<formula<Operation, Parts...>> = true;

template <class Operation, class... Parts>
std::string text_of_part(const formula<Operation, Parts...>& f) {
    std::string name(Operation::name);
    if constexpr (requires { Operation::type; })
        name += "<" + text_of(Operation::type) + ">";
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
        const auto enclosed = [](bool is_needed, const std::string& text) {
            return is_needed ? "(" + text + ")" : text;
        };
        return text_of_node(
            name, {enclosed(needs_parentheses<Parts> && (Operation::is_operator || (I == 0 && name.empty())),
                            text_of_part(boost::hana::at_c<I>(access::handle(f))))...});
    }(std::index_sequence_for<Parts...>{});
}

} // namespace detail
} // namespace fusel
