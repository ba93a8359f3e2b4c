// Complex arrays, as two arrays of parts. What only moves or adds elements acts on each part alone.
#pragma once

#include "array.hpp"

#include <complex>

namespace oracle {

struct complex_array {
    array re;
    array im;
};

/// Four products and two sums, each rounded.
complex_array multiply(const complex_array& a, const complex_array& b);

using complex_function = std::complex<real> (*)(std::complex<real>, std::complex<real>);

/// `function` of each pair of elements, to within `ulps` of the result's size. It is unknown unless the
/// operands are exact, and they and the result are of moderate size.
complex_array approximate(complex_function function, const complex_array& a, const complex_array& b,
                          real ulps);

/// The discrete Fourier transform along `axis`, by its definition, times `scale`.
complex_array fourier(const complex_array& a, std::size_t axis, bool inverse, real scale);

} // namespace oracle
