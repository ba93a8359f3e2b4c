// Arrays that are computed from their indices. They are lazy, and touch no memory.
#pragma once

#include <fusel/expr.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace fusel {

template <element T, assignable_to<T> V>
expr<T> full(const dims& shape, const V& value) {
    return detail::typed<T>(detail::full(shape, detail::handle(value), detail::dtype_of<T>));
}

template <element T, detail::not_assignable_to<T> V>
expr<T> full(const dims&, const V&) FUSEL_REFUSED("these element types need fl::cast<T>(value)");

template <element T>
expr<T> zeros(const dims& shape) {
    return full<T>(shape, false);
}

template <element T>
expr<T> ones(const dims& shape) {
    return full<T>(shape, true);
}

template <array_like E>
expr<value_t<E>> zeros_like(const E& e) {
    return zeros<value_t<E>>(e.shape());
}

template <array_like E>
expr<value_t<E>> ones_like(const E& e) {
    return ones<value_t<E>>(e.shape());
}

template <array_like E, assignable_to<value_t<E>> V>
expr<value_t<E>> full_like(const E& e, const V& value) {
    return full<value_t<E>>(e.shape(), value);
}

// Elements to overwrite. They are zeros, so that no result depends on what memory held.

template <element T>
expr<T> empty(const dims& shape) {
    return zeros<T>(shape);
}

template <array_like E>
expr<value_t<E>> empty_like(const E& e) {
    return fusel::zeros_like(e);
}

/// Each element is its own index along `axis`: NumPy's `indices(shape)[axis]`.
template <element T = std::int64_t>
expr<T> indices(const dims& shape, std::int64_t axis) {
    return detail::typed<T>(detail::index_along(shape, axis, detail::dtype_of<T>));
}

namespace detail {

/// `T` if it is given, else NumPy's choice: double if any of the numbers is floating, and int64 otherwise.
template <class T, class... Numbers>
using range_t =
    std::conditional_t<!std::is_void_v<T>, T,
                       std::conditional_t<(std::floating_point<Numbers> || ...), double, std::int64_t>>;

} // namespace detail

/// start, start + step, ... up to but not including stop.
template <class T = void, element Start, element Stop, element Step = int,
          detail::plain_number R = detail::range_t<T, Start, Stop, Step>>
    requires assignable_to<Start, R> && assignable_to<Stop, R> && assignable_to<Step, R>
expr<R> arange(Start start, Stop stop, Step step = 1) {
    return detail::typed<R>(detail::arange(start, stop, step, detail::dtype_of<R>));
}

template <class T = void, element Stop>
    requires assignable_to<Stop, detail::range_t<T, Stop>>
auto arange(Stop stop) {
    return arange<T>(0, stop);
}

/// `count` evenly spaced values from `low` to exactly `high`.
template <element T = double>
expr<T> linspace(double low, double high, std::int64_t count) {
    return detail::typed<T>(detail::linspace(low, high, count, detail::dtype_of<T>));
}

} // namespace fusel
