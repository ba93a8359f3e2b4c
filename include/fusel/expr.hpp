#pragma once

#include <fusel/detail/axis_map.hpp>
#include <fusel/detail/build.hpp>
#include <fusel/detail/literal.hpp>
#include <fusel/detail/refusal.hpp>
#include <fusel/detail/term.hpp>
#include <fusel/shape.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <type_traits>
#include <utility>
#include <vector>

namespace fusel {

template <element T>
class expr;

namespace detail {

struct array_like_tag {
    explicit operator bool() const FUSEL_REFUSED("write fl::item(e) for one value, or fl::select(e, a, b)");
    template <element T>
    explicit operator T() const FUSEL_REFUSED("write fl::item(e) for one value, or fl::cast<T>(e)");
};

/// A T that a formula hands to an operation. Unlike a plain T, it keeps its origin.
template <element T>
struct traced_number : scalar {};

template <class E>
inline constexpr bool is_traced_number = false;
template <class T>
inline constexpr bool is_traced_number<traced_number<T>> = true;

/// The library's own way to the untyped handle inside a public class.
struct access {
    template <class E, class... Arguments>
    static decltype(auto) handle(E& e, const Arguments&... arguments) {
        return e.handle(arguments...);
    }
    template <class T>
    static const term& unexpanded(const expr<T>& e) {
        return e.term_;
    }
    template <class E, class... Handles>
    static E make(Handles&&... handles) {
        return E(access{}, std::forward<Handles>(handles)...);
    }
};

} // namespace detail

/// An array, a view or an expression.
template <class E>
concept array_like = std::derived_from<std::remove_cvref_t<E>, detail::array_like_tag>;

/// An array, a view, an expression or a scalar.
template <class E>
concept operand =
    array_like<E> || element<std::remove_cvref_t<E>> || detail::is_traced_number<std::remove_cvref_t<E>>;

namespace detail {

template <class E>
struct value_type_of {
    using type = E;
};
template <array_like E>
struct value_type_of<E> {
    using type = typename E::value_type;
};
template <class T>
struct value_type_of<traced_number<T>> {
    using type = T;
};

} // namespace detail

/// The element type of an operand.
template <operand E>
using value_t = typename detail::value_type_of<std::remove_cvref_t<E>>::type;

/// An operand whose elements are not complex.
template <class E>
concept real_valued = operand<E> && !detail::complex_number<value_t<E>>;

/// Converts to T without `cast`: anything but complex to real, floating to integer, or a number to bool.
template <class E, class T>
concept assignable_to =
    operand<E> && (detail::tier(detail::dtype_of<value_t<E>>) <= detail::tier(detail::dtype_of<T>) ||
                   (!array_like<E> && std::integral<value_t<E>> && std::same_as<T, bool>));

/// Masks hold bool.
template <class E>
concept mask_like = array_like<E> && std::same_as<value_t<E>, bool>;

namespace detail {

template <operand E>
inline constexpr operand_type operand_type_of{dtype_of<value_t<E>>, !array_like<E>};

template <class E>
using computed_t = std::conditional_t<std::same_as<value_t<E>, half>, float, value_t<E>>;

template <class... Parts>
inline constexpr dtype joined_type = [] {
    dtype type = dtype::b8;
    ((type = promote(type, dtype_of<value_t<Parts>>)), ...);
    return type;
}();

/// Something that converts to a term.
template <operand E>
decltype(auto) handle(const E& e) {
    if constexpr (array_like<E>)
        return access::handle(e);
    else
        return scalar(e);
}

/// The same for `assign`, which may do without the graph of a formula.
template <operand E>
decltype(auto) handle_to_assign(const E& e) {
    return handle(e);
}
template <class T>
const term& handle_to_assign(const expr<T>& e) {
    return access::unexpanded(e);
}

template <element T>
expr<T> typed(term&& untyped) {
    return access::make<expr<T>>(std::move(untyped));
}

template <subscript... S>
axis_map subscripting(const dims& shape, const S&... subscripts) {
    const std::array<any_subscript, sizeof...(S)> list{subscripts...};
    return slicing(shape, list);
}

template <subscript... S>
region subscripted(const region& source, const S&... subscripts) {
    const std::array<any_subscript, sizeof...(S)> list{subscripts...};
    return sliced(source, list);
}

template <class... A>
concept has_array = (array_like<A> || ...);

template <class E, class T>
concept not_assignable_to = operand<E> && !assignable_to<E, T>;

/// An operand with the line that it stands on. An operator can have no default argument, but the conversion
/// of its parameter can.
struct located {
    term value;
    std::source_location where;
};

template <class T>
struct value_assignable_to : located {
    template <assignable_to<T> E>
    value_assignable_to(const E& e, std::source_location line = std::source_location::current())
        : located{handle_to_assign(e), line}, address(&e) {}
    value_assignable_to(std::initializer_list<literal> items,
                        std::source_location line = std::source_location::current())
        : located{literal(items).upload(dtype_of<T>), line} {}
    template <not_assignable_to<T> E>
    value_assignable_to(const E&) FUSEL_REFUSED("these element types need fl::cast<T>(e)");
    template <element U>
    value_assignable_to(const std::vector<U>&) FUSEL_REFUSED("write fl::from_host(values)");

