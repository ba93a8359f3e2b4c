#pragma once

#include <fusel/shape.hpp>

#include <concepts>
#include <initializer_list>
#include <type_traits>
#include <vector>

namespace fusel::detail {

/// One number, or a list of them, which may mean something else even if it has just one.
template <class T>
struct number_list {
    using value_type = T;

    template <class U>
        requires std::is_arithmetic_v<U> && (std::floating_point<T> || integer<U>)
    number_list(U one) : values{static_cast<T>(one)}, is_list(false) {}
    number_list(std::initializer_list<T> list) : values(list) {}
    template <class Range>
        requires std::convertible_to<typename Range::value_type, T> && requires(const Range& r) { r.begin(); }
    number_list(const Range& list) : values(list.begin(), list.end()) {}

    std::vector<T> values;
    bool is_list = true;
};

} // namespace fusel::detail
