// What LAPACK does. No gradient can follow these: see linalg/rules.hpp.
#pragma once

#include <fusel/linalg.hpp>

namespace fusel::detail::algebra {

// The next three are for matrices that are too large for a kernel. None of their operands is empty.

/// Both have one type, and the batch of `a` broadcasts to that of `b`.
term solve_on_host(const term& a, const term& b, const char* caller);
term cholesky_on_host(const term& a, bool upper);

struct determinants {
    term values;
    term signs;
    term logarithms;
};

determinants determinants_on_host(const term& a, const char* caller);

// The operands of these are floating or complex matrices.

std::vector<term> qr_on_host(const term& a, qr_mode mode);
/// The values, and then the vectors if they are wanted.
std::vector<term> eigh_on_host(const term& a, triangle read, bool with_vectors, const char* caller);
/// `job` is 'A' for all the singular vectors, 'S' for those that have a value, and 'N' for none.
std::vector<term> svd_on_host(const term& a, char job, const char* caller);
/// `b` may be a vector. The `rank` is among the results too.
std::vector<term> lstsq_on_host(const term& a, const term& b, std::optional<double> rcond, int& rank);

} // namespace fusel::detail::algebra
