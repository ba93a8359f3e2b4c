// Complex numbers: quantum transport, and a Fourier transform.
#pragma once

#include "common.hpp"

#include <fusel/linalg.hpp>
#include <fusel/products.hpp>

#include <complex>
#include <cstdint>
#include <numbers>

namespace npbench {

using waves = fl::array<std::complex<double>>;

/// The first two moments, over the points `z`, of the solution of T(z) x = y. T is a Laurent polynomial
/// with the matrices `h` for coefficients.
inline auto contour_integral(const waves& h, const waves& z, const waves& y) {
    const auto terms = h.shape()[0];
    const auto powers = fl::pow(z(all, newaxis), 0.5 * static_cast<double>(terms - 1) - fl::arange(terms));
    const auto x = fl::linalg::solve(fl::tensordot(powers, h, 1), y);
    const auto sign = fl::select(fl::abs(z) < 1, -1.0, 1.0);
    return fl::eval(fl::bundle(fl::tensordot(sign, x, 1), fl::tensordot(sign * z, x, 1)));
}

/// Electrons' self-energies from phonons, by momentum k, energy e and atom a. b is a neighbour, w a phonon's
/// energy, i and j are directions, and x, y and z are orbitals.
inline waves scattering_self_energies(const fl::array<int>& neighbours, const waves& dh, const waves& g,
                                      const waves& d) {
    const waves weighted = fl::einsum("abjyz,wabij->wabiyz", dh, fl::sum(d, 0));
    const waves coupling = fl::einsum("abixy,wabiyz->wabxz", dh, weighted);
    const waves near = fl::take(g, neighbours, 2);
    waves sigma = fl::zeros_like(g);
    for (int w = 0; w < d.shape()[1]; ++w)
        sigma(all, fl::slice(w, {})) +=
            fl::einsum("keabxy,abyz->keaxz", near(all, fl::slice(g.shape()[1] - w)), coupling(w));
    return sigma;
}

/// Stockham's FFT, of a length that is a power of `radix`.
inline waves stockham_fft(waves y, int radix) {
    const auto roots = [&](std::int64_t count, std::int64_t order) {
        const std::complex<double> turn(0, -2 * std::numbers::pi / static_cast<double>(order));
        return fl::eval(fl::exp(turn * fl::outer(fl::arange<double>(radix), fl::arange<double>(count))));
    };
    const waves dft = roots(radix, radix);
    for (std::int64_t done = 1; done < y.size(); done *= radix) {
        const auto parts = fl::swapaxes(fl::reshape(y, {done, radix, -1}), 0, 1);
        y = fl::tensordot(dft, parts * roots(done, done * radix)(all, all, newaxis), 1);
    }
    return fl::ravel(y);
}

} // namespace npbench
