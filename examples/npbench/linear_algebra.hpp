// Products of matrices and vectors.
#pragma once

#include "common.hpp"

#include <fusel/products.hpp>
#include <fusel/segments.hpp>
#include <fusel/statistics.hpp>

#include <tuple>
#include <utility>

namespace npbench {

inline doubles atax(const doubles& a, const doubles& x) {
    return fl::matmul(fl::matmul(a, x), a);
}

inline auto bicg(const doubles& a, const doubles& p, const doubles& r) {
    return fl::eval(fl::bundle(fl::matmul(r, a), fl::matmul(a, p)));
}

inline auto mvt(const doubles& a, const doubles& x1, const doubles& x2, const doubles& y1,
                const doubles& y2) {
    return fl::eval(fl::bundle(x1 + fl::matmul(a, y1), x2 + fl::matmul(y2, a)));
}

inline doubles gesummv(const doubles& a, const doubles& b, const doubles& x, double alpha, double beta) {
    return alpha * fl::matmul(a, x) + beta * fl::matmul(b, x);
}

/// An update of rank two, then a product with each side of the result.
inline auto gemver(const doubles& a, const doubles& u1, const doubles& v1, const doubles& u2,
                   const doubles& v2, const doubles& y, const doubles& z, double alpha, double beta) {
    doubles b = a + fl::outer(u1, v1) + fl::outer(u2, v2);
    doubles x = beta * fl::matmul(y, b) + z;
    doubles w = alpha * fl::matmul(b, x);
    return std::tuple(std::move(b), std::move(x), std::move(w));
}

inline doubles gemm(const doubles& a, const doubles& b, const doubles& c, double alpha, double beta) {
    return alpha * fl::matmul(a, b) + beta * c;
}

inline doubles k2mm(const doubles& a, const doubles& b, const doubles& c, const doubles& d, double alpha,
                    double beta) {
    return alpha * fl::matmul(fl::matmul(a, b), c) + beta * d;
}

inline doubles k3mm(const doubles& a, const doubles& b, const doubles& c, const doubles& d) {
    return fl::matmul(fl::matmul(fl::matmul(a, b), c), d);
}

/// `a` is symmetric, and only its lower triangle is read.
inline doubles symm(const doubles& a, const doubles& b, const doubles& c, double alpha, double beta) {
    return alpha * fl::matmul(fl::tril(a) + fl::transpose(fl::tril(a, -1)), b) + beta * c;
}

/// This and the next update only the lower triangle of `c`.
inline doubles syrk(const doubles& a, const doubles& c, double alpha, double beta) {
    return fl::tril(alpha * fl::matmul(a, fl::transpose(a)) + beta * c) + fl::triu(c, 1);
}

inline doubles syr2k(const doubles& a, const doubles& b, const doubles& c, double alpha, double beta) {
    const doubles product = fl::matmul(a, fl::transpose(b));
    return fl::tril(alpha * (product + fl::transpose(product)) + beta * c) + fl::triu(c, 1);
}

/// With the transpose of the lower triangle of `a`, whose diagonal counts as ones.
inline doubles trmm(const doubles& a, const doubles& b, double alpha) {
    return alpha * (b + fl::matmul(fl::transpose(fl::tril(a, -1)), b));
}

/// Transforms the last of the three axes of `a`.
inline doubles doitgen(const doubles& a, const doubles& c) {
    return fl::matmul(a, c);
}

/// Of the columns of `data`.
inline doubles covariance(const doubles& data) {
    const auto centred = data - fl::mean(data, 0);
    return fl::matmul(fl::transpose(centred), centred) / (data.shape()[0] - 1);
}

/// The same from the library.
inline doubles covariance2(const doubles& data) {
    return fl::cov(fl::transpose(data));
}

/// Of the columns of `data`. One that hardly varies is not scaled.
inline doubles correlation(const doubles& data) {
    const auto deviation = fl::std(data, 0);
    const doubles z = (data - fl::mean(data, 0)) / fl::select(deviation <= 0.1, 1, deviation);
    return fl::select(fl::eye<bool>(z.shape()[1]), 1, fl::matmul(fl::transpose(z), z) / z.shape()[0]);
}

/// A sparse matrix in compressed rows, times a vector.
inline doubles spmv(const doubles& values, const fl::array<int>& columns, const fl::array<int>& starts,
                    const doubles& x) {
    return fl::csr_matvec(values, columns, starts, x);
}

} // namespace npbench
