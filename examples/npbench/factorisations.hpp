// Factorisations and solvers that advance a row or a column at a time. None pivots.
#pragma once

#include "common.hpp"

#include <fusel/linalg.hpp>
#include <fusel/loops.hpp>
#include <fusel/products.hpp>

#include <tuple>
#include <utility>

namespace npbench {

/// The factor replaces the lower triangle.
inline doubles cholesky(doubles a) {
    for (int k = 0; k < a.shape()[0]; ++k) {
        const fl::slice done(k), rest(k, {});
        const doubles column = a(rest, k) - fl::matmul(a(rest, done), a(k, done));
        a(rest, k) = column / fl::sqrt(column(0));
    }
    return a;
}

/// The same from the library.
inline doubles cholesky2(const doubles& a) {
    return fl::linalg::cholesky(a) + fl::triu(a, 1);
}

/// Gaussian elimination. Both factors are in one matrix, without the lower one's diagonal of ones.
inline doubles lu(doubles a) {
    for (int k = 0; k < a.shape()[0]; ++k) {
        const fl::slice rest(k + 1, {});
        a(rest, k) /= a(k, k);
        a(rest, rest) -= a(rest, k, newaxis) * a(k, rest);
    }
    return a;
}

/// Forward substitution. What is not yet known of `x` is zero, so whole rows will do.
inline doubles trisolv(const doubles& l, const doubles& b) {
    return fl::iterate(fl::zeros_like(b), b.size(), [&](auto x, auto i) {
        return fl::put(x, i, (fl::take(b, i) - fl::dot(fl::take(l, i, 0), x)) / fl::take(fl::diagonal(l), i));
    });
}

/// Solves a x = b. Returns the factors, x, and the result of the forward substitution.
inline auto ludcmp(const doubles& a, const doubles& b) {
    doubles factors = lu(a);
    doubles y = trisolv(fl::tril(factors, -1) + fl::eye(b.size()), b);
    doubles x = fl::flip(trisolv(fl::flip(factors), fl::flip(y)));
    return std::tuple(std::move(factors), std::move(x), std::move(y));
}

/// Q and R, by the modified Gram-Schmidt process.
inline auto gramschmidt(doubles q) {
    const auto n = q.shape()[1];
    doubles r = fl::zeros<double>({n, n});
    for (int k = 0; k < n; ++k) {
        const fl::slice later(k + 1, {});
        r(k, k) = fl::norm(q(all, k));
        q(all, k) /= r(k, k);
        r(k, later) = fl::matmul(q(all, k), q(all, later));
        q(all, later) -= q(all, k, newaxis) * r(k, later);
    }
    return std::tuple(std::move(q), std::move(r));
}

/// The Yule-Walker equations for the autocorrelations `r`, by the Levinson-Durbin recursion.
inline doubles durbin(const doubles& r) {
    const auto i = fl::arange(r.size());
    return std::get<0>(fl::iterate(fl::bundle(fl::zeros_like(r), 1.0), r.size(), [&](auto state, auto k) {
        const auto [y, beta] = state;
        const auto back = k - 1 - i; // which wraps to where y is still zero
        const auto alpha = -(fl::take(r, k) + fl::dot(fl::take(r, back), y)) / beta;
        return fl::bundle(fl::select(i == k, alpha, y + alpha * fl::take(y, back)),
                          beta * (1 - alpha * alpha));
    }));
}

} // namespace npbench
