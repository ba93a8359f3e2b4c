// Discrete Fourier transforms of any length, with the arguments and conventions of numpy.fft. They need
// VkFFT at build time. Those in `lazy` give expressions, and the others evaluate these.
#pragma once

#include <fusel/array.hpp>
#include <fusel/expr.hpp>

#include <cstdint>
#include <optional>
#include <source_location>

namespace fusel {

/// Which direction divides by the length. With `ortho`, both divide by its square root.
enum class fft_norm : std::uint8_t { backward, ortho, forward };

namespace detail {

enum class transform : std::uint8_t { fft, ifft, rfft, irfft };

constexpr dtype transform_type(transform which, dtype input) {
    const dtype spectrum = complex_type(mean_type(input));
    return which == transform::irfft ? real_type(spectrum) : spectrum;
}

term fourier(transform which, const term& a, std::optional<std::int64_t> n, std::int64_t axis, fft_norm norm);
term fourier_n(transform which, const term& a, const dims& lengths, const dims& axes, fft_norm norm);

template <transform Which, class E>
using transformed_t = type_of<transform_type(Which, dtype_of<value_t<E>>)>;

template <class E, transform Which>
concept transformable = array_like<E> && (Which != transform::rfft || real_valued<E>);

} // namespace detail

// `n` and `lengths` crop the input or pad it with zeros. For irfft they are the result's.
// Empty `axes` are the last `lengths.size()`, or all of them if that is empty too.
#define FUSEL_TRANSFORM(name)                                                                                \
    namespace lazy {                                                                                         \
    template <detail::transformable<detail::transform::name> E>                                              \
    auto name(const E& e, ::std::optional<::std::int64_t> n = {}, ::std::int64_t axis = -1,                  \
              fft_norm norm = fft_norm::backward) {                                                          \
        return detail::typed<detail::transformed_t<detail::transform::name, E>>(                             \
            detail::fourier(detail::transform::name, detail::handle(e), n, axis, norm));                     \
    }                                                                                                        \
    template <detail::transformable<detail::transform::name> E>                                              \
    auto name##n(const E& e, const dims& lengths = {}, const dims& axes = {},                                \
                 fft_norm norm = fft_norm::backward) {                                                       \
        return detail::typed<detail::transformed_t<detail::transform::name, E>>(                             \
            detail::fourier_n(detail::transform::name, detail::handle(e), lengths, axes, norm));             \
    }                                                                                                        \
    }                                                                                                        \
    template <detail::transformable<detail::transform::name> E>                                              \
    [[nodiscard]] auto name(const E& e, ::std::optional<::std::int64_t> n = {}, ::std::int64_t axis = -1,    \
                            fft_norm norm = fft_norm::backward,                                              \
                            const ::std::source_location& where = ::std::source_location::current()) {       \
        const detail::line_scope line(where);                                                                \
        return array<detail::transformed_t<detail::transform::name, E>>(lazy::name(e, n, axis, norm),        \
                                                                        where);                              \
    }                                                                                                        \
    template <detail::transformable<detail::transform::name> E>                                              \
    [[nodiscard]] auto name##n(const E& e, const dims& lengths = {}, const dims& axes = {},                  \
                               fft_norm norm = fft_norm::backward,                                           \
                               const ::std::source_location& where = ::std::source_location::current()) {    \
        const detail::line_scope line(where);                                                                \
        return array<detail::transformed_t<detail::transform::name, E>>(                                     \
            lazy::name##n(e, lengths, axes, norm), where);                                                   \
    }

FUSEL_TRANSFORM(fft)
FUSEL_TRANSFORM(ifft)
FUSEL_TRANSFORM(rfft)
FUSEL_TRANSFORM(irfft)

#undef FUSEL_TRANSFORM

} // namespace fusel
