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
term hfft(const term& a, optional_axis n, std::int64_t axis, fft_norm norm);
term ihfft(const term& a, optional_axis n, std::int64_t axis, fft_norm norm);
term fftfreq(std::int64_t n, double d, dtype type);
term rfftfreq(std::int64_t n, double d, dtype type);
term fftshift(const term& a, const std::optional<dims>& axes);
term ifftshift(const term& a, const std::optional<dims>& axes);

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

// Those of a Hermitian signal, of which one half is given, and whose spectrum is real.
#define FUSEL_HERMITIAN(name, like)                                                                          \
    namespace lazy {                                                                                         \
    template <detail::transformable<detail::transform::like> E>                                              \
    auto name(const E& e, ::std::optional<::std::int64_t> n = {}, ::std::int64_t axis = -1,                  \
              fft_norm norm = fft_norm::backward) {                                                          \
        return detail::typed<detail::transformed_t<detail::transform::like, E>>(                             \
            detail::name(detail::handle(e), n, axis, norm));                                                 \
    }                                                                                                        \
    }                                                                                                        \
    template <detail::transformable<detail::transform::like> E>                                              \
    [[nodiscard]] auto name(const E& e, ::std::optional<::std::int64_t> n = {}, ::std::int64_t axis = -1,    \
                            fft_norm norm = fft_norm::backward,                                              \
                            const ::std::source_location& where = ::std::source_location::current()) {       \
        const detail::line_scope line(where);                                                                \
        return array<detail::transformed_t<detail::transform::like, E>>(lazy::name(e, n, axis, norm),        \
                                                                        where);                              \
    }

FUSEL_HERMITIAN(hfft, irfft)
FUSEL_HERMITIAN(ihfft, rfft)

#undef FUSEL_HERMITIAN

// The rest are lazy, and need no VkFFT.

/// The frequency of each result of an `fft` of `n` samples that are `d` apart.
template <std::floating_point T = double>
expr<T> fftfreq(std::int64_t n, double d = 1) {
    return detail::typed<T>(detail::fftfreq(n, d, detail::dtype_of<T>));
}

/// The same for `rfft`.
template <std::floating_point T = double>
expr<T> rfftfreq(std::int64_t n, double d = 1) {
    return detail::typed<T>(detail::rfftfreq(n, d, detail::dtype_of<T>));
}

/// Moves frequency 0 to the middle of these axes, or of all.
template <array_like E>
expr<value_t<E>> fftshift(const E& e, const dims& axes = {}) {
    return detail::typed<value_t<E>>(detail::fftshift(detail::handle(e), axes));
}

/// Moves it back.
template <array_like E>
expr<value_t<E>> ifftshift(const E& e, const dims& axes = {}) {
    return detail::typed<value_t<E>>(detail::ifftshift(detail::handle(e), axes));
}

} // namespace fusel
