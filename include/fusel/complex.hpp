// Taking complex numbers apart and putting them together. Arithmetic on them is in elementwise.hpp.
#pragma once

#include <fusel/array.hpp>
#include <fusel/elementwise.hpp>

#include <complex>

namespace fusel {
namespace detail {

template <class E>
using part_t = type_of<real_type(dtype_of<value_t<E>>)>;

/// A part of a complex array or view is a view, as in NumPy.
template <class E, class Part>
auto part_like(const Part& part) {
    if constexpr (!std::same_as<Part, region> || real_valued<E>)
        return access::make<expr_for_view<E, part_t<E>>>(term(part));
    else
        return access::make<view<std::conditional_t<target<E>, part_t<E>, const part_t<E>>>>(part);
}

} // namespace detail

template <array_like E>
[[nodiscard]] auto real(E&& e) {
    return detail::part_like<E>(detail::real(detail::handle(e)));
}

/// Zeros, if `e` is real.
template <array_like E>
[[nodiscard]] auto imag(E&& e) {
    if constexpr (real_valued<E>)
        return detail::part_like<E>(detail::imag(detail::term(detail::handle(e))));
    else
        return detail::part_like<E>(detail::imag(detail::handle(e)));
}

template <array_like E>
expr<value_t<E>> conj(const E& e) {
    return detail::typed<value_t<E>>(detail::conj(detail::handle(e)));
}

/// In radians, from -pi to pi.
template <array_like E>
auto angle(const E& e) {
    return detail::typed<detail::result_t<detail::op::sqrt, expr<detail::part_t<E>>>>(
        detail::angle(detail::handle(e)));
}

/// `re + im * i`, exactly. The parts broadcast.
template <real_valued A, real_valued B>
    requires array_like<A> || array_like<B>
auto make_complex(const A& re, const B& im) {
    return detail::typed<std::complex<detail::result_t<detail::op::hypot, A, B>>>(
        detail::make_complex(detail::handle(re), detail::handle(im)));
}

} // namespace fusel
