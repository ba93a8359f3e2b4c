#pragma once

#include <fusel/expr.hpp>
#include <fusel/view.hpp>

#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <utility>
#include <vector>

namespace fusel {

/// A row-major array on the device. It is a value: a copy is deep, and a move or swap copies nothing.
template <element T>
class array : public detail::array_like_tag {
public:
    using value_type = T;

    /// Empty, of shape (0,).
    array() = default;
    array(std::initializer_list<detail::literal> items) : region_(detail::literal(items).upload(type)) {}

    template <assignable_to<T> E>
        requires array_like<E>
    array(const E& e, const std::source_location& where = std::source_location::current()) {
        detail::assign(region_, detail::handle_to_assign(e), true, where);
    }

    array(const array& other, const std::source_location& where = std::source_location::current()) {
        detail::assign(region_, other.region_, true, where);
    }
    array(array&& other) noexcept { std::swap(region_, other.region_); }
    ~array() = default;

    template <detail::not_assignable_to<T> E>
        requires array_like<E>
    explicit array(const E&) FUSEL_REFUSED("these element types need fl::cast<T>(e)");
    template <detail::integer I, element... More>
    explicit array(I, More...) FUSEL_REFUSED("write fl::array<T> a = fl::zeros<T>(shape), or fl::full");
    template <element U>
    explicit array(const std::vector<U>&) FUSEL_REFUSED("write fl::from_host(values)");

    /// Takes the shape of `e`; a scalar fills. If the shape stays, views of this array see the new elements.
    array& operator=(detail::value_assignable_to<T> e) {
        if (e.address != this)
            detail::assign(region_, std::move(e.value), true, e.where);
        return *this;
    }

    // An expression converts to an array too. This is a template so that it loses that tie.
    template <class = void>
    array& operator=(array&& other) {
        detail::move_into(region_, std::exchange(other.region_, {nullptr, type}));
        return *this;
    }

    // Only the first form can learn its line, so arrays take it where they can. But Clang will not use it for
    // the members of a class, which come as const, and a std::reference_wrapper cannot reach it.
    template <class A>
        requires std::same_as<std::remove_reference_t<A>, const array> ||
                 (!operand<std::remove_cvref_t<A>> && std::convertible_to<A, const array&>)
    array& operator=(A&& other) { // NOLINT(misc-unconventional-assign-operator)
        *this = detail::value_assignable_to<T>(static_cast<const array&>(other), {});
        return *this;
    }
    array& operator=(const array&)
        requires false;

    friend void swap(array& a, array& b) noexcept { detail::swap_arrays(a.region_, b.region_); }

    [[nodiscard]] dims shape() const { return region_.shape; }
    [[nodiscard]] std::int64_t size() const { return detail::element_count(region_.shape); }
    [[nodiscard]] int rank() const { return static_cast<int>(region_.shape.size()); }

    operator view<T>() { return detail::access::make<view<T>>(region_); }
    operator view<const T>() const { return detail::access::make<view<const T>>(region_); }

    template <subscript... S>
    view<T> operator()(const S&... subscripts) {
        return detail::access::make<view<T>>(detail::subscripted(region_, subscripts...));
    }
    template <subscript... S>
    view<const T> operator()(const S&... subscripts) const {
        return detail::access::make<view<const T>>(detail::subscripted(region_, subscripts...));
    }
    template <class... S>
        requires detail::has_array<S...>
    view<T> operator()(const S&...) const FUSEL_REFUSED("write fl::take(a, indices), fl::put or a[mask]");

    masked<T> operator[](const detail::mask_of_bool& mask) {
        return detail::access::make<masked<T>>(region_, mask);
    }
    expr<T> operator[](const detail::mask_of_bool& mask) const { return expr<T>(*this)[mask]; }

private:
    static constexpr detail::dtype type = detail::dtype_of<T>;

    friend detail::access;
    array(detail::access, detail::region whole) : region_(std::move(whole)) {}
    [[nodiscard]] const detail::region& handle() const { return region_; }
    detail::region& handle() { return region_; }

    detail::region region_{nullptr, type};
};

template <array_like E>
array(const E&) -> array<value_t<E>>;

namespace detail {

template <class E>
inline constexpr bool is_array = false;
template <class T>
inline constexpr bool is_array<array<T>> = true;

template <class E>
inline constexpr bool is_view = false;
template <class T>
inline constexpr bool is_view<view<T>> = true;

} // namespace detail

/// An array or a view: elements that are in memory.
template <class E>
concept stored_array = detail::is_array<std::remove_cvref_t<E>> || detail::is_view<std::remove_cvref_t<E>>;

/// What a statement can write to: a named array that is not const, or a view of one.
template <class E>
concept target = (std::is_lvalue_reference_v<E> && detail::is_array<std::remove_reference_t<E>>) ||
                 std::same_as<std::remove_cvref_t<E>, view<value_t<E>>>;

namespace detail {

/// The type of an expression over `E` that NumPy would give as a view.
template <class E, class T = value_t<E>>
using expr_for_view =
    std::conditional_t<target<E> || is_pseudo_view<std::remove_cvref_t<E>>, pseudo_view<T>, expr<T>>;

} // namespace detail

} // namespace fusel