    const void* address = nullptr; ///< of the operand, to tell `a = a`
};

struct mask_of_bool : located {
    template <mask_like M>
    mask_of_bool(const M& mask, std::source_location line = std::source_location::current())
        : located{handle(mask), line} {}
    template <subscript S>
    mask_of_bool(const S&) FUSEL_REFUSED("brackets take a mask: write a(0) or a(fl::slice(1, 3))");
    template <array_like I>
        requires(!mask_like<I>)
    mask_of_bool(const I&) FUSEL_REFUSED("brackets take a mask: write fl::take(a, indices) or fl::put");

    [[nodiscard]] term chosen_from(const term& source) const {
        const line_scope line(where);
        return compress(source, value);
    }
};

} // namespace detail

/// A lazy array of T. It shares ownership of its operands and computes nothing until it is assigned or read.
/// Every operation returns one, so a loop can grow a graph: `expr<float> x = a; x = x * x + 1;`.
template <element T>
class [[nodiscard]] expr : public detail::array_like_tag {
public:
    using value_type = T;

    /// The scalar zero.
    expr() : expr(T{}) {}

    template <assignable_to<T> E>
    expr(const E& e) : term_(detail::cast(detail::handle(e), detail::dtype_of<T>)) {}

    [[nodiscard]] dims shape() const { return term_.shape(); }
    [[nodiscard]] std::int64_t size() const { return detail::element_count(term_.shape()); }
    [[nodiscard]] int rank() const { return static_cast<int>(term_.shape().size()); }

    template <subscript... S>
    expr operator()(const S&... subscripts) const {
        return detail::typed<T>(detail::remap(handle(), detail::subscripting(term_.shape(), subscripts...)));
    }
    template <class... S>
        requires detail::has_array<S...>
    expr operator()(const S&...) const FUSEL_REFUSED("write fl::take(a, indices), or a[mask]");

    /// `compress(*this, mask)`.
    expr operator[](const detail::mask_of_bool& mask) const {
        return detail::typed<T>(mask.chosen_from(handle()));
    }

    // Only a named expression can be rebound: `(a + b)(0) = c` would silently do nothing.
    expr& operator=(const expr&) & = default;
    expr& operator=(expr&&) & noexcept = default;
    // NOLINTNEXTLINE(misc-unconventional-assign-operator)
    void operator=(detail::value_assignable_to<T>) const&& FUSEL_REFUSED("declare an fl::array, not auto");
    expr(const expr&) = default;
    expr(expr&&) noexcept = default;
    ~expr() = default;

private:
    friend detail::access;
    expr(detail::access, detail::term&& untyped) : term_(std::move(untyped)) {}
    [[nodiscard]] const detail::term& handle() const { return term_.expanded(); }

    detail::term term_;
};

template <array_like E>
expr(const E&) -> expr<value_t<E>>;

} // namespace fusel
